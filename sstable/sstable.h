/* An immutable file of sorted rows. Any number of threads may read one at once. */
#ifndef SSTABLE_SSTABLE_H
#define SSTABLE_SSTABLE_H

#include "base/files.h"
#include "sstable/block_decoder.h"
#include "sstable/frame.h"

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

/* All reads must have finished. */
void sstable_close(struct sstable *table);

/* One thread's means of getting blocks. Set the first two fields, and leave the rest zero. */
struct block_loader {
    struct cache *cache; /* NULL to neither use nor fill it. */
    bool must_not_block;

    struct buffer frame;
    struct frame_unpacker unpacker;
    struct block_decoder decoder;
};

/* Leaves the loader usable. */
void block_loader_free(struct block_loader *loader);

struct extent {
    uint64_t offset;
    uint64_t length;
};

/* The caller releases *block_out, as a cache entry. */
enum status sstable_load_block(struct sstable *table, struct block_loader *loader,
                               enum frame_kind kind, struct extent extent, struct block **block_out,
                               struct error *error);

enum status sstable_test_filter(struct sstable *table, struct block_loader *loader,
                                struct extent extent, int64_t token, bool *may_hold_out,
                                struct error *error);

#endif
