/*
 * A series of 64-bit integers whose count the reader knows. Arithmetic wraps. A mode byte, then:
 *
 *   CONSTANT    varint value
 *   GROUPS      groups of 128 values, each of which can be read alone
 *   DICTIONARY  u8 size, a u64 for each entry; groups: each value's entry
 *
 *   group       u8 (width code * 6 + has exceptions * 3 + trend)
 *               signed base, less the last group's base + 128 * step
 *               [signed step, less the last group's], unless the trend is flat
 *               the residues, each of that width, lowest bit first
 *               [u8 count; for each exception, ascending: u8 position, signed excess]
 *
 * "Signed" is a zigzag varint. An excess is what a residue has above its width, so an outlier
 * widens nothing. A value is the base plus its residue if the trend is flat, and plus the step
 * times its position too if it is a line. In a walk it is the value before it, or the base, plus
 * step and residue.
 */
#ifndef SSTABLE_INTEGERS_H
#define SSTABLE_INTEGERS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/vector.h"

enum integers_mode {
    INTEGERS_CONSTANT,
    INTEGERS_GROUPS,
    INTEGERS_DICTIONARY
};

enum trend {
    TREND_FLAT,
    TREND_LINE,
    TREND_WALK,
    TREND_COUNT
};

enum {
    GROUP_COUNT = 128,
    /* The codes up to this one are widths. The next go up in threes to 56 bits, and then is 64. */
    LAST_EXACT_WIDTH = 32,
    LAST_WIDTH_CODE = 41,
};

static inline unsigned width_of_code(unsigned code) {
    if (code == LAST_WIDTH_CODE) {
        return 64;
    }
    return code <= LAST_EXACT_WIDTH ? code : LAST_EXACT_WIDTH + 3 * (code - LAST_EXACT_WIDTH);
}

/* Writing */

enum effort {
    EFFORT_QUICK,
    EFFORT_THOROUGH, /* For data that will stay as it is written. */
};

/* Appends nothing for no values. Overwrites `values`. */
void integers_encode(struct buffer *target, uint64_t *values, size_t count, enum effort effort);

/* Reading. The bytes stay packed, and a group is unpacked when one of its values is asked for. */

struct packed_group {
    struct vector_line line;
    uint32_t offset; /* Of the residues, from the series' `bytes`. */
    uint8_t width;
    uint8_t trend;
    bool has_exceptions;
};

struct integers {
    const struct packed_group *groups; /* NULL if it is constant. */
    union {
        uint64_t constant;
        const uint8_t *bytes;
    };
    const uint8_t *entries; /* Of a dictionary, or NULL. */
    uint32_t entry_count;
    uint32_t count;

    /* Its place in a struct unpacked. */
    uint32_t slot;
    uint32_t room_offset;
};

/* Parses the series of one block. Each step does nothing after a failure. */
struct series_parser {
    struct byte_reader numbers; /* Followed by VECTOR_PADDING_BYTES. Fails on malformed input. */
    struct byte_reader text;
    struct arena *arena; /* What is parsed lies in it and in the two sections. */
    bool lacks_memory;

    uint32_t slot_count;
    uint32_t room_count;
};

static inline void series_require(struct series_parser *parser, bool condition) {
    if (!condition) {
        byte_reader_fail(&parser->numbers);
    }
}

static inline bool series_has_failed(const struct series_parser *parser) {
    return parser->numbers.failed || parser->text.failed;
}

/* An uninitialised array, or NULL after any failure. */
void *series_allocate(struct series_parser *parser, size_t count, size_t item_bytes);

struct integers integers_parse(struct series_parser *parser, size_t count);

/* The same, for a series that is needed only as an array. The caller frees the buffer. */
const uint64_t *integers_parse_whole(struct series_parser *parser, size_t count,
                                     struct buffer *room);

/* One reader's last group of each series of a block. */
struct unpacked {
    uint32_t *group_numbers; /* By slot, each plus one. */
    union number *room;
};

void integers_unpack_group(const struct integers *series, size_t group, union number *numbers);

/* The values of the group that `index` lies in. The series is not constant. */
static inline const union number *integers_group(const struct integers *series,
                                                 const struct unpacked *unpacked, size_t index) {
    union number *room = unpacked->room + series->room_offset;
    if (unpacked->group_numbers[series->slot] != index / GROUP_COUNT + 1) {
        unpacked->group_numbers[series->slot] = (uint32_t)(index / GROUP_COUNT + 1);
        integers_unpack_group(series, index / GROUP_COUNT, room);
    }
    return room;
}

static inline uint64_t integers_get(const struct integers *series, const struct unpacked *unpacked,
                                    size_t index) {
    assert(index < series->count);
    return series->groups == NULL
               ? series->constant
               : integers_group(series, unpacked, index)[index % GROUP_COUNT].bits;
}

/* May overwrite VECTOR_LANES numbers past the count. */
void integers_read(const struct integers *series, const struct unpacked *unpacked, size_t first,
                   size_t count, union number *numbers);

/* The first from `low` up to `high` that is at least `wanted`. They must be in order there. */
size_t integers_lower_bound(const struct integers *series, const struct unpacked *unpacked,
                            size_t low, size_t high, uint64_t wanted);

#endif
