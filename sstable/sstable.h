/* An immutable file of sorted rows. Any number of threads may read one at once. */
#ifndef SSTABLE_SSTABLE_H
#define SSTABLE_SSTABLE_H

#include "base/files.h"
#include "sstable/frame.h"
#include "sstable/index.h"
#include "sstable/summary.h"

#include <sys/queue.h>

extern const struct file_family sstable_files;

/* What all table files of a data folder share. */
struct sstable_folder {
    struct filesystem *filesystem;
    atomic_size_t open_count;
};

/* Set `folder` and `number`, and leave the rest zero. The file is opened when first read. */
struct sstable {
    struct sstable_folder *folder;
    uint64_t number;
    _Atomic(struct file *) file;
    _Atomic(enum status) read_failure; /* Tells a merge that fails which input is to blame. */
};

/* How many files stay open between reads, under that limit for the process. */
size_t sstable_most_kept_open(size_t descriptor_limit);

/* All reads must have finished. */
void sstable_close(struct sstable *table);

/* One thread's means of getting blocks. Set the first four fields, and leave the rest zero. */
struct block_loader {
    struct cache *cache; /* NULL to neither use nor fill it. */
    bool must_not_block;
    size_t most_frame_bytes; /* Loading a larger one gives STATUS_WOULD_BLOCK. 0 for no limit. */
    size_t most_held_bytes;  /* Past this, idle cursors let go of their blocks. 0 for no limit. */

    size_t held_bytes;
    LIST_HEAD(, sstable_cursor) holders;

    struct buffer frame;
    struct frame_unpacker unpacker;
    struct shape_table shapes;
};

/* Leaves the loader usable. */
void block_loader_free(struct block_loader *loader);

/* Turns a frame of rows or of the index into its cache entry, which the caller releases. */
enum status block_loader_decode(struct block_loader *loader, const struct frame *frame,
                                struct cache_entry **entry_out, struct error *error);

/* The same for a frame of cells: replaces `encoded_row`, and says whether another follows. */
enum status block_loader_decode_cells(struct block_loader *loader, const struct frame *frame,
                                      struct buffer *encoded_row, bool *has_more_out,
                                      struct error *error);

/* The caller releases the result. */
enum status sstable_load_block(struct sstable *table, struct block_loader *loader,
                               struct extent extent, const struct block **block_out,
                               struct error *error);
enum status sstable_load_index(struct sstable *table, struct block_loader *loader,
                               struct extent extent, const struct index **index_out,
                               struct error *error);

/* Reads the frame of cells at `*offset`, and moves that to the next one, or to 0. */
enum status sstable_load_cells(struct sstable *table, struct block_loader *loader, uint64_t *offset,
                               struct buffer *encoded_row, struct error *error);

enum status sstable_test_filter(struct sstable *table, struct block_loader *loader,
                                struct extent extent, int64_t token, bool *may_hold_out,
                                struct error *error);

/* Names the place of a fault that was found in what was loaded, and yields STATUS_CORRUPT. */
enum status sstable_refuse(struct sstable *table, uint64_t offset, const char *fault,
                           struct error *error);

/* What a file says of itself. */
struct sstable_identity {
    enum {
        SSTABLE_WHOLE,
        SSTABLE_UNFINISHED, /* Or damaged at its end. */
        SSTABLE_OF_FORMAT_1,
    } state;
    uint64_t storage_id; /* If it is whole, like the next. */
    struct sstable_summary summary;
};

enum status sstable_identify(struct filesystem *filesystem, uint64_t number,
                             struct sstable_identity *identity_out, struct error *error);

#endif
