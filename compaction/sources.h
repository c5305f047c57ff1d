/* The memtables and files of a table. */
#ifndef COMPACTION_SOURCES_H
#define COMPACTION_SOURCES_H

#include "memtable/memtable.h"
#include "sstable/sstable.h"

struct memtable_source {
    struct memtable *memtable;
    int64_t arrival_seconds; /* Of its first write. */
};

/* The outputs of a merge. */
enum merge_side {
    MERGE_MAIN,
    MERGE_OLDER, /* Only where late rows are moved: see late_rows.h. */
    MERGE_SIDE_COUNT
};

/* Whether a file is yet to be searched for late rows, and how many would be moved. */
enum late_check {
    LATE_CHECK_NONE,
    LATE_CHECK_FOR_MANY,
    LATE_CHECK_FOR_FEW, /* The `compact` command waits for it. */
};

struct file_source {
    struct sstable *table;
    struct sstable_summary summary;
    uint64_t changed_generation; /* The engine's, when the summary last changed. */

    /* For planning. Only the loop thread looks at these, and it may change them. */
    bool is_forced; /* The `compact` command waits for it. */
    enum late_check late_check;
    int64_t avoided_until_seconds; /* A merge of it failed. */
};

struct file_order;

struct source_list {
    const struct table_settings *settings;
    struct memtable_source **memtables; /* Oldest first. */
    size_t memtable_count;
    struct file_source *files;
    size_t file_count;

    /* Where the first reader leaves the order of the files. The list's owner destroys that. */
    _Atomic(struct file_order *) *order;
};

#endif
