#include "sstable/integers.h"

#include <sys/param.h>

void *series_allocate(struct series_parser *parser, size_t count, size_t item_bytes) {
    if (series_has_failed(parser)) {
        return NULL;
    }

    void *memory = arena_allocate(parser->arena, count * item_bytes);
    parser->lacks_memory |= memory == NULL;
    series_require(parser, memory != NULL);
    return memory;
}

static size_t group_size(const struct integers *series, size_t group) {
    return MIN(series->count - group * GROUP_COUNT, (size_t)GROUP_COUNT);
}

static size_t packed_bytes(size_t count, unsigned width) {
    return (count * width + 7) / 8;
}

static void check_exceptions(struct series_parser *parser, size_t count) {
    size_t least_position = 0;
    size_t exception_count = byte_reader_take_u8(&parser->numbers);
    series_require(parser, exception_count > 0);
    for (; exception_count > 0; exception_count--) {
        size_t position = byte_reader_take_u8(&parser->numbers);
        series_require(parser, position >= least_position && position < count);
        least_position = position + 1;
        byte_reader_take_varint(&parser->numbers);
    }
}

static struct packed_group parse_group(struct series_parser *parser, const uint8_t *start,
                                       struct vector_line last, size_t count) {
    struct byte_reader *numbers = &parser->numbers;
    unsigned form = byte_reader_take_u8(numbers);
    unsigned code = form / (2 * TREND_COUNT);
    struct packed_group group = {.width = (uint8_t)width_of_code(code),
                                 .trend = (uint8_t)(form % TREND_COUNT),
                                 .has_exceptions = form / TREND_COUNT % 2};
    series_require(parser, code <= LAST_WIDTH_CODE && !(group.has_exceptions && group.width == 64));

    group.line.base =
        last.base + GROUP_COUNT * last.step + (uint64_t)byte_reader_take_signed(numbers);
    if (group.trend != TREND_FLAT) {
        group.line.step = last.step + (uint64_t)byte_reader_take_signed(numbers);
    }
    group.offset = (uint32_t)(numbers->next - start);
    byte_reader_take(numbers, packed_bytes(count, group.width));
    if (group.has_exceptions) {
        check_exceptions(parser, count);
    }
    return group;
}

static void parse_groups(struct series_parser *parser, struct integers *series) {
    size_t group_count = howmany(series->count, GROUP_COUNT);
    series_require(parser, group_count <= parser->numbers.remaining_bytes);
    struct packed_group *groups = series_allocate(parser, group_count, sizeof(*groups));
    if (groups == NULL) {
        return;
    }

    series->bytes = parser->numbers.next;
    struct vector_line last = {0, 0};
    for (size_t group = 0; group < group_count; group++) {
        groups[group] = parse_group(parser, series->bytes, last, group_size(series, group));
        last = groups[group].line;
    }

    series->groups = groups;
    series->slot = parser->slot_count++;
    series->room_offset = parser->room_count;
    parser->room_count += (uint32_t)roundup(group_size(series, 0), VECTOR_LANES);
}

struct integers integers_parse(struct series_parser *parser, size_t count) {
    struct integers series = {.count = (uint32_t)count};
    if (count == 0) {
        return series;
    }

    uint8_t mode = byte_reader_take_u8(&parser->numbers);
    if (mode == INTEGERS_CONSTANT) {
        series.constant = byte_reader_take_varint(&parser->numbers);
        return series;
    }

    if (mode == INTEGERS_DICTIONARY) {
        series.entry_count = byte_reader_take_u8(&parser->numbers);
        series.entries =
            byte_reader_take(&parser->numbers, series.entry_count * sizeof(uint64_t)).data;
    }
    series_require(parser, mode == INTEGERS_GROUPS || series.entry_count > 0);
    parse_groups(parser, &series);
    return series;
}

static const uint8_t *exceptions_of(const struct integers *series, size_t group) {
    const struct packed_group *packed = &series->groups[group];
    return series->bytes + packed->offset + packed_bytes(group_size(series, group), packed->width);
}

/* A wrong entry behind a good checksum must still be safe to read. */
static uint64_t look_up(const struct integers *series, uint64_t entry) {
    return load_u64(series->entries + MIN(entry, series->entry_count - 1U) * sizeof(uint64_t));
}

void integers_unpack_group(const struct integers *series, size_t group, union number *numbers) {
    const struct packed_group *packed = &series->groups[group];
    size_t count = group_size(series, group);
    bool is_walk = packed->trend == TREND_WALK;
    vector->unpack(series->bytes + packed->offset, packed->width,
                   is_walk ? (struct vector_line){packed->line.step, 0} : packed->line, numbers,
                   count);

    if (packed->has_exceptions) {
        const uint8_t *next = exceptions_of(series, group);
        for (size_t left = *next++; left > 0; left--) {
            size_t position = *next++;
            numbers[position].bits += zigzag_decode(load_varint(&next)) << packed->width;
        }
    }

    uint64_t value = packed->line.base;
    for (size_t index = 0; is_walk && index < count; index++) {
        numbers[index].bits = value += numbers[index].bits;
    }
    const struct integers own = *series; /* Which no store to `numbers` can change. */
    for (size_t index = 0; own.entries != NULL && index < count; index++) {
        numbers[index].bits = look_up(&own, numbers[index].bits);
    }
}

void integers_read(const struct integers *series, const struct unpacked *unpacked, size_t first,
                   size_t count, union number *numbers) {
    assert(first + count <= series->count);
    if (series->groups == NULL) {
        for (size_t index = 0; index < count; index++) {
            numbers[index].bits = series->constant;
        }
        return;
    }

    while (count > 0) {
        size_t whole = group_size(series, first / GROUP_COUNT);
        size_t taken = MIN(whole - first % GROUP_COUNT, count);
        if (taken == whole) {
            integers_unpack_group(series, first / GROUP_COUNT, numbers);
        } else {
            memcpy(numbers, integers_group(series, unpacked, first) + first % GROUP_COUNT,
                   taken * sizeof(*numbers));
        }
        first += taken;
        count -= taken;
        numbers += taken;
    }
}

const uint64_t *integers_parse_whole(struct series_parser *parser, size_t count,
                                     struct buffer *room) {
    struct series_parser before = *parser;
    struct integers series = integers_parse(parser, count);
    parser->slot_count = before.slot_count;
    parser->room_count = before.room_count;
    buffer_clear(room);
    if (series_has_failed(parser)) {
        return NULL;
    }

    union number *numbers = buffer_extend(room, (count + VECTOR_LANES) * sizeof(*numbers));
    parser->lacks_memory |= numbers == NULL;
    series_require(parser, numbers != NULL);
    if (numbers == NULL) {
        return NULL;
    }
    integers_read(&series, NULL, 0, count, numbers);
    return &numbers->bits;
}

/* Without unpacking the others. */
static uint64_t first_of_group(const struct integers *series, size_t group) {
    const struct packed_group *packed = &series->groups[group];
    uint64_t word;
    memcpy(&word, series->bytes + packed->offset, sizeof(word));
    uint64_t value = packed->line.base + (packed->trend == TREND_WALK ? packed->line.step : 0) +
                     (packed->width == 0 ? 0 : le64toh(word) & UINT64_MAX >> (64 - packed->width));

    if (packed->has_exceptions && exceptions_of(series, group)[1] == 0) {
        const uint8_t *excess = exceptions_of(series, group) + 2;
        value += zigzag_decode(load_varint(&excess)) << packed->width;
    }
    return series->entries == NULL ? value : look_up(series, value);
}

/* Narrows the range to one group. Keys are mostly sought near either end, so those go first. */
static void search_groups(const struct integers *series, size_t *low, size_t *high,
                          uint64_t wanted) {
    for (int probe = 0; *low / GROUP_COUNT < (*high - 1) / GROUP_COUNT; probe++) {
        size_t first = *low / GROUP_COUNT + 1;
        size_t last = (*high - 1) / GROUP_COUNT;
        size_t group = probe < 2 ? first : last - (probe == 2 ? 0 : (last - first) / 2);
        *(first_of_group(series, group) < wanted ? low : high) = group * GROUP_COUNT;
    }
}

size_t integers_lower_bound(const struct integers *series, const struct unpacked *unpacked,
                            size_t low, size_t high, uint64_t wanted) {
    if (series->groups == NULL || low == high) {
        return series->groups == NULL && series->constant < wanted ? high : low;
    }

    search_groups(series, &low, &high, wanted);
    const union number *numbers = integers_group(series, unpacked, low);
    size_t index = low % GROUP_COUNT;
    for (size_t count = high - low; count > 1; count -= count / 2) {
        index += numbers[index + count / 2 - 1].bits < wanted ? count / 2 : 0;
    }
    return low - low % GROUP_COUNT + index + (numbers[index].bits < wanted);
}
