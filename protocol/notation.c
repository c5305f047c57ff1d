#include "protocol/notation.h"

#include <unistr.h>

bool wire_is_utf8(struct bytes text) {
    return text.length == 0 || u8_check(text.data, text.length) == NULL;
}

void wire_append_message(struct buffer *out, const char *message) {
    size_t start = out->length + sizeof(uint16_t);
    wire_append_text(out, message);
    if (out->failed) {
        return;
    }

    const uint8_t *end = out->data + out->length;
    const uint8_t *stray = out->data + start;
    while ((stray = u8_check(stray, (size_t)(end - stray))) != NULL) {
        out->data[stray - out->data] = '?';
    }
}
