/* Aggregates a run: from its block's statistics, else from arrays of numbers, else row by row. */
#ifndef CQL_SUBSET_SELECT_RUN_FOLD_H
#define CQL_SUBSET_SELECT_RUN_FOLD_H

#include "cql_subset/expression/aggregate.h"
#include "cql_subset/select/run_view.h"
#include "cql_subset/select/select.h"

/* Adds the selected rows of the stretch, of which its front is one, to the plan's aggregates. */
bool run_fold(struct run_view *view, struct stretch rows, const struct select_plan *plan,
              struct aggregate *aggregates);

#endif
