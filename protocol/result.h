/* Writes the bodies of RESULT and EVENT responses. Test `out->failed` once, at the end. */
#ifndef PROTOCOL_RESULT_H
#define PROTOCOL_RESULT_H

#include "protocol/frame.h"
#include "protocol/notation.h"

enum result_kind {
    RESULT_VOID = 1,
    RESULT_ROWS = 2,
    RESULT_SET_KEYSPACE = 3,
    RESULT_PREPARED = 4,
    RESULT_SCHEMA_CHANGE = 5,
};

enum metadata_flag {
    METADATA_GLOBAL_TABLE = 0x01,
    METADATA_MORE_PAGES = 0x02,
    METADATA_OMITTED = 0x04,
    METADATA_CHANGED = 0x08, /* v5. */
};

/* The id that starts a type's [option]. */
enum wire_type {
    WIRE_TYPE_CUSTOM = 0x00, /* Then a class name. */
    WIRE_TYPE_ASCII = 0x01,
    WIRE_TYPE_BIGINT = 0x02,
    WIRE_TYPE_BLOB = 0x03,
    WIRE_TYPE_BOOLEAN = 0x04,
    WIRE_TYPE_COUNTER = 0x05,
    WIRE_TYPE_DECIMAL = 0x06,
    WIRE_TYPE_DOUBLE = 0x07,
    WIRE_TYPE_FLOAT = 0x08,
    WIRE_TYPE_INT = 0x09,
    WIRE_TYPE_TIMESTAMP = 0x0B,
    WIRE_TYPE_UUID = 0x0C,
    WIRE_TYPE_TEXT = 0x0D,
    WIRE_TYPE_VARINT = 0x0E,
    WIRE_TYPE_TIMEUUID = 0x0F,
    WIRE_TYPE_INET = 0x10,
    WIRE_TYPE_DATE = 0x11, /* From v4 on, like the next three; a custom type in v3. */
    WIRE_TYPE_TIME = 0x12,
    WIRE_TYPE_SMALLINT = 0x13,
    WIRE_TYPE_TINYINT = 0x14,
    WIRE_TYPE_DURATION = 0x15, /* v5; a custom type before. */
    WIRE_TYPE_LIST = 0x20,     /* Then a type. */
    WIRE_TYPE_MAP = 0x21,      /* Then two types. */
    WIRE_TYPE_SET = 0x22,      /* Then a type. */
    WIRE_TYPE_USER = 0x30,     /* Then keyspace, name, a [short] count, and names with types. */
    WIRE_TYPE_TUPLE = 0x31,    /* Then a [short] count, and types. */
};

/*
 * Columns, already in their wire form so that a prepared statement encodes them once. With
 * `global_table`, `encoded` is keyspace and table, then each column's name and type. Without, each
 * column is keyspace, table, name and type.
 */
struct column_specs {
    struct bytes encoded;
    uint32_t count;
    bool global_table;
};

void result_append_void(struct buffer *out);
void result_append_set_keyspace(struct buffer *out, const char *keyspace);

/* Where a rows result lies in its buffer. */
struct rows_result {
    size_t flags_offset;
    size_t count_offset;
};

/*
 * Starts a rows result. Append each row's values with wire_append_bytes or wire_append_null, then
 * end it. `new_metadata_id` is empty, but for a v5 client whose id is stale: that overrides
 * `skip_metadata`.
 */
struct rows_result result_begin_rows(struct buffer *out, const struct column_specs *columns,
                                     bool skip_metadata, struct bytes new_metadata_id);

/* `paging_state` is empty on the last page, and lies outside `out`. */
void result_end_rows(struct buffer *out, struct rows_result rows, uint32_t row_count,
                     struct bytes paging_state);

struct prepared_result {
    struct bytes id;
    struct bytes result_metadata_id; /* Sent in v5. */
    struct column_specs markers;
    const uint16_t *key_indexes; /* The marker of each partition key column. Sent from v4 on. */
    size_t key_index_count;
    struct column_specs columns; /* None, unless the statement is a SELECT. */
};

void result_append_prepared(struct buffer *out, uint8_t version,
                            const struct prepared_result *prepared);

enum schema_change_kind {
    SCHEMA_CREATED,
    SCHEMA_UPDATED,
    SCHEMA_DROPPED,
};

enum schema_change_target {
    SCHEMA_TARGET_KEYSPACE,
    SCHEMA_TARGET_TABLE,
    SCHEMA_TARGET_TYPE,
};

struct schema_change {
    enum schema_change_kind kind;
    enum schema_change_target target;
    const char *keyspace;
    const char *name; /* Unused for a keyspace. */
};

void result_append_schema_change(struct buffer *out, const struct schema_change *change);

/* The body of an EVENT, which is the same in every version. */
void event_append_schema_change(struct buffer *out, const struct schema_change *change);

#endif
