/*
 * The layout of a block, shared by its builder and its parser. Private to this folder.
 *
 * Rows of a time series look alike, so a block lists its few distinct shapes once. A shape says
 * everything about a row but its bytes and stamps. Those go into series, one for each key
 * component and each column, in the order in which the shapes first use them. Heads and boundaries
 * are few and unlike the rows, so they stand apart as marks, in the encoding of row/row_codec.h.
 *
 *   varints: the counts of rows, marks, partitions and key components; whether the last row or mark
 *            goes on in frames of cells
 *   values: the partition keys     integers: each one's count of rows; the same of marks
 *   values: the marks              integers: how many rows stand before each
 *   varint count of shape words, a varint for each word     integers: each row's shape
 *   varint the key component that write times follow, plus 1, or 0; [signed factor]
 *   stamps: each row's first, with its timestamp less the factor times that component's last word
 *   stamps: the later ones, with each timestamp less its row's first
 *   values: each key component, then each series
 *
 *   stamps   u8 whether expiries are relative; integers: timestamps; TTLs; expiries
 */
#ifndef SSTABLE_SHAPE_H
#define SSTABLE_SHAPE_H

#include "base/clock.h"
#include "row/run.h"

enum {
    BLOCK_MAX_ROWS = RUN_MAX_ROWS, /* And of marks. */
    BLOCK_MAX_COMPONENTS = 1 << 16,
};

/* A shape is a run of 32-bit words: these two, then two for each cell. */
struct shape {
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
    SHAPE_HAS_VALUE = 8,   /* A column's own value counts even if it is empty. */
    SHAPE_STAMP_SHIFT = 4, /* Above it: which of the row's stamps the cell has. */
};

static inline size_t shape_size_bytes(const struct shape *shape) {
    return sizeof(*shape) + shape->cell_count * sizeof(struct shape_cell);
}

enum series_role {
    ROLE_VALUE,
    ROLE_PATH,
    ROLE_ELEMENT, /* The value of a cell that has a path. */
    ROLE_COUNT
};

static inline uint64_t series_id(uint32_t column_id, enum series_role role) {
    return (uint64_t)column_id * ROLE_COUNT + role;
}

/* A row's parts are each cell's path and value, where it has them. */
struct shape_entry {
    uint32_t offset; /* Into `words`, in bytes. */
    uint32_t first_part;
    uint32_t part_count;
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

/* The series with this id, which is added if it is new. */
size_t shape_table_series(struct shape_table *table, uint64_t id);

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

/* An expiry is stored as 0 for never, else as its signed distance from this or from 0, plus 1. */
static inline uint64_t stamp_expected_expiry(const struct stamp *stamp, bool is_relative) {
    return is_relative ? (uint64_t)(stamp->timestamp / MICROSECONDS_PER_SECOND + stamp->ttl_seconds)
                       : 0;
}

static inline uint64_t stamp_encode_expiry(const struct stamp *stamp, bool is_relative) {
    if (stamp->expiry_seconds == EXPIRY_NEVER) {
        return 0;
    }
    return zigzag_encode((uint64_t)stamp->expiry_seconds -
                         stamp_expected_expiry(stamp, is_relative)) +
           1;
}

static inline int64_t stamp_decode_expiry(const struct stamp *stamp, uint64_t stored,
                                          bool is_relative) {
    return stored == 0
               ? EXPIRY_NEVER
               : (int64_t)(stamp_expected_expiry(stamp, is_relative) + zigzag_decode(stored - 1));
}

#endif
