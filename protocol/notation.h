/*
 * The protocol's field types. [byte], [short], [int] and [long] are base/'s u8, u16, u32 and u64.
 * What is taken borrows the reader's bytes; text is not NUL-terminated and is not checked as UTF-8.
 */
#ifndef PROTOCOL_NOTATION_H
#define PROTOCOL_NOTATION_H

#include "base/buffer.h"
#include "base/byte_reader.h"

enum {
    WIRE_NULL = -1,
    WIRE_UNSET = -2, /* From v4 on, in bound values only. */
};

/* A [value] or [bytes]. `data` means nothing when `length` is negative. */
struct wire_value {
    const uint8_t *data;
    int32_t length; /* Or WIRE_NULL or WIRE_UNSET. */
};

/* Empty for null and unset. */
static inline struct bytes wire_value_bytes(struct wire_value value) {
    return (struct bytes){value.data, value.length < 0 ? 0 : (size_t)value.length};
}

static inline struct wire_value wire_value_of(struct bytes bytes) {
    return (struct wire_value){bytes.data, (int32_t)bytes.length};
}

/* A [string] or [short bytes]. */
static inline struct bytes wire_take_string(struct byte_reader *reader) {
    return byte_reader_take(reader, byte_reader_take_u16(reader));
}

static inline struct bytes wire_take_long_string(struct byte_reader *reader) {
    return byte_reader_take(reader, byte_reader_take_u32(reader));
}

/* A [bytes], in which every negative length is null. */
static inline struct wire_value wire_take_bytes(struct byte_reader *reader) {
    int32_t length = (int32_t)byte_reader_take_u32(reader);
    if (length < 0) {
        return (struct wire_value){NULL, WIRE_NULL};
    }
    return wire_value_of(byte_reader_take(reader, (size_t)length));
}

static inline void wire_skip_bytes_map(struct byte_reader *reader) {
    for (unsigned count = byte_reader_take_u16(reader); count > 0 && !reader->failed; count--) {
        wire_take_string(reader);
        wire_take_bytes(reader);
    }
}

/* A [string] or [short bytes], cut at 65,535 bytes. */
static inline void wire_append_string(struct buffer *out, struct bytes text) {
    size_t length = text.length < UINT16_MAX ? text.length : UINT16_MAX;
    buffer_append_u16(out, (uint16_t)length);
    buffer_append(out, text.data, length);
}

static inline void wire_append_text(struct buffer *out, const char *text) {
    wire_append_string(out, bytes_of_text(text));
}

/* A [bytes] that is not null, or a [long string]. */
static inline void wire_append_bytes(struct buffer *out, struct bytes bytes) {
    uint8_t *room = buffer_extend(out, sizeof(uint32_t) + bytes.length);
    if (room != NULL) {
        store_u32(room, (uint32_t)bytes.length);
        bytes_copy_to(room + sizeof(uint32_t), bytes);
    }
}

static inline void wire_append_null(struct buffer *out) {
    buffer_append_u32(out, (uint32_t)WIRE_NULL);
}

static inline void wire_append_value(struct buffer *out, struct wire_value value) {
    buffer_append_u32(out, (uint32_t)value.length);
    buffer_append_bytes(out, wire_value_bytes(value));
}

/*
 * Whether `text` is UTF-8 as strictly as Java decodes it: no overlong forms and no surrogates.
 * This is the rule for the protocol's own strings. Values of type text have a laxer one.
 */
bool wire_is_utf8(struct bytes text);

/* Appends `message` as a [string] that every driver can decode: stray bytes become '?'. */
void wire_append_message(struct buffer *out, const char *message);

#endif
