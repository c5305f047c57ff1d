/* The memtables and files of a table, and a way to read any list of them as one. */
#ifndef COMPACTION_SOURCES_H
#define COMPACTION_SOURCES_H

#include "memtable/memtable_cursor.h"
#include "row/merge_cursor.h"
#include "sstable/sstable_cursor.h"

struct memtable_source {
    struct memtable *memtable;
    int64_t arrival_seconds; /* Of its first write. */
};

struct file_source {
    struct sstable *table;
    struct sstable_summary summary;

    /* For planning. Only the loop thread looks at these, and it may change them. */
    bool is_forced;                /* The `compact` command waits for it. */
    int64_t avoided_until_seconds; /* A merge of it failed. */
};

struct source_list {
    const struct table_settings *settings;
    struct memtable_source **memtables; /* Oldest first. */
    size_t memtable_count;
    struct file_source *files;
    size_t file_count;
};

/* A merge with the cursors that it needs, kept from one use to the next. All zeros is closed. */
struct source_reader {
    struct merge_cursor merge;
    struct block_loader loader;

    struct buffer memtable_cursors;
    struct buffer file_cursors;
    size_t memtable_count;
    size_t file_count;
};

/*
 * Resets the merge to the sources that may hold tokens in the inclusive range. They are borrowed
 * until the reader is closed or opened again. False when out of memory.
 */
bool source_reader_open(struct source_reader *reader, const struct source_list *sources,
                        uint64_t sequence, enum sorting sorting, int64_t first_token,
                        int64_t last_token);

void source_reader_close(struct source_reader *reader);

/* Leaves the reader closed and all zeros. */
void source_reader_free(struct source_reader *reader);

#endif
