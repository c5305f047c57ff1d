/* Applies the statements that change the schema: CREATE, ALTER, DROP and TRUNCATE. */
#ifndef CQL_SUBSET_SCHEMA_DDL_H
#define CQL_SUBSET_SCHEMA_DDL_H

#include "cql_subset/schema/catalog.h"
#include "cql_subset/syntax/ddl.h"
#include "protocol/result.h"

struct ddl_call {
    struct catalog *catalog;
    const char *session_keyspace; /* NULL or empty for none. */
    const char *sender;           /* For the log. */
    int64_t wall_microseconds;
    int64_t timestamp; /* What a write would be stamped with now. */
    struct arena *arena;
    struct warnings *warnings;
    struct cql_error *error;
    struct engine_request *request; /* Used only for the two outcomes that say so. */

    /* Set for DDL_CHANGED. The names live in the arena, or are `session_keyspace`. */
    struct schema_change change;
};

enum ddl_outcome {
    DDL_FAILED,
    DDL_UNCHANGED, /* Answer Void now. */
    DDL_TRUNCATED, /* In force. Answer Void when the request is done. */
    DDL_CHANGED,   /* In force. Announce and answer `change` when the request is done. */
};

enum ddl_outcome ddl_execute(const struct ddl *ddl, struct ddl_call *call);

#endif
