/* The varint and decimal types as GMP numbers. A decimal is a 32-bit scale, then a varint. */
#ifndef TYPES_VALUE_NUMBER_H
#define TYPES_VALUE_NUMBER_H

#include "base/buffer.h"

#include <gmp.h>

/* `number` must be initialised. An empty value reads as 0. */
void varint_import(mpz_t number, struct bytes value);

/* Two's complement, in the fewest bytes. */
void varint_append(struct buffer *value, const mpz_t number);

/* Returns the scale: the value is `unscaled` / 10^scale. */
int32_t decimal_import(mpz_t unscaled, struct bytes value);
void decimal_append(struct buffer *value, const mpz_t unscaled, int32_t scale);

/* These take values that are not empty. */
int varint_compare(struct bytes left, struct bytes right);
int decimal_compare(struct bytes left, struct bytes right);

/* Bytes that sort as the numbers do, and are equal for equal numbers. */
void varint_append_ordered(struct buffer *ordered, struct bytes value);
void decimal_append_ordered(struct buffer *ordered, struct bytes value);

#endif
