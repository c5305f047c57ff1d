#include "row/row_codec.h"

enum {
    /* Room for the integers of a cell and its stamp, or of a mutation and its row. */
    OVERHEAD_MAX_BYTES = 6 * VARINT_MAX_BYTES,
};

static uint8_t *store_sized(uint8_t *target, struct bytes bytes) {
    return bytes_copy_to(store_varint(target, bytes.length), bytes);
}

static uint8_t *store_stamp(uint8_t *target, const struct stamp *stamp) {
    bool has_expiry = stamp->expiry_seconds != EXPIRY_NEVER;
    store_u64(target, (uint64_t)stamp->timestamp);
    target = store_varint(target + sizeof(uint64_t), (uint64_t)stamp->ttl_seconds * 2 + has_expiry);
    return has_expiry ? store_varint(target, (uint64_t)stamp->expiry_seconds) : target;
}

static bool takes_next_stamp(const struct cell *cells, size_t index) {
    return index == 0 || !stamp_equal(&cells[index].stamp, &cells[index - 1].stamp);
}

static uint8_t *store_row(uint8_t *target, struct row row, size_t stamp_count) {
    *target++ = (uint8_t)row.kind;
    target = store_sized(target, row.clustering);
    target = store_varint(target, stamp_count);
    target = store_varint(target, row.cell_count);

    for (size_t index = 0, stored = 0; stored < stamp_count; index++) {
        if (takes_next_stamp(row.cells, index)) {
            target = store_stamp(target, &row.cells[index].stamp);
            stored++;
        }
    }

    for (size_t index = 0; index < row.cell_count; index++) {
        const struct cell *cell = &row.cells[index];
        bool is_new_stamp = index == 0 || (stamp_count > 1 && takes_next_stamp(row.cells, index));
        target = store_varint(target, (uint64_t)cell->column_id << CELL_COLUMN_SHIFT | cell->kind |
                                          (cell->path.length > 0 ? CELL_HAS_PATH : 0) |
                                          (is_new_stamp ? CELL_TAKES_NEXT_STAMP : 0));
        if (cell->path.length > 0) {
            target = store_sized(target, cell->path);
        }
        target = store_sized(target, cell->value);
    }
    return target;
}

/* Returns the room that the row may need. */
static size_t measure_row(const struct row *row, size_t *stamp_count_out) {
    size_t room_bytes = OVERHEAD_MAX_BYTES + row->clustering.length;
    size_t stamp_count = 0;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        room_bytes += OVERHEAD_MAX_BYTES + cell->path.length + cell->value.length;
        stamp_count += takes_next_stamp(row->cells, index);
    }
    *stamp_count_out = stamp_count;
    return room_bytes;
}

void row_append(struct buffer *target, const struct row *row) {
    size_t stamp_count;
    uint8_t *start = buffer_reserve(target, measure_row(row, &stamp_count));
    if (start != NULL) {
        target->length += (size_t)(store_row(start, *row, stamp_count) - start);
    }
}

void mutation_append(struct buffer *target, uint64_t storage_id, struct bytes partition_key,
                     const struct row *row) {
    size_t stamp_count;
    uint8_t *start = buffer_reserve(target, measure_row(row, &stamp_count) + partition_key.length);
    if (start == NULL) {
        return;
    }

    uint8_t *row_length = store_sized(store_varint(start, storage_id), partition_key);
    uint8_t *row_start = row_length + sizeof(uint32_t);
    uint8_t *end = store_row(row_start, *row, stamp_count);
    store_u32(row_length, (uint32_t)(end - row_start));
    target->length += (size_t)(end - start);
}

static bool are_cells_sound(struct byte_reader *reader, size_t cell_count, size_t stamp_count) {
    struct cell previous = {0};
    size_t taken_count = 0;
    for (size_t index = 0; index < cell_count && !reader->failed; index++) {
        uint64_t header = byte_reader_take_varint(reader);
        struct cell cell = {.column_id = (uint32_t)(header >> CELL_COLUMN_SHIFT)};
        if (header & CELL_HAS_PATH) {
            cell.path = byte_reader_take_sized(reader);
        }
        byte_reader_take_sized(reader);
        taken_count += index == 0 || (header & CELL_TAKES_NEXT_STAMP);
        if ((header & CELL_KIND_MASK) == CELL_PACKED ||
            (index > 0 && cell_compare_position(&previous, &cell) >= 0)) {
            return false;
        }
        previous = cell;
    }
    return !reader->failed && taken_count == stamp_count;
}

bool row_is_sound(struct bytes encoded) {
    struct byte_reader reader = byte_reader_of(encoded);
    uint8_t kind = byte_reader_take_u8(&reader);
    byte_reader_take_sized(&reader);
    size_t stamp_count = byte_reader_take_count(&reader);
    size_t cell_count = byte_reader_take_count(&reader);
    for (size_t index = 0; index < stamp_count; index++) {
        byte_reader_take_u64(&reader);
        if (byte_reader_take_varint(&reader) & 1) {
            byte_reader_take_varint(&reader);
        }
    }
    return kind <= ROW_RANGE_DELETION && cell_count > 0 &&
           are_cells_sound(&reader, cell_count, stamp_count);
}

struct cell_stream cell_stream_of(const uint8_t *encoded) {
    struct row_prefix prefix = row_load_prefix(&encoded);
    const uint8_t *first_stamp = encoded;
    for (size_t index = 0; index < prefix.stamp_count; index++) {
        row_load_stamp(&encoded);
    }
    return (struct cell_stream){encoded, first_stamp, (uint32_t)prefix.cell_count, false};
}

struct cell cell_stream_take(struct cell_stream *stream) {
    assert(stream->remaining_count > 0);
    struct cell cell;
    if (row_load_cell(&stream->next_cell, &cell) && stream->has_started) {
        row_load_stamp(&stream->stamp);
    }

    const uint8_t *stamp = stream->stamp;
    cell.stamp = row_load_stamp(&stamp);
    stream->has_started = true;
    stream->remaining_count--;
    return cell;
}

bool row_decode(const uint8_t *encoded, struct row_buffer *target) {
    struct row_prefix prefix = row_load_prefix(&encoded);
    struct cell *cells = row_buffer_resize(target, prefix.cell_count);
    if (cells == NULL) {
        return false;
    }
    target->row.kind = prefix.kind;
    target->row.clustering = prefix.clustering;

    struct stamp stamp = row_load_stamp(&encoded);
    const uint8_t *later_stamps = encoded;
    for (size_t index = 1; index < prefix.stamp_count; index++) {
        row_load_stamp(&encoded);
    }

    for (size_t index = 0; index < prefix.cell_count; index++) {
        if (row_load_cell(&encoded, &cells[index]) && index > 0) {
            stamp = row_load_stamp(&later_stamps);
        }
        cells[index].stamp = stamp;
    }
    return true;
}
