/*
 * Reads a list of sources as one. A file is opened only when the merge reaches its bounds, and not
 * at all if its summary says that it cannot matter. All zeros is a closed reader, and one keeps its
 * cursors from one use to the next.
 *
 *   source_reader_open
 *     source_reader_find_partition, or source_reader_scan_from and source_reader_next_partition
 *       source_reader_next_row for the head, which must be taken before any slice is opened
 *       source_reader_open_slice, and source_reader_next_row or its two halves
 *   source_reader_close
 */
#ifndef COMPACTION_SOURCE_READER_H
#define COMPACTION_SOURCE_READER_H

#include "compaction/file_order.h"
#include "memtable/memtable_cursor.h"
#include "row/merge_cursor.h"
#include "row/partition_merge.h"
#include "sstable/sstable_cursor.h"

struct source_reader {
    bool has_partition;
    struct partition_key partition;
    struct merge_cursor merge;
    struct block_loader loader; /* The user sets its options. */
    uint64_t step_count;        /* Roughly in rows' worth of work. */
    uint64_t most_steps; /* Past it, opening a file gives STATUS_WOULD_BLOCK. 0 for no limit. */

    const struct source_list *sources;
    struct memtable_reading reading;
    struct buffer memtable_cursors;
    size_t memtable_count;
    struct buffer file_cursors; /* Of struct file_cursor: first those that are open. */
    size_t open_file_count;
    struct buffer cursors_by_file; /* Of pointers, NULL where the file is not open. */

    bool is_scan;
    struct partition_merge scan;
    struct cursor *const *scanned; /* Those on the partition. */
    size_t scanned_count;
    struct order_walk walk;
};

/* The sources are borrowed until the reader is closed. */
void source_reader_open(struct source_reader *reader, const struct source_list *sources,
                        struct memtable_reading reading);
void source_reader_close(struct source_reader *reader);

/* Leaves the reader closed and all zeros. */
void source_reader_free(struct source_reader *reader);

/* The key is borrowed. Without `wants_statics`, only the head's deletion is complete. */
enum status source_reader_find_partition(struct source_reader *reader, struct partition_key key,
                                         bool wants_statics, struct error *error);

/* `start` is borrowed. The scan may go past `last_token`, but only up to there is it complete. */
enum status source_reader_scan_from(struct source_reader *reader, struct partition_key start,
                                    int64_t last_token, struct error *error);
enum status source_reader_next_partition(struct source_reader *reader, struct error *error);

enum status source_reader_open_slice(struct source_reader *reader, struct slice slice,
                                     bool reversed, struct error *error);

/* Moves past what was taken. merge_cursor_front then tells where the next row stands. */
enum status source_reader_advance(struct source_reader *reader, struct error *error);

/* These follow that, and need a front. See merge_cursor.h. */
enum status source_reader_take_row(struct source_reader *reader, struct row_buffer **row_out,
                                   struct error *error);
enum status source_reader_take_run(struct source_reader *reader, struct run_terms *terms,
                                   struct run **run_out, struct error *error);

/* Advances, unless the last row has more cells. Then takes a row, or NULL at the end. */
enum status source_reader_next_row(struct source_reader *reader, struct row_buffer **row_out,
                                   struct error *error);

/* For asking the files one by one, without merging them. The key is borrowed. */
void source_reader_aim(struct source_reader *reader, struct partition_key key);

/* The file's cursor on that partition, or NULL if the file lacks it. */
enum status source_reader_ask_file(struct source_reader *reader, size_t file,
                                   struct cursor **cursor_out, struct error *error);

#endif
