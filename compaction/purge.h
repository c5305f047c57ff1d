/*
 * Takes dead cells out of the rows of a merge. A dead cell may go once its time has come and it
 * hides nothing live outside the merge. Statistics usually prove that; where they do not, the same
 * row is looked up in each file that they could not clear.
 *
 * Each such file is asked alone. Were they merged, two jobs could each purge a deletion because
 * the other's copy still hid the value. Where one cannot be read, the cell stays.
 */
#ifndef COMPACTION_PURGE_H
#define COMPACTION_PURGE_H

#include "compaction/source_reader.h"

struct purge {
    const struct source_list *neighbours;
    int64_t now_seconds;
    int64_t safe_timestamp; /* A dead cell below it hides nothing. */

    bool is_partition_found;
    struct buffer holders; /* Of struct cursor *: the neighbours that may hold the partition. */
    bool is_partition_unreadable;
    struct stamp open_deletion;  /* As the output has it. */
    struct source_reader reader; /* Open it on the neighbours. */
    bool is_row_found;
    struct buffer live_cells;
    struct buffer row_end;
};

/* `neighbours` is borrowed: the files outside the merge that may hold something hidden. */
void purge_start(struct purge *purge, const struct source_list *neighbours, int64_t now_seconds);
void purge_free(struct purge *purge);

/* The key is borrowed until the next partition. */
void purge_begin_partition(struct purge *purge, struct partition_key key);

/* Takes every piece of every row of the partition, in order. May leave one without cells. */
enum status purge_row(struct purge *purge, struct row_buffer *row, bool is_new_row,
                      struct error *error);

#endif
