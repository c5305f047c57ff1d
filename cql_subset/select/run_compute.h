/* Works out casts and arithmetic for many rows of a run at once. */
#ifndef CQL_SUBSET_SELECT_RUN_COMPUTE_H
#define CQL_SUBSET_SELECT_RUN_COMPUTE_H

#include "cql_subset/select/run_view.h"

/* Whether it is made of nothing but numbers of a fixed width, from regular columns or constant. */
bool run_can_compute(const struct term *term);

/*
 * `selected` has a bit for each row of the stretch. The result is not sound if a row needs the
 * plain way, as for an empty value or a division by zero.
 */
bool run_compute(struct run_view *view, const struct term *term, struct stretch rows,
                 const uint64_t *selected, struct run_numbers *numbers_out);

#endif
