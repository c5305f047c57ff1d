#include "sstable/block_builder.h"

#include "sstable/stamps.h"

#include <sys/param.h>
#include <xxhash.h>

enum {
    ROW_OVERHEAD_BYTES = 8,
    CELL_OVERHEAD_BYTES = 2,
    LONG_VALUE_WEIGHT = 8,
    /* Each is hashed when its block is loaded. */
    MOST_PARTITIONS = 512,
    /* Of rows times series, which is what loading a block of unlike rows costs. */
    MOST_PLACES = 1 << 20,
    /* How far back a cell looks for a stamp to share. A big collection may have thousands. */
    STAMP_SEARCH_COUNT = 4,
    KEPT_BUFFER_BYTES = 512 * 1024,
};

static void free_series(struct buffer *list) {
    for (size_t index = 0; index < BUFFER_COUNT(list, struct value_series); index++) {
        value_series_free(&BUFFER_ITEMS(list, struct value_series)[index]);
    }
    buffer_free(list);
}

void block_builder_free(struct block_builder *builder) {
    free_series(&builder->components);
    free_series(&builder->series);
    value_series_free(&builder->partition_keys);
    value_series_free(&builder->marks);
    shape_table_free(&builder->shapes);
    for (size_t index = 0; index < 2; index++) {
        buffer_free(&builder->partition_starts[index]);
        buffer_free(&builder->stamps[index]);
    }
    buffer_free(&builder->mark_rows);
    buffer_free(&builder->row_shapes);
    buffer_free(&builder->statistics);
    buffer_free(&builder->row_parts);
    buffer_free(&builder->row_stamps);
}

static void append_integer(struct buffer *integers, uint64_t value) {
    buffer_append(integers, &value, sizeof(value));
}

static void count_value(struct block_builder *builder, size_t length) {
    builder->size_bytes += length;
    builder->weight += length > WORDS_MAX_BYTES ? LONG_VALUE_WEIGHT * length : length;
}

void block_builder_add_partition(struct block_builder *builder, struct bytes key) {
    if (block_builder_is_empty(builder)) {
        builder->facts = (struct block_facts){.are_known = true,
                                              .flags = FACT_ALL_MARKED | FACT_ONE_STAMP,
                                              .first_expiry_seconds = INT64_MAX,
                                              .last_expiry_seconds = INT64_MIN,
                                              .lowest_timestamp = INT64_MAX,
                                              .highest_timestamp = INT64_MIN};
    }

    value_series_append(&builder->partition_keys, key);
    append_integer(&builder->partition_starts[0], builder->row_count);
    append_integer(&builder->partition_starts[1], builder->marks.count);
    count_value(builder, key.length);
}

bool block_builder_is_full(const struct block_builder *builder, const struct row *row,
                           size_t block_bytes) {
    size_t most_series = BUFFER_COUNT(&builder->shapes.series_ids, uint64_t) + 2 * row->cell_count;
    return builder->weight >= LONG_VALUE_WEIGHT * block_bytes ||
           builder->row_count >= BLOCK_MAX_ROWS || builder->marks.count >= BLOCK_MAX_ROWS ||
           builder->partition_keys.count >= MOST_PARTITIONS ||
           builder->row_count * most_series > MOST_PLACES;
}

/* NULL when out of memory. */
static struct value_series *reserve_series(struct buffer *list, size_t count) {
    while (!list->failed && BUFFER_COUNT(list, struct value_series) < MAX(count, 1)) {
        buffer_append(list, &(struct value_series){0}, sizeof(struct value_series));
    }
    return list->failed ? NULL : BUFFER_ITEMS(list, struct value_series);
}

static bool add_key(struct block_builder *builder, struct bytes clustering) {
    struct byte_reader key = byte_reader_of(clustering);
    size_t count = 0;
    for (; key.remaining_bytes > 0; count++) {
        struct bytes component = key_take_component(&key);
        struct value_series *components = reserve_series(&builder->components, count + 1);
        if (key.failed || component.data[0] == KEY_AFTER_PREFIX) {
            return false;
        }
        if (components != NULL) {
            value_series_append(&components[count], component);
            count_value(builder, component.length);
        }
    }

    builder->failed |= builder->components.failed;
    builder->component_count = builder->row_count == 0 ? count : builder->component_count;
    return count == builder->component_count;
}

static uint32_t find_or_add_stamp(struct stamp *stamps, uint32_t *count,
                                  const struct stamp *stamp) {
    for (uint32_t back = 1; back <= *count && back <= STAMP_SEARCH_COUNT; back++) {
        if (stamp_equal(&stamps[*count - back], stamp)) {
            return *count - back;
        }
    }
    stamps[*count] = *stamp;
    return (*count)++;
}

/* Splits the cells into a shape, parts and distinct stamps. Returns the count of parts. */
static size_t split_cells(const struct row *row, struct shape *shape, struct bytes *parts,
                          struct stamp *stamps) {
    size_t part_count = 0;
    uint32_t stamp_count = 0;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        uint32_t flags = find_or_add_stamp(stamps, &stamp_count, &cell->stamp) << SHAPE_STAMP_SHIFT;
        if (cell->path.length > 0) {
            flags |= SHAPE_HAS_PATH;
            parts[part_count++] = cell->path;
        }
        if (cell->value.length > 0 || (cell->kind == CELL_VALUE && cell->path.length == 0 &&
                                       cell->column_id >= COLUMN_FIRST_USER)) {
            flags |= SHAPE_HAS_VALUE;
            parts[part_count++] = cell->value;
        }
        shape->cells[index] = (struct shape_cell){cell->column_id, flags | cell->kind};
    }

    *shape = (struct shape){stamp_count, (uint32_t)row->cell_count};
    return part_count;
}

static bool is_shape(const struct shape_table *table, size_t index, const struct shape *candidate) {
    const struct shape *known =
        shape_table_shape(table, &BUFFER_ITEMS(&table->entries, struct shape_entry)[index]);
    return known->cell_count == candidate->cell_count &&
           memcmp(known, candidate, shape_size_bytes(candidate)) == 0;
}

/* The candidate lies just past the end of the table's words. False when out of memory. */
static bool find_or_add_shape(struct block_builder *builder, const struct shape *candidate) {
    struct shape_table *table = &builder->shapes;
    if (builder->row_count > 0 && is_shape(table, builder->last_shape, candidate)) {
        return true;
    }

    size_t size_bytes = shape_size_bytes(candidate);
    size_t slot = XXH3_64bits(candidate, size_bytes) % SHAPE_SLOT_COUNT;
    for (; builder->shape_slots[slot] != 0; slot = (slot + 1) % SHAPE_SLOT_COUNT) {
        builder->last_shape = builder->shape_slots[slot] - 1U;
        if (is_shape(table, builder->last_shape, candidate)) {
            return true;
        }
    }

    builder->last_shape = BUFFER_COUNT(&table->entries, struct shape_entry);
    builder->shape_slots[slot] = (uint16_t)(builder->last_shape + 1);
    builder->weight += size_bytes;
    table->words.length += size_bytes;
    return shape_table_register(table, table->words.length - size_bytes) &&
           reserve_series(&builder->series, BUFFER_COUNT(&table->series_ids, uint64_t)) != NULL;
}

static void note_facts(struct block_builder *builder, const struct shape *shape,
                       const struct stamp *stamps) {
    struct block_facts *facts = &builder->facts;
    uint32_t noted = UINT32_MAX;
    for (const struct shape_cell *cell = shape->cells; cell < shape->cells + shape->cell_count;
         cell++) {
        uint32_t index = cell->flags >> SHAPE_STAMP_SHIFT;
        if (index == noted || (cell->flags & SHAPE_KIND_MASK) != CELL_VALUE ||
            cell->column_id == COLUMN_KEY_SPELLING) {
            continue;
        }

        facts->flags &=
            noted == UINT32_MAX && cell->column_id != COLUMN_MARKER ? ~FACT_ALL_MARKED : ~0;
        facts->flags &= index > 0 ? ~FACT_ONE_STAMP : ~0;
        facts->first_expiry_seconds =
            MIN(facts->first_expiry_seconds, stamps[index].expiry_seconds);
        facts->last_expiry_seconds = MAX(facts->last_expiry_seconds, stamps[index].expiry_seconds);
        facts->lowest_timestamp = MIN(facts->lowest_timestamp, stamps[index].timestamp);
        facts->highest_timestamp = MAX(facts->highest_timestamp, stamps[index].timestamp);
        noted = index;
    }
    builder->ends_with_hole = noted == UINT32_MAX;
    builder->starts_with_hole =
        builder->row_count == 0 ? builder->ends_with_hole : builder->starts_with_hole;
    facts->hole_count += builder->ends_with_hole;
}

static void add_cells(struct block_builder *builder, const struct row *row) {
    struct shape *shape = (void *)buffer_reserve(
        &builder->shapes.words, sizeof(struct shape) + row->cell_count * sizeof(struct shape_cell));
    struct bytes *parts =
        (void *)buffer_reserve(&builder->row_parts, 2 * row->cell_count * sizeof(*parts));
    struct stamp *stamps =
        (void *)buffer_reserve(&builder->row_stamps, row->cell_count * sizeof(*stamps));
    if (builder->failed || shape == NULL || parts == NULL || stamps == NULL) {
        builder->failed = true;
        return;
    }

    size_t part_count = split_cells(row, shape, parts, stamps);
    note_facts(builder, shape, stamps);
    stamps_add(builder->stamps, stamps, shape->stamp_count);
    if (!find_or_add_shape(builder, shape)) {
        builder->failed = true;
        return;
    }
    append_integer(&builder->row_shapes, builder->last_shape);

    const struct shape_table *table = &builder->shapes;
    struct value_series *series = BUFFER_ITEMS(&builder->series, struct value_series);
    size_t first_part =
        BUFFER_ITEMS(&table->entries, struct shape_entry)[builder->last_shape].first_part;
    for (size_t index = 0; index < part_count; index++) {
        value_series_append(
            &series[BUFFER_ITEMS(&table->part_series, uint32_t)[first_part + index]], parts[index]);
        count_value(builder, parts[index].length);
    }
}

static void add_mark(struct block_builder *builder, const struct row *row) {
    struct buffer *encoded = &builder->row_parts;
    row_append(encoded, row);
    builder->failed |= encoded->failed;
    value_series_append(&builder->marks, buffer_bytes(encoded));
    append_integer(&builder->mark_rows, builder->row_count);
    count_value(builder, encoded->length);
    buffer_shrink(encoded, KEPT_BUFFER_BYTES);
}

bool block_builder_add_row(struct block_builder *builder, const struct row *row) {
    assert(!block_builder_is_empty(builder) && row->cell_count > 0);
    builder->size_bytes += ROW_OVERHEAD_BYTES + CELL_OVERHEAD_BYTES * row->cell_count;
    builder->weight += row->cell_count;
    if (row->kind != ROW_REGULAR) {
        add_mark(builder, row);
        return true;
    }

    assert(builder->row_count < BLOCK_MAX_ROWS);
    if (!add_key(builder, row->clustering)) {
        return false;
    }
    add_cells(builder, row);
    builder->row_count++;
    return true;
}

/* Finishing */

static void encode_integers(struct value_encoder *encoder, struct buffer *integers) {
    integers_encode(&encoder->numbers, BUFFER_ITEMS(integers, uint64_t),
                    BUFFER_COUNT(integers, uint64_t), encoder->effort);
    encoder->numbers.failed |= integers->failed;
    buffer_clear(integers);
}

static void encode_counts(struct value_encoder *encoder, struct buffer *starts, size_t total) {
    uint64_t *counts = BUFFER_ITEMS(starts, uint64_t);
    size_t count = BUFFER_COUNT(starts, uint64_t);
    for (size_t index = 0; index < count; index++) {
        counts[index] = (index + 1 < count ? counts[index + 1] : total) - counts[index];
    }
    encode_integers(encoder, starts);
}

static void encode_outline(struct block_builder *builder, struct value_encoder *encoder) {
    struct buffer *numbers = &encoder->numbers;
    buffer_append_varint(numbers, builder->row_count);
    buffer_append_varint(numbers, builder->marks.count);
    buffer_append_varint(numbers, builder->partition_keys.count);
    buffer_append_varint(numbers, builder->component_count);
    buffer_append_varint(numbers, builder->continues);

    values_encode(encoder, &builder->partition_keys, SERIES_OF_TEXT);
    encode_counts(encoder, &builder->partition_starts[0], builder->row_count);
    encode_counts(encoder, &builder->partition_starts[1], builder->marks.count);
    values_encode(encoder, &builder->marks, SERIES_OF_TEXT);
    encode_integers(encoder, &builder->mark_rows);

    const struct buffer *words = &builder->shapes.words;
    buffer_append_varint(numbers, BUFFER_COUNT(words, uint32_t));
    for (size_t index = 0; index < BUFFER_COUNT(words, uint32_t); index++) {
        buffer_append_varint(numbers, BUFFER_ITEMS(words, uint32_t)[index]);
    }
    encode_integers(encoder, &builder->row_shapes);
}

static void encode_columns(struct block_builder *builder, const struct table_settings *settings,
                           struct value_encoder *encoder) {
    buffer_clear(&builder->statistics);
    for (size_t index = 0; index < BUFFER_COUNT(&builder->shapes.series_ids, uint64_t); index++) {
        struct value_series *series = &BUFFER_ITEMS(&builder->series, struct value_series)[index];
        uint64_t id = BUFFER_ITEMS(&builder->shapes.series_ids, uint64_t)[index];
        uint32_t column_id = (uint32_t)(id / ROLE_COUNT);
        enum series_role role = id % ROLE_COUNT;

        /* A collection's hint is that of its elements, and it is listed once, by its paths. */
        struct column_statistics statistics;
        values_encode_column(
            encoder, series,
            role == ROLE_PATH ? HINT_BYTES : table_settings_hint(settings, column_id), &statistics);
        if (role != ROLE_ELEMENT) {
            statistics.count = MIN(statistics.count, builder->row_count);
            facts_append_column(&builder->statistics, column_id, &statistics);
        }
    }
}

bool block_builder_finish(struct block_builder *builder, const struct table_settings *settings,
                          struct value_encoder *encoder, struct block_facts *facts_out) {
    *facts_out = builder->facts;
    facts_out->row_count = builder->row_count;
    if (builder->partition_keys.count == 1 && builder->marks.count == 0 &&
        !builder->starts_with_hole && !builder->ends_with_hole && !builder->continues) {
        facts_out->flags |= FACT_ONE_RUN;
    }
    if (builder->failed) {
        return false;
    }

    struct value_series *components = BUFFER_ITEMS(&builder->components, struct value_series);
    buffer_clear(&encoder->numbers);
    buffer_clear(&encoder->text);
    encode_outline(builder, encoder);
    stamps_encode(encoder, builder->stamps, components, builder->component_count);
    for (size_t index = 0; index < builder->component_count; index++) {
        values_encode(encoder, &components[index], SERIES_OF_KEYS);
    }
    encode_columns(builder, settings, encoder);
    facts_out->statistics = buffer_bytes(&builder->statistics);

    shape_table_clear(&builder->shapes);
    memset(builder->shape_slots, 0, sizeof(builder->shape_slots));
    builder->row_count = 0;
    builder->component_count = 0;
    builder->size_bytes = 0;
    builder->weight = 0;
    builder->continues = false;
    return !encoder->numbers.failed && !encoder->text.failed && !builder->statistics.failed;
}
