/* Brings back what DROP and TRUNCATE have removed. It never replaces anything. */
#ifndef CQL_SUBSET_SCHEMA_UNDROP_H
#define CQL_SUBSET_SCHEMA_UNDROP_H

#include "cql_subset/schema/ddl.h"
#include "cql_subset/syntax/undrop.h"

/* The names live in the call's arena, or are the syntax's. */
struct undropped {
    const char *old_keyspace;
    const char *old_name;
    const char *keyspace;
    const char *name;
};

/*
 * On success the change is in force, and the call's request is used. *tables_out then has an entry
 * for each table, in the call's arena.
 */
bool undrop_execute(const struct undrop_syntax *syntax, struct ddl_call *call,
                    const struct undropped **tables_out, size_t *count_out);

#endif
