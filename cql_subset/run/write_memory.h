/*
 * A large write takes several times its size while it is parsed, sorted and encoded. So before each
 * of those steps it claims that memory from the engine, by a generous estimate. Most writes are
 * small, and claim nothing. It all belongs to the loop thread.
 */
#ifndef CQL_SUBSET_RUN_WRITE_MEMORY_H
#define CQL_SUBSET_RUN_WRITE_MEMORY_H

#include "cql_subset/cql.h"
#include "cql_subset/write/batch.h"

enum {
    WRITE_MEMORY_SMALL_REQUEST_BYTES = 16 * 1024
};

/*
 * Each gives CQL_OUTCOME_ANSWERED to go on, or else the request's outcome. They add to the cql's
 * `claimed_bytes`.
 */

/* Before anything of a request that is not small is compiled or bound. It may be no write. */
enum cql_outcome write_memory_claim_for_request(struct cql *cql, struct cql_call *call);

/* For the rows that IN lists multiply. Entries without values take `values`. */
enum cql_outcome write_memory_claim_for_rows(struct cql *cql, const struct batch *batch,
                                             const struct wire_value *values);

/* Returns what is claimed, if anything, and leaves it zero. */
void write_memory_return(struct cql *cql, size_t *claimed_bytes);

#endif
