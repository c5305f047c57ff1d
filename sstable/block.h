/*
 * A block of rows in memory. Its numbers stay packed, so the cache holds about what the disk does,
 * and a reader unpacks only the groups that it needs. It is immutable and released as a cache
 * entry.
 */
#ifndef SSTABLE_BLOCK_H
#define SSTABLE_BLOCK_H

#include "base/cache.h"
#include "sstable/shape.h"
#include "sstable/values.h"

#include <sys/param.h>

struct block_partition {
    struct partition_key key;
    uint32_t first_row;
    uint32_t first_mark;
};

/* A head or a boundary. */
struct block_mark {
    enum row_kind kind;
    uint32_t row; /* That many rows stand before it. */
    struct bytes clustering;
    const uint8_t *encoded;
};

/* Where each row's values start in a series. Without either array, every row has `stride`. */
struct placement {
    uint32_t stride;
    const uint64_t *present; /* If no row has more than one. */
    const uint32_t *starts;  /* For each word of that, or else for each row. */
};

struct block_series {
    uint64_t id;
    struct placement placement;
    struct values values;
};

struct block_stamps {
    bool has_relative_expiries;
    struct integers fields[STAMP_FIELD_COUNT];
};

enum {
    BLOCK_PARSED_BYTES = 4096,
    BLOCK_PREFETCHED_NUMBERS_BYTES = 2048,
};

struct block {
    struct cache_entry entry;
    size_t row_count;
    size_t mark_count;
    size_t partition_count; /* At least one, each with a row or a mark. */
    size_t component_count;
    bool continues; /* The last row or mark has more cells, in the frames that follow. */

    const struct block_partition *partitions; /* With one more, where the last ends. */
    const struct block_mark *marks;
    const struct values *components;

    const uint8_t *shapes;
    const struct shape_entry *shape_entries;
    const uint32_t *part_series;
    size_t shape_count;
    struct integers row_shapes;
    const uint64_t *dead_rows; /* Those without any value. NULL if there are none. */

    const struct integers *time_words; /* NULL, or what timestamps are stored as offsets from. */
    uint64_t time_factor;
    struct block_stamps first_stamps;
    struct block_stamps later_stamps;
    struct placement later_placement;

    const struct block_series *series;
    size_t series_count;

    size_t slot_count; /* What a struct unpacked needs, like the next. */
    size_t room_count;

    /* What the pointers above lead to, as far as it fits. The numbers follow, and then the text. */
    _Alignas(ARENA_ALIGNMENT_BYTES) uint8_t parsed[]; /* BLOCK_PARSED_BYTES of them. */
};

/* With room for the two sections, which the caller fills and then parses. NULL on no memory. */
struct block *block_allocate(size_t numbers_bytes, size_t text_bytes, uint8_t **numbers_out,
                             uint8_t **text_out);

/* Malformed sections give STATUS_CORRUPT. `scratch` is a table that may be reused. */
enum status block_parse(struct block *block, struct bytes numbers, struct bytes text,
                        struct shape_table *scratch, struct error *error);

/* A short read would otherwise wait for memory at each of some forty pointers, one by one. */
static inline void block_prefetch(const struct block *block) {
    size_t size_bytes = MIN(block->entry.size_bytes,
                            sizeof(*block) + BLOCK_PARSED_BYTES + BLOCK_PREFETCHED_NUMBERS_BYTES);
    bytes_prefetch((struct bytes){(const uint8_t *)block, size_bytes});
}

static inline const struct block *block_retain(const struct block *block) {
    atomic_fetch_add(&((struct block *)block)->entry.reference_count, 1);
    return block;
}

/* Accepts NULL. */
static inline void block_release(const struct block *block) {
    if (block != NULL) {
        cache_entry_release((struct cache_entry *)&block->entry);
    }
}

static inline bool block_ends_with_mark(const struct block *block) {
    return block->mark_count > 0 && block->marks[block->mark_count - 1].row == block->row_count;
}

#endif
