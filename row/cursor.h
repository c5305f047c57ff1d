/*
 * A position in one sorted source, a memtable or a file. A cursor is on at most one partition, and
 * within it on at most one row. What it shows is valid until it moves at that level.
 */
#ifndef ROW_CURSOR_H
#define ROW_CURSOR_H

#include "row/key.h"
#include "row/row_codec.h"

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
    enum status (*read_head)(struct cursor *cursor, struct error *error);
    /* Shows the slice's first row or boundary, and sets `open_deletion`. Borrows the bounds. */
    enum status (*open_slice)(struct cursor *cursor, struct slice slice, bool reversed,
                              struct error *error);
    enum status (*next_row)(struct cursor *cursor, struct error *error);
};

struct cursor {
    const struct cursor_operations *operations;
    int64_t first_token; /* Nothing lower is shown. Lets a scan put off opening the source. */

    bool has_partition;
    struct partition_key partition;

    bool has_row;
    struct row_buffer row;      /* The user may change its cells. */
    struct stamp open_deletion; /* The range deletion in force where the slice was entered. */

    bool is_pending; /* The merge's own: the source is not opened yet. */
};

#endif
