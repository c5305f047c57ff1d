#include "cql_subset/expression/columns.h"

/* One long type for each of many columns would otherwise take memory without bound. */
enum {
    ENCODED_MAX_BYTES = 16 << 20
};

static void append_table(struct buffer *encoded, const struct table *table) {
    wire_append_text(encoded, table->keyspace);
    wire_append_text(encoded, table->name);
}

static void append_column(struct buffer *encoded, uint8_t protocol_version,
                          struct receiver column) {
    wire_append_text(encoded, column.name);
    type_append_option(encoded, column.type, protocol_version);
    encoded->failed |= encoded->length > ENCODED_MAX_BYTES;
}

struct column_specs columns_encode(struct buffer *encoded, uint8_t protocol_version,
                                   const struct table *table, const struct receiver *columns,
                                   size_t count) {
    append_table(encoded, table);
    for (size_t index = 0; index < count && !encoded->failed; index++) {
        append_column(encoded, protocol_version, columns[index]);
    }
    return (struct column_specs){buffer_bytes(encoded), (uint32_t)count, true};
}

struct column_specs columns_encode_markers(struct buffer *encoded, uint8_t protocol_version,
                                           const struct marker *markers, size_t count) {
    bool share_table = count > 0;
    for (size_t index = 0; index < count; index++) {
        share_table &= markers[index].table == markers[0].table;
    }

    for (size_t index = 0; index < count && !encoded->failed; index++) {
        if (index == 0 || !share_table) {
            append_table(encoded, markers[index].table);
        }
        append_column(encoded, protocol_version, markers[index].receiver);
    }
    return (struct column_specs){buffer_bytes(encoded), (uint32_t)count, share_table};
}
