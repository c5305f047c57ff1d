/* Writes a value as text: as the CQL constant that would give it, or as Cassandra prints it. */
#ifndef TYPES_VALUE_TEXT_H
#define TYPES_VALUE_TEXT_H

#include "types/value.h"

/*
 * The value must be valid for the type. Once `text` is longer than `enough_bytes` the rest may be
 * left out, so cut it there.
 */
void value_text_append(struct buffer *text, const struct type *type, struct element value,
                       size_t enough_bytes);

/* As CAST gives it, for any scalar. Only text and a blob may be empty. */
void value_text_append_plain(struct buffer *text, const struct type *type, struct bytes value);

#endif
