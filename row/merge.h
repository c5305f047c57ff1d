/* The merge rule: which version of a cell wins, and what a deletion hides. */
#ifndef ROW_MERGE_H
#define ROW_MERGE_H

#include "row/row_codec.h"
#include "row/table_settings.h"

/* Cassandra's rule. It depends on neither the order of arrival nor the time. */
const struct cell *cell_winner(const struct cell *left, const struct cell *right);

/* The one of two deletions that stands. Either may be STAMP_NONE. */
static inline struct stamp deletion_winner(struct stamp left, struct stamp right) {
    if (left.timestamp != right.timestamp) {
        return left.timestamp > right.timestamp ? left : right;
    }
    return left.expiry_seconds >= right.expiry_seconds ? left : right;
}

/* The stamp in COLUMN_DELETION or COLUMN_DELETION_BEFORE, or STAMP_NONE. */
struct stamp row_deletion(const struct row *row, uint32_t column_id);

/* Builds a boundary in `target`. Either stamp may be STAMP_NONE. False when out of memory. */
bool row_make_boundary(struct row_buffer *target, struct bytes clustering, struct stamp before,
                       struct stamp after);

/* Merges another version into `target`, by way of `scratch`. False when out of memory. */
bool row_merge(struct row_buffer *target, const struct row *other, struct row_buffer *scratch);

/* The deletions met so far in a row, which a row in pieces carries from one to the next. */
struct hiding {
    int64_t covering_timestamp; /* Start with the partition's or range's, and the rest zero. */
    uint32_t cleared_column_id;
    int64_t cleared_timestamp;
};

/* Removes the cells of dropped columns, and those that a deletion hides. */
void row_remove_hidden(struct row_buffer *target, struct hiding *hiding,
                       const struct table_settings *settings);

/* Keeps only live cells, and the key's spelling. Hidden ones must be gone already. */
void row_keep_live(struct row_buffer *target, int64_t now_seconds);

/* A key's spelling alone is no row. */
static inline bool row_is_empty(const struct row *row) {
    return row->cell_count == 0 ||
           (row->cell_count == 1 && row->cells[0].column_id == COLUMN_KEY_SPELLING);
}

#endif
