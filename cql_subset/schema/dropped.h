/* What DROP and TRUNCATE have removed, and the engine keeps. It belongs to the loop thread. */
#ifndef CQL_SUBSET_SCHEMA_DROPPED_H
#define CQL_SUBSET_SCHEMA_DROPPED_H

#include "cql_subset/schema/ddl.h"
#include "engine/kept.h"

/* The numbers are stored. */
enum removal_kind {
    REMOVAL_DROP_KEYSPACE,
    REMOVAL_DROP_TABLE,
    REMOVAL_TRUNCATE,
};

/* Such as "DROP TABLE". */
const char *removal_kind_name(enum removal_kind kind);

/* One table. */
struct removal {
    struct dropped_table dropped;
    uint64_t id; /* Of its statement. A later one has a higher id. */
    enum removal_kind kind;
    struct bytes sender; /* Borrowed for this turn. */

    /* As they were. The keyspace has only this table, and at least the types that it needs. */
    const struct keyspace *keyspace;
    const struct table *table;
};

/* Fills an empty buffer with a struct removal for each. Free it also after a failure. */
enum status removals_list(const struct engine *engine, struct buffer *removals,
                          struct error *error);
void removals_free(struct buffer *removals);

/*
 * Call before a statement is applied, with its keyspace. If it removes tables, they will be kept,
 * and *id_out is then set.
 */
bool removals_prepare(const struct ddl *ddl, const struct ddl_call *call,
                      const struct keyspace *keyspace, uint64_t *id_out);

/* Call after it has changed something. Logs it if it is a DROP of anything, or a TRUNCATE. */
void removals_log(const struct ddl *ddl, const struct ddl_call *call, const char *keyspace_name,
                  uint64_t id);

#endif
