#include "cql_subset/select/run_filter.h"

#include <sys/param.h>

/* A filter that keeps the numbers of a column within a range. */
struct number_filter {
    const struct column *column;
    struct number_form form;
    struct rank_range range;
};

static bool is_order_or_equality(enum comparison comparison) {
    return comparison <= COMPARISON_GREATER_OR_EQUAL || comparison == COMPARISON_IN;
}

static struct rank_range range_of(enum comparison comparison, int64_t rank) {
    switch (comparison) {
    case COMPARISON_LESS:
        return rank == INT64_MIN ? RANK_RANGE_EMPTY : (struct rank_range){INT64_MIN, rank - 1};
    case COMPARISON_LESS_OR_EQUAL:
        return (struct rank_range){INT64_MIN, rank};
    case COMPARISON_GREATER:
        return rank == INT64_MAX ? RANK_RANGE_EMPTY : (struct rank_range){rank + 1, INT64_MAX};
    case COMPARISON_GREATER_OR_EQUAL:
        return (struct rank_range){rank, INT64_MAX};
    default:
        return (struct rank_range){rank, rank};
    }
}

static bool is_number_filter(const struct bound_predicate *bound,
                             struct number_filter *filter_out) {
    const struct predicate *predicate = bound->predicate;
    struct number_form form = run_view_number_form(predicate->column);
    if (form.hint == HINT_BYTES || !is_order_or_equality(predicate->comparison) ||
        bound->operand_count != 1 || bound->operands->length != (int32_t)form.width_bytes) {
        return false;
    }

    union number operand = number_from_bytes(form, bound->operands->data);
    int64_t rank = form.hint == HINT_REAL ? real_rank(operand.real) : operand.integer;
    *filter_out =
        (struct number_filter){predicate->column, form, range_of(predicate->comparison, rank)};
    return true;
}

enum passing {
    PASSING_NONE,
    PASSING_ALL,
    PASSING_SOME,
};

/* What none of a block's rows pass, none of a part of it do. */
static enum passing judge(struct run *run, const struct number_filter *filter) {
    struct column_statistics statistics;
    if (!run->operations->statistics(run, filter->column->id, &statistics)) {
        return PASSING_SOME;
    }
    if (statistics.count == 0) {
        return PASSING_NONE;
    }
    if (!number_form_equal(statistics.form, filter->form)) {
        return PASSING_SOME;
    }

    struct rank_range held = statistics.extremes;
    if (MAX(held.lowest, filter->range.lowest) > MIN(held.highest, filter->range.highest)) {
        return PASSING_NONE;
    }
    bool is_within = held.lowest >= filter->range.lowest && held.highest <= filter->range.highest;
    return is_within && run->is_whole_block && statistics.count == run->count - run->hole_count
               ? PASSING_ALL
               : PASSING_SOME;
}

static bool is_same(struct bytes left, struct bytes right) {
    return left.length == right.length &&
           (left.data == right.data ||
            (left.data != NULL && right.data != NULL && bytes_equal(left, right)));
}

/* Neighbours often have one value, such as a status, which is then judged once. */
static bool filter_values(struct run_view *view, const struct bound_predicate *bound,
                          const struct need *need) {
    struct wire_value *shown = &view->row->values[need->columns[0]->index];
    for (struct stretch rows = {0, view->run->count}; run_view_seek(view, &rows);) {
        if (!run_view_load_batch(view, need, rows)) {
            return false;
        }

        bool holds = false;
        struct stretch batch = run_view_take(view, &rows, view->batch.count);
        for (size_t index = 0; index < batch.count; index++) {
            struct bytes value = view->values[index];
            if (index == 0 || !is_same(value, view->values[index - 1])) {
                *shown = value.data == NULL ? VALUE_NULL : wire_value_of(value);
                if (!predicate_test_filters(view->execution, bound, 1, view->row, &holds)) {
                    return false;
                }
            }
            if (!holds) {
                bitmap_unset(view->selected, batch.first + index);
            }
        }
    }
    return true;
}

static bool filter_rows(struct run_view *view, const struct bound_predicate *bound,
                        const struct need *need) {
    if (!run_view_begin_selecting(view)) {
        return false;
    }
    if (need->count == 1 && !need->is_whole_row) {
        return filter_values(view, bound, need);
    }

    for (struct stretch rows = {0, view->run->count}; run_view_seek(view, &rows);) {
        if (!run_view_show(view, need, rows)) {
            return false;
        }
        size_t index = run_view_take(view, &rows, 1).first;
        bool holds;
        if (!predicate_test_filters(view->execution, bound, 1, view->row, &holds)) {
            return false;
        }
        if (!holds) {
            bitmap_unset(view->selected, index);
        }
    }
    return true;
}

static bool apply(struct run_view *view, const struct bound_predicate *bound,
                  const struct need *need) {
    struct stretch rows = {0, view->run->count};
    struct number_filter filter;
    if (!is_number_filter(bound, &filter)) {
        return filter_rows(view, bound, need);
    }
    if (judge(view->run, &filter) == PASSING_ALL) {
        return true;
    }
    if (!run_view_begin_selecting(view) || !run_view_load_numbers(view, filter.column, rows)) {
        return false;
    }
    if (!view->numbers.are_sound) {
        return filter_rows(view, bound, need);
    }

    bitmap_intersect(view->selected, view->numbers.present, rows.count);
    vector->select(view->numbers.items, rows.count, filter.form.hint == HINT_REAL, filter.range,
                   view->selected);
    return true;
}

bool run_filter(struct run_view *view, const struct bound_select *select) {
    const struct restrictions *where = &select->plan->where;
    for (size_t index = where->partition_filter_count; index < where->filters.count; index++) {
        struct number_filter filter;
        if (is_number_filter(&select->filters[index], &filter) &&
            judge(view->run, &filter) == PASSING_NONE) {
            view->has_all = false;
            memset(view->selected, 0, BITMAP_WORDS(view->run->count) * sizeof(uint64_t));
            return true;
        }
    }

    struct stretch rows = {0, view->run->count};
    for (size_t index = where->partition_filter_count;
         index < where->filters.count && run_view_seek(view, &rows); index++) {
        if (!apply(view, &select->filters[index], &select->plan->needs.filters[index])) {
            return false;
        }
    }
    return true;
}
