/* Writes one table file from rows in order. One thread uses a writer. */
#ifndef SSTABLE_WRITER_H
#define SSTABLE_WRITER_H

#include "base/filesystem.h"
#include "sstable/frame.h"
#include "sstable/summary.h"

struct sstable_writer;

struct sstable_writer_options {
    struct filesystem *filesystem;
    uint64_t number;
    enum frame_compression compression;
    size_t block_bytes;
    int64_t gc_grace_seconds;
    int64_t now_seconds;
};

/* NULL when out of memory. No file is made until there is something to write. */
struct sstable_writer *sstable_writer_create(const struct sstable_writer_options *options);

/* Accepts NULL. Removes the file, unless it was finished. */
void sstable_writer_destroy(struct sstable_writer *writer);

/* The key is borrowed until the next partition begins. A partition without rows leaves no trace. */
void sstable_writer_begin_partition(struct sstable_writer *writer, struct partition_key key);

/* A head, a boundary or a regular row, with at least one cell. */
enum status sstable_writer_add_row(struct sstable_writer *writer, const struct row *row,
                                   struct error *error);

/* The size of the blocks that are complete. */
uint64_t sstable_writer_file_bytes(const struct sstable_writer *writer);

/*
 * Makes the file and its name durable. With no rows there is no file, and the summary's
 * `file_bytes` is 0. The run and the arrival time are left for the caller to fill in.
 */
enum status sstable_writer_finish(struct sstable_writer *writer,
                                  struct sstable_summary *summary_out, struct error *error);

#endif
