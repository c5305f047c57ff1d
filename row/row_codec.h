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

/* Leaves the reader at the first stamp. */
static inline struct row_prefix row_take_prefix(struct byte_reader *reader) {
    struct row_prefix prefix;
    prefix.kind = (enum row_kind)byte_reader_take_u8(reader);
    prefix.clustering = byte_reader_take_sized(reader);
    prefix.stamp_count = byte_reader_take_count(reader);
    prefix.cell_count = byte_reader_take_count(reader);
    return prefix;
}

static inline struct stamp row_take_stamp(struct byte_reader *reader) {
    struct stamp stamp;
    stamp.timestamp = (int64_t)byte_reader_take_u64(reader);
    uint64_t lifetime = byte_reader_take_varint(reader);
    stamp.ttl_seconds = (uint32_t)(lifetime >> 1);
    stamp.expiry_seconds = lifetime & 1 ? (int64_t)byte_reader_take_varint(reader) : EXPIRY_NEVER;
    return stamp;
}

/* The row borrows from `encoded`. */
enum status row_decode(struct bytes encoded, struct row_buffer *target, struct error *error);

#endif
