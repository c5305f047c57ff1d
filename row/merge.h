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

/*
 * Removes the cells of dropped columns, and those hidden by a deletion: one at
 * `covering_timestamp`, the row's own, or their collection's.
 */
void row_remove_hidden(struct row_buffer *target, int64_t covering_timestamp,
                       const struct table_settings *settings);

/* Keeps only live cells. Hidden ones must be gone already. */
void row_keep_live(struct row_buffer *target, int64_t now_seconds);

/* Ends an in-place filter. A key's spelling alone is no row. */
static inline void row_set_kept_count(struct row_buffer *target, size_t count) {
    bool is_only_spelling = count == 1 && target->row.cells[0].column_id == COLUMN_KEY_SPELLING;
    target->row.cell_count = is_only_spelling ? 0 : count;
}

#endif
