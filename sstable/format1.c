/*
 * A block of format 1 holds heads and boundaries among its rows, and is decoded whole.
 *
 *   varint row count, varint partition count, varint count of shape words, a varint for each word
 *   values: the partition keys            integers: each partition's row count
 *   integers: each row's shape
 *   integers: timestamp, TTL and relative expiry of each row's first stamp, then of the others,
 *             whose timestamps are zigzag distances from the first's
 *   values: a series for each key component, and each column's paths and values, in the order in
 *           which the shapes first use them
 *
 *   shape      row kind, component count, then as in shape.h, but no value is empty
 *   integers   u8 0, varint constant | u8 1, varint lowest, packed offsets
 *              | u8 2, varint first, signed step, packed zigzag(difference - step)
 *              | u8 3, u8 size, a u64 for each entry, packed entries
 *   packed     groups of 16: u8 width, then the values, lowest bit first
 *   values     u8 0, varint length, one text | u8 1, u8 size, entries as below, integers: entries
 *              | u8 2, u8 length, integers for each word | u8 3, integers: lengths, texts
 *
 * An index block is such a block, whose rows have three u64 cells: offset, length, filter length.
 */
#include "sstable/format1.h"

#include "sstable/block_builder.h"
#include "sstable/index.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    PACKED_GROUP_COUNT = 16,
    INDEX_CELL_COUNT = 3,
    /* Blocks ended at 32 KiB, so only the last row can take one far past that. */
    MOST_EARLIER_PARTS = 1 << 18,
    MOST_EARLIER_BYTES = 1 << 20,
};

struct old_shape {
    uint32_t row_kind;
    uint32_t component_count;
    const struct shape *shape;
    const uint32_t *part_series;
};

struct old_block {
    struct series_parser parser;
    struct arena arena;
    struct shape_table table; /* Only for its series. */

    size_t row_count;
    size_t partition_count;
    const struct old_shape *shapes;
    size_t shape_count;

    const struct bytes *partition_keys;
    const uint64_t *partition_row_counts;
    const uint64_t *row_shapes;
    const uint64_t *stamps[2][STAMP_FIELD_COUNT]; /* The next of each, like the series. */
    const struct bytes **series;
};

/* Integers */

static void unpack(struct series_parser *parser, uint64_t *values, size_t count) {
    for (size_t start = 0; start < count && !series_has_failed(parser);
         start += PACKED_GROUP_COUNT) {
        size_t size = MIN(count - start, (size_t)PACKED_GROUP_COUNT);
        unsigned width = byte_reader_take_u8(&parser->numbers);
        struct bytes bits = byte_reader_take(&parser->numbers, (size * width + 7) / 8);
        series_require(parser, width <= VECTOR_MOST_SHIFTED_BITS || width == 64);
        if (!series_has_failed(parser)) {
            vector->unpack(bits.data, width, (struct vector_line){0, 0}, (void *)(values + start),
                           size);
        }
    }
}

static void take_offsets(struct series_parser *parser, uint64_t *values, size_t count,
                         bool are_packed) {
    uint64_t lowest = byte_reader_take_varint(&parser->numbers);
    unpack(parser, values, are_packed ? count : 0);
    for (size_t index = 0; index < count; index++) {
        values[index] += lowest;
    }
}

static void take_differences(struct series_parser *parser, uint64_t *values, size_t count) {
    values[0] = byte_reader_take_varint(&parser->numbers);
    uint64_t step = (uint64_t)byte_reader_take_signed(&parser->numbers);
    unpack(parser, values + 1, count - 1);
    for (size_t index = 1; index < count; index++) {
        values[index] = values[index - 1] + step + zigzag_decode(values[index]);
    }
}

static void take_entries(struct series_parser *parser, uint64_t *values, size_t count) {
    size_t size = byte_reader_take_u8(&parser->numbers);
    struct bytes entries = byte_reader_take(&parser->numbers, size * sizeof(uint64_t));
    unpack(parser, values, count);
    for (size_t index = 0; index < count; index++) {
        series_require(parser, values[index] < size);
        values[index] = series_has_failed(parser)
                            ? 0
                            : load_u64(entries.data + values[index] * sizeof(uint64_t));
    }
}

/* NULL after any failure, like the next ones. */
static uint64_t *take_integers(struct series_parser *parser, size_t count) {
    uint64_t *values = series_allocate(parser, count + VECTOR_LANES, sizeof(*values));
    if (values == NULL || count == 0) {
        return values;
    }

    memset(values, 0, count * sizeof(*values));
    uint8_t mode = byte_reader_take_u8(&parser->numbers);
    series_require(parser, mode <= 3);
    if (mode <= 1) {
        take_offsets(parser, values, count, mode == 1);
    } else {
        (mode == 2 ? take_differences : take_entries)(parser, values, count);
    }
    return series_has_failed(parser) ? NULL : values;
}

/* Values */

static void take_constant(struct series_parser *parser, struct bytes *values, size_t count) {
    struct bytes value = byte_reader_take(&parser->text, byte_reader_take_varint(&parser->numbers));
    for (size_t index = 0; index < count; index++) {
        values[index] = value;
    }
}

static void take_plain(struct series_parser *parser, struct bytes *values, size_t count) {
    const uint64_t *lengths = take_integers(parser, count);
    for (size_t index = 0; lengths != NULL && index < count; index++) {
        values[index] = byte_reader_take(&parser->text, lengths[index]);
    }
}

static void take_dictionary(struct series_parser *parser, struct bytes *values, size_t count) {
    struct bytes entries[UINT8_MAX] = {0};
    size_t size = byte_reader_take_u8(&parser->numbers);
    take_plain(parser, entries, size);
    const uint64_t *ids = take_integers(parser, count);
    for (size_t index = 0; ids != NULL && index < count; index++) {
        series_require(parser, ids[index] < size);
        values[index] = entries[ids[index] % UINT8_MAX];
    }
}

static void take_words(struct series_parser *parser, struct bytes *values, size_t count) {
    size_t length = byte_reader_take_u8(&parser->numbers);
    series_require(parser, length <= WORDS_MAX_BYTES);
    uint8_t *target = series_allocate(parser, count * length + sizeof(uint64_t), 1);

    /* A short word is stored whole, and spills only into bytes that are written after it. */
    for (size_t start = 0; start < length; start += word_width(length, start)) {
        size_t unused_bits = 8 * (sizeof(uint64_t) - word_width(length, start));
        const uint64_t *words = take_integers(parser, count);
        for (size_t index = 0; words != NULL && index < count; index++) {
            store_u64(target + index * length + start, words[index] << unused_bits);
        }
    }
    for (size_t index = 0; target != NULL && index < count; index++) {
        values[index] = (struct bytes){target + index * length, length};
    }
}

static const struct bytes *take_values(struct series_parser *parser, size_t count) {
    static void (*const takers[])(struct series_parser *, struct bytes *, size_t) = {
        take_constant, take_dictionary, take_words, take_plain};
    struct bytes *values = series_allocate(parser, count, sizeof(*values));
    if (values != NULL && count > 0) {
        uint8_t mode = byte_reader_take_u8(&parser->numbers);
        series_require(parser, mode < ARRAY_LENGTH(takers));
        takers[mode % ARRAY_LENGTH(takers)](parser, values, count);
    }
    return series_has_failed(parser) ? NULL : values;
}

/* Shapes */

static size_t count_parts(const struct old_shape *old) {
    size_t count = old->component_count;
    for (size_t index = 0; index < old->shape->cell_count; index++) {
        uint32_t flags = old->shape->cells[index].flags;
        count += (size_t)((flags & SHAPE_HAS_PATH) != 0) + ((flags & SHAPE_HAS_VALUE) != 0);
    }
    return count;
}

static uint32_t find_series(struct old_block *block, uint32_t number, enum series_role role) {
    block->table.last_series = shape_table_series(&block->table, series_id(number, role));
    return (uint32_t)block->table.last_series;
}

/* Elements shared their column's series, so their role is free to stand for key components. */
static void list_parts(struct old_block *block, struct old_shape *old) {
    uint32_t *next = series_allocate(&block->parser, count_parts(old), sizeof(*next));
    old->part_series = next;
    for (uint32_t index = 0; next != NULL && index < old->component_count; index++) {
        *next++ = find_series(block, index, ROLE_ELEMENT);
    }
    for (size_t index = 0; next != NULL && index < old->shape->cell_count; index++) {
        const struct shape_cell *cell = &old->shape->cells[index];
        series_require(&block->parser, cell->flags >> SHAPE_STAMP_SHIFT < old->shape->stamp_count);
        if (cell->flags & SHAPE_HAS_PATH) {
            *next++ = find_series(block, cell->column_id, ROLE_PATH);
        }
        if (cell->flags & SHAPE_HAS_VALUE) {
            *next++ = find_series(block, cell->column_id, ROLE_VALUE);
        }
    }
    block->parser.lacks_memory |= block->table.series_ids.failed;
    series_require(&block->parser, !block->parser.lacks_memory);
}

static void take_shapes(struct old_block *block) {
    enum {
        HEADER_WORDS = 4
    };
    struct series_parser *parser = &block->parser;
    size_t count = byte_reader_take_count(&parser->numbers);
    uint32_t *words = series_allocate(parser, count, sizeof(*words));
    struct old_shape *shapes = series_allocate(parser, block->row_count, sizeof(*shapes));
    for (size_t index = 0; shapes != NULL && index < count; index++) {
        words[index] = (uint32_t)byte_reader_take_varint(&parser->numbers);
    }

    block->shapes = shapes;
    while (shapes != NULL && count > 0 && !series_has_failed(parser)) {
        series_require(parser, block->shape_count < block->row_count && count >= HEADER_WORDS &&
                                   words[0] <= ROW_REGULAR &&
                                   words[1] <= parser->numbers.remaining_bytes && words[2] > 0 &&
                                   words[2] <= words[3] && words[3] <= (count - HEADER_WORDS) / 2);
        if (!series_has_failed(parser)) {
            shapes[block->shape_count] =
                (struct old_shape){words[0], words[1], (const void *)(words + 2), NULL};
            list_parts(block, &shapes[block->shape_count++]);
            count -= HEADER_WORDS + 2 * (size_t)words[3];
            words += HEADER_WORDS + 2 * (size_t)words[3];
        }
    }
}

/* The shapes in use tell how long each series is. Returns the count of later stamps. */
static size_t count_series(struct old_block *block, size_t *counts) {
    size_t later_count = 0;
    size_t part_total = 0;
    for (size_t row = 0; row < block->row_count; row++) {
        series_require(&block->parser, block->row_shapes[row] < block->shape_count &&
                                           part_total <= MOST_EARLIER_PARTS);
        if (series_has_failed(&block->parser)) {
            break;
        }

        const struct old_shape *old = &block->shapes[block->row_shapes[row]];
        size_t part_count = count_parts(old);
        for (size_t part = 0; part < part_count; part++) {
            counts[old->part_series[part]]++;
        }
        later_count += old->shape->stamp_count - 1;
        part_total += part_count + old->shape->cell_count;
    }
    return later_count;
}

static void take_columns(struct old_block *block) {
    struct series_parser *parser = &block->parser;
    block->row_count = byte_reader_take_varint(&parser->numbers);
    block->partition_count = byte_reader_take_varint(&parser->numbers);
    series_require(parser, block->partition_count > 0 && block->row_count <= BLOCK_MAX_ROWS &&
                               block->partition_count <= block->row_count);
    take_shapes(block);
    block->partition_keys = take_values(parser, block->partition_count);
    block->partition_row_counts = take_integers(parser, block->partition_count);
    block->row_shapes = take_integers(parser, block->row_count);

    size_t series_count = BUFFER_COUNT(&block->table.series_ids, uint64_t);
    size_t *counts = series_allocate(parser, series_count, sizeof(*counts));
    block->series = series_allocate(parser, series_count, sizeof(struct bytes *));
    if (block->series == NULL) {
        return;
    }

    memset(counts, 0, series_count * sizeof(*counts));
    size_t stamp_counts[] = {block->row_count, count_series(block, counts)};
    for (size_t group = 0; group < ARRAY_LENGTH(stamp_counts); group++) {
        for (size_t field = 0; field < STAMP_FIELD_COUNT; field++) {
            block->stamps[group][field] = take_integers(parser, stamp_counts[group]);
        }
    }
    for (size_t series = 0; series < series_count; series++) {
        block->series[series] = take_values(parser, counts[series]);
    }
}

/* Rows */

struct conversion {
    struct old_block block;
    struct buffer key;
    struct buffer stamps;
    struct row_buffer row;
    bool is_index;
    struct block_builder rows;
    struct index_builder index;
};

static void take_stamps(struct old_block *block, struct stamp *stamps, size_t count) {
    for (size_t index = 0; index < count; index++) {
        const uint64_t **fields = block->stamps[index > 0];
        uint64_t stored = *fields[STAMP_TIMESTAMP]++;
        stamps[index].timestamp =
            (int64_t)(index == 0 ? stored : (uint64_t)stamps[0].timestamp + zigzag_decode(stored));
        stamps[index].ttl_seconds = (uint32_t)*fields[STAMP_TTL]++;
        stamps[index].expiry_seconds =
            stamp_decode_expiry(&stamps[index], *fields[STAMP_EXPIRY]++, true);
    }
}

/* False when out of memory. */
static bool take_row(struct conversion *conversion, const struct old_shape *old) {
    struct old_block *block = &conversion->block;
    const struct shape *shape = old->shape;
    const uint32_t *part = old->part_series;
    buffer_clear(&conversion->key);
    for (size_t index = 0; index < old->component_count; index++) {
        buffer_append_bytes(&conversion->key, *block->series[*part++]++);
    }

    struct stamp *stamps =
        (void *)buffer_reserve(&conversion->stamps, shape->stamp_count * sizeof(*stamps));
    struct cell *cells = row_buffer_resize(&conversion->row, shape->cell_count);
    if (stamps == NULL || cells == NULL || conversion->key.failed) {
        return false;
    }

    take_stamps(block, stamps, shape->stamp_count);
    conversion->row.row.kind = old->row_kind;
    conversion->row.row.clustering = buffer_bytes(&conversion->key);
    for (size_t index = 0; index < shape->cell_count; index++) {
        uint32_t flags = shape->cells[index].flags;
        cells[index] = (struct cell){.stamp = stamps[flags >> SHAPE_STAMP_SHIFT],
                                     .column_id = shape->cells[index].column_id,
                                     .kind = flags & SHAPE_KIND_MASK};
        cells[index].path = flags & SHAPE_HAS_PATH ? *block->series[*part++]++ : (struct bytes){0};
        cells[index].value =
            flags & SHAPE_HAS_VALUE ? *block->series[*part++]++ : (struct bytes){0};
    }
    return true;
}

static bool add_index_entry(struct index_builder *index, struct bytes partition_key,
                            const struct row *row) {
    uint64_t values[INDEX_CELL_COUNT];
    for (size_t cell = 0; cell < INDEX_CELL_COUNT; cell++) {
        if (cell >= row->cell_count || row->cells[cell].value.length != sizeof(uint64_t)) {
            return false;
        }
        values[cell] = load_u64(row->cells[cell].value.data);
    }

    struct position first = {{0, partition_key}, row->kind, row->clustering};
    index_builder_add(index, &(struct index_entry){first, {values[0], values[1]}, values[2], {0}});
    return true;
}

static void convert_partition(struct conversion *conversion, size_t partition, size_t first_row) {
    struct old_block *block = &conversion->block;
    struct series_parser *parser = &block->parser;
    struct bytes key = block->partition_keys[partition];
    uint64_t count = block->partition_row_counts[partition];
    series_require(parser, count > 0 && count <= block->row_count - first_row);
    if (!conversion->is_index) {
        block_builder_add_partition(&conversion->rows, key);
    }

    for (size_t row = first_row; row < first_row + count && !series_has_failed(parser); row++) {
        parser->lacks_memory = !take_row(conversion, &block->shapes[block->row_shapes[row]]);
        series_require(
            parser, !parser->lacks_memory &&
                        (conversion->is_index
                             ? add_index_entry(&conversion->index, key, &conversion->row.row)
                             : conversion->rows.size_bytes <= MOST_EARLIER_BYTES &&
                                   block_builder_add_row(&conversion->rows, &conversion->row.row)));
    }
}

static enum status convert(struct conversion *conversion, struct value_encoder *encoder,
                           struct error *error) {
    struct old_block *block = &conversion->block;
    take_columns(block);
    size_t row = 0;
    for (size_t index = 0; index < block->partition_count && !series_has_failed(&block->parser);
         index++) {
        convert_partition(conversion, index, row);
        row += block->partition_row_counts[index];
    }
    if (block->parser.lacks_memory) {
        return error_no_memory(error);
    }
    if (series_has_failed(&block->parser) || row != block->row_count) {
        return error_set(error, STATUS_CORRUPT, "malformed columns");
    }

    struct block_facts unused;
    buffer_clear(&encoder->numbers);
    buffer_clear(&encoder->text);
    buffer_append_bytes(&encoder->text, buffer_bytes(&conversion->index.encoded));
    bool has_memory = conversion->is_index
                          ? !conversion->index.encoded.failed && !encoder->text.failed
                          : block_builder_finish(&conversion->rows, &(struct table_settings){0},
                                                 encoder, &unused);
    return has_memory ? STATUS_OK : error_no_memory(error);
}

static enum status expand(struct frame_unpacker *unpacker, const struct frame *frame,
                          size_t section, struct arena *arena, struct byte_reader *reader_out,
                          struct error *error) {
    size_t length = frame->lengths[section];
    uint8_t *bytes = arena_allocate(arena, length + VECTOR_PADDING_BYTES);
    if (bytes == NULL) {
        return error_no_memory(error);
    }

    memset(bytes + length, 0, VECTOR_PADDING_BYTES);
    *reader_out = byte_reader_of((struct bytes){bytes, length});
    return frame_expand(unpacker, frame, section, bytes, error);
}

enum status format1_convert(struct frame_unpacker *unpacker, const struct frame *frame,
                            struct value_encoder *encoder, struct error *error) {
    struct conversion *conversion = calloc(1, sizeof(*conversion));
    if (conversion == NULL) {
        return error_no_memory(error);
    }

    struct old_block *block = &conversion->block;
    block->parser.arena = &block->arena;
    conversion->is_index = frame->kind != FRAME_FORMAT1_ROWS;
    enum status status =
        expand(unpacker, frame, SECTION_NUMBERS, &block->arena, &block->parser.numbers, error);
    if (status == STATUS_OK) {
        status = expand(unpacker, frame, SECTION_TEXT, &block->arena, &block->parser.text, error);
    }
    if (status == STATUS_OK) {
        status = convert(conversion, encoder, error);
    }

    arena_free(&block->arena);
    shape_table_free(&block->table);
    buffer_free(&conversion->key);
    buffer_free(&conversion->stamps);
    buffer_free(&conversion->row.cells);
    block_builder_free(&conversion->rows);
    index_builder_free(&conversion->index);
    free(conversion);
    return status;
}
