/*
 * The layout of a block, shared by its builder and its decoder. Private to this folder.
 *
 * Rows of a time series look alike, so a block lists its few distinct shapes once. A shape says
 * everything about a row but its bytes and stamps. Those go into series, one for each key
 * component and each column, in the order in which the shapes first use them.
 *
 *   varint row count, varint partition count, varint count of shape words, a varint for each word
 *   values: the partition keys            integers: each partition's row count
 *   integers: each row's shape
 *   integers: timestamp, TTL and expiry of each row's first stamp, then the same of the others
 *   values: each series
 */
#ifndef SSTABLE_SHAPE_H
#define SSTABLE_SHAPE_H

#include "base/buffer.h"
#include "base/clock.h"
#include "row/row.h"
#include "sstable/integers.h"

enum {
    BLOCK_MAX_ROWS = 4096
};

/* A shape is a run of 32-bit words: these four, then two for each cell. */
struct shape {
    uint32_t row_kind;
    uint32_t component_count;
    uint32_t stamp_count;
    uint32_t cell_count;
    struct shape_cell {
        uint32_t column_id;
        uint32_t flags;
    } cells[];
};

enum {
    SHAPE_KIND_MASK = 3,
    SHAPE_HAS_PATH = 4,
    SHAPE_HAS_VALUE = 8,
    SHAPE_STAMP_SHIFT = 4, /* Above it: which of the row's stamps the cell has. */
};

static inline size_t shape_size_bytes(const struct shape *shape) {
    return sizeof(*shape) + shape->cell_count * sizeof(struct shape_cell);
}

/* A row's parts are its key components, then each cell's path and value where it has them. */
struct shape_entry {
    uint32_t offset; /* Into `words`, in bytes. */
    uint32_t first_part;
    uint32_t part_count;
    uint32_t use_count; /* The decoder's own. */
};

/* All zeros is an empty table. */
struct shape_table {
    struct buffer words;
    struct buffer entries;     /* Of struct shape_entry. */
    struct buffer part_series; /* Of uint32_t: the series that each part belongs to. */
    struct buffer series_ids;  /* Of uint64_t: what each series holds. */
    size_t last_series;
};

void shape_table_clear(struct shape_table *table);
void shape_table_free(struct shape_table *table);

/* Lists the shape that lies at `offset` in the table's words. False when out of memory. */
bool shape_table_register(struct shape_table *table, size_t offset);

bool shape_table_is_key_series(const struct shape_table *table, size_t series);

static inline const struct shape *shape_table_shape(const struct shape_table *table,
                                                    const struct shape_entry *entry) {
    return (const struct shape *)(const void *)(table->words.data + entry->offset);
}

enum {
    STAMP_TIMESTAMP,
    STAMP_TTL,
    STAMP_EXPIRY,
    STAMP_FIELD_COUNT
};

/* What is stored of an expiry: 0 for never, else how far it is from timestamp plus TTL, plus 1. */
static inline uint64_t stamp_expected_expiry(const struct stamp *stamp) {
    return (uint64_t)(stamp->timestamp / MICROSECONDS_PER_SECOND + stamp->ttl_seconds);
}

static inline uint64_t stamp_encode_expiry(const struct stamp *stamp) {
    if (stamp->expiry_seconds == EXPIRY_NEVER) {
        return 0;
    }
    return zigzag_encode((uint64_t)stamp->expiry_seconds - stamp_expected_expiry(stamp)) + 1;
}

static inline int64_t stamp_decode_expiry(const struct stamp *stamp, uint64_t stored) {
    return stored == 0 ? EXPIRY_NEVER
                       : (int64_t)(stamp_expected_expiry(stamp) + zigzag_decode(stored - 1));
}

#endif
