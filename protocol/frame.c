#include "protocol/frame.h"

#include "base/status.h"
#include "protocol/notation.h"

#include <stdarg.h>
#include <stdio.h>

void warnings_add(struct warnings *warnings, const char *format, ...) {
    if (warnings->count == UINT16_MAX) {
        return;
    }

    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    wire_append_message(&warnings->strings, message);
    warnings->count++;
}

/* Makes room at the front of the body for what `flag` announces. NULL when out of memory. */
static uint8_t *open_prefix(struct buffer *out, size_t start, enum frame_flag flag, size_t length) {
    if (out->failed || buffer_extend(out, length) == NULL) {
        return NULL;
    }

    uint8_t *body = out->data + start + FRAME_HEADER_BYTES;
    memmove(body + length, body, out->length - length - start - FRAME_HEADER_BYTES);
    out->data[start + 1] |= flag;
    frame_end(out, start);
    return body;
}

void frame_add_warnings(struct buffer *out, size_t start, const struct warnings *warnings) {
    if (warnings->count == 0 || warnings->strings.failed || out->failed ||
        out->data[start] == (PROTOCOL_V3 | FRAME_RESPONSE_BIT)) {
        return;
    }

    uint8_t *room =
        open_prefix(out, start, FRAME_WARNINGS, sizeof(uint16_t) + warnings->strings.length);
    if (room != NULL) {
        store_u16(room, warnings->count);
        bytes_copy_to(room + sizeof(uint16_t), buffer_bytes(&warnings->strings));
    }
}

void frame_add_tracing_id(struct buffer *out, size_t start,
                          const uint8_t id[FRAME_TRACING_ID_BYTES]) {
    uint8_t *room = open_prefix(out, start, FRAME_TRACING, FRAME_TRACING_ID_BYTES);
    if (room != NULL) {
        memcpy(room, id, FRAME_TRACING_ID_BYTES);
    }
}

const char *opcode_name(unsigned opcode) {
    static const char *const names[] = {
        "ERROR",     "STARTUP", "READY",          "AUTHENTICATE",  "CREDENTIALS",  "OPTIONS",
        "SUPPORTED", "QUERY",   "RESULT",         "PREPARE",       "EXECUTE",      "REGISTER",
        "EVENT",     "BATCH",   "AUTH_CHALLENGE", "AUTH_RESPONSE", "AUTH_SUCCESS",
    };
    return opcode < ARRAY_LENGTH(names) ? names[opcode] : NULL;
}
