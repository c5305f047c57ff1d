#include "sstable/values.h"

#include "row/key.h"
#include "sstable/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum mode {
    MODE_CONSTANT,
    MODE_DICTIONARY,
    MODE_WORDS,
    MODE_PLAIN
};

enum {
    WORDS_MAX_BYTES = 1 + KEY_FIXED_MAX_BYTES,
    /* Longer values are left to the compressor, which finds their repeats without hashing them. */
    DICTIONARY_MEAN_MAX_BYTES = 64,
};

static void encode_plain(struct value_encoder *encoder, struct value_series *series, size_t count) {
    integers_encode(&encoder->numbers, BUFFER_ITEMS(&series->lengths, uint64_t), count);
    buffer_append_bytes(&encoder->text, buffer_bytes(&series->data));
}

static bool try_dictionary(struct value_encoder *encoder, const struct value_series *series,
                           uint64_t *ids, size_t count) {
    const uint64_t *lengths = BUFFER_ITEMS(&series->lengths, const uint64_t);
    struct bytes entries[DICTIONARY_MAX_COUNT];
    struct dictionary dictionary;
    dictionary_start(&dictionary, count);

    const uint8_t *next = series->data.data;
    for (size_t index = 0; index < count; next += lengths[index++]) {
        struct bytes value = {next, lengths[index]};
        size_t known_count = dictionary.count;
        if (!dictionary_find_or_add(&dictionary, XXH3_64bits(next, value.length), &ids[index])) {
            return false;
        }
        if (ids[index] == known_count) {
            entries[known_count] = value;
        } else if (!bytes_equal(entries[ids[index]], value)) {
            return false;
        }
    }

    uint64_t entry_lengths[DICTIONARY_MAX_COUNT];
    for (size_t id = 0; id < dictionary.count; id++) {
        entry_lengths[id] = entries[id].length;
        buffer_append_bytes(&encoder->text, entries[id]);
    }
    buffer_append_u8(&encoder->numbers, MODE_DICTIONARY);
    buffer_append_u8(&encoder->numbers, (uint8_t)dictionary.count);
    integers_encode(&encoder->numbers, entry_lengths, dictionary.count);
    integers_encode(&encoder->numbers, ids, count);
    return true;
}

/* The odd bytes come first, which keeps a key's tag apart from its number. */
static size_t word_width(size_t length, size_t start) {
    return (length - start - 1) % sizeof(uint64_t) + 1;
}

/* The series must be followed by a word of readable bytes. */
static void encode_words(struct value_encoder *encoder, const struct value_series *series,
                         uint64_t *words, size_t count) {
    size_t length = series->data.length / count;
    buffer_append_u8(&encoder->numbers, MODE_WORDS);
    buffer_append_u8(&encoder->numbers, (uint8_t)length);

    for (size_t start = 0; start < length; start += word_width(length, start)) {
        size_t unused_bits = 8 * (sizeof(uint64_t) - word_width(length, start));
        for (size_t index = 0; index < count; index++) {
            words[index] = load_u64(series->data.data + index * length + start) >> unused_bits;
        }
        integers_encode(&encoder->numbers, words, count);
    }
}

static void encode_series(struct value_encoder *encoder, struct value_series *series,
                          uint64_t *scratch, size_t count) {
    const uint64_t *lengths = BUFFER_ITEMS(&series->lengths, const uint64_t);
    struct bytes data = buffer_bytes(&series->data);
    assert(data.data != NULL); /* It holds at least the padding. */
    bool has_one_length = memcmp(lengths, lengths + 1, (count - 1) * sizeof(*lengths)) == 0;

    if (has_one_length &&
        memcmp(data.data, data.data + lengths[0], data.length - lengths[0]) == 0) {
        buffer_append_u8(&encoder->numbers, MODE_CONSTANT);
        buffer_append_varint(&encoder->numbers, lengths[0]);
        buffer_append(&encoder->text, data.data, lengths[0]);
    } else if (data.length <= count * DICTIONARY_MEAN_MAX_BYTES &&
               try_dictionary(encoder, series, scratch, count)) {
        return;
    } else if (has_one_length && lengths[0] <= WORDS_MAX_BYTES) {
        encode_words(encoder, series, scratch, count);
    } else {
        buffer_append_u8(&encoder->numbers, MODE_PLAIN);
        encode_plain(encoder, series, count);
    }
}

void values_encode(struct value_encoder *encoder, struct value_series *series) {
    size_t count = BUFFER_COUNT(&series->lengths, uint64_t);
    void *scratch = buffer_reserve(&encoder->scratch, count * sizeof(uint64_t));
    void *padding = buffer_reserve(&series->data, sizeof(uint64_t));
    if (scratch == NULL || padding == NULL || series->data.failed || series->lengths.failed) {
        encoder->numbers.failed = true;
    } else if (count > 0) {
        memset(padding, 0, sizeof(uint64_t));
        encode_series(encoder, series, scratch, count);
    }

    buffer_clear(&series->data);
    buffer_clear(&series->lengths);
}

static struct span take_text(struct value_decoder *decoder, uint64_t length) {
    if (length > decoder->text_length - decoder->text_offset) {
        byte_reader_fail(&decoder->numbers);
        length = 0;
    }

    struct span span = {(uint32_t)decoder->text_offset, (uint32_t)length};
    decoder->text_offset += length;
    return span;
}

static void decode_constant(struct value_decoder *decoder, struct span *spans, size_t count) {
    struct span span = take_text(decoder, byte_reader_take_varint(&decoder->numbers));
    for (size_t index = 0; index < count; index++) {
        spans[index] = span;
    }
}

static void decode_plain(struct value_decoder *decoder, struct span *spans, uint64_t *lengths,
                         size_t count) {
    integers_decode(&decoder->numbers, lengths, count);
    for (size_t index = 0; index < count; index++) {
        spans[index] = take_text(decoder, lengths[index]);
    }
}

static void decode_dictionary(struct value_decoder *decoder, struct span *spans, uint64_t *ids,
                              size_t count) {
    struct span entries[UINT8_MAX];
    uint64_t entry_lengths[UINT8_MAX];
    size_t size = byte_reader_take_u8(&decoder->numbers);
    decode_plain(decoder, entries, entry_lengths, size);

    integers_decode(&decoder->numbers, ids, count);
    for (size_t index = 0; index < count; index++) {
        if (ids[index] >= size) {
            byte_reader_fail(&decoder->numbers);
            return;
        }
        spans[index] = entries[ids[index]];
    }
}

static void decode_words(struct value_decoder *decoder, struct span *spans, uint64_t *words,
                         size_t count) {
    size_t length = byte_reader_take_u8(&decoder->numbers);
    if (length > WORDS_MAX_BYTES) {
        byte_reader_fail(&decoder->numbers);
        return;
    }

    size_t offset = decoder->data.length;
    if (buffer_reserve(&decoder->data, count * length + sizeof(uint64_t)) == NULL) {
        return;
    }
    uint8_t *target = buffer_extend(&decoder->data, count * length);

    /* A short word is stored whole, and spills only into bytes that are written after it. */
    for (size_t start = 0; start < length; start += word_width(length, start)) {
        size_t unused_bits = 8 * (sizeof(uint64_t) - word_width(length, start));
        integers_decode(&decoder->numbers, words, count);
        for (size_t index = 0; index < count; index++) {
            store_u64(target + index * length + start, words[index] << unused_bits);
        }
    }
    for (size_t index = 0; index < count; index++) {
        spans[index] = (struct span){(uint32_t)(offset + index * length), (uint32_t)length};
    }
}

void values_decode(struct value_decoder *decoder, struct span *spans, size_t count) {
    void *scratch = buffer_reserve(&decoder->scratch, count * sizeof(uint64_t));
    if (scratch == NULL) {
        decoder->data.failed = true;
    }
    if (scratch == NULL || count == 0) {
        return;
    }

    switch (byte_reader_take_u8(&decoder->numbers)) {
    case MODE_CONSTANT:
        decode_constant(decoder, spans, count);
        break;
    case MODE_DICTIONARY:
        decode_dictionary(decoder, spans, scratch, count);
        break;
    case MODE_WORDS:
        decode_words(decoder, spans, scratch, count);
        break;
    case MODE_PLAIN:
        decode_plain(decoder, spans, scratch, count);
        break;
    default:
        byte_reader_fail(&decoder->numbers);
    }
}
