/* Copies a run's columns straight into the answer, for a SELECT that computes nothing. */
#ifndef CQL_SUBSET_SELECT_RUN_COPY_H
#define CQL_SUBSET_SELECT_RUN_COPY_H

#include "cql_subset/select/answer.h"
#include "cql_subset/select/run_view.h"

static inline bool run_copy_suits(const struct run_view *view, const struct select_plan *plan) {
    const struct need *need = &plan->needs.selected;
    return view->has_all && plan->plain_indexes != NULL && plan->sorted_column_count == 0 &&
           need->count > 0 && !need->is_whole_row;
}

/*
 * Adds the rows of the view's batch, all but the one that is read last, unless the whole batch
 * would take more than `most_bytes`. So no limit is met among the rows that it adds.
 */
bool run_copy_batch(struct run_view *view, struct answer *answer, size_t most_bytes,
                    size_t *count_out);

#endif
