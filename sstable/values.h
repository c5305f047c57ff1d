/*
 * A series of byte strings whose count the reader knows. Numbers and text go to separate sections
 * of a block, because a compressor does best when it sees only one kind. A mode byte among the
 * numbers, then:
 *
 *   PLAIN       integers: the lengths; the values as text
 *   DICTIONARY  u8 size; the entries, as PLAIN; integers: each value's entry
 *   WORDS       u8 length, the same for all; integers for each big-endian word of up to 8 bytes,
 *               the shortest word first
 *   INTEGERS    u8 length; integers: the values, with their signs extended
 *   DECIMALS    u8 length, u8 exponent; integers: the reals times ten to that power; integers: the
 *               bits of each real, less those of the quotient that undoes this
 *
 * Most reals that sensors give are short decimals, whose corrections are all zero. The corrections
 * make any other exact too, NaN and -0.0 included.
 */
#ifndef SSTABLE_VALUES_H
#define SSTABLE_VALUES_H

#include "row/key.h"
#include "row/run.h"
#include "sstable/integers.h"

enum values_mode {
    VALUES_PLAIN,
    VALUES_DICTIONARY,
    VALUES_WORDS,
    VALUES_INTEGERS,
    VALUES_DECIMALS,
};

enum {
    WORDS_MAX_BYTES = 1 + KEY_FIXED_MAX_BYTES,
    WORDS_MAX_COUNT = 3,
    DECIMALS_MAX_EXPONENT = 15,
};

extern const double powers_of_ten[DECIMALS_MAX_EXPONENT + 1];

/* The odd bytes come first, which keeps a key's tag apart from its number. */
static inline size_t word_width(size_t length, size_t start) {
    return (length - start - 1) % sizeof(uint64_t) + 1;
}

static inline uint64_t decimal_bits(size_t length, int64_t scaled, unsigned exponent) {
    union number quotient = {.real = (double)scaled / powers_of_ten[exponent]};
    return number_to_bits((struct number_form){HINT_REAL, length}, quotient);
}

/* Writing */

/* All zeros is an empty series. */
struct value_series {
    struct buffer data;
    size_t count;
    size_t common_length;
    struct buffer lengths; /* Of uint64_t. Empty while all have the common length. */
};

/* Set `effort` and leave the rest zero. */
struct value_encoder {
    enum effort effort;
    struct buffer numbers;
    struct buffer text;
    struct buffer scratch;
};

/* The slow half of value_series_append. */
void value_series_note_length(struct value_series *series, size_t length);

static inline void value_series_append(struct value_series *series, struct bytes value) {
    if (value.length != series->common_length || series->lengths.length > 0) {
        value_series_note_length(series, value.length);
    }
    buffer_append_bytes(&series->data, value);
    series->count++;
}

static inline bool value_series_has_one_length(const struct value_series *series) {
    return series->lengths.length == 0 && !series->lengths.failed && !series->data.failed;
}

void value_series_free(struct value_series *series);
void value_encoder_free(struct value_encoder *encoder);

enum series_use {
    SERIES_OF_KEYS, /* Components of clustering keys, which will be searched. */
    SERIES_OF_BYTES,
    SERIES_OF_TEXT, /* Always PLAIN. */
};

/*
 * Each empties the series. When memory has run out, here or before, `encoder->numbers` has failed.
 * The second fills in the statistics.
 */
void values_encode(struct value_encoder *encoder, struct value_series *series, enum series_use use);
void values_encode_column(struct value_encoder *encoder, struct value_series *series,
                          enum column_hint hint, struct column_statistics *statistics_out);

/* Reading */

struct values {
    enum values_mode mode;
    uint8_t length; /* Of each value, in the modes that have no text. */
    uint8_t exponent;
    uint32_t text_count;
    const uint32_t *text_offsets; /* One more than there are. */
    const uint8_t *text;
    struct integers words[WORDS_MAX_COUNT];
};

void values_parse(struct series_parser *parser, size_t count, struct values *values);

/* A value that is made from numbers goes to `*room`, which moves past it and needs a word more. */
struct bytes values_get(const struct values *values, const struct unpacked *unpacked, size_t index,
                        uint8_t **room);

/* The same for many, with room in the arena. False when out of memory. */
bool values_read(const struct values *values, const struct unpacked *unpacked,
                 struct stretch wanted, struct arena *arena, struct bytes *values_out);

/* False, having done nothing, unless they were stored under this form. */
bool values_read_numbers(const struct values *values, const struct unpacked *unpacked,
                         struct number_form form, struct stretch wanted, union number *numbers_out);

#endif
