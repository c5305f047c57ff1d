/* Folds many values into one: count, min, max, sum and avg. */
#ifndef CQL_SUBSET_EXPRESSION_AGGREGATE_H
#define CQL_SUBSET_EXPRESSION_AGGREGATE_H

#include "cql_subset/expression/function.h"

/* Set the first two and leave the rest zero. Free it even after a failure. */
struct aggregate {
    enum aggregate_kind kind;
    const struct type *type; /* Of the result. */

    int64_t count;
    struct buffer kept; /* The best value so far, or the running varint or decimal. */
    uint64_t integer_sum_low;
    int64_t integer_sum_high;
    double real_sum;
    double real_compensation; /* Kahan's: what rounding has added to `real_sum`. */
    double real_plain_sum;
};

bool aggregate_add(struct execution *execution, struct aggregate *aggregate,
                   struct wire_value value);
bool aggregate_finish(struct execution *execution, const struct aggregate *aggregate,
                      struct wire_value *result_out);
void aggregate_free(struct aggregate *aggregate);

#endif
