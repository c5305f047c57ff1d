/*
 * Between which clustering keys a file's rows and boundaries lie, so that a read opens it only when
 * it gets there. The few partitions that reach farthest are listed apart: one station whose clock
 * is years off then widens no bounds but its own.
 *
 *   for the lowest, then the highest: sized usual key, u8 count, for each: u32 mark, sized key
 */
#ifndef SSTABLE_BOUNDS_H
#define SSTABLE_BOUNDS_H

#include "row/key.h"

enum {
    USUAL_KEY_MAX_BYTES = 32,
    OUTLIER_KEY_MAX_BYTES = 19,
    OUTLIER_MAX_COUNT = 4,
};

enum bounds_side {
    SIDE_LOWEST,
    SIDE_HIGHEST,
    SIDE_COUNT
};

/* Both ends are included. */
struct key_bounds {
    struct bytes lowest;
    struct bytes highest;
};

static inline bool key_bounds_overlap(struct key_bounds bounds, struct slice slice) {
    return bytes_compare(slice.end, bounds.lowest) > 0 &&
           bytes_compare(slice.start, bounds.highest) <= 0;
}

/* A key, or if that is long a bound just outside it. */
struct short_key {
    uint8_t length;
    uint8_t data[USUAL_KEY_MAX_BYTES];
};

struct outlier {
    uint32_t mark;
    uint8_t length;
    uint8_t data[OUTLIER_KEY_MAX_BYTES];
};

struct file_bounds {
    struct side_bounds {
        struct outlier outliers[OUTLIER_MAX_COUNT]; /* The farthest first. */
        uint8_t outlier_count;
        struct short_key usual;
    } sides[SIDE_COUNT];
};

/* No partition has this mark, so it gives the usual bounds. */
enum {
    BOUNDS_USUAL_MARK = 0
};

/* Partitions that share one only get wider bounds. */
static inline uint32_t bounds_mark_of(int64_t token) {
    return (uint32_t)token | 1;
}

struct key_bounds file_bounds_for(const struct file_bounds *bounds, uint32_t mark);

/* With no outliers. */
struct file_bounds file_bounds_of(struct key_bounds keys);

void file_bounds_append(struct buffer *target, const struct file_bounds *bounds);
void file_bounds_take(struct byte_reader *source, struct file_bounds *bounds);

/* All zeros is an empty builder. */
struct bounds_builder {
    size_t count;
    struct farthest {
        uint32_t mark;
        struct short_key key;
    } sides[SIDE_COUNT][OUTLIER_MAX_COUNT + 1];
};

void bounds_builder_add(struct bounds_builder *builder, int64_t token, struct key_bounds keys);
struct file_bounds bounds_builder_finish(const struct bounds_builder *builder);

#endif
