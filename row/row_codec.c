#include "row/row_codec.h"

enum {
    CELL_KIND_MASK = 3,
    CELL_TAKES_NEXT_STAMP = 4,
    CELL_HAS_PATH = 8,
    CELL_COLUMN_SHIFT = 4,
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

void mutation_append(struct buffer *target, uint64_t storage_id, struct bytes partition_key,
                     const struct row *row) {
    size_t room_bytes = OVERHEAD_MAX_BYTES + partition_key.length + row->clustering.length;
    size_t stamp_count = 0;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        room_bytes += OVERHEAD_MAX_BYTES + cell->path.length + cell->value.length;
        stamp_count += takes_next_stamp(row->cells, index);
    }

    uint8_t *start = buffer_reserve(target, room_bytes);
    if (start == NULL) {
        return;
    }

    uint8_t *row_length = store_sized(store_varint(start, storage_id), partition_key);
    uint8_t *row_start = row_length + sizeof(uint32_t);
    uint8_t *end = store_row(row_start, *row, stamp_count);
    store_u32(row_length, (uint32_t)(end - row_start));
    target->length += (size_t)(end - start);
}

enum status row_decode(struct bytes encoded, struct row_buffer *target, struct error *error) {
    struct byte_reader reader = byte_reader_of(encoded);
    struct row_prefix prefix = row_take_prefix(&reader);
    struct cell *cells = row_buffer_resize(target, prefix.cell_count);
    if (cells == NULL) {
        return error_no_memory(error);
    }
    target->row.kind = prefix.kind;
    target->row.clustering = prefix.clustering;

    struct stamp stamp = prefix.stamp_count > 0 ? row_take_stamp(&reader) : STAMP_NONE;
    struct byte_reader later_stamps = reader;
    for (size_t index = 1; index < prefix.stamp_count; index++) {
        row_take_stamp(&reader);
    }

    for (size_t index = 0; index < prefix.cell_count; index++) {
        struct cell *cell = &cells[index];
        uint64_t header = byte_reader_take_varint(&reader);
        if (index > 0 && (header & CELL_TAKES_NEXT_STAMP)) {
            stamp = row_take_stamp(&later_stamps);
        }
        cell->stamp = stamp;
        cell->column_id = (uint32_t)(header >> CELL_COLUMN_SHIFT);
        cell->kind = (enum cell_kind)(header & CELL_KIND_MASK);
        cell->path = header & CELL_HAS_PATH ? byte_reader_take_sized(&reader) : (struct bytes){0};
        cell->value = byte_reader_take_sized(&reader);
    }

    if (reader.failed || prefix.kind > ROW_RANGE_DELETION) {
        return error_set(error, STATUS_CORRUPT, "malformed row");
    }
    return STATUS_OK;
}
