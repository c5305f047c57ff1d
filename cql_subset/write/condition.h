/* The IF clauses of a batch: whether they all hold, and the answer that says so. */
#ifndef CQL_SUBSET_WRITE_CONDITION_H
#define CQL_SUBSET_WRITE_CONDITION_H

#include "cql_subset/write/batch.h"

/* For a conditional batch. Appends the body of the RESULT to send once it is applied, or is not. */
bool condition_decide(struct execution *execution, const struct batch *batch,
                      struct snapshot snapshot, uint8_t protocol_version, bool *applies_out,
                      struct buffer *out);

#endif
