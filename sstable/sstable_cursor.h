/* Reads a table file in order, holding one block per level. All zeros is a closed cursor. */
#ifndef SSTABLE_SSTABLE_CURSOR_H
#define SSTABLE_SSTABLE_CURSOR_H

#include "row/cursor.h"
#include "sstable/sstable.h"
#include "sstable/summary.h"

enum cursor_depth {
    DEPTH_ROOT,
    DEPTH_INDEX,
    DEPTH_ROWS,
    DEPTH_COUNT
};

/* Whenever a level has a block, the level above is on the row that lists it. */
struct cursor_level {
    struct block *block;
    uint64_t offset;
    size_t row;
};

struct sstable_cursor {
    struct cursor cursor;

    struct sstable *table;
    const struct sstable_summary *summary;
    struct block_loader *loader;
    struct cursor_level levels[DEPTH_COUNT];
    struct buffer partition_key; /* A scan's copy, since a partition can outlast its block. */
    struct row_buffer scratch;

    struct position start;
    struct position end;
    bool reversed;
    size_t low_row; /* What is left of the slice in the current block. */
    size_t high_row;
    bool continues; /* The slice reaches the edge of the block that the cursor is heading for. */
};

/* Borrows the arguments until it is closed. Reads nothing yet. */
void sstable_cursor_open(struct sstable_cursor *cursor, struct sstable *table,
                         const struct sstable_summary *summary, struct block_loader *loader);

/* Lets go of the file's blocks, but keeps the cursor's own memory for the next open. */
void sstable_cursor_close(struct sstable_cursor *cursor);

/* The cursor must be closed. */
void sstable_cursor_free(struct sstable_cursor *cursor);

#endif
