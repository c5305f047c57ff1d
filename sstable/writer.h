/* Writes one table file from rows in order. One thread uses a writer. */
#ifndef SSTABLE_WRITER_H
#define SSTABLE_WRITER_H

#include "base/filesystem.h"
#include "sstable/frame.h"
#include "sstable/summary.h"

struct sstable_writer;

struct sstable_writer_options {
    struct filesystem *filesystem;
    const struct table_settings *settings;
    enum frame_compression compression;
    size_t block_bytes;
    int64_t now_seconds;

    /* For the summary. */
    uint64_t number;
    int64_t run_number; /* 0 for a run of its own. */
    int64_t arrival_seconds;
    uint64_t log_position;
    bool is_unsurveyed;
};

/* How many elements one piece of a row has at most, in step with the size of blocks. */
static inline size_t sstable_piece_element_count(size_t block_bytes) {
    return block_bytes / 32 + 1;
}

/* NULL when out of memory. No file is made until there is something to write. */
struct sstable_writer *sstable_writer_create(const struct sstable_writer_options *options);

/* Accepts NULL. Removes the file, unless it was finished. */
void sstable_writer_destroy(struct sstable_writer *writer);

/* The key is borrowed until the next partition begins. A partition without rows leaves no trace. */
void sstable_writer_begin_partition(struct sstable_writer *writer, struct partition_key key);

/*
 * A head, a boundary or a regular row, with at least one cell. One at the same position as the last
 * is its next piece. Anything out of order is STATUS_CORRUPT, since it can only come from a file.
 */
enum status sstable_writer_add_row(struct sstable_writer *writer, const struct row *row,
                                   struct error *error);

/* The size of the blocks that are complete. */
uint64_t sstable_writer_file_bytes(const struct sstable_writer *writer);

/*
 * Makes the file and its name durable. With no rows there is no file, and the summary's
 * `file_bytes` is 0.
 */
enum status sstable_writer_finish(struct sstable_writer *writer,
                                  struct sstable_summary *summary_out, struct error *error);

#endif
