/*
 * The one merge, for reads and compaction alike: the cursors on one partition seen as a single
 * sorted source, with versions reconciled and hidden cells gone. Dead cells stay. It holds one
 * piece of one row per cursor, so a partition or a row can be larger than memory.
 *
 *   merge_cursor_begin_head, then merge_cursor_begin_slice for each slice; within each:
 *     merge_cursor_join for each cursor, at the latest when the front reaches its first key
 *     merge_cursor_take_row or merge_cursor_take_run, and merge_cursor_advance, in turn
 *
 * All zeros is an empty merge.
 */
#ifndef ROW_MERGE_CURSOR_H
#define ROW_MERGE_CURSOR_H

#include "row/cursor_queue.h"
#include "row/merge.h"

struct merge_cursor {
    struct stamp partition_deletion; /* Known once the head is taken. */
    bool has_more_cells;             /* The last row goes on in another piece. */

    const struct table_settings *settings;
    bool is_at_head;
    struct slice slice;
    struct cursor_queue queue;
    struct buffer joined; /* Of struct cursor *, those that have left the slice too. */
    size_t taken_row_count;
    struct stamp range_deletion;
    struct hiding hiding;
    struct row_buffer result;
    struct row_buffer scratch;
};

void merge_cursor_free(struct merge_cursor *merge);

/* Each forgets all cursors. The arguments are borrowed. */
void merge_cursor_begin_head(struct merge_cursor *merge, const struct table_settings *settings);
void merge_cursor_begin_slice(struct merge_cursor *merge, struct slice slice, bool reversed);

/* Opens the head or the slice in a cursor that is on the partition. Nothing may be taken. */
enum status merge_cursor_join(struct merge_cursor *merge, struct cursor *cursor,
                              struct error *error);

/* Moves past what was taken, if anything. */
enum status merge_cursor_advance(struct merge_cursor *merge, struct error *error);

/* Where the next row or boundary stands, or NULL at the end. It has no cells. */
static inline const struct row *merge_cursor_front(const struct merge_cursor *merge) {
    return queue_count(&merge->queue) == 0 ? NULL : &queue_items(&merge->queue)[0]->row.row;
}

/* Cells up to this timestamp are deleted at the front. */
static inline int64_t merge_cursor_covering_timestamp(const struct merge_cursor *merge) {
    return deletion_winner(merge->partition_deletion, merge->range_deletion).timestamp;
}

/*
 * The row or boundary at the front, or with `has_more_cells` its next piece. It may have lost all
 * its cells. The caller may change it, and it is valid until the next call.
 */
enum status merge_cursor_take_row(struct merge_cursor *merge, struct row_buffer **row_out,
                                  struct error *error);

/*
 * The run at the front, or NULL with nothing taken. `terms->limit` need only mind the cursors that
 * have yet to join, and the merge fills in the deletions.
 */
enum status merge_cursor_take_run(struct merge_cursor *merge, struct run_terms *terms,
                                  struct run **run_out, struct error *error);

#endif
