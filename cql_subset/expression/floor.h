/* floor(time, duration[, start]) on the numbers of time_to_number. */
#ifndef CQL_SUBSET_EXPRESSION_FLOOR_H
#define CQL_SUBSET_EXPRESSION_FLOOR_H

#include "cql_subset/expression/function.h"
#include "types/value_time.h"

struct floor_rule {
    enum type_kind kind; /* Of the result: a timestamp, a date or a time. */
    struct duration width;
    int64_t start;
};

/* From the arguments after the first, none of which is null or empty. */
bool floor_load_rule(struct execution *execution, const struct function *function,
                     const struct wire_value *arguments, struct floor_rule *rule_out);

/*
 * Moves the time to the start of its bucket. A later time never gets an earlier start. It refuses a
 * time before the rule's start, and, as Cassandra does, a bad width only here.
 */
bool floor_apply(const struct floor_rule *rule, int64_t *time, struct cql_error *error);

#endif
