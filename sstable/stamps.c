#include "sstable/stamps.h"

#include "sstable/shape.h"

#include <sys/param.h>

enum {
    TIME_COMPONENT_BYTES = 1 + sizeof(uint64_t),
    SAMPLE_COUNT = 96,
};

struct listed_stamp {
    struct stamp stamp;
    uint64_t expected_timestamp;
};

void stamps_add(struct buffer lists[2], const struct stamp *stamps, size_t count) {
    for (size_t index = 0; index < count; index++) {
        struct listed_stamp listed = {stamps[index],
                                      index == 0 ? 0 : (uint64_t)stamps[0].timestamp};
        buffer_append(&lists[index > 0], &listed, sizeof(listed));
    }
}

/* A row is usually written just after the time in its key, so the two share their jitter. */

struct time_choice {
    size_t component; /* Plus one, or 0 for none. */
    int64_t factor;
    size_t cost_bits;
};

static uint64_t expected_timestamp(const struct value_series *times, int64_t factor, size_t row) {
    return factor == 0
               ? 0
               : load_u64(times->data.data + row * TIME_COMPONENT_BYTES + 1) * (uint64_t)factor;
}

/* By how unsteady the steps are, since a steady one costs nothing. */
static size_t estimate_bits(const struct listed_stamp *stamps, size_t count,
                            const struct value_series *times, int64_t factor) {
    size_t bits = 0;
    for (size_t row = 2; row < count; row += count / SAMPLE_COUNT + 1) {
        uint64_t offsets[3];
        for (size_t back = 0; back < 3; back++) {
            offsets[back] = (uint64_t)stamps[row - back].stamp.timestamp -
                            expected_timestamp(times, factor, row - back);
        }
        uint64_t change = zigzag_encode(offsets[0] - 2 * offsets[1] + offsets[2]);
        bits += 64 - (size_t)__builtin_clzll(change | 1);
    }
    return bits;
}

static struct time_choice choose_time(const struct listed_stamp *stamps, size_t count,
                                      const struct value_series *components,
                                      size_t component_count) {
    /* For milliseconds, microseconds and seconds, in either clustering order. */
    static const int64_t factors[] = {1000, -1000, 1, -1, 1000000, -1000000};
    struct time_choice best = {0, 0, estimate_bits(stamps, count, NULL, 0)};
    for (size_t index = 0; index < component_count; index++) {
        const struct value_series *times = &components[index];
        if (!value_series_has_one_length(times) || times->common_length != TIME_COMPONENT_BYTES ||
            times->data.data[0] != KEY_TAG_FIXED + sizeof(uint64_t)) {
            continue;
        }
        for (size_t choice = 0; choice < ARRAY_LENGTH(factors); choice++) {
            size_t bits = estimate_bits(stamps, count, times, factors[choice]);
            best = bits < best.cost_bits ? (struct time_choice){index + 1, factors[choice], bits}
                                         : best;
        }
    }
    return best;
}

/* An expiry follows the write time, unless clients stamp their writes by another clock. */
static bool prefers_relative_expiries(const struct listed_stamp *stamps, size_t count) {
    size_t change_counts[2] = {0, 0};
    for (size_t index = 1; index < count; index += count / SAMPLE_COUNT + 1) {
        for (size_t is_relative = 0; is_relative < 2; is_relative++) {
            change_counts[is_relative] +=
                stamp_encode_expiry(&stamps[index].stamp, is_relative) !=
                stamp_encode_expiry(&stamps[index - 1].stamp, is_relative);
        }
    }
    return change_counts[true] < change_counts[false];
}

static uint64_t stored_field(const struct listed_stamp *listed, size_t field, bool is_relative) {
    if (field == STAMP_TIMESTAMP) {
        return (uint64_t)listed->stamp.timestamp - listed->expected_timestamp;
    }
    return field == STAMP_TTL ? listed->stamp.ttl_seconds
                              : stamp_encode_expiry(&listed->stamp, is_relative);
}

static void encode_list(struct value_encoder *encoder, struct buffer *list) {
    const struct listed_stamp *stamps = BUFFER_ITEMS(list, struct listed_stamp);
    size_t count = BUFFER_COUNT(list, struct listed_stamp);
    uint64_t *values = (void *)buffer_reserve(&encoder->scratch, count * sizeof(*values));
    encoder->numbers.failed |= values == NULL || list->failed;
    buffer_clear(list);
    if (values == NULL || count == 0) {
        return;
    }

    bool is_relative = prefers_relative_expiries(stamps, count);
    buffer_append_u8(&encoder->numbers, is_relative);
    for (size_t field = 0; field < STAMP_FIELD_COUNT; field++) {
        for (size_t index = 0; index < count; index++) {
            values[index] = stored_field(&stamps[index], field, is_relative);
        }
        integers_encode(&encoder->numbers, values, count, encoder->effort);
    }
}

void stamps_encode(struct value_encoder *encoder, struct buffer lists[2],
                   const struct value_series *components, size_t component_count) {
    struct listed_stamp *firsts = BUFFER_ITEMS(&lists[0], struct listed_stamp);
    size_t count = BUFFER_COUNT(&lists[0], struct listed_stamp);
    struct time_choice time = choose_time(firsts, count, components, component_count);
    buffer_append_varint(&encoder->numbers, time.component);
    if (time.component > 0) {
        buffer_append_signed(&encoder->numbers, time.factor);
        for (size_t row = 0; row < count; row++) {
            firsts[row].expected_timestamp =
                expected_timestamp(&components[time.component - 1], time.factor, row);
        }
    }
    encode_list(encoder, &lists[0]);
    encode_list(encoder, &lists[1]);
}
