#include "cql_subset/select/run_view.h"

#include "types/value_key.h"

#include <sys/param.h>

enum {
    /* Few enough that a batch stays in the processor's cache. */
    BATCH_ROWS = 128,
    BATCH_VALUES = 2048,
    /* How many of these cost about as much as merging one row. */
    VALUES_PER_STEP = 16,
    NUMBERS_PER_STEP = 128,
};

static struct error *error_of(const struct run_view *view) {
    return &view->execution->error->error;
}

static bool check(struct run_view *view, enum status status) {
    view->would_block = status == STATUS_WOULD_BLOCK;
    return execution_check(view->execution, status);
}

bool run_view_begin_selecting(struct run_view *view) {
    if (!view->has_all) {
        return true;
    }

    view->has_all = false;
    bitmap_fill(view->selected, view->run->count);
    return view->run->hole_count == 0 ||
           check(view, view->run->operations->live_rows(view->run, view->selected, error_of(view)));
}

bool run_view_key(struct run_view *view, size_t index, struct bytes *key_out) {
    return check(view, view->run->operations->key(view->run, index, key_out, error_of(view)));
}

static bool read_row(struct run_view *view, size_t index, const struct row **row_out) {
    reader_count_work(view->reader, 1);
    return check(view, reader_run_row(view->reader, view->run, index, row_out, error_of(view)));
}

bool run_view_row(struct run_view *view, const struct need *need, size_t index,
                  struct row *row_out) {
    if (!need->has_regular && !need->is_whole_row && !view->row->table->needs_key_spelling) {
        *row_out = (struct row){.kind = ROW_REGULAR};
        return run_view_key(view, index, &row_out->clustering);
    }

    const struct row *row;
    if (!read_row(view, index, &row)) {
        return false;
    }
    *row_out = *row;
    return true;
}

static enum status load_clustering(struct run_view *view, const struct column *column,
                                   struct arena *arena, struct bytes *values) {
    enum status status = view->run->operations->components(view->run, column->position, view->batch,
                                                           arena, values, error_of(view));
    bool may_repeat = column->position + 1 < view->row->table->clustering_count;
    struct bytes last_component = {0};
    for (size_t index = 0; status == STATUS_OK && index < view->batch.count; index++) {
        if (may_repeat && index > 0 && bytes_equal(values[index], last_component)) {
            values[index] = values[index - 1];
            continue;
        }

        last_component = values[index];
        uint8_t *target = arena_allocate(arena, values[index].length);
        if (target == NULL) {
            return error_no_memory(error_of(view));
        }
        values[index] = (struct bytes){
            target, value_from_key(column->type, values[index], column->descending, target)};
    }
    return status;
}

static bool load_column(struct run_view *view, const struct column *column, struct arena *arena,
                        struct bytes *values) {
    bool succeeded =
        check(view, column->kind == COLUMN_KIND_CLUSTERING
                        ? load_clustering(view, column, arena, values)
                        : view->run->operations->values(view->run, column->id, view->batch, arena,
                                                        values, error_of(view)));
    bool validates = view->row->validates && !row_view_takes_any_bytes(column);
    for (size_t index = 0; succeeded && validates && index < view->batch.count; index++) {
        succeeded = row_view_validate(view->execution, view->row, column, values[index]);
    }
    return succeeded;
}

bool run_view_load_batch(struct run_view *view, const struct need *need, struct stretch rows) {
    struct arena *arena = &view->execution->workspace->batch_arena;
    size_t count = MIN(rows.count, MIN((size_t)BATCH_ROWS, BATCH_VALUES / need->count + 1));
    arena_reset(arena);
    view->need = need;
    view->batch = run_view_take(view, &rows, count);
    view->values = arena_allocate(arena, need->count * count * sizeof(struct bytes));
    if (view->values == NULL) {
        return cql_no_memory(view->execution->error);
    }

    reader_count_work(view->reader,
                      view->row->validates ? count : need->count * count / VALUES_PER_STEP);
    for (size_t index = 0; index < need->count; index++) {
        if (!load_column(view, need->columns[index], arena, view->values + index * count)) {
            return false;
        }
    }
    return true;
}

bool run_view_show(struct run_view *view, const struct need *need, struct stretch rows) {
    size_t front = run_view_front(view, rows);
    arena_reset(view->execution->arena);
    if (need->is_whole_row) {
        const struct row *row;
        return read_row(view, front, &row) && row_view_set_row(view->execution, view->row, row);
    }

    if (!run_view_has_loaded(view, need, rows) && need->count > 0 &&
        !run_view_load_batch(view, need, rows)) {
        return false;
    }

    view->row->row = NULL;
    for (size_t index = 0; index < need->count; index++) {
        struct bytes value = view->values[index * view->batch.count + front - view->batch.first];
        view->row->values[need->columns[index]->index] =
            value.data == NULL ? VALUE_NULL : wire_value_of(value);
    }
    return true;
}

struct number_form run_view_number_form(const struct column *column) {
    if (column->kind != COLUMN_KIND_REGULAR || column->type->is_multi_cell) {
        return (struct number_form){HINT_BYTES, 0};
    }
    return (struct number_form){type_hint(column->type), type_fixed_bytes(column->type)};
}

bool run_view_load_numbers(struct run_view *view, const struct column *column,
                           struct stretch rows) {
    if (view->number_column == column && view->number_rows.first == rows.first &&
        view->number_rows.count == rows.count) {
        return true;
    }

    view->number_column = column;
    view->number_rows = rows;
    reader_count_work(view->reader, 1 + rows.count / NUMBERS_PER_STEP);
    return check(view,
                 view->run->operations->numbers(view->run, column->id, run_view_number_form(column),
                                                rows, &view->numbers, error_of(view)));
}
