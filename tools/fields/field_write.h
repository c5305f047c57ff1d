/* Writes values so that field_read.h gives their very bytes back. A value need not be valid. */
#ifndef TOOLS_FIELDS_FIELD_WRITE_H
#define TOOLS_FIELDS_FIELD_WRITE_H

#include "protocol/notation.h"
#include "types/type.h"

/* For the eye: text is as it is, and what has parts is JSON. */
void field_append_plain(struct buffer *out, const struct type *type, struct bytes value);

/* Null is nothing, and empty text is "". Text that looks like a formula gets an apostrophe. */
void field_append_csv(struct buffer *out, const struct type *type, struct wire_value value,
                      bool wants_quotes);

void field_append_json(struct buffer *out, const struct type *type, struct wire_value value);

#endif
