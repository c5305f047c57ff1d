/* Overlapping range deletions, resolved into sorted boundaries. Private to this folder. */
#ifndef MEMTABLE_BOUNDARIES_H
#define MEMTABLE_BOUNDARIES_H

#include "memtable/layout.h"

struct boundary {
    struct bytes clustering;
    struct stamp deletion; /* In force from here to the next boundary. May be STAMP_NONE. */
};

/*
 * Replaces `boundaries` with those of the deletions up to `sequence`, and returns how many
 * deletions there were. When memory runs out, `boundaries` has failed.
 */
size_t boundaries_resolve(const struct range_deletion *newest, uint64_t sequence,
                          struct buffer *boundaries);

/* The first boundary at or after the key. */
size_t boundaries_lower_bound(const struct buffer *boundaries, struct bytes clustering);

#endif
