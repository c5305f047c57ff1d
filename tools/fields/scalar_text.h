/*
 * The text of a valid scalar other than text. Unlike Cassandra's own, it loses nothing: not the era
 * of a year, and not the width of an address.
 */
#ifndef TOOLS_FIELDS_SCALAR_TEXT_H
#define TOOLS_FIELDS_SCALAR_TEXT_H

#include "types/value.h"

/* False for bytes that their text would not give back, such as a NaN with a payload. */
bool scalar_has_text(enum type_kind kind, struct bytes value);

void scalar_append_text(struct buffer *out, enum type_kind kind, struct bytes value);

void scalar_append_hex(struct buffer *out, struct bytes value);

#endif
