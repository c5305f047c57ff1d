#include "cql_subset/write/index_limit.h"

enum {
    INDEXED_MAX_BYTES = 65535, /* Itself too long, whatever the message says. */
    ENTRY_OVERHEAD_BYTES = 6,
};

struct limit_check {
    struct execution *execution;
    const struct table *table;
    const struct table_index *index;
};

static bool check_part(const struct limit_check *check, struct bytes key, struct bytes value) {
    enum index_target target = check->index->target;
    size_t size_bytes = target == INDEX_TARGET_KEYS ? key.length
                        : target == INDEX_TARGET_ENTRIES
                            ? key.length + value.length + ENTRY_OVERHEAD_BYTES
                            : value.length;
    return size_bytes < INDEXED_MAX_BYTES ||
           execution_tolerate(check->execution, CQL_INVALID,
                              "Cannot index value of size %zu for index %s on %s.%s(%s) (maximum "
                              "allowed size=%d)",
                              size_bytes, check->index->name, check->table->keyspace,
                              check->table->name, check->index->column_name, INDEXED_MAX_BYTES);
}

static bool check_change(const struct limit_check *check, const struct change *change) {
    struct wire_value value;
    struct wire_value key = VALUE_NULL;
    if (!term_evaluate(check->execution, change->value, &value) ||
        (change->element != NULL && !term_evaluate(check->execution, change->element, &key))) {
        return false;
    }
    if (change->element != NULL || !change->column->type->is_multi_cell) {
        return check_part(check, wire_value_bytes(key), wire_value_bytes(value));
    }

    bool fits = true;
    struct collection_cursor cursor = collection_cursor_of(change->column->type, value);
    while (fits && collection_next(&cursor)) {
        fits = check_part(check, cursor.key, cursor.value);
    }
    return fits;
}

static bool check_changes(const struct limit_check *check, const struct change_list *changes) {
    for (size_t index = 0; index < changes->count; index++) {
        const struct change *change = &changes->items[index];
        if (change->value != NULL && change->kind != CHANGE_SUBTRACT &&
            strcmp(change->column->name, check->index->column_name) == 0 &&
            !check_change(check, change)) {
            return false;
        }
    }
    return true;
}

bool index_limit_check(struct execution *execution, const struct write_plan *plan) {
    const struct table *table = plan->where.table;
    for (size_t index = 0; index < table->index_count; index++) {
        struct limit_check check = {execution, table, &table->indexes[index]};
        if (!index_is_attached(check.index) &&
            !(check_changes(&check, &plan->regulars) && check_changes(&check, &plan->statics))) {
            return false;
        }
    }
    return true;
}
