/* Turns changes into cells, laid out as expression/collection.h says. */
#include "cql_subset/write/change.h"

#include "cql_subset/write/counter.h"

#include <assert.h>
#include <stdlib.h>

/* List paths count up from here for an append, and down for a prepend. */
#define LIST_MIDDLE (UINT64_C(1) << 63)

/* One microsecond early, so that it hides the old elements but not the new. */
static bool clear_column(struct row_builder *builder, const struct change *change) {
    struct cell cell = row_builder_cell(builder, change->column_id, VALUE_NULL);
    return --cell.stamp.timestamp == TIMESTAMP_NONE || row_builder_add(builder, &cell);
}

/* Paths are made in the row arena, since they are needed only until their piece is written. */
static struct execution path_execution(const struct row_builder *builder) {
    struct execution execution = *builder->execution;
    execution.arena = &execution.workspace->row_arena;
    return execution;
}

/* A null value deletes. */
static bool put_keyed(struct row_builder *builder, const struct change *change, struct bytes key,
                      struct wire_value value) {
    struct cell cell = row_builder_cell(builder, change->column_id, value);
    struct execution execution = path_execution(builder);
    return collection_make_keyed_cell(&execution, change->column->type, key, cell.value, &cell) &&
           row_builder_add(builder, &cell);
}

static bool put_numbered(struct row_builder *builder, const struct change *change, uint64_t number,
                         struct wire_value value) {
    struct cell cell = row_builder_cell(builder, change->column_id, value);
    struct execution execution = path_execution(builder);
    return collection_make_numbered_cell(&execution, change->column->type, number, cell.value,
                                         &cell) &&
           row_builder_add(builder, &cell);
}

static bool put_over(struct row_builder *builder, const struct cell *old, struct wire_value value) {
    struct cell cell = row_builder_cell(builder, old->column_id, value);
    cell.path = old->path;
    return row_builder_add(builder, &cell);
}

static bool add_to_list(struct row_builder *builder, const struct change *change,
                        struct wire_value list) {
    struct execution *execution = builder->execution;
    size_t count = collection_count(list);
    uint64_t tick =
        (uint64_t)ticker_take_for_list(execution->ticker, execution->wall_microseconds, count);
    uint64_t number =
        change->kind == CHANGE_PREPEND ? LIST_MIDDLE - tick - count : LIST_MIDDLE + tick;

    struct collection_cursor cursor = collection_cursor_of(change->column->type, list);
    while (collection_next(&cursor)) {
        if (cursor.is_null) {
            return cql_invalid(execution->error,
                               "null is not supported inside collections: leave it out");
        }
        if (!put_numbered(builder, change, number++, wire_value_of(cursor.value))) {
            return false;
        }
    }
    return true;
}

static bool add_parts(struct row_builder *builder, const struct change *change,
                      struct wire_value whole) {
    const struct type *type = change->column->type;
    if (type->kind == TYPE_LIST) {
        return add_to_list(builder, change, whole);
    }

    bool succeeded = true;
    if (type->kind == TYPE_USER) {
        struct byte_reader fields = byte_reader_of(wire_value_bytes(whole));
        for (uint64_t number = 0; succeeded && fields.remaining_bytes > 0; number++) {
            struct wire_value field = wire_take_bytes(&fields);
            succeeded = field.length < 0 || put_numbered(builder, change, number, field);
        }
        return succeeded;
    }

    struct collection_cursor cursor = collection_cursor_of(type, whole);
    while (succeeded && collection_next(&cursor)) {
        succeeded = put_keyed(builder, change, cursor.key, wire_value_of(cursor.value));
    }
    return succeeded;
}

static bool remove_keys(struct row_builder *builder, const struct change *change,
                        struct wire_value keys) {
    assert(change->value != NULL);
    struct collection_cursor cursor = collection_cursor_of(change->value->type, keys);
    while (collection_next(&cursor)) {
        if (!put_keyed(builder, change, cursor.key, VALUE_NULL)) {
            return false;
        }
    }
    return true;
}

static int compare_bytes(const void *left, const void *right) {
    return bytes_compare(*(const struct bytes *)left, *(const struct bytes *)right);
}

/* Cassandra matches these by their bytes, so 1.0 does not remove 1.00. */
static bool remove_from_list(struct row_builder *builder, const struct change *change,
                             struct wire_value list) {
    size_t count = collection_count(list);
    struct bytes *unwanted = execution_allocate(builder->execution, count, sizeof(*unwanted));
    struct list_cursor old;
    if (unwanted == NULL || !row_builder_read_list(builder, change->column, &old)) {
        return false;
    }

    struct collection_cursor cursor = collection_cursor_of(change->column->type, list);
    for (count = 0; collection_next(&cursor); count += !cursor.is_null) {
        unwanted[count] = cursor.value;
    }
    qsort(unwanted, count, sizeof(*unwanted), compare_bytes);

    while (list_cursor_next(&old)) {
        if (bsearch(&old.cell.value, unwanted, count, sizeof(*unwanted), compare_bytes) != NULL &&
            !put_over(builder, &old.cell, VALUE_NULL)) {
            return false;
        }
    }
    return true;
}

static bool put_at_index(struct row_builder *builder, const struct change *change,
                         struct wire_value element, struct wire_value value) {
    struct cql_error *error = builder->execution->error;
    bool is_deletion = change->kind == CHANGE_DELETE;
    if (element.length == WIRE_UNSET) {
        return is_deletion || cql_invalid(error, "Invalid unset value for list index");
    }
    if (element.length == WIRE_NULL) {
        return cql_invalid(error, "Invalid null value for list index");
    }

    struct list_cursor old;
    if (!row_builder_read_list(builder, change->column, &old)) {
        return false;
    }

    int64_t index = value_to_integer(wire_value_bytes(element));
    int64_t count = 0;
    for (; list_cursor_next(&old); count++) {
        if (count == index) {
            return value.length == WIRE_UNSET || put_over(builder, &old.cell, value);
        }
    }
    if (count == 0) {
        return cql_invalid(error, "Attempted to %s a list which is null",
                           is_deletion ? "delete an element from" : "set an element on");
    }
    return cql_invalid(error, "List index %d out of bound, list has size %zu", (int)index,
                       (size_t)count);
}

static bool put_element(struct row_builder *builder, const struct change *change,
                        struct wire_value value) {
    struct wire_value element;
    if (!term_evaluate(builder->execution, change->element, &element)) {
        return false;
    }

    enum type_kind kind = change->column->type->kind;
    if (kind == TYPE_LIST) {
        return put_at_index(builder, change, element, value);
    }
    if (kind == TYPE_SET && element.length == WIRE_UNSET) {
        /* Cassandra takes it for an empty value. */
        return !type_has_meaningful_empty(change->column->type->parameters[0]) ||
               put_keyed(builder, change, (struct bytes){0}, VALUE_NULL);
    }
    if (element.length < 0) {
        return cql_invalid(builder->execution->error, "Invalid %s %s",
                           element.length == WIRE_NULL ? "null" : "unset",
                           kind == TYPE_SET ? "set element" : "map key");
    }
    return value.length == WIRE_UNSET ||
           put_keyed(builder, change, wire_value_bytes(element), value);
}

static bool count(struct row_builder *builder, const struct change *change,
                  struct wire_value value) {
    struct cql_error *error = builder->execution->error;
    if (value.length <= 0) {
        return cql_invalid(error, "Invalid null value for counter increment");
    }

    int64_t increment = value_to_integer(wire_value_bytes(value));
    if (change->kind == CHANGE_SUBTRACT && __builtin_sub_overflow(0, increment, &increment)) {
        return cql_invalid(error,
                           "The negation of -9223372036854775808 overflows supported counter "
                           "precision (signed 8 bytes integer)");
    }
    return counter_add(builder, change->column, increment);
}

/* A column without a value stays so. */
static bool add_to_value(struct row_builder *builder, const struct change *change,
                         struct wire_value value) {
    const struct row_view *current = row_builder_read(builder);
    if (current == NULL) {
        return false;
    }

    struct wire_value operands[] = {current->values[change->column->index], value};
    int32_t least_length = type_has_meaningful_empty(change->column->type) ? 0 : 1;
    if (operands[0].length < least_length) {
        return true;
    }
    if (value.length < least_length) {
        return cql_invalid(builder->execution->error, "Invalid null value to add to column %s",
                           change->column->name);
    }
    if (!change->sum->body(builder->execution, change->sum, operands, &value)) {
        return false;
    }

    struct cell cell = row_builder_cell(builder, change->column_id, value);
    return row_builder_add(builder, &cell);
}

bool change_apply(struct row_builder *builder, const struct change *change) {
    struct wire_value value = VALUE_NULL;
    if (change->value != NULL && !term_evaluate(builder->execution, change->value, &value)) {
        return false;
    }
    if (change->element != NULL) {
        return put_element(builder, change, value);
    }
    if (value.length == WIRE_UNSET) {
        return true;
    }
    if (change->sum != NULL) {
        return add_to_value(builder, change, value);
    }
    if (change->field >= 0) {
        return put_numbered(builder, change, (uint64_t)change->field, value);
    }
    if (change->is_plain || change->kind == CHANGE_DELETE) {
        struct cell cell = row_builder_cell(builder, change->column_id, value);
        return row_builder_add(builder, &cell);
    }

    enum type_kind kind = change->column->type->kind;
    if (kind == TYPE_COUNTER) {
        return count(builder, change, value);
    }
    if (change->kind == CHANGE_SUBTRACT) {
        return kind == TYPE_LIST ? remove_from_list(builder, change, value)
                                 : remove_keys(builder, change, value);
    }
    return (change->kind != CHANGE_SET || clear_column(builder, change)) &&
           add_parts(builder, change, value);
}
