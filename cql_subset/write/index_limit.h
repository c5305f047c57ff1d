/* Cassandra's limit on the values that a plain index holds. stationdb builds none, and needs none.
 */
#ifndef CQL_SUBSET_WRITE_INDEX_LIMIT_H
#define CQL_SUBSET_WRITE_INDEX_LIMIT_H

#include "cql_subset/write/write.h"

/* Hands a value that is too long to execution_tolerate. */
bool index_limit_check(struct execution *execution, const struct write_plan *plan);

#endif
