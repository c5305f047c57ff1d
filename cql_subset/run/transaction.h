/*
 * Writes that must read first. Each holds its partitions from before it reads until its rows have
 * committed, so the next one there sees them. It all belongs to the loop thread.
 *
 * Partitions hash to stripes. A transaction starts once no earlier one, started or not, shares a
 * stripe with it. So each stripe is served in order of arrival, and nothing can deadlock.
 */
#ifndef CQL_SUBSET_RUN_TRANSACTION_H
#define CQL_SUBSET_RUN_TRANSACTION_H

#include "cql_subset/cql.h"
#include "cql_subset/write/batch.h"

#include <sys/queue.h>

enum {
    STRIPE_COUNT = 2048
};

struct stripes {
    uint64_t words[STRIPE_COUNT / 64];
};

struct transaction;

struct transactions {
    TAILQ_HEAD(, transaction) by_arrival;
    struct stripes wanted; /* By any of them. */
    struct stripes held;   /* By those that have started. */
};

void transactions_start(struct transactions *transactions);

/* Copies what it needs of the batch, whose entries have their values. */
enum cql_outcome transaction_start(struct cql *cql, struct cql_call *call,
                                   struct execution *execution, const struct batch *batch);

#endif
