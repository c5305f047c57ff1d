/*
 * Writes that must read first. Each holds its partitions from before it reads until its rows have
 * committed, so the next one there sees them. A plain write that is too slow for the loop thread
 * goes this way too, and holds none. It all belongs to the loop thread.
 *
 * Partitions hash to stripes, and a transaction queues at each of its stripes. It starts a round
 * once it is the first at all of them, and takes along those behind it that then would be. So each
 * stripe is served in order of arrival, and nothing can deadlock.
 */
#ifndef CQL_SUBSET_RUN_TRANSACTION_H
#define CQL_SUBSET_RUN_TRANSACTION_H

#include "cql_subset/cql.h"
#include "cql_subset/write/batch.h"

enum {
    STRIPE_COUNT = 2048
};

struct claim;
struct transaction;

/* All zeros has none. */
struct transactions {
    struct claim *last_claims[STRIPE_COUNT];
    /* The leaders of the rounds that wait for their commit, by ascending ticket. */
    struct transaction *first_committing;
    struct transaction *last_committing;
};

/* Copies what it needs of the batch, whose entries have their values. */
enum cql_outcome transaction_start(struct cql *cql, struct cql_call *call,
                                   struct execution *execution, const struct batch *batch);

#endif
