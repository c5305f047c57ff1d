/*
 * A series of 64-bit integers whose count the reader knows. Arithmetic wraps. A mode byte, then:
 *
 *   CONSTANT    varint value
 *   OFFSET      varint lowest; packed: each value less the lowest
 *   DELTA       varint first, varint zigzag(step); packed: each later zigzag(difference - step)
 *   DICTIONARY  u8 size, a u64 for each entry; packed: each value's entry
 *
 * "Packed" is groups of 16, each a byte with its width in bits and then the values, lowest bit
 * first. An outlier therefore widens only its own group.
 */
#ifndef SSTABLE_INTEGERS_H
#define SSTABLE_INTEGERS_H

#include "base/buffer.h"
#include "base/byte_reader.h"

/* Decoding loads whole words, so this many readable bytes must follow its input. */
enum {
    INTEGERS_PADDING_BYTES = 16
};

static inline uint64_t zigzag_encode(uint64_t value) {
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t zigzag_decode(uint64_t value) {
    return value >> 1 ^ (0 - (value & 1));
}

/* Appends the smallest form, or nothing for no values. Overwrites `values`. */
void integers_encode(struct buffer *target, uint64_t *values, size_t count);

void integers_decode(struct byte_reader *source, uint64_t *values, size_t count);

#endif
