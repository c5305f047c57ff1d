#include "cql_subset/expression/row_view.h"

#include "types/value_key.h"

static void set_null(struct wire_value *values, size_t count) {
    for (size_t index = 0; index < count; index++) {
        values[index] = VALUE_NULL;
    }
}

bool row_view_start(struct execution *execution, const struct table *table, bool validates,
                    struct row_view *view) {
    *view = (struct row_view){
        .table = table,
        .validates = validates,
        .values = execution_allocate(execution, table->column_count, sizeof(*view->values))};
    if (view->values == NULL) {
        return false;
    }

    set_null(view->values, table->column_count);
    return true;
}

static size_t count_run(const struct cell *first, const struct cell *end) {
    const struct cell *next = first;
    while (next < end && next->column_id == first->column_id) {
        next++;
    }
    return (size_t)(next - first);
}

static bool refuse_stored(struct execution *execution, const struct column *column,
                          const struct table *table) {
    return cql_fail(execution->error, CQL_SERVER_ERROR,
                    "A stored value of column %s in %s.%s is not of its type", column->name,
                    table->keyspace, table->name);
}

bool row_view_validate(struct execution *execution, const struct row_view *view,
                       const struct column *column, struct bytes value) {
    struct error ignored;
    return value.length == 0 || row_view_takes_any_bytes(column) ||
           value_validate(column->type, value, &ignored) == STATUS_OK ||
           refuse_stored(execution, column, view->table);
}

static bool is_used(const struct row_view *view, size_t index) {
    return view->is_used == NULL || view->is_used[index];
}

static bool validate_values(struct execution *execution, const struct row_view *view, size_t start,
                            size_t end) {
    for (size_t index = start; index < end; index++) {
        if (is_used(view, index) &&
            !row_view_validate(execution, view, &view->table->columns[index],
                               wire_value_bytes(view->values[index]))) {
            return false;
        }
    }
    return true;
}

static inline bool load_cells(struct execution *execution, struct row_view *view,
                              const struct row *row) {
    const struct table *table = view->table;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        const struct column *column =
            cell->column_id < table->next_column_id ? table->columns_by_id[cell->column_id] : NULL;
        if (column == NULL || !is_used(view, column->index)) {
            continue;
        }
        if (cell->path.length == 0) {
            view->values[column->index] = wire_value_of(cell->value);
            continue;
        }

        if (!column->type->is_multi_cell) {
            return refuse_stored(execution, column, table);
        }

        struct cell_run run = {cell, count_run(cell, row->cells + row->cell_count)};
        if (!collection_assemble(execution, column->type, run, &view->values[column->index])) {
            return false;
        }
        index += run.count - 1;
    }
    return true;
}

bool row_view_set_partition(struct execution *execution, struct row_view *view, struct bytes key,
                            const struct row *statics) {
    const struct table *table = view->table;
    view->partition_key = key;
    view->values[0] = wire_value_of(key);
    struct byte_reader parts = byte_reader_of(key);
    for (size_t index = 0; table->partition_count > 1 && index < table->partition_count; index++) {
        view->values[index] = wire_value_of(wire_take_string(&parts));
        byte_reader_take_u8(&parts);
    }

    view->statics = statics != NULL && statics->cell_count > 0 ? statics : NULL;
    set_null(view->values + table->partition_count + table->clustering_count, table->static_count);
    size_t first_static = table->partition_count + table->clustering_count;
    return (view->statics == NULL || load_cells(execution, view, statics)) &&
           (!view->validates ||
            (validate_values(execution, view, 0, table->partition_count) &&
             validate_values(execution, view, first_static, first_static + table->static_count)));
}

static struct cell_run find_cells(const struct row *row, uint32_t column_id) {
    for (size_t index = 0; row != NULL && index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        if (cell->column_id == column_id) {
            return (struct cell_run){cell, count_run(cell, row->cells + row->cell_count)};
        }
    }
    return (struct cell_run){0};
}

static bool load_spelling(struct execution *execution, struct row_view *view) {
    const struct table *table = view->table;
    struct cell_run spelling = find_cells(view->row, COLUMN_KEY_SPELLING);
    if (spelling.count == 0) {
        return cql_fail(execution->error, CQL_SERVER_ERROR,
                        "A row of %s.%s has lost its clustering values", table->keyspace,
                        table->name);
    }

    struct byte_reader reader = byte_reader_of(spelling.cells->value);
    for (size_t index = 0; index < table->clustering_count; index++) {
        view->values[table->partition_count + index] = wire_take_bytes(&reader);
    }
    return true;
}

static bool load_clustering(struct execution *execution, struct row_view *view) {
    const struct table *table = view->table;
    uint8_t *target = arena_allocate(execution->arena, view->row->clustering.length);
    if (target == NULL) {
        return cql_no_memory(execution->error);
    }

    struct byte_reader key = byte_reader_of(view->row->clustering);
    const struct column *column = table_clustering_columns(table);
    for (size_t left = table->clustering_count; left > 0; left--, column++) {
        struct bytes component =
            left == 1 ? (struct bytes){key.next, key.remaining_bytes} : key_take_component(&key);
        size_t length = value_from_key(column->type, component, column->descending, target);
        view->values[column->index] = (struct wire_value){target, (int32_t)length};
        target += length;
    }
    return true;
}

bool row_view_set_row(struct execution *execution, struct row_view *view, const struct row *row) {
    const struct table *table = view->table;
    size_t first_regular = table->partition_count + table->clustering_count + table->static_count;
    set_null(view->values + first_regular, table->column_count - first_regular);
    view->row = row;
    if (row == NULL) {
        set_null(view->values + table->partition_count, table->clustering_count);
        return true;
    }

    return (table->needs_key_spelling ? load_spelling(execution, view)
                                      : load_clustering(execution, view)) &&
           load_cells(execution, view, row) &&
           (!view->validates || validate_values(execution, view, 0, table->column_count));
}

/* Moves the bytes to `*target`, and that past them. */
static void relocate(struct bytes *bytes, uint8_t **target) {
    uint8_t *start = *target;
    *target = bytes_copy_to(start, *bytes);
    bytes->data = start;
}

static const struct row *copy_row(struct execution *execution, const struct row *row) {
    size_t size_bytes = sizeof(*row) + row->clustering.length;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        size_bytes += sizeof(*cell) + cell->path.length + cell->value.length;
    }

    struct row *copy = execution_allocate(execution, size_bytes, 1);
    if (copy == NULL) {
        return NULL;
    }

    struct cell *cells = (struct cell *)(copy + 1);
    uint8_t *target = (uint8_t *)(cells + row->cell_count);
    *copy = (struct row){row->kind, row->clustering, cells, row->cell_count};
    relocate(&copy->clustering, &target);
    for (size_t index = 0; index < row->cell_count; index++) {
        cells[index] = row->cells[index];
        relocate(&cells[index].path, &target);
        relocate(&cells[index].value, &target);
    }
    return copy;
}

static bool keep_row(struct execution *execution, const struct row **row) {
    if (*row == NULL) {
        return true;
    }

    *row = copy_row(execution, *row);
    return *row != NULL;
}

bool row_view_keep(struct execution *execution, const struct table *table, struct bytes key,
                   const struct row *statics, const struct row *row, struct row_view *view) {
    uint8_t *key_copy = execution_allocate(execution, key.length, 1);
    if (key_copy == NULL) {
        return false;
    }

    relocate(&key, &key_copy);
    return keep_row(execution, &statics) && keep_row(execution, &row) &&
           row_view_start(execution, table, true, view) &&
           row_view_set_partition(execution, view, key, statics) &&
           row_view_set_row(execution, view, row);
}

struct cell_run row_view_cells(const struct row_view *view, const struct column *column) {
    return find_cells(column->kind == COLUMN_KIND_STATIC ? view->statics : view->row, column->id);
}
