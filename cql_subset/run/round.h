/*
 * A round: transactions that wait for the same partitions, worked out one after another in one job.
 * Each reads the rows of those before it. All their rows are one write, so they share its sync and
 * its fate.
 */
#ifndef CQL_SUBSET_RUN_ROUND_H
#define CQL_SUBSET_RUN_ROUND_H

#include "cql_subset/run/deferred.h"
#include "cql_subset/write/batch.h"

struct round_member {
    struct deferred deferred;
    struct batch batch;
    struct batch_source *sources; /* One for each entry. No snapshot if its table is gone. */
    struct round_member *next;    /* In its round. */
    bool is_large; /* It is slow or reads a large row, so only such a member may lead its round. */
    bool rests_on_rows; /* It wrote some of the round's, or could have read some. */
};

/*
 * For a job: gives the members their answers, and appends their rows to `mutations`, which is
 * empty. Returns the first one that was left untouched for a later round, or NULL.
 * That is `first` itself if it has just turned out to be large.
 */
struct round_member *round_work_out(struct round_member *first, struct buffer *mutations);

#endif
