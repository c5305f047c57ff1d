#include "sstable/block_decoder.h"

#include <sys/param.h>

enum {
    /* Far above any real block: these keep forged counts from sizing an allocation. */
    MOST_PARTS = 1 << 26,
    MOST_DATA_BYTES = 1 << 30,
    MOST_COMPONENTS = 1 << 16,
};

/* A block's columns, decoded but not yet dealt out to the rows. */
struct columns {
    size_t row_count;
    size_t partition_count;
    size_t first_stamp_count;
    size_t stamp_count;
    size_t span_count;
    size_t key_bytes;

    struct span *partition_keys;
    uint64_t *partition_row_counts;
    uint64_t *row_shapes;
    uint64_t *stamps[2][STAMP_FIELD_COUNT];
    const struct span **series; /* The next value of each. */
};

void block_decoder_free(struct block_decoder *decoder) {
    buffer_free(&decoder->numbers);
    buffer_free(&decoder->values.data);
    buffer_free(&decoder->values.scratch);
    shape_table_free(&decoder->shapes);
    arena_free(&decoder->scratch);
}

/* Each step below notes its failure in one of two places, and does nothing after one. */
static bool has_failed(const struct block_decoder *decoder) {
    return decoder->values.numbers.failed || decoder->values.data.failed;
}

static void require(struct block_decoder *decoder, bool condition) {
    if (!condition) {
        byte_reader_fail(&decoder->values.numbers);
    }
}

static void *allocate(struct block_decoder *decoder, size_t size_bytes) {
    void *memory = has_failed(decoder) ? NULL : arena_allocate(&decoder->scratch, size_bytes);
    decoder->values.data.failed |= memory == NULL && !has_failed(decoder);
    return memory;
}

static uint64_t *take_integers(struct block_decoder *decoder, size_t count) {
    uint64_t *values = allocate(decoder, count * sizeof(*values));
    if (values != NULL) {
        integers_decode(&decoder->values.numbers, values, count);
    }
    return values;
}

static struct span *take_values(struct block_decoder *decoder, size_t count) {
    struct span *spans = allocate(decoder, count * sizeof(*spans));
    if (spans != NULL) {
        values_decode(&decoder->values, spans, count);
    }
    return spans;
}

static bool is_sound_shape(const struct shape *shape, size_t room_bytes) {
    if (room_bytes < sizeof(*shape) || room_bytes < shape_size_bytes(shape) ||
        shape->row_kind > ROW_REGULAR || shape->component_count > MOST_COMPONENTS ||
        shape->stamp_count > shape->cell_count) {
        return false;
    }
    for (size_t index = 0; index < shape->cell_count; index++) {
        if (shape->cells[index].flags >> SHAPE_STAMP_SHIFT >= shape->stamp_count) {
            return false;
        }
    }
    return true;
}

static void take_shapes(struct block_decoder *decoder) {
    struct shape_table *table = &decoder->shapes;
    shape_table_clear(table);
    size_t word_count = byte_reader_take_count(&decoder->values.numbers);
    uint32_t *words = buffer_extend(&table->words, word_count * sizeof(*words));
    if (words == NULL) {
        decoder->values.data.failed = true;
        return;
    }
    for (size_t index = 0; index < word_count; index++) {
        words[index] = (uint32_t)byte_reader_take_varint(&decoder->values.numbers);
    }

    for (size_t offset = 0; offset < table->words.length && !has_failed(decoder);) {
        const struct shape *shape = (const void *)(table->words.data + offset);
        require(decoder, is_sound_shape(shape, table->words.length - offset));
        if (!has_failed(decoder)) {
            decoder->values.data.failed = !shape_table_register(table, offset);
            offset += shape_size_bytes(shape);
        }
    }
}

static void check_partitions(struct block_decoder *decoder, const struct columns *columns) {
    size_t rows_left = columns->row_count;
    for (size_t index = 0; index < columns->partition_count && !has_failed(decoder); index++) {
        uint64_t count = columns->partition_row_counts[index];
        require(decoder, count > 0 && count <= rows_left);
        rows_left -= count;
    }
    require(decoder, rows_left == 0);
}

/* The shapes in use tell how long each series is. */
static size_t *count_parts(struct block_decoder *decoder, struct columns *columns) {
    struct shape_table *table = &decoder->shapes;
    struct shape_entry *entries = BUFFER_ITEMS(&table->entries, struct shape_entry);
    size_t shape_count = BUFFER_COUNT(&table->entries, struct shape_entry);
    for (size_t row = 0; row < columns->row_count && !has_failed(decoder); row++) {
        require(decoder, columns->row_shapes[row] < shape_count);
        if (!has_failed(decoder)) {
            entries[columns->row_shapes[row]].use_count++;
        }
    }

    size_t size_bytes = BUFFER_COUNT(&table->series_ids, uint64_t) * sizeof(size_t);
    size_t *counts = allocate(decoder, size_bytes);
    if (counts == NULL) {
        return NULL;
    }
    memset(counts, 0, size_bytes);

    size_t total = 0;
    for (const struct shape_entry *entry = entries; entry < entries + shape_count; entry++) {
        const struct shape *shape = shape_table_shape(table, entry);
        size_t uses = entry->use_count;
        for (size_t part = entry->first_part; part < entry->first_part + entry->part_count;
             part++) {
            counts[BUFFER_ITEMS(&table->part_series, uint32_t)[part]] += uses;
        }
        columns->first_stamp_count += shape->stamp_count > 0 ? uses : 0;
        columns->stamp_count += uses * shape->stamp_count;
        columns->span_count += uses * (entry->part_count - shape->component_count);
        total += uses * (entry->part_count + shape->stamp_count);
    }
    require(decoder, total <= MOST_PARTS);
    return counts;
}

static void take_series(struct block_decoder *decoder, struct columns *columns,
                        const size_t *counts) {
    size_t series_count = BUFFER_COUNT(&decoder->shapes.series_ids, uint64_t);
    columns->series = allocate(decoder, series_count * sizeof(struct span *));
    for (size_t series = 0; series < series_count && !has_failed(decoder); series++) {
        const struct span *spans = take_values(decoder, counts[series]);
        columns->series[series] = spans;
        if (!has_failed(decoder) && shape_table_is_key_series(&decoder->shapes, series)) {
            for (size_t index = 0; index < counts[series]; index++) {
                columns->key_bytes += spans[index].length;
            }
        }
    }
    require(decoder, decoder->values.data.length + columns->key_bytes <= MOST_DATA_BYTES);
}

static void take_columns(struct block_decoder *decoder, struct columns *columns) {
    columns->row_count = byte_reader_take_varint(&decoder->values.numbers);
    columns->partition_count = byte_reader_take_varint(&decoder->values.numbers);
    require(decoder, columns->partition_count > 0 && columns->row_count <= BLOCK_MAX_ROWS &&
                         columns->partition_count <= columns->row_count);
    take_shapes(decoder);

    columns->partition_keys = take_values(decoder, columns->partition_count);
    columns->partition_row_counts = take_integers(decoder, columns->partition_count);
    check_partitions(decoder, columns);
    columns->row_shapes = take_integers(decoder, columns->row_count);
    const size_t *counts = count_parts(decoder, columns);

    size_t stamp_counts[] = {columns->first_stamp_count,
                             columns->stamp_count - columns->first_stamp_count};
    for (size_t group = 0; group < ARRAY_LENGTH(stamp_counts); group++) {
        for (size_t field = 0; field < STAMP_FIELD_COUNT; field++) {
            columns->stamps[group][field] = take_integers(decoder, stamp_counts[group]);
        }
    }
    if (counts != NULL) {
        take_series(decoder, columns, counts);
    }
}

/* The block being filled, and how far that has come. */
struct assembly {
    struct block_partition *partitions;
    struct stamp *stamps;
    struct block_row *rows;
    struct span *spans;
    uint8_t *data;

    uint32_t stamp_count;
    uint32_t span_count;
    uint32_t data_length;
};

static void deal_stamps(struct assembly *assembly, struct columns *columns, size_t count) {
    struct stamp *stamps = assembly->stamps + assembly->stamp_count;
    for (size_t index = 0; index < count; index++) {
        uint64_t **fields = columns->stamps[index > 0];
        uint64_t stored = *fields[STAMP_TIMESTAMP]++;
        stamps[index].timestamp =
            (int64_t)(index == 0 ? stored : (uint64_t)stamps[0].timestamp + zigzag_decode(stored));
        stamps[index].ttl_seconds = (uint32_t)*fields[STAMP_TTL]++;
        stamps[index].expiry_seconds = stamp_decode_expiry(&stamps[index], *fields[STAMP_EXPIRY]++);
    }
    assembly->stamp_count += (uint32_t)count;
}

static struct block_row deal_row(struct assembly *assembly, struct columns *columns,
                                 const struct shape_table *table, size_t shape_index) {
    const struct shape_entry *entry =
        &BUFFER_ITEMS(&table->entries, struct shape_entry)[shape_index];
    const struct shape *shape = shape_table_shape(table, entry);
    struct block_row row = {.clustering.offset = assembly->data_length,
                            .shape_offset = entry->offset,
                            .first_span = assembly->span_count,
                            .first_stamp = assembly->stamp_count,
                            .kind = (uint8_t)shape->row_kind};

    const uint32_t *part_series = BUFFER_ITEMS(&table->part_series, const uint32_t);
    for (size_t part = 0; part < entry->part_count; part++) {
        struct span span = *columns->series[part_series[entry->first_part + part]]++;
        if (part < shape->component_count) {
            memcpy(assembly->data + assembly->data_length, assembly->data + span.offset,
                   span.length);
            assembly->data_length += span.length;
        } else {
            assembly->spans[assembly->span_count++] = span;
        }
    }
    row.clustering.length = assembly->data_length - row.clustering.offset;

    deal_stamps(assembly, columns, shape->stamp_count);
    return row;
}

static void deal_rows(struct block *block, struct assembly *assembly, struct columns *columns,
                      const struct shape_table *table) {
    uint32_t row = 0;
    for (size_t partition = 0; partition < columns->partition_count; partition++) {
        struct span key = columns->partition_keys[partition];
        uint32_t end_row = row + (uint32_t)columns->partition_row_counts[partition];
        assembly->partitions[partition] =
            (struct block_partition){key_token(block_bytes_at(block, key)), key, row, end_row};

        for (; row < end_row; row++) {
            assembly->rows[row] = deal_row(assembly, columns, table, columns->row_shapes[row]);
            assembly->rows[row].partition = (uint16_t)partition;
            block->has_boundaries |= assembly->rows[row].kind == ROW_BOUNDARY;
        }
    }
}

static void *carve(uint8_t **next, size_t size_bytes) {
    void *piece = *next;
    *next += size_bytes;
    return piece;
}

static struct block *assemble(const struct block_decoder *decoder, struct columns *columns) {
    struct bytes shapes = buffer_bytes(&decoder->shapes.words);
    struct bytes data = buffer_bytes(&decoder->values.data);
    size_t partitions_bytes = columns->partition_count * sizeof(struct block_partition);
    size_t stamps_bytes = columns->stamp_count * sizeof(struct stamp);
    size_t rows_bytes = columns->row_count * sizeof(struct block_row);
    size_t spans_bytes = columns->span_count * sizeof(struct span);
    struct block *block =
        cache_entry_allocate(sizeof(*block) + partitions_bytes + stamps_bytes + rows_bytes +
                             spans_bytes + shapes.length + data.length + columns->key_bytes);
    if (block == NULL) {
        return NULL;
    }

    /* In falling order of alignment. */
    uint8_t *next = (uint8_t *)(block + 1);
    struct assembly assembly = {.data_length = (uint32_t)data.length};
    block->partitions = assembly.partitions = carve(&next, partitions_bytes);
    block->stamps = assembly.stamps = carve(&next, stamps_bytes);
    block->rows = assembly.rows = carve(&next, rows_bytes);
    block->spans = assembly.spans = carve(&next, spans_bytes);
    block->shapes = next;
    block->data = assembly.data = bytes_copy_to(next, shapes);
    bytes_copy_to(assembly.data, data);

    block->partition_count = columns->partition_count;
    block->row_count = columns->row_count;
    block->has_boundaries = false;
    deal_rows(block, &assembly, columns, &decoder->shapes);
    return block;
}

enum status block_decode(struct block_decoder *decoder, struct block **block_out,
                         struct error *error) {
    uint8_t *padding = buffer_reserve(&decoder->numbers, INTEGERS_PADDING_BYTES);
    if (padding == NULL) {
        return error_no_memory(error);
    }
    memset(padding, 0, INTEGERS_PADDING_BYTES);
    decoder->values.numbers = byte_reader_of(buffer_bytes(&decoder->numbers));
    decoder->values.text_offset = 0;
    decoder->values.text_length = decoder->values.data.length;
    arena_reset(&decoder->scratch);

    struct columns columns = {0};
    take_columns(decoder, &columns);
    if (decoder->values.data.failed) {
        return error_no_memory(error);
    }
    if (decoder->values.numbers.failed) {
        return error_set(error, STATUS_CORRUPT, "malformed columns");
    }

    *block_out = assemble(decoder, &columns);
    return *block_out == NULL ? error_no_memory(error) : STATUS_OK;
}
