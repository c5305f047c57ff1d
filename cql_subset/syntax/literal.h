/* Turns the constants of CQL text into values. */
#ifndef CQL_SUBSET_SYNTAX_LITERAL_H
#define CQL_SUBSET_SYNTAX_LITERAL_H

#include "cql_subset/syntax/parser.h"
#include "types/value.h"

/* Judges by the kind of constant; literal_to_value may still refuse the text. */
bool literal_fits(struct constant constant, const struct type *type);

/* The type that the constant would have by itself, which settles an overload. */
const struct type *literal_natural_type(struct constant constant);

/*
 * Checks the fit too. `receiver` is the column's name, or the like, for the error. *value_out
 * lies in the arena or borrows the constant's text, and its data is never NULL.
 */
bool literal_to_value(struct constant constant, const struct type *type, const char *receiver,
                      struct arena *arena, struct bytes *value_out, struct cql_error *error);

/* Whether all of the text is one decimal integer in the range. */
bool literal_parse_integer(const char *text, int64_t lowest, int64_t highest, int64_t *number_out);

/* `digits` are pairs of hex digits, with perhaps a dash between two pairs. */
void literal_append_hex(struct buffer *value, const char *digits);

/* Moves the buffer's contents into the arena, with a NUL after them, and frees the buffer. */
bool literal_keep(struct buffer *value, struct arena *arena, struct bytes *value_out,
                  struct cql_error *error);

#endif
