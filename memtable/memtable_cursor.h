/* Reads a memtable in order, with the versions of each row merged. All zeros is a closed cursor. */
#ifndef MEMTABLE_MEMTABLE_CURSOR_H
#define MEMTABLE_MEMTABLE_CURSOR_H

#include "memtable/sorted_view.h"
#include "memtable/versions.h"
#include "row/cursor.h"

/* What is left of a slice in one sorted array. It is eaten from one end or the other. */
struct index_range {
    size_t low;
    size_t high;
};

/* One of the two arrays of a struct sorted_items. */
struct item_array {
    const void *const *items;
    size_t count;
    struct index_range left;
};

/* The values that were asked for, noted while the rows of a run are checked. */
struct memtable_run {
    const void *const *entries;
    const uint32_t *column_ids;
    size_t column_count;
    struct buffer values; /* Of struct bytes: a row's columns, then the next row's. */
};

struct memtable_reading {
    uint64_t sequence; /* Rows up to it are shown. It must not be before the memtable's first. */
    enum sorting sorting;
    size_t piece_element_count;
};

struct memtable_cursor {
    struct cursor cursor;

    struct memtable *memtable;
    struct memtable_reading reading; /* With the sequence counted from the memtable's first. */
    struct sorted_items sorted_partitions;
    struct item_array partitions[2];

    struct sorted_items sorted_entries;
    struct item_array entries[2];
    struct item_array *shown; /* Has the row that is shown, until its entries are taken. */
    struct buffer boundaries;
    struct index_range boundaries_left;
    bool reversed;

    struct versions versions;
    struct row_buffer version;
    struct row_buffer scratch;
    struct memtable_run run;
};

/* The cursor must not move until it is closed. */
void memtable_cursor_open(struct memtable_cursor *cursor, struct memtable *memtable,
                          struct memtable_reading reading);

/* Lets go of the memtable, but keeps some of the cursor's own memory for the next open. */
void memtable_cursor_close(struct memtable_cursor *cursor);

/* The cursor must be closed. */
void memtable_cursor_free(struct memtable_cursor *cursor);

/*
 * For this folder: makes the run from the entries, which the cursor may take if they are plain.
 * They go on from `first`, upwards or downwards, for at most `count`.
 */
enum status memtable_run_find(struct memtable_cursor *cursor, const struct run_terms *terms,
                              const void *const *first, size_t count, struct error *error);

#endif
