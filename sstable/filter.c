#include "sstable/filter.h"

enum {
    LINE_BYTES = 64,
    LINE_BITS = 8 * LINE_BYTES,
    BITS_PER_TOKEN = 10,
    PROBE_COUNT = 6
};
enum {
    PROBE_SHIFT = 9 /* The logarithm of LINE_BITS. */
};

/* One filter covers neighbouring tokens, so only their low halves are random. */
static size_t line_offset(int64_t token, size_t filter_bytes) {
    return (size_t)((uint64_t)(uint32_t)token * (filter_bytes / LINE_BYTES) >> 32) * LINE_BYTES;
}

static unsigned probe_bit(int64_t token, unsigned probe) {
    uint64_t mixed = (uint64_t)token * UINT64_C(0x9E3779B97F4A7C15);
    return (unsigned)(mixed >> (64 - PROBE_SHIFT * (probe + 1))) % LINE_BITS;
}

void filter_build(const int64_t *tokens, size_t count, struct buffer *filter) {
    size_t size_bytes = (count * BITS_PER_TOKEN + LINE_BITS - 1) / LINE_BITS * LINE_BYTES;
    buffer_clear(filter);
    uint8_t *bits = buffer_extend(filter, size_bytes);
    if (bits == NULL) {
        return;
    }

    memset(bits, 0, size_bytes);
    for (size_t index = 0; index < count; index++) {
        uint8_t *line = bits + line_offset(tokens[index], size_bytes);
        for (unsigned probe = 0; probe < PROBE_COUNT; probe++) {
            unsigned bit = probe_bit(tokens[index], probe);
            line[bit / 8] |= (uint8_t)(1U << bit % 8);
        }
    }
}

bool filter_may_hold(struct bytes filter, int64_t token) {
    if (filter.length < LINE_BYTES) {
        return false;
    }

    const uint8_t *line = filter.data + line_offset(token, filter.length);
    for (unsigned probe = 0; probe < PROBE_COUNT; probe++) {
        unsigned bit = probe_bit(token, probe);
        if ((line[bit / 8] & 1U << bit % 8) == 0) {
            return false;
        }
    }
    return true;
}
