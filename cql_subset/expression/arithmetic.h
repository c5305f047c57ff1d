/* The operators, and the functions of one number. */
#ifndef CQL_SUBSET_EXPRESSION_ARITHMETIC_H
#define CQL_SUBSET_EXPRESSION_ARITHMETIC_H

#include "cql_subset/expression/function.h"

enum {
    ARITHMETIC_KIND_COUNT = 9
};

extern const enum type_kind arithmetic_kinds[ARITHMETIC_KIND_COUNT];

bool arithmetic_is_number(enum type_kind kind);

static inline bool arithmetic_is_real(enum type_kind kind) {
    return number_is_real(kind);
}

static inline bool arithmetic_is_unbounded(enum type_kind kind) {
    return kind == TYPE_VARINT || kind == TYPE_DECIMAL;
}

/* For a function whose other fields are set. */
enum number_operation arithmetic_find_operation(const struct function *function);

/* The decimal with the digits that Cassandra would print. The number must be finite. */
bool arithmetic_real_to_decimal(struct execution *execution, double real, enum type_kind kind,
                                struct bytes *decimal_out);

/* abs, round, exp, log or log10, whose result has its argument's type. NULL for any other name. */
function_body *arithmetic_find_function(const char *name);

#endif
