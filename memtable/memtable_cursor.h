/* Reads a memtable in order, with the versions of each row merged. All zeros is a closed cursor. */
#ifndef MEMTABLE_MEMTABLE_CURSOR_H
#define MEMTABLE_MEMTABLE_CURSOR_H

#include "memtable/sorted_view.h"
#include "row/cursor.h"

/* What is left of a slice in one sorted array. It is eaten from one end or the other. */
struct index_range {
    size_t low;
    size_t high;
};

struct entry_stretch {
    const void *const *entries;
    size_t count;
    struct index_range left;
};

struct memtable_cursor {
    struct cursor cursor;

    struct memtable *memtable;
    uint64_t sequence; /* Counted from the memtable's first. */
    enum sorting sorting;
    struct sorted_view *partitions;
    size_t partition_index;

    struct sorted_entries sorted;
    struct entry_stretch stretches[2];
    struct buffer boundaries;
    struct index_range boundaries_left;
    bool reversed;

    struct row_buffer version;
    struct row_buffer scratch;
};

/* Shows the rows up to `sequence`, which must not be before the memtable's first. */
void memtable_cursor_open(struct memtable_cursor *cursor, struct memtable *memtable,
                          uint64_t sequence, enum sorting sorting);

/* Lets go of the memtable, but keeps the cursor's own memory for the next open. */
void memtable_cursor_close(struct memtable_cursor *cursor);

/* The cursor must be closed. */
void memtable_cursor_free(struct memtable_cursor *cursor);

#endif
