/* Takes the rows and runs that a walk finds through its filters, groups and limits, to its answer.
 */
#ifndef CQL_SUBSET_SELECT_EMIT_H
#define CQL_SUBSET_SELECT_EMIT_H

#include "cql_subset/select/run_view.h"
#include "cql_subset/select/walk.h"

static inline bool walk_wants_more(const struct select_walk *walk) {
    return !walk->is_over && walk->remaining_partition_rows > 0;
}

/* Whether each live row makes a row of the answer. */
bool emit_takes_every_row(const struct select_walk *walk);

/* How many more rows of the partition can be of use. */
size_t emit_count_wanted(const struct select_walk *walk);

/* These return false to end the turn: with the walk's outcome set, or else its error. */

/* NULL stands for the partition itself. */
bool emit_row(struct select_walk *walk, const struct row *row);
bool emit_run(struct select_walk *walk, struct run_view *view);
bool emit_end_partition(struct select_walk *walk);

#endif
