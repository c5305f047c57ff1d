/*
 * Takes out of a merge's rows what the deletions in other files hide. A deletion lies in the window
 * that it arrived in, so no merge would ever bring it together with the rows of an older one.
 * Leaving a hidden cell is always safe, so a file that cannot be read only ends the erasing.
 */
#ifndef COMPACTION_ERASER_H
#define COMPACTION_ERASER_H

#include "compaction/source_reader.h"

struct eraser {
    struct source_reader reader; /* Open it on the files with deletions. */
    bool has_given_up;
    bool is_slice_open;
    struct buffer first_key;
    int64_t covering_timestamp; /* For the current row. */
};

void eraser_free(struct eraser *eraser);

/* The key is borrowed until the next partition. */
enum status eraser_begin_partition(struct eraser *eraser, struct partition_key key,
                                   struct error *error);

/* Takes every piece of every row of the partition, in order. May leave one without cells. */
enum status eraser_apply(struct eraser *eraser, struct row_buffer *row, bool is_new_row,
                         struct error *error);

#endif
