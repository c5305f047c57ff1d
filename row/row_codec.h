/*
 * The encoding that the log and the memtable share. "Sized" is a varint length and the bytes.
 *
 *   mutation  varint storage id, sized partition key, u32 length of the row, row
 *   row       u8 kind, sized clustering key, varint stamp count, varint cell count, stamps, cells
 *   stamp     u64 timestamp, varint (TTL * 2 + has expiry), [varint expiry]
 *   cell      varint (column id * 16 + has path * 8 + takes next stamp * 4 + kind),
 *             [sized path], sized value
 *
 * Cells share a stamp until one takes the next. Stamps come first so that a memtable can keep its
 * statistics without looking at a cell.
 */
#ifndef ROW_ROW_CODEC_H
#define ROW_ROW_CODEC_H

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/status.h"
#include "row/row.h"

/* A row whose cells may be changed in place. All zeros is an empty one. */
struct row_buffer {
    struct row row;
    struct buffer cells;
};

/* Discards the cells and returns room for `count`, which the row then has. Or NULL. */
static inline struct cell *row_buffer_resize(struct row_buffer *buffer, size_t count) {
    buffer_clear(&buffer->cells);
    struct cell *cells = buffer_extend(&buffer->cells, count * sizeof(struct cell));
    buffer->row.cells = cells;
    buffer->row.cell_count = cells == NULL ? 0 : count;
    return cells;
}

static inline struct cell *row_buffer_cells(struct row_buffer *buffer) {
    return BUFFER_ITEMS(&buffer->cells, struct cell);
}

struct mutation {
    uint64_t storage_id;
    struct bytes partition_key;
    struct bytes row;
};

void row_append(struct buffer *target, const struct row *row);

void mutation_append(struct buffer *target, uint64_t storage_id, struct bytes partition_key,
                     const struct row *row);

static inline struct mutation mutation_take(struct byte_reader *reader) {
    struct mutation mutation;
    mutation.storage_id = byte_reader_take_varint(reader);
    mutation.partition_key = byte_reader_take_sized(reader);
    mutation.row = byte_reader_take(reader, byte_reader_take_u32(reader));
    return mutation;
}

/* The start of an encoded row. */
struct row_prefix {
    enum row_kind kind;
    struct bytes clustering;
    size_t stamp_count;
    size_t cell_count;
};

/* Whether outside bytes are one row, with its cells in order. All that follows needs that. */
bool row_is_sound(struct bytes encoded);

static inline struct bytes load_sized(const uint8_t **source) {
    size_t length = load_varint(source);
    *source += length;
    return (struct bytes){*source - length, length};
}

/* Leaves the pointer at the first stamp. */
static inline struct row_prefix row_load_prefix(const uint8_t **source) {
    struct row_prefix prefix;
    prefix.kind = (enum row_kind)load_varint(source);
    prefix.clustering = load_sized(source);
    prefix.stamp_count = load_varint(source);
    prefix.cell_count = load_varint(source);
    return prefix;
}

static inline struct stamp row_load_stamp(const uint8_t **source) {
    struct stamp stamp;
    stamp.timestamp = (int64_t)load_u64(*source);
    *source += sizeof(uint64_t);
    uint64_t lifetime = load_varint(source);
    stamp.ttl_seconds = (uint32_t)(lifetime >> 1);
    stamp.expiry_seconds = lifetime & 1 ? (int64_t)load_varint(source) : EXPIRY_NEVER;
    return stamp;
}

enum {
    CELL_KIND_MASK = 3,
    CELL_TAKES_NEXT_STAMP = 4,
    CELL_HAS_PATH = 8,
    CELL_COLUMN_SHIFT = 4,
};

/* Sets all but the stamp, and returns whether the cell takes the next one. */
static inline bool row_load_cell(const uint8_t **source, struct cell *cell) {
    uint64_t header = load_varint(source);
    cell->column_id = (uint32_t)(header >> CELL_COLUMN_SHIFT);
    cell->kind = (enum cell_kind)(header & CELL_KIND_MASK);
    cell->path = header & CELL_HAS_PATH ? load_sized(source) : (struct bytes){0};
    cell->value = load_sized(source);
    return header & CELL_TAKES_NEXT_STAMP;
}

/* The cells of an encoded row, one at a time. It is small, since a row may have many versions. */
struct cell_stream {
    const uint8_t *next_cell;
    const uint8_t *stamp; /* That of the last cell taken, or the first. */
    uint32_t remaining_count;
    bool has_started;
};

struct cell_stream cell_stream_of(const uint8_t *encoded);
struct cell cell_stream_take(struct cell_stream *stream);

/* The row borrows from `encoded`. False when out of memory. */
bool row_decode(const uint8_t *encoded, struct row_buffer *target);

#endif
