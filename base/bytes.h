/* Borrowed runs of bytes, and the big-endian integers inside them. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* The structure of type `type` whose field `member` is at `pointer`. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* `data` may be NULL when `length` is 0. */
struct bytes {
    const uint8_t *data;
    size_t length;
};

static inline struct bytes bytes_of_text(const char *text) {
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

/* Unsigned order, with a prefix first. */
static inline int bytes_compare(struct bytes left, struct bytes right) {
    size_t shared = left.length < right.length ? left.length : right.length;
    int order = shared == 0 ? 0 : memcmp(left.data, right.data, shared);
    return order != 0 ? order : (left.length > right.length) - (left.length < right.length);
}

static inline bool bytes_equal(struct bytes left, struct bytes right) {
    return left.length == right.length &&
           (left.length == 0 || memcmp(left.data, right.data, left.length) == 0);
}

/* Returns the end of the copy. */
static inline uint8_t *bytes_copy_to(uint8_t *target, struct bytes source) {
    if (source.length > 0) {
        memcpy(target, source.data, source.length);
    }
    return target + source.length;
}

static inline uint16_t load_u16(const uint8_t *source) {
    uint16_t value;
    memcpy(&value, source, sizeof(value));
    return be16toh(value);
}

static inline uint32_t load_u32(const uint8_t *source) {
    uint32_t value;
    memcpy(&value, source, sizeof(value));
    return be32toh(value);
}

static inline uint64_t load_u64(const uint8_t *source) {
    uint64_t value;
    memcpy(&value, source, sizeof(value));
    return be64toh(value);
}

static inline void store_u16(uint8_t *target, uint16_t value) {
    value = htobe16(value);
    memcpy(target, &value, sizeof(value));
}

static inline void store_u32(uint8_t *target, uint32_t value) {
    value = htobe32(value);
    memcpy(target, &value, sizeof(value));
}

static inline void store_u64(uint8_t *target, uint64_t value) {
    value = htobe64(value);
    memcpy(target, &value, sizeof(value));
}

enum {
    VARINT_MAX_BYTES = 10
};

/* Seven bits a byte, lowest first; the top bit says that more follow. Returns the end. */
static inline uint8_t *store_varint(uint8_t *target, uint64_t value) {
    while (value >= 0x80) {
        *target++ = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    *target++ = (uint8_t)value;
    return target;
}

/* For bytes that are known to be sound. Moves the pointer past it. */
static inline uint64_t load_varint(const uint8_t **source) {
    uint64_t value = *(*source)++;
    if (value < 0x80) {
        return value;
    }

    value &= 0x7F;
    for (unsigned shift = 7;; shift += 7) {
        uint8_t byte = *(*source)++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
}

/* Moves the sign to the lowest bit, so that a small negative number makes a short varint. */
static inline uint64_t zigzag_encode(uint64_t value) {
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t zigzag_decode(uint64_t value) {
    return value >> 1 ^ (0 - (value & 1));
}

/* A big-endian number of 1 to 8 bytes. */
static inline uint64_t load_unsigned(const uint8_t *source, size_t length) {
    if (length == sizeof(uint64_t)) {
        return load_u64(source);
    }
    if (length == sizeof(uint32_t)) {
        return load_u32(source);
    }

    uint64_t value = 0;
    for (size_t index = 0; index < length; index++) {
        value = value << 8 | source[index];
    }
    return value;
}

static inline int64_t sign_extend(uint64_t value, size_t length) {
    size_t unused_bits = 8 * (sizeof(uint64_t) - length);
    return (int64_t)(value << unused_bits) >> unused_bits;
}

enum {
    CACHE_LINE_BYTES = 64
};

/* Asks memory for all of them at once, which takes little longer than one miss of the cache. */
static inline void bytes_prefetch(struct bytes bytes) {
    for (size_t offset = 0; offset < bytes.length; offset += CACHE_LINE_BYTES) {
        __builtin_prefetch(bytes.data + offset);
    }
}

#endif
