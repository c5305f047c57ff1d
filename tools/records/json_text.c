#include "tools/records/json_text.h"

#include "tools/common/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

static int append_piece(const char *piece, size_t length, void *out) {
    buffer_append(out, piece, length);
    return 0;
}

void json_text_append_string(struct buffer *out, struct bytes text) {
    if (text.length == 0 || (text_plain_length(text) == text.length && !text_contains(text, "\"") &&
                             !text_contains(text, "\\"))) {
        buffer_append_u8(out, '"');
        buffer_append_bytes(out, text);
        buffer_append_u8(out, '"');
        return;
    }

    json_t *string = json_stringn((const char *)text.data, text.length);
    json_dump_callback(string != NULL ? string : json_null(), append_piece, out,
                       JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(string);
}

void json_text_append_integer(struct buffer *out, int64_t number) {
    char digits[24];
    buffer_append(out, digits, (size_t)snprintf(digits, sizeof(digits), "%" PRId64, number));
}
