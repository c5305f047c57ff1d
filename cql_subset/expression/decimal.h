/* Exact arithmetic for the varint and decimal types, with the scales that Cassandra gives. */
#ifndef CQL_SUBSET_EXPRESSION_DECIMAL_H
#define CQL_SUBSET_EXPRESSION_DECIMAL_H

#include "types/value.h"
#include "types/value_number.h"

/* Bounds the time and memory of one operation: GMP ends the process when memory runs out. */
enum {
    DECIMAL_MAX_DIGITS = 100000
};

/* `unscaled` / 10^scale. */
struct decimal {
    mpz_t unscaled;
    int64_t scale;
};

enum rounding {
    ROUNDING_DOWN,
    ROUNDING_HALF_UP,
    ROUNDING_HALF_EVEN,
};

/* From a value of any numeric type but float and double. Pass the result to decimal_free. */
void decimal_load(struct decimal *number, enum type_kind kind, struct bytes value);
void decimal_load_integer(struct decimal *number, int64_t integer);
void decimal_free(struct decimal *number);

/* Whether it has more than DECIMAL_MAX_DIGITS. */
bool decimal_is_too_long(const struct decimal *number);

/* As a varint or a decimal. */
void decimal_store(struct buffer *value, enum type_kind kind, const struct decimal *number);

/*
 * These put the result in `left`, and may rescale `right`. They return NULL, or why they could not.
 * The symbol is one of + - * / %.
 */
const char *decimal_operate(char symbol, enum type_kind kind, struct decimal *left,
                            struct decimal *right);
const char *decimal_divide(struct decimal *left, struct decimal *right, int64_t scale,
                           enum rounding rounding);

/* To at most so many digits in all, with a half going up. */
const char *decimal_round(struct decimal *number, int64_t most_digits);

#endif
