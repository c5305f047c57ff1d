/* Appends JSON values as ASCII, for lists so long that a tree of them would cost most of the time.
 */
#ifndef TOOLS_RECORDS_JSON_TEXT_H
#define TOOLS_RECORDS_JSON_TEXT_H

#include "base/buffer.h"

/* Text that is not UTF-8 becomes null. */
void json_text_append_string(struct buffer *out, struct bytes text);

void json_text_append_integer(struct buffer *out, int64_t number);

#endif
