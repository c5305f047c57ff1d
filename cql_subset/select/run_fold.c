#include "cql_subset/select/run_fold.h"

#include "cql_subset/select/run_compute.h"

struct fold {
    struct run_view *view;
    struct stretch rows;
    uint64_t selected[BITMAP_WORDS(RUN_MAX_ROWS)]; /* Numbered from the stretch's first row. */
    size_t selected_count;

    /* One aggregate at a time. */
    struct aggregate *aggregate;
    const struct term *argument;
    const struct need *need;
};

static bool add_front(const struct fold *fold, struct stretch rows) {
    struct execution *execution = fold->view->execution;
    struct wire_value value;
    return run_view_show(fold->view, fold->need, rows) &&
           term_evaluate(execution, fold->argument, &value) &&
           aggregate_add(execution, fold->aggregate, value);
}

static bool add_each_row(const struct fold *fold) {
    if (!run_view_skip_holes(fold->view)) {
        return false;
    }

    for (struct stretch rows = fold->rows; run_view_seek(fold->view, &rows);
         run_view_take(fold->view, &rows, 1)) {
        if (!add_front(fold, rows)) {
            return false;
        }
    }
    return true;
}

/* For a column whose values only rise or only fall along the run. */
static bool add_ends(const struct fold *fold) {
    const struct run_view *view = fold->view;
    size_t back = bitmap_find(fold->selected, 0, fold->rows.count, !view->is_reversed);
    return add_front(fold, (struct stretch){run_view_front(view, fold->rows), 1}) &&
           add_front(fold, (struct stretch){fold->rows.first + back, 1});
}

static bool add_statistics(const struct fold *fold, const struct column *column) {
    struct run *run = fold->view->run;
    struct column_statistics statistics;
    return run->is_whole_block && fold->selected_count == run->count - run->hole_count &&
           run->operations->statistics(run, column->id, &statistics) &&
           aggregate_add_statistics(fold->aggregate, &statistics);
}

static bool add_numbers(const struct fold *fold, const struct column *column) {
    struct run_numbers *numbers = &fold->view->numbers;
    if (!run_view_load_numbers(fold->view, column, fold->rows)) {
        return false;
    }

    bitmap_intersect(numbers->present, fold->selected, fold->rows.count);
    return (numbers->are_sound &&
            aggregate_add_numbers(fold->aggregate, run_view_number_form(column), numbers,
                                  fold->rows.count, fold->view->is_reversed)) ||
           add_each_row(fold);
}

static bool add_column(const struct fold *fold, const struct column *column) {
    enum aggregate_kind kind = fold->aggregate->kind;
    if (kind == AGGREGATE_COUNT && column_is_key(column)) {
        fold->aggregate->count += (int64_t)fold->selected_count;
        return true;
    }

    if (column->kind != COLUMN_KIND_REGULAR) {
        bool is_sorted = !fold->need->is_whole_row &&
                         (column->kind != COLUMN_KIND_CLUSTERING || column->position == 0);
        return is_sorted && (kind == AGGREGATE_MIN || kind == AGGREGATE_MAX) ? add_ends(fold)
                                                                             : add_each_row(fold);
    }

    if (!column->type->is_multi_cell && add_statistics(fold, column)) {
        return true;
    }
    return run_view_number_form(column).hint == HINT_BYTES ? add_each_row(fold)
                                                           : add_numbers(fold, column);
}

static bool add_expression(const struct fold *fold) {
    struct run_numbers numbers;
    if (!run_can_compute(fold->argument)) {
        return add_each_row(fold);
    }
    if (!run_compute(fold->view, fold->argument, fold->rows, fold->selected, &numbers)) {
        return false;
    }

    const struct type *type = fold->argument->type;
    struct number_form form = {type_hint(type), type_fixed_bytes(type)};
    return (numbers.are_sound &&
            aggregate_add_numbers(fold->aggregate, form, &numbers, fold->rows.count,
                                  fold->view->is_reversed)) ||
           add_each_row(fold);
}

static bool add(struct fold *fold, const struct term *call) {
    if (call->count == 0) {
        fold->aggregate->count += (int64_t)fold->selected_count;
        return true;
    }

    fold->argument = call->items[0];
    bool succeeded = fold->argument->kind == TERM_COLUMN ? add_column(fold, fold->argument->column)
                                                         : add_expression(fold);
    return succeeded &&
           (!fold->aggregate->kept.failed || cql_no_memory(fold->view->execution->error));
}

bool run_fold(struct run_view *view, struct stretch rows, const struct select_plan *plan,
              struct aggregate *aggregates) {
    struct fold fold;
    fold.view = view;
    fold.rows = rows;
    if (view->has_all) {
        bitmap_fill(fold.selected, rows.count);
        fold.selected_count = rows.count - view->run->hole_count;
    } else {
        bitmap_extract(fold.selected, view->selected, rows.first, rows.count);
        fold.selected_count = bitmap_count(fold.selected, rows.count);
    }

    view->execution->row = view->row;
    for (size_t index = 0; index < plan->aggregate_count; index++) {
        fold.aggregate = &aggregates[index];
        fold.need = &plan->needs.aggregates[index];
        if (!add(&fold, plan->aggregates[index])) {
            return false;
        }
    }
    return true;
}
