/*
 * Reads a table file in order. It loads a block only when the index cannot answer for it. Its place
 * is a few numbers, so while it is idle its loader may take its blocks away. All zeros is a closed
 * cursor.
 */
#ifndef SSTABLE_SSTABLE_CURSOR_H
#define SSTABLE_SSTABLE_CURSOR_H

#include "row/cursor.h"
#include "sstable/facts.h"
#include "sstable/sstable.h"

/* Which block a cursor is in, and what it holds of the way there. */
struct descent {
    size_t root_row; /* SIZE_MAX before the first seek. */
    size_t index_row;

    const struct index *root; /* Each may be NULL, and then so are those below it. */
    const struct index *index;
    struct block_facts facts; /* Borrows from the index. */
    struct block_reader reader;
    size_t held_bytes;
};

struct sstable_cursor {
    struct cursor cursor;

    struct sstable *table;
    const struct sstable_summary *summary;
    struct block_loader *loader;
    struct descent down;
    LIST_ENTRY(sstable_cursor) among_holders;

    struct buffer partition_key; /* A scan's copy, since a partition can outlast its block. */
    struct position start;
    struct position end;
    bool reversed;
    struct block_place low; /* What is left of the slice in the block, with what is shown. */
    struct block_place high;
    bool continues; /* The slice reaches the edge of the block that the cursor is heading for. */

    bool shows_mark;
    bool borrows_cells; /* From the block. */
    struct buffer clustering;
    struct buffer piece;
    uint64_t next_piece_offset;

    size_t run_start;
    struct buffer run_key;
    struct row_buffer scratch;
};

/* Borrows the arguments until it is closed, and must not move until then. Reads nothing yet. */
void sstable_cursor_open(struct sstable_cursor *cursor, struct sstable *table,
                         const struct sstable_summary *summary, struct block_loader *loader);

/* Lets go of the file's blocks, but keeps some of the cursor's own memory for the next open. */
void sstable_cursor_close(struct sstable_cursor *cursor);

/* The cursor must be closed. */
void sstable_cursor_free(struct sstable_cursor *cursor);

#endif
