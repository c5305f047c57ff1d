#include "tools/load/counters.h"

#include "client/values.h"

static enum status call(struct cluster *cluster, struct buffer *text,
                        struct cluster_request request, struct response *response,
                        struct error *error) {
    buffer_append_u8(text, 0);
    request.text = (const char *)text->data;
    enum status status =
        text->failed ? error_no_memory(error) : cluster_call(cluster, request, response, error);
    buffer_free(text);
    return status;
}

/* `columns` are those of the key and then one counter. `values` has room for one before the key. */
static enum status set_one(struct cluster *cluster, const struct table_definition *table,
                           const size_t *columns, struct wire_value *values, size_t key_count,
                           int64_t wanted, struct error *error) {
    struct buffer text = {0};
    struct response rows = {0};
    table_append_lookup(&text, table, columns, key_count + 1);
    struct cluster_request lookup = {.values = values + 1, .value_count = key_count};
    enum status status = call(cluster, &text, lookup, &rows, error);

    struct bytes present = rows.row_count > 0 ? response_take_bytes(&rows) : (struct bytes){0};
    uint64_t lack = (uint64_t)wanted - (uint64_t)value_to_integer(present);
    if (status != STATUS_OK || (lack == 0 && present.length > 0)) {
        return status;
    }

    values[0] = VALUE_BIGINT(lack);
    table_append_addition(&text, table, columns, key_count + 1);
    struct cluster_request addition = {
        .values = values, .value_count = key_count + 1, .is_unrepeatable = true};
    return call(cluster, &text, addition, &rows, error);
}

enum status counters_set(struct cluster *cluster, const struct table_definition *table,
                         const struct wire_value *values, struct error *error) {
    struct arena arena = {0};
    size_t *columns = arena_allocate_zeroed(&arena, table->key_count + 1, sizeof(size_t));
    struct wire_value *bound = arena_allocate_zeroed(&arena, table->key_count + 1, sizeof(*bound));
    enum status status = columns == NULL || bound == NULL ? error_no_memory(error) : STATUS_OK;

    for (size_t i = table->key_count; i < table->columns.count && status == STATUS_OK; i++) {
        size_t key_count = table_is_static(table, i) ? table->partition_count : table->key_count;
        for (size_t part = 0; part < key_count; part++) {
            columns[part] = part;
            bound[part + 1] = values[part];
        }
        columns[key_count] = i;
        if (values[i].length >= 0) {
            status = set_one(cluster, table, columns, bound, key_count,
                             value_to_integer(wire_value_bytes(values[i])), error);
        }
    }
    arena_free(&arena);
    return status;
}
