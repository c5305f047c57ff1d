/* Checks a block's layout, and notes where each series lies; see shape.h. */
#include "sstable/block.h"

#include <sys/param.h>

enum {
    /*
     * Far above what a builder puts before a block's last row. They keep a few forged bytes from
     * standing for so many cells that they size an allocation, or take minutes.
     */
    MOST_CELLS = 1 << 19,
    MOST_PLACES = 1 << 23,
};

struct parsing {
    struct series_parser parser;
    struct block *block;
    struct shape_table *shapes;
    struct buffer rooms[2];
    const uint64_t *row_shapes;
};

struct block *block_allocate(size_t numbers_bytes, size_t text_bytes, uint8_t **numbers_out,
                             uint8_t **text_out) {
    struct block *block = cache_entry_allocate(sizeof(*block) + BLOCK_PARSED_BYTES + numbers_bytes +
                                               text_bytes + VECTOR_PADDING_BYTES);
    if (block != NULL) {
        *block = (struct block){.entry = block->entry};
        block->entry.arena = arena_over(block->parsed, BLOCK_PARSED_BYTES);
        *numbers_out = block->parsed + BLOCK_PARSED_BYTES;
        *text_out = *numbers_out + numbers_bytes;
        memset(*text_out + text_bytes, 0, VECTOR_PADDING_BYTES);
    }
    return block;
}

static void *allocate_zeroed(struct series_parser *parser, size_t count, size_t item_bytes) {
    void *memory = series_allocate(parser, count, item_bytes);
    return memory == NULL ? NULL : memset(memory, 0, count * item_bytes);
}

static void parse_counts(struct series_parser *parser, struct block *block) {
    block->row_count = byte_reader_take_varint(&parser->numbers);
    block->mark_count = byte_reader_take_varint(&parser->numbers);
    block->partition_count = byte_reader_take_varint(&parser->numbers);
    block->component_count = byte_reader_take_count(&parser->numbers);
    block->continues = byte_reader_take_varint(&parser->numbers) != 0;
    series_require(parser, block->row_count <= BLOCK_MAX_ROWS &&
                               block->mark_count <= BLOCK_MAX_ROWS && block->partition_count > 0 &&
                               block->partition_count <= block->row_count + block->mark_count &&
                               block->component_count <= BLOCK_MAX_COMPONENTS &&
                               (block->row_count > 0 || block->component_count == 0));
}

/* Partitions and marks */

static void parse_plain(struct series_parser *parser, size_t count, struct values *values) {
    values_parse(parser, count, values);
    series_require(parser, values->mode == VALUES_PLAIN);
}

static void parse_partitions(struct parsing *parsing) {
    struct series_parser *parser = &parsing->parser;
    struct block *block = parsing->block;
    size_t count = block->partition_count;
    struct values keys;
    parse_plain(parser, count, &keys);
    const uint64_t *row_counts = integers_parse_whole(parser, count, &parsing->rooms[0]);
    const uint64_t *mark_counts = integers_parse_whole(parser, count, &parsing->rooms[1]);
    struct block_partition *partitions = allocate_zeroed(parser, count + 1, sizeof(*partitions));
    if (partitions == NULL) {
        return;
    }

    for (size_t index = 0; index < count; index++) {
        series_require(parser, row_counts[index] <= BLOCK_MAX_ROWS &&
                                   mark_counts[index] <= BLOCK_MAX_ROWS &&
                                   row_counts[index] + mark_counts[index] > 0);
        partitions[index].key = partition_key_of(values_get(&keys, NULL, index, NULL));
        partitions[index + 1].first_row = partitions[index].first_row + (uint32_t)row_counts[index];
        partitions[index + 1].first_mark =
            partitions[index].first_mark + (uint32_t)mark_counts[index];
    }
    series_require(parser, partitions[count].first_row == block->row_count &&
                               partitions[count].first_mark == block->mark_count);
    block->partitions = partitions;
}

static void parse_marks(struct parsing *parsing) {
    struct series_parser *parser = &parsing->parser;
    struct block *block = parsing->block;
    struct values encoded;
    parse_plain(parser, block->mark_count, &encoded);
    const uint64_t *rows = integers_parse_whole(parser, block->mark_count, &parsing->rooms[0]);
    struct block_mark *marks = series_allocate(parser, block->mark_count, sizeof(*marks));
    block->marks = marks;

    const struct block_partition *partition = block->partitions;
    for (size_t index = 0; index < block->mark_count && !series_has_failed(parser); index++) {
        while (partition[1].first_mark <= index) {
            partition++;
        }

        struct bytes mark = values_get(&encoded, NULL, index, NULL);
        series_require(parser, row_is_sound(mark) && mark.data[0] < ROW_REGULAR &&
                                   rows[index] >= MAX(partition->first_row,
                                                      index == 0 ? 0 : rows[index - 1]) &&
                                   rows[index] <= partition[1].first_row);
        if (!series_has_failed(parser)) {
            const uint8_t *next = mark.data;
            struct row_prefix prefix = row_load_prefix(&next);
            marks[index] = (struct block_mark){prefix.kind, (uint32_t)rows[index],
                                               prefix.clustering, mark.data};
        }
    }
}

/* Shapes */

static bool is_sound_shape(const struct shape *shape, size_t room_bytes) {
    if (room_bytes < sizeof(*shape) || room_bytes < shape_size_bytes(shape) ||
        shape->stamp_count == 0 || shape->stamp_count > shape->cell_count) {
        return false;
    }

    for (const struct shape_cell *cell = shape->cells; cell < shape->cells + shape->cell_count;
         cell++) {
        bool is_in_order =
            cell == shape->cells || cell->column_id > cell[-1].column_id ||
            (cell->column_id == cell[-1].column_id && (cell->flags & SHAPE_HAS_PATH));
        if (!is_in_order || cell->flags >> SHAPE_STAMP_SHIFT >= shape->stamp_count ||
            (cell->flags & SHAPE_KIND_MASK) == CELL_PACKED) {
            return false;
        }
    }
    return true;
}

static void note_no_memory(struct series_parser *parser) {
    parser->lacks_memory = true;
    series_require(parser, false);
}

static const void *keep(struct series_parser *parser, const struct buffer *buffer) {
    void *copy = series_allocate(parser, buffer->length, 1);
    if (copy != NULL) {
        bytes_copy_to(copy, buffer_bytes(buffer));
    }
    return copy;
}

static void parse_shapes(struct parsing *parsing) {
    struct series_parser *parser = &parsing->parser;
    struct shape_table *table = parsing->shapes;
    shape_table_clear(table);
    size_t word_count = byte_reader_take_count(&parser->numbers);
    uint32_t *words = buffer_extend(&table->words, word_count * sizeof(*words));
    if (words == NULL) {
        note_no_memory(parser);
        return;
    }
    for (size_t index = 0; index < word_count; index++) {
        words[index] = (uint32_t)byte_reader_take_varint(&parser->numbers);
    }

    for (size_t offset = 0; offset < table->words.length && !series_has_failed(parser);) {
        const struct shape *shape = (const void *)(table->words.data + offset);
        if (!is_sound_shape(shape, table->words.length - offset)) {
            series_require(parser, false);
        } else if (!shape_table_register(table, offset)) {
            note_no_memory(parser);
        } else {
            offset += shape_size_bytes(shape);
        }
    }

    struct block *block = parsing->block;
    block->shapes = keep(parser, &table->words);
    block->shape_entries = keep(parser, &table->entries);
    block->part_series = keep(parser, &table->part_series);
    block->shape_count = BUFFER_COUNT(&table->entries, struct shape_entry);
    block->series_count = BUFFER_COUNT(&table->series_ids, uint64_t);
    series_require(parser, block->row_count * block->series_count <= MOST_PLACES);
}

static const struct shape *shape_at(const struct block *block, size_t index) {
    return (const void *)(block->shapes + block->shape_entries[index].offset);
}

static bool has_value(const struct shape *shape) {
    for (const struct shape_cell *cell = shape->cells; cell < shape->cells + shape->cell_count;
         cell++) {
        if ((cell->flags & SHAPE_KIND_MASK) == CELL_VALUE &&
            cell->column_id != COLUMN_KEY_SPELLING) {
            return true;
        }
    }
    return false;
}

/* Returns how many rows have each shape. */
static const uint32_t *parse_row_shapes(struct parsing *parsing) {
    struct series_parser *parser = &parsing->parser;
    struct block *block = parsing->block;
    struct series_parser again = *parser;
    block->row_shapes = integers_parse(parser, block->row_count);
    uint32_t *use_counts = allocate_zeroed(parser, block->shape_count, sizeof(*use_counts));
    if (use_counts == NULL) {
        return NULL;
    }
    if (block->shape_count == 1 && block->row_shapes.groups == NULL &&
        has_value(shape_at(block, 0))) {
        series_require(parser, block->row_shapes.constant == 0);
        use_counts[0] = (uint32_t)block->row_count;
        return use_counts;
    }

    parsing->row_shapes = integers_parse_whole(&again, block->row_count, &parsing->rooms[0]);
    if (parsing->row_shapes == NULL) {
        note_no_memory(parser);
    }
    for (size_t row = 0; row < block->row_count && !series_has_failed(parser); row++) {
        if (parsing->row_shapes[row] < block->shape_count) {
            use_counts[parsing->row_shapes[row]]++;
        } else {
            series_require(parser, false);
        }
    }
    return use_counts;
}

static void find_dead_rows(struct parsing *parsing) {
    struct block *block = parsing->block;
    bool *is_dead = series_allocate(&parsing->parser, block->shape_count, sizeof(*is_dead));
    bool has_any = false;
    for (size_t index = 0; is_dead != NULL && index < block->shape_count; index++) {
        is_dead[index] = !has_value(shape_at(block, index));
        has_any |= is_dead[index];
    }

    uint64_t *dead_rows =
        has_any
            ? allocate_zeroed(&parsing->parser, BITMAP_WORDS(block->row_count), sizeof(uint64_t))
            : NULL;
    for (size_t row = 0; dead_rows != NULL && row < block->row_count; row++) {
        dead_rows[row / 64] |= (uint64_t)is_dead[parsing->row_shapes[row]] << row % 64;
    }
    block->dead_rows = dead_rows;
}

/* Placements. The later stamps count as one more series. */

struct tally {
    size_t total_count;
    uint32_t most_count;  /* In one row. */
    uint32_t shape_count; /* In the shape that is being counted. */
    uint64_t *present;
    uint32_t *starts;
};

static void tally_shape(const struct block *block, size_t index, uint32_t use_count,
                        struct tally *tallies) {
    const struct shape_entry *entry = &block->shape_entries[index];
    const uint32_t *parts = block->part_series + entry->first_part;
    for (size_t part = 0; part < entry->part_count; part++) {
        struct tally *tally = &tallies[parts[part]];
        tally->total_count += use_count;
        tally->shape_count++;
        tally->most_count = MAX(tally->most_count, tally->shape_count);
    }
    for (size_t part = 0; part < entry->part_count; part++) {
        tallies[parts[part]].shape_count = 0;
    }

    struct tally *stamps = &tallies[block->series_count];
    uint32_t later_count = shape_at(block, index)->stamp_count - 1;
    stamps->total_count += (size_t)use_count * later_count;
    stamps->most_count = MAX(stamps->most_count, later_count);
}

static void tally_shapes(struct parsing *parsing, const uint32_t *use_counts,
                         struct tally *tallies) {
    const struct block *block = parsing->block;
    size_t cell_count = 0;
    for (size_t index = 0; index < block->shape_count; index++) {
        series_require(&parsing->parser, use_counts[index] > 0);
        tally_shape(block, index, use_counts[index], tallies);
        cell_count += (size_t)(use_counts[index] - 1) * shape_at(block, index)->cell_count;
    }
    series_require(&parsing->parser, cell_count <= MOST_CELLS);
}

static void count_in_row(struct tally *tally, size_t row, uint32_t count) {
    if (tally->present != NULL) {
        tally->present[row / 64] |= (uint64_t)count << row % 64;
    } else if (tally->starts != NULL) {
        tally->starts[row + 1] += count;
    }
}

static struct placement finish_placement(struct tally *tally, size_t row_count) {
    size_t step_count = tally->present != NULL ? BITMAP_WORDS(row_count) : row_count;
    for (size_t index = 0; tally->starts != NULL && index < step_count; index++) {
        tally->starts[index + 1] += tally->starts[index];
        if (tally->present != NULL) {
            tally->starts[index + 1] += (uint32_t)__builtin_popcountll(tally->present[index]);
        }
    }
    return (struct placement){tally->most_count, tally->present, tally->starts};
}

static void place_rows(struct parsing *parsing, struct tally *tallies) {
    struct series_parser *parser = &parsing->parser;
    const struct block *block = parsing->block;
    size_t word_count = BITMAP_WORDS(block->row_count);
    bool is_even = true;
    for (struct tally *tally = tallies; tally <= tallies + block->series_count; tally++) {
        if (tally->total_count != tally->most_count * block->row_count) {
            bool is_single = tally->most_count == 1;
            tally->present =
                is_single ? allocate_zeroed(parser, word_count + 1, sizeof(uint64_t)) : NULL;
            tally->starts = allocate_zeroed(parser, (is_single ? word_count : block->row_count) + 1,
                                            sizeof(uint32_t));
            is_even = false;
        }
    }

    for (size_t row = 0; !is_even && !series_has_failed(parser) && row < block->row_count; row++) {
        const struct shape_entry *entry = &block->shape_entries[parsing->row_shapes[row]];
        for (size_t part = 0; part < entry->part_count; part++) {
            count_in_row(&tallies[block->part_series[entry->first_part + part]], row, 1);
        }
        count_in_row(&tallies[block->series_count], row,
                     shape_at(block, parsing->row_shapes[row])->stamp_count - 1);
    }
}

/* Series */

static void parse_stamps(struct series_parser *parser, size_t count, struct block_stamps *stamps) {
    stamps->has_relative_expiries = count > 0 && byte_reader_take_u8(&parser->numbers) != 0;
    for (size_t field = 0; field < STAMP_FIELD_COUNT; field++) {
        stamps->fields[field] = integers_parse(parser, count);
    }
}

static void parse_components(struct series_parser *parser, struct block *block,
                             size_t time_component) {
    struct values *components =
        series_allocate(parser, block->component_count, sizeof(*components));
    for (size_t index = 0; index < block->component_count && !series_has_failed(parser); index++) {
        values_parse(parser, block->row_count, &components[index]);
    }
    block->components = components;

    series_require(parser, time_component <= block->component_count);
    if (time_component > 0 && !series_has_failed(parser)) {
        const struct values *times = &components[time_component - 1];
        series_require(parser,
                       times->mode == VALUES_WORDS && times->length == 1 + sizeof(uint64_t));
        block->time_words = &times->words[1];
    }
}

static void parse_series(struct parsing *parsing, struct tally *tallies) {
    struct series_parser *parser = &parsing->parser;
    struct block *block = parsing->block;
    size_t time_component = byte_reader_take_varint(&parser->numbers);
    block->time_factor =
        time_component > 0 ? (uint64_t)byte_reader_take_signed(&parser->numbers) : 0;
    parse_stamps(parser, block->row_count, &block->first_stamps);
    parse_stamps(parser, tallies[block->series_count].total_count, &block->later_stamps);
    block->later_placement = finish_placement(&tallies[block->series_count], block->row_count);
    parse_components(parser, block, time_component);

    struct block_series *series = series_allocate(parser, block->series_count, sizeof(*series));
    for (size_t index = 0; index < block->series_count && !series_has_failed(parser); index++) {
        series[index].id = BUFFER_ITEMS(&parsing->shapes->series_ids, uint64_t)[index];
        series[index].placement = finish_placement(&tallies[index], block->row_count);
        values_parse(parser, tallies[index].total_count, &series[index].values);
    }
    block->series = series;
}

static void parse_rows(struct parsing *parsing) {
    struct series_parser *parser = &parsing->parser;
    parse_shapes(parsing);
    const uint32_t *use_counts = parse_row_shapes(parsing);
    find_dead_rows(parsing);
    if (series_has_failed(parser)) {
        return;
    }

    size_t size_bytes = (parsing->block->series_count + 1) * sizeof(struct tally);
    struct tally *tallies = (void *)buffer_reserve(&parsing->rooms[1], size_bytes);
    if (tallies == NULL) {
        note_no_memory(parser);
        return;
    }

    memset(tallies, 0, size_bytes);
    tally_shapes(parsing, use_counts, tallies);
    place_rows(parsing, tallies);
    if (!series_has_failed(parser)) {
        parse_series(parsing, tallies);
    }
}

enum status block_parse(struct block *block, struct bytes numbers, struct bytes text,
                        struct shape_table *scratch, struct error *error) {
    struct parsing parsing = {
        .parser = {byte_reader_of(numbers), byte_reader_of(text), .arena = &block->entry.arena},
        .block = block,
        .shapes = scratch};
    parse_counts(&parsing.parser, block);
    if (!series_has_failed(&parsing.parser)) {
        parse_partitions(&parsing);
        parse_marks(&parsing);
        parse_rows(&parsing);
    }
    buffer_free(&parsing.rooms[0]);
    buffer_free(&parsing.rooms[1]);

    block->slot_count = parsing.parser.slot_count;
    block->room_count = parsing.parser.room_count;
    if (parsing.parser.lacks_memory) {
        return error_no_memory(error);
    }
    return series_has_failed(&parsing.parser)
               ? error_set(error, STATUS_CORRUPT, "malformed columns")
               : STATUS_OK;
}
