/*
 * Builds the rows of a system table. For each row set its key columns in key order, set any other
 * columns, and end it. Values are copied. Failure sticks in `status`.
 */
#ifndef CQL_SUBSET_SYSTEM_ROWS_H
#define CQL_SUBSET_SYSTEM_ROWS_H

#include "cql_subset/system/tables.h"

/* Set the fields above `status`, and leave the rest zero. */
struct system_rows {
    const struct system_tables *system;
    const struct cql_session *session;
    const struct table *table;
    struct system_scope scope;
    struct snapshot *snapshot;
    struct error *error;

    enum status status;
    struct buffer value; /* For the caller to build a value in. */

    struct buffer partition_key;
    struct buffer clustering;
    struct buffer cells;
    struct arena arena;
};

void system_rows_free(struct system_rows *rows);

/* Whether the query can match rows with this text as their partition key. */
bool system_rows_want_partition(const struct system_rows *rows, const char *key);

/* Calls `add` for each table whose name the query can match as its first clustering column. */
void system_rows_for_each_table(struct system_rows *rows, const struct keyspace *keyspace,
                                void (*add)(struct system_rows *rows, const struct table *table));

/* The same, in each keyspace of the user's whose name it can match as its partition key. */
void system_rows_for_each_user_table(struct system_rows *rows,
                                     void (*add)(struct system_rows *rows,
                                                 const struct table *table));

/* The column must exist, and a collection must be normalised. */
void system_rows_set(struct system_rows *rows, const char *column_name, struct bytes value);
void system_rows_set_text(struct system_rows *rows, const char *column_name, const char *text);
void system_rows_set_uuid(struct system_rows *rows, const char *column_name, const uint8_t *uuid);

/* For any integer type, a timestamp or a boolean; and for a double, which it may only set to 0. */
void system_rows_set_number(struct system_rows *rows, const char *column_name, int64_t number);

/* The elements of a list, set or map of text. */
void system_rows_set_texts(struct system_rows *rows, const char *column_name,
                           const char *const *texts, size_t count);

/* Sets the column to `rows->value`, and empties that. */
void system_rows_set_built(struct system_rows *rows, const char *column_name);

void system_rows_end(struct system_rows *rows);

static inline struct bytes system_address(const struct cql_address *address) {
    return (struct bytes){address->bytes, address->length};
}

/* What fills the tables that are not in tables.c. */
void system_estimates_fill(struct system_rows *rows);
void system_listener_fill_clients(struct system_rows *rows);
void system_listener_fill_settings(struct system_rows *rows);
void system_schema_fill(struct system_rows *rows);
void system_schema_fill_built_indexes(struct system_rows *rows);
void system_traces_fill(struct system_rows *rows);
void system_usage_fill_dropped(struct system_rows *rows);
void system_usage_fill_server(struct system_rows *rows);
void system_usage_fill_tables(struct system_rows *rows);
void system_usage_fill_windows(struct system_rows *rows);

#endif
