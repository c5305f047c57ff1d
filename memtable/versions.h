/*
 * Merges any number of versions of one row, a piece at a time. Private to this folder. Merging them
 * in pairs would take time by the square of the appends to a collection. All zeros has none.
 */
#ifndef MEMTABLE_VERSIONS_H
#define MEMTABLE_VERSIONS_H

#include "row/row_codec.h"

struct versions {
    struct buffer streams; /* Of struct cell_stream: a heap by the next cell's position. */
};

/* The encoded row is borrowed. When memory runs out, `streams` has failed. */
void versions_add(struct versions *versions, const uint8_t *encoded_row);

static inline size_t versions_count(const struct versions *versions) {
    return BUFFER_COUNT(&versions->streams, struct cell_stream);
}

/* Replaces the row's cells with the next, with at most that many elements. False on no memory. */
bool versions_take_piece(struct versions *versions, size_t element_count, struct row_buffer *row);

#endif
