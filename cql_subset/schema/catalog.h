/*
 * The schema in force, kept in step with the engine's tables, and the one that a crash would go
 * back to. It belongs to the loop thread.
 */
#ifndef CQL_SUBSET_SCHEMA_CATALOG_H
#define CQL_SUBSET_SCHEMA_CATALOG_H

#include "cql_subset/syntax/parser.h"
#include "engine/engine.h"
#include "types/schema.h"

/* The pointers must outlive the catalog. */
struct catalog_options {
    struct engine *engine;
    struct clock *clock;
    /* For a new data folder. A name that is empty has its default. */
    struct node_names node;
    /* Puts the system keyspaces in. */
    enum status (*add_system)(const struct schema **schema, struct error *error);
};

/* Others only read it. */
struct catalog {
    struct engine *engine;
    struct clock *clock; /* For the constant 'now'. */
    /* With the system keyspaces. Borrowed until the next change: retain what must last longer. */
    const struct schema *schema;
    /*
     * Starts at 1 and rises with every change, TRUNCATE included. A table that a change leaves
     * alone keeps its address, so whoever holds one can tell whether it is still the current one.
     */
    uint64_t generation;

    /* The last that is known to be durable. Whatever describes the schema shows this one. */
    const struct schema *stored;
    /* False in a new data folder until its first change, and with that the host id, is durable. */
    bool is_stored;
    struct buffer unstored; /* The changes since, oldest first. */
};

/* Loads what is stored. Close the catalog even after a failure. */
enum status catalog_open(struct catalog *catalog, const struct catalog_options *options,
                         struct error *error);
void catalog_close(struct catalog *catalog);

/* Puts `schema` in force and retains it. `request` is as for engine_change_schema. */
enum status catalog_change(struct catalog *catalog, const struct schema *schema,
                           struct engine_request *request, struct error *error);

static inline bool catalog_has_unstored_change(const struct catalog *catalog) {
    return catalog->unstored.length > 0;
}

/* Moves `stored` on to the last change that has become durable. */
void catalog_note_progress(struct catalog *catalog);

/* For a table of the schema in force: whether a crash would leave it, and its replicas, as it is.
 */
bool catalog_is_table_stored(const struct catalog *catalog, const struct table *table);

/*
 * Lookups for a statement, which give NULL with Cassandra's error. `session_keyspace` is NULL or
 * empty when the connection has none.
 */
const char *catalog_keyspace_name(struct qualified_name name, const char *session_keyspace,
                                  struct cql_error *error);
const struct table *catalog_find_table(const struct catalog *catalog, struct qualified_name name,
                                       const char *session_keyspace, struct cql_error *error);

/* False, with Cassandra's error, for a system table. */
bool catalog_check_writable(const struct keyspace *keyspace, const struct table *table,
                            struct cql_error *error);

/* These set Cassandra's errors for an unknown column (giving false), and a system keyspace. */
bool catalog_lack_column(const struct table *table, const char *name, struct cql_error *error);
void catalog_refuse_change(const char *keyspace, struct cql_error *error);

/* New ids, of versions 4 and 1. */
void catalog_random_uuid(uint8_t uuid[UUID_BYTES]);
void catalog_time_uuid(uint8_t uuid[UUID_BYTES], int64_t wall_microseconds);

#endif
