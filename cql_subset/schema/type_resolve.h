/* Turns a type as it is written into a type of the schema. */
#ifndef CQL_SUBSET_SCHEMA_TYPE_RESOLVE_H
#define CQL_SUBSET_SCHEMA_TYPE_RESOLVE_H

#include "cql_subset/syntax/type.h"
#include "types/schema.h"

/*
 * NULL with Cassandra's error for a type that cannot exist. The result lives in the arena, and
 * borrows the keyspace's user types.
 */
const struct type *type_syntax_resolve(const struct type_syntax *syntax,
                                       const struct keyspace *keyspace, struct arena *arena,
                                       struct cql_error *error);

/* type_is_within_limits, with an error. */
bool type_syntax_check_limits(const struct type *type, struct cql_error *error);

#endif
