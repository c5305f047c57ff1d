/* The values of key columns, none of them null, as token() and a WHERE clause put them together. */
#ifndef CQL_SUBSET_EXPRESSION_KEY_VALUES_H
#define CQL_SUBSET_EXPRESSION_KEY_VALUES_H

#include "cql_subset/expression/execution.h"

/* Whether they are short enough for one key. */
bool key_values_check_length(struct execution *execution, const struct wire_value *values,
                             size_t count);

/* Their partition key. It is one of them, or lies in `storage`. */
bool key_values_join_partition(struct execution *execution, const struct wire_value *values,
                               size_t count, struct buffer *storage, struct bytes *key_out);

#endif
