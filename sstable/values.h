/*
 * A series of byte strings whose count the reader knows. The form is chosen from the bytes alone,
 * so storage needs no types. Numbers and text go to separate sections of a block, because a
 * compressor does best when it sees only one kind. A mode byte among the numbers, then:
 *
 *   CONSTANT    varint length; the value as text
 *   DICTIONARY  u8 size; the entries, as PLAIN; integers: each value's entry
 *   WORDS       u8 length, the same for all; integers for each big-endian word of up to 8 bytes,
 *               the shortest word first
 *   PLAIN       integers: the lengths; the values as text
 */
#ifndef SSTABLE_VALUES_H
#define SSTABLE_VALUES_H

#include "sstable/integers.h"

/* All zeros is an empty series. */
struct value_series {
    struct buffer data;
    struct buffer lengths; /* Of uint64_t. */
};

struct value_encoder {
    struct buffer numbers;
    struct buffer text;
    struct buffer scratch;
};

/* Where a value lies in a decoder's `data`. */
struct span {
    uint32_t offset;
    uint32_t length;
};

struct value_decoder {
    struct byte_reader numbers; /* Followed by INTEGERS_PADDING_BYTES. Fails on malformed input. */
    struct buffer data;         /* The text section, then the values rebuilt from numbers. */
    size_t text_offset;
    size_t text_length;
    struct buffer scratch;
};

static inline void value_series_append(struct value_series *series, struct bytes value) {
    uint64_t length = value.length;
    buffer_append_bytes(&series->data, value);
    buffer_append(&series->lengths, &length, sizeof(length));
}

/* Empties the series. When memory has run out, here or before, `encoder->numbers` has failed. */
void values_encode(struct value_encoder *encoder, struct value_series *series);

/* When memory runs out, `decoder->data` has failed. After any failure the spans mean nothing. */
void values_decode(struct value_decoder *decoder, struct span *spans, size_t count);

#endif
