#include "sstable/integers.h"

#include "sstable/dictionary.h"

enum mode {
    MODE_CONSTANT,
    MODE_OFFSET,
    MODE_DELTA,
    MODE_DICTIONARY
};

enum {
    GROUP_COUNT = 16,
    /* Narrower series gain too little from a dictionary to pay for trying one. */
    DICTIONARY_LEAST_BITS = 24,
    /* A word, less the bits that may be left over from the byte before. */
    ONE_WORD_MAX_BITS = 56,
};

static unsigned bit_width(uint64_t value) {
    return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value);
}

static uint64_t load_low_first(const uint8_t *source) {
    return __builtin_bswap64(load_u64(source));
}

/* Wider groups keep whole words. */
static unsigned stored_width(uint64_t union_of_values) {
    unsigned width = bit_width(union_of_values);
    return width > ONE_WORD_MAX_BITS ? 64 : width;
}

static uint8_t *pack_group(uint8_t *target, const uint64_t *values, size_t count) {
    uint64_t union_of_values = 0;
    for (size_t index = 0; index < count; index++) {
        union_of_values |= values[index];
    }
    unsigned width = stored_width(union_of_values);
    *target++ = (uint8_t)width;

    uint64_t pending = 0;
    unsigned pending_bits = 0;
    for (size_t index = 0; index < count && width > 0; index++) {
        pending |= values[index] << pending_bits;
        pending_bits += width;
        store_u64(target, __builtin_bswap64(pending));
        target += pending_bits / 8;
        pending = width == 64 ? 0 : pending >> (pending_bits & ~7U);
        pending_bits %= 8;
    }
    return target + (pending_bits > 0);
}

static void pack(struct buffer *target, const uint64_t *values, size_t count) {
    uint8_t *next = buffer_reserve(target, count * (sizeof(uint64_t) + 1) + sizeof(uint64_t));
    if (next == NULL) {
        return;
    }
    for (size_t start = 0; start < count; start += GROUP_COUNT) {
        next = pack_group(next, values + start, MIN(count - start, (size_t)GROUP_COUNT));
    }
    target->length = (size_t)(next - target->data);
}

static void unpack(struct byte_reader *source, uint64_t *values, size_t count) {
    for (size_t start = 0; start < count; start += GROUP_COUNT) {
        size_t group_count = MIN(count - start, (size_t)GROUP_COUNT);
        size_t width = byte_reader_take_u8(source);
        struct bytes bits = byte_reader_take(source, (group_count * width + 7) / 8);
        if (width > ONE_WORD_MAX_BITS && width != 64) {
            byte_reader_fail(source);
        }
        if (width == 0 || source->failed) {
            memset(values + start, 0, group_count * sizeof(*values));
            continue;
        }

        uint64_t mask = UINT64_MAX >> (64 - width);
        for (size_t index = 0, bit = 0; index < group_count; index++, bit += width) {
            values[start + index] = load_low_first(bits.data + bit / 8) >> bit % 8 & mask;
        }
    }
}

/* The middle one of three differences, which a jump between partitions does not disturb. */
static uint64_t typical_step(const uint64_t *values, size_t count) {
    int64_t steps[3];
    for (size_t sample = 0; sample < ARRAY_LENGTH(steps); sample++) {
        size_t index = 1 + (count - 1) * (2 * sample + 1) / 6;
        steps[sample] = (int64_t)(values[index] - values[index - 1]);
    }
    return (uint64_t)MAX(MIN(steps[0], steps[1]), MIN(MAX(steps[0], steps[1]), steps[2]));
}

struct packed_bits {
    size_t as_offsets;
    size_t as_deltas;
};

static struct packed_bits estimate(const uint64_t *values, size_t count, uint64_t lowest,
                                   uint64_t step) {
    struct packed_bits bits = {0, 0};
    uint64_t previous = values[0] - step;
    for (size_t start = 0; start < count; start += GROUP_COUNT) {
        size_t end = MIN(count, start + GROUP_COUNT);
        uint64_t offsets = 0;
        uint64_t deltas = 0;
        for (size_t index = start; index < end; index++) {
            offsets |= values[index] - lowest;
            deltas |= zigzag_encode(values[index] - previous - step);
            previous = values[index];
        }
        bits.as_offsets += (end - start) * stored_width(offsets);
        bits.as_deltas += (end - start) * stored_width(deltas);
    }
    return bits;
}

static bool try_dictionary(struct buffer *target, uint64_t *values, size_t count,
                           size_t bits_to_beat) {
    struct dictionary dictionary;
    dictionary_start(&dictionary, count);
    for (size_t index = 0; index < count; index++) {
        uint64_t id;
        if (!dictionary_find_or_add(&dictionary, values[index], &id)) {
            return false;
        }
    }
    if (dictionary.count * 64 + count * bit_width(dictionary.count - 1) >= bits_to_beat) {
        return false;
    }

    buffer_append_u8(target, MODE_DICTIONARY);
    buffer_append_u8(target, (uint8_t)dictionary.count);
    for (size_t id = 0; id < dictionary.count; id++) {
        buffer_append_u64(target, dictionary.keys[id]);
    }
    for (size_t index = 0; index < count; index++) {
        dictionary_find_or_add(&dictionary, values[index], &values[index]);
    }
    pack(target, values, count);
    return true;
}

static void encode_offsets(struct buffer *target, uint64_t *values, size_t count, uint64_t lowest) {
    buffer_append_u8(target, MODE_OFFSET);
    buffer_append_varint(target, lowest);
    for (size_t index = 0; index < count; index++) {
        values[index] -= lowest;
    }
    pack(target, values, count);
}

static void encode_deltas(struct buffer *target, uint64_t *values, size_t count, uint64_t step) {
    buffer_append_u8(target, MODE_DELTA);
    buffer_append_varint(target, values[0]);
    buffer_append_varint(target, zigzag_encode(step));
    for (size_t index = 0; index + 1 < count; index++) {
        values[index] = zigzag_encode(values[index + 1] - values[index] - step);
    }
    pack(target, values, count - 1);
}

void integers_encode(struct buffer *target, uint64_t *values, size_t count) {
    if (count == 0) {
        return;
    }
    if (memcmp(values, values + 1, (count - 1) * sizeof(*values)) == 0) {
        buffer_append_u8(target, MODE_CONSTANT);
        buffer_append_varint(target, values[0]);
        return;
    }

    uint64_t lowest = UINT64_MAX;
    for (size_t index = 0; index < count; index++) {
        lowest = MIN(lowest, values[index]);
    }
    uint64_t step = typical_step(values, count);
    struct packed_bits bits = estimate(values, count, lowest, step);
    size_t fewest_bits = MIN(bits.as_offsets, bits.as_deltas);

    if (fewest_bits >= count * DICTIONARY_LEAST_BITS &&
        try_dictionary(target, values, count, fewest_bits)) {
        return;
    }
    if (bits.as_offsets <= bits.as_deltas) {
        encode_offsets(target, values, count, lowest);
    } else {
        encode_deltas(target, values, count, step);
    }
}

static void decode_offsets(struct byte_reader *source, uint64_t *values, size_t count) {
    uint64_t lowest = byte_reader_take_varint(source);
    unpack(source, values, count);
    for (size_t index = 0; index < count; index++) {
        values[index] += lowest;
    }
}

static void decode_deltas(struct byte_reader *source, uint64_t *values, size_t count) {
    values[0] = byte_reader_take_varint(source);
    uint64_t step = zigzag_decode(byte_reader_take_varint(source));
    unpack(source, values + 1, count - 1);
    for (size_t index = 1; index < count; index++) {
        values[index] = values[index - 1] + step + zigzag_decode(values[index]);
    }
}

static void decode_dictionary(struct byte_reader *source, uint64_t *values, size_t count) {
    size_t size = byte_reader_take_u8(source);
    struct bytes entries = byte_reader_take(source, size * sizeof(uint64_t));
    unpack(source, values, count);
    for (size_t index = 0; index < count && !source->failed; index++) {
        if (values[index] < size) {
            values[index] = load_u64(entries.data + values[index] * sizeof(uint64_t));
        } else {
            byte_reader_fail(source);
        }
    }
}

static void fill(uint64_t *values, size_t count, uint64_t value) {
    for (size_t index = 0; index < count; index++) {
        values[index] = value;
    }
}

void integers_decode(struct byte_reader *source, uint64_t *values, size_t count) {
    if (count == 0) {
        return;
    }

    switch (byte_reader_take_u8(source)) {
    case MODE_CONSTANT:
        fill(values, count, byte_reader_take_varint(source));
        break;
    case MODE_OFFSET:
        decode_offsets(source, values, count);
        break;
    case MODE_DELTA:
        decode_deltas(source, values, count);
        break;
    case MODE_DICTIONARY:
        decode_dictionary(source, values, count);
        break;
    default:
        byte_reader_fail(source);
        fill(values, count, 0);
    }
}
