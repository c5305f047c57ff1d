/* Filters a run: by its block's statistics, else by an array of numbers, else row by row. */
#ifndef CQL_SUBSET_SELECT_RUN_FILTER_H
#define CQL_SUBSET_SELECT_RUN_FILTER_H

#include "cql_subset/select/run_view.h"
#include "cql_subset/select/select.h"

/* Unselects the rows that fail a filter of the SELECT. */
bool run_filter(struct run_view *view, const struct bound_select *select);

#endif
