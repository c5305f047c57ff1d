/*
 * A decoded block: sorted rows that can be searched and read in any order. It is immutable, lives
 * in one allocation and is released as a cache entry. Index blocks are blocks like any other.
 */
#ifndef SSTABLE_BLOCK_H
#define SSTABLE_BLOCK_H

#include "base/cache.h"
#include "row/key.h"
#include "row/row_codec.h"
#include "sstable/shape.h"
#include "sstable/values.h"

struct block_partition {
    int64_t token;
    struct span key;
    uint32_t first_row;
    uint32_t end_row;
};

struct block_row {
    struct span clustering;
    uint32_t shape_offset;
    uint32_t first_span;
    uint32_t first_stamp;
    uint16_t partition;
    uint8_t kind;
};

struct block {
    struct cache_entry entry;
    size_t partition_count; /* At least one, each with at least one row. */
    size_t row_count;
    bool has_boundaries;

    const struct block_partition *partitions;
    const struct stamp *stamps;
    const struct block_row *rows;
    const struct span *spans; /* The paths and values of cells. */
    const uint8_t *shapes;
    const uint8_t *data;
};

/* A place in the order of a whole file. */
struct position {
    struct partition_key partition;
    enum row_kind kind;
    struct bytes clustering;
};

static inline struct bytes block_bytes_at(const struct block *block, struct span span) {
    return (struct bytes){block->data + span.offset, span.length};
}

static inline struct partition_key block_partition_key(const struct block *block, size_t index) {
    const struct block_partition *partition = &block->partitions[index];
    return (struct partition_key){partition->token, block_bytes_at(block, partition->key)};
}

/* The sign of the row's position less `position`. */
int block_compare_row(const struct block *block, size_t row, const struct position *position);

/* The first row at or after the position, or the row count. `hint` is a row that may be near it. */
size_t block_lower_bound(const struct block *block, const struct position *position, size_t hint);

/* The row borrows from the block. False when out of memory. */
bool block_read_row(const struct block *block, size_t row, struct row_buffer *target);

#endif
