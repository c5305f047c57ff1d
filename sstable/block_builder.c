#include "sstable/block_builder.h"

#include "row/key.h"

enum {
    ROW_OVERHEAD_BYTES = 8,
    CELL_OVERHEAD_BYTES = 2,
    /* How far back a cell looks for a stamp to share. A big collection may have thousands. */
    STAMP_SEARCH_COUNT = 4,
};

static void value_series_free(struct value_series *series) {
    buffer_free(&series->data);
    buffer_free(&series->lengths);
}

void block_builder_free(struct block_builder *builder) {
    for (size_t index = 0; index < BUFFER_COUNT(&builder->series, struct value_series); index++) {
        value_series_free(&BUFFER_ITEMS(&builder->series, struct value_series)[index]);
    }
    for (size_t field = 0; field < STAMP_FIELD_COUNT; field++) {
        buffer_free(&builder->stamps[0][field]);
        buffer_free(&builder->stamps[1][field]);
    }
    shape_table_free(&builder->shapes);
    value_series_free(&builder->partition_keys);
    buffer_free(&builder->partition_row_counts);
    buffer_free(&builder->row_shapes);
    buffer_free(&builder->series);
    buffer_free(&builder->row_parts);
    buffer_free(&builder->row_stamps);
}

static void append_integer(struct buffer *integers, uint64_t value) {
    buffer_append(integers, &value, sizeof(value));
}

void block_builder_add_partition(struct block_builder *builder, struct bytes key) {
    value_series_append(&builder->partition_keys, key);
    append_integer(&builder->partition_row_counts, builder->row_count);
    builder->size_bytes += key.length;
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

/* Splits a row into its shape, its parts and its distinct stamps. Returns the count of parts. */
static size_t split_row(const struct row *row, struct shape *shape, struct bytes *parts,
                        struct stamp *stamps) {
    size_t part_count = 0;
    struct byte_reader key = byte_reader_of(row->clustering);
    while (key.remaining_bytes > 0) {
        /* Reads do not check keys, so a merge may bring a malformed one. It is kept as it is. */
        struct bytes rest = {key.next, key.remaining_bytes};
        struct bytes component = key_take_component(&key);
        parts[part_count++] = key.failed ? rest : component;
    }

    uint32_t component_count = (uint32_t)part_count;
    uint32_t stamp_count = 0;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        uint32_t flags = find_or_add_stamp(stamps, &stamp_count, &cell->stamp) << SHAPE_STAMP_SHIFT;
        if (cell->path.length > 0) {
            flags |= SHAPE_HAS_PATH;
            parts[part_count++] = cell->path;
        }
        if (cell->value.length > 0) {
            flags |= SHAPE_HAS_VALUE;
            parts[part_count++] = cell->value;
        }
        shape->cells[index] = (struct shape_cell){cell->column_id, flags | cell->kind};
    }

    *shape = (struct shape){row->kind, component_count, stamp_count, (uint32_t)row->cell_count};
    return part_count;
}

/* The candidate lies just past the end of the table's words. Returns NULL when out of memory. */
static const struct shape_entry *find_or_add_shape(struct block_builder *builder,
                                                   const struct shape *candidate) {
    struct shape_table *table = &builder->shapes;
    const struct shape_entry *entries = BUFFER_ITEMS(&table->entries, const struct shape_entry);
    size_t count = BUFFER_COUNT(&table->entries, struct shape_entry);
    size_t size_bytes = shape_size_bytes(candidate);

    for (size_t tried = 0, index = builder->last_shape; tried < count; tried++, index++) {
        index = index >= count ? 0 : index;
        if (memcmp(shape_table_shape(table, &entries[index]), candidate, size_bytes) == 0) {
            builder->last_shape = index;
            return &entries[index];
        }
    }

    table->words.length += size_bytes;
    if (!shape_table_register(table, table->words.length - size_bytes)) {
        return NULL;
    }
    while (!builder->series.failed && BUFFER_COUNT(&builder->series, struct value_series) <
                                          BUFFER_COUNT(&table->series_ids, uint64_t)) {
        buffer_append(&builder->series, &(struct value_series){0}, sizeof(struct value_series));
    }
    builder->last_shape = count;
    return builder->series.failed ? NULL
                                  : &BUFFER_ITEMS(&table->entries, struct shape_entry)[count];
}

/* A later timestamp is stored as its distance from the row's first, which it usually follows. */
static void append_stamps(struct block_builder *builder, const struct stamp *stamps, size_t count) {
    for (size_t index = 0; index < count; index++) {
        struct buffer *fields = builder->stamps[index > 0];
        uint64_t timestamp = (uint64_t)stamps[index].timestamp;
        append_integer(&fields[STAMP_TIMESTAMP],
                       index == 0 ? timestamp
                                  : zigzag_encode(timestamp - (uint64_t)stamps[0].timestamp));
        append_integer(&fields[STAMP_TTL], stamps[index].ttl_seconds);
        append_integer(&fields[STAMP_EXPIRY], stamp_encode_expiry(&stamps[index]));
    }
}

void block_builder_add_row(struct block_builder *builder, const struct row *row) {
    size_t most_parts = row->clustering.length + 2 * row->cell_count;
    void *shape = buffer_reserve(
        &builder->shapes.words, sizeof(struct shape) + row->cell_count * sizeof(struct shape_cell));
    struct bytes *parts = (void *)buffer_reserve(&builder->row_parts, most_parts * sizeof(*parts));
    void *stamps = buffer_reserve(&builder->row_stamps, row->cell_count * sizeof(struct stamp));
    builder->row_count++;
    if (builder->failed || shape == NULL || parts == NULL || stamps == NULL) {
        builder->failed = true;
        return;
    }

    size_t part_count = split_row(row, shape, parts, stamps);
    append_stamps(builder, stamps, ((const struct shape *)shape)->stamp_count);
    const struct shape_entry *entry = find_or_add_shape(builder, shape);
    if (entry == NULL) {
        builder->failed = true;
        return;
    }
    append_integer(&builder->row_shapes, builder->last_shape);

    struct value_series *series = BUFFER_ITEMS(&builder->series, struct value_series);
    const uint32_t *part_series = BUFFER_ITEMS(&builder->shapes.part_series, const uint32_t);
    size_t size_bytes = ROW_OVERHEAD_BYTES + CELL_OVERHEAD_BYTES * row->cell_count;
    for (size_t index = 0; index < part_count; index++) {
        value_series_append(&series[part_series[entry->first_part + index]], parts[index]);
        size_bytes += parts[index].length;
    }
    builder->size_bytes += size_bytes;
}

static void encode_integers(struct value_encoder *encoder, struct buffer *integers) {
    integers_encode(&encoder->numbers, BUFFER_ITEMS(integers, uint64_t),
                    BUFFER_COUNT(integers, uint64_t));
    encoder->numbers.failed |= integers->failed;
    buffer_clear(integers);
}

static void encode_header(const struct block_builder *builder, struct buffer *numbers) {
    const struct buffer *words = &builder->shapes.words;
    buffer_append_varint(numbers, builder->row_count);
    buffer_append_varint(numbers, BUFFER_COUNT(&builder->partition_row_counts, uint64_t));
    buffer_append_varint(numbers, BUFFER_COUNT(words, uint32_t));
    for (size_t index = 0; index < BUFFER_COUNT(words, uint32_t); index++) {
        buffer_append_varint(numbers, BUFFER_ITEMS(words, uint32_t)[index]);
    }
}

/* Until the block is finished, the counts hold each partition's first row. */
static void count_partition_rows(struct block_builder *builder) {
    uint64_t *counts = BUFFER_ITEMS(&builder->partition_row_counts, uint64_t);
    size_t partition_count = BUFFER_COUNT(&builder->partition_row_counts, uint64_t);
    for (size_t index = 0; index < partition_count; index++) {
        uint64_t end = index + 1 < partition_count ? counts[index + 1] : builder->row_count;
        counts[index] = end - counts[index];
    }
}

bool block_builder_finish(struct block_builder *builder, struct value_encoder *encoder) {
    if (builder->failed) {
        return false;
    }
    buffer_clear(&encoder->numbers);
    buffer_clear(&encoder->text);

    encode_header(builder, &encoder->numbers);
    values_encode(encoder, &builder->partition_keys);
    count_partition_rows(builder);
    encode_integers(encoder, &builder->partition_row_counts);
    encode_integers(encoder, &builder->row_shapes);
    for (size_t group = 0; group < ARRAY_LENGTH(builder->stamps); group++) {
        for (size_t field = 0; field < STAMP_FIELD_COUNT; field++) {
            encode_integers(encoder, &builder->stamps[group][field]);
        }
    }
    for (size_t index = 0; index < BUFFER_COUNT(&builder->shapes.series_ids, uint64_t); index++) {
        values_encode(encoder, &BUFFER_ITEMS(&builder->series, struct value_series)[index]);
    }

    shape_table_clear(&builder->shapes);
    builder->row_count = 0;
    builder->size_bytes = 0;
    return !encoder->numbers.failed && !encoder->text.failed;
}
