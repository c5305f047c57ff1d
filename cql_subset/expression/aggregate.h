/* Folds many values into one: count, min, max, sum and avg. */
#ifndef CQL_SUBSET_EXPRESSION_AGGREGATE_H
#define CQL_SUBSET_EXPRESSION_AGGREGATE_H

#include "cql_subset/expression/function.h"

/* Set the first two and leave the rest zero. Free it even after a failure. */
struct aggregate {
    enum aggregate_kind kind;
    const struct type *type; /* Of the result. */

    int64_t count;
    /* The best value so far, the running varint or decimal, or a short sum's reals as doubles. */
    struct buffer kept;
    struct integer_sum integer_sum;
    struct real_sum real_sum;
};

bool aggregate_add(struct execution *execution, struct aggregate *aggregate,
                   struct wire_value value);

/*
 * These add many values at once, or return false if they must be added in a plainer way. Memory has
 * run out if `kept` has failed.
 */
bool aggregate_add_statistics(struct aggregate *aggregate,
                              const struct column_statistics *statistics);
bool aggregate_add_numbers(struct aggregate *aggregate, struct number_form form,
                           const struct run_numbers *numbers, size_t count, bool is_reversed);

/* Whether two parts of the values may be added up apart, and then joined. */
bool aggregate_can_join(const struct aggregate *aggregate);
bool aggregate_join(struct execution *execution, struct aggregate *aggregate,
                    const struct aggregate *later);

/* Also makes it empty again. */
bool aggregate_finish(struct execution *execution, struct aggregate *aggregate,
                      struct wire_value *result_out);
void aggregate_free(struct aggregate *aggregate);

#endif
