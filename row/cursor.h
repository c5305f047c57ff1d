/*
 * A position in one sorted source, a memtable or a file. A cursor is on at most one partition, and
 * within it on at most one row. What it shows is valid until it moves at that level.
 *
 * A move shows only where the row stands. Its cells are read on request, and those of a row with
 * many elements come in pieces, so that no row has to fit in memory.
 */
#ifndef ROW_CURSOR_H
#define ROW_CURSOR_H

#include "row/key.h"
#include "row/run.h"

struct cursor;

struct cursor_operations {
    /* Goes to exactly this partition, which is borrowed. May claim one that turns out empty. */
    enum status (*find_partition)(struct cursor *cursor, struct partition_key key,
                                  struct error *error);
    /* Goes to the first partition at or after the key. */
    enum status (*seek_partition)(struct cursor *cursor, struct partition_key key,
                                  struct error *error);
    /* Follows seek_partition. */
    enum status (*next_partition)(struct cursor *cursor, struct error *error);

    /* Shows the partition's head, if it has one. */
    enum status (*open_head)(struct cursor *cursor, struct error *error);
    /* Shows the slice's first row or boundary, and sets `open_deletion`. Borrows the bounds. */
    enum status (*open_slice)(struct cursor *cursor, struct slice slice, bool reversed,
                              struct error *error);
    /* Moves past the row or boundary that is shown, or past the run that starts with it. */
    enum status (*skip_rows)(struct cursor *cursor, size_t count, struct error *error);

    /* Gives the row its first piece of cells, or the next while `has_more_cells`. */
    enum status (*read_cells)(struct cursor *cursor, struct error *error);
    /* Sets `run` to the one that starts with the regular row that is shown. */
    enum status (*find_run)(struct cursor *cursor, const struct run_terms *terms,
                            struct error *error);
};

struct cursor {
    const struct cursor_operations *operations;
    int64_t first_token;       /* Nothing lower is shown. Lets a scan put off opening the source. */
    int64_t highest_timestamp; /* No cell has a higher one. */

    bool has_partition;
    struct partition_key partition;

    bool has_row;
    bool has_more_cells;
    struct row_buffer row;      /* The user may change its cells. */
    struct stamp open_deletion; /* The range deletion in force where the slice was entered. */
    struct run run;

    /* The merge's own. */
    bool is_pending; /* The source is not opened yet. */
    size_t merged_cell_count;
};

#endif
