/* Turns the constants of CQL text into values. */
#ifndef CQL_SUBSET_SYNTAX_LITERAL_H
#define CQL_SUBSET_SYNTAX_LITERAL_H

#include "cql_subset/syntax/parser.h"
#include "types/value_parse.h"

/* Judges by the kind of constant; literal_to_value may still refuse the text. */
bool literal_fits(struct constant constant, const struct type *type);

/* The type that the constant would have by itself, which settles an overload. */
const struct type *literal_natural_type(struct constant constant);

struct literal_context {
    const char *receiver; /* The column's name, or the like, for the error. */
    struct arena *arena;
    int64_t now_milliseconds; /* For the timestamp 'now'. */
};

/*
 * Checks the fit too. *value_out lies in the arena or borrows the constant's text, and its data is
 * never NULL.
 */
bool literal_to_value(struct constant constant, const struct type *type,
                      struct literal_context context, struct bytes *value_out,
                      struct cql_error *error);

/* Moves the buffer's contents into the arena, with a NUL after them, and frees the buffer. */
bool literal_keep(struct buffer *value, struct arena *arena, struct bytes *value_out,
                  struct cql_error *error);

#endif
