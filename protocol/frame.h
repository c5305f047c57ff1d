/*
 * A frame of the native protocol, which v5 calls an envelope. Integers are big-endian.
 *
 *   0         1       2        4        5        9
 *   +---------+-------+--------+--------+--------+-- .. --+
 *   | version | flags | stream | opcode | length |  body  |
 *   +---------+-------+--------+--------+--------+-- .. --+
 *
 * The top bit of the version marks a response. A response repeats its request's stream.
 */
#ifndef PROTOCOL_FRAME_H
#define PROTOCOL_FRAME_H

#include "base/buffer.h"

enum {
    PROTOCOL_V3 = 3,
    PROTOCOL_V4 = 4,
    PROTOCOL_V5 = 5,
    FRAME_RESPONSE_BIT = 0x80,
    FRAME_HEADER_BYTES = 9,
    FRAME_MAX_BODY_BYTES = 16 << 20, /* Of a request. Responses may be longer. */
    FRAME_EVENT_STREAM = -1,
    FRAME_TRACING_ID_BYTES = 16,
};

enum frame_flag {
    FRAME_COMPRESSED = 0x01,
    FRAME_TRACING = 0x02,
    FRAME_CUSTOM_PAYLOAD = 0x04,
    FRAME_WARNINGS = 0x08,
    FRAME_USE_BETA = 0x10,
};

enum opcode {
    OPCODE_ERROR = 0x00,
    OPCODE_STARTUP = 0x01,
    OPCODE_READY = 0x02,
    OPCODE_AUTHENTICATE = 0x03,
    OPCODE_CREDENTIALS = 0x04, /* Of v1 alone. */
    OPCODE_OPTIONS = 0x05,
    OPCODE_SUPPORTED = 0x06,
    OPCODE_QUERY = 0x07,
    OPCODE_RESULT = 0x08,
    OPCODE_PREPARE = 0x09,
    OPCODE_EXECUTE = 0x0A,
    OPCODE_REGISTER = 0x0B,
    OPCODE_EVENT = 0x0C,
    OPCODE_BATCH = 0x0D,
    OPCODE_AUTH_CHALLENGE = 0x0E,
    OPCODE_AUTH_RESPONSE = 0x0F,
    OPCODE_AUTH_SUCCESS = 0x10,
};

struct frame_header {
    uint8_t version; /* With FRAME_RESPONSE_BIT, as on the wire. */
    uint8_t flags;
    int16_t stream;
    uint8_t opcode;
    uint32_t body_bytes;
};

/* `source` holds FRAME_HEADER_BYTES. Checks nothing. */
static inline struct frame_header frame_header_load(const uint8_t *source) {
    return (struct frame_header){source[0], source[1], (int16_t)load_u16(source + 2), source[4],
                                 load_u32(source + 5)};
}

static inline void frame_header_store(uint8_t *target, struct frame_header header) {
    target[0] = header.version;
    target[1] = header.flags;
    store_u16(target + 2, (uint16_t)header.stream);
    target[4] = header.opcode;
    store_u32(target + 5, header.body_bytes);
}

/* Appends a header and returns its offset. Append the body, then call frame_end with it. */
static inline size_t frame_begin(struct buffer *out, uint8_t version, int16_t stream,
                                 enum opcode opcode) {
    size_t start = out->length;
    uint8_t *header = buffer_extend(out, FRAME_HEADER_BYTES);
    if (header != NULL) {
        frame_header_store(header, (struct frame_header){version, 0, stream, (uint8_t)opcode, 0});
    }
    return start;
}

static inline void frame_end(struct buffer *out, size_t start) {
    if (!out->failed) {
        store_u32(out->data + start + 5, (uint32_t)(out->length - start - FRAME_HEADER_BYTES));
    }
}

/* Collects the warnings of one response. All zeros is empty; free `strings` at the end. */
struct warnings {
    struct buffer strings;
    uint16_t count;
};

void warnings_add(struct warnings *warnings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline void warnings_clear(struct warnings *warnings) {
    buffer_clear(&warnings->strings);
    warnings->count = 0;
}

/*
 * These change the response at `start`, which is ended and is the last thing in `out`. Where both
 * are wanted the warnings are added first. v3 has no warnings, so there they are dropped.
 */
void frame_add_warnings(struct buffer *out, size_t start, const struct warnings *warnings);
void frame_add_tracing_id(struct buffer *out, size_t start,
                          const uint8_t id[FRAME_TRACING_ID_BYTES]);

/* As the specification spells it, or NULL for a number that is no opcode. */
const char *opcode_name(unsigned opcode);

#endif
