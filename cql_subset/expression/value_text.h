/* Writes a value as text: as the CQL constant that would give it, or as Cassandra prints it. */
#ifndef CQL_SUBSET_EXPRESSION_VALUE_TEXT_H
#define CQL_SUBSET_EXPRESSION_VALUE_TEXT_H

#include "protocol/notation.h"
#include "types/value.h"

/*
 * The value must be valid for the type. One that is not set comes out as `unset`. Once `text` is
 * longer than `enough_bytes` the rest may be left out, so cut it there.
 */
void value_text_append(struct buffer *text, const struct type *type, struct wire_value value,
                       size_t enough_bytes);

/* As CAST gives it, for a scalar other than a blob or a duration. Only text may be empty. */
void value_text_append_plain(struct buffer *text, const struct type *type, struct bytes value);

#endif
