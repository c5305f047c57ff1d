#include "row/merge_cursor.h"

enum {
    LARGE_VALUE_BYTES = 64 * 1024
};

static int compare_rows(const struct cursor_queue *queue, const struct cursor *left,
                        const struct cursor *right) {
    int order = row_compare_position(left->row.row.kind, left->row.row.clustering,
                                     right->row.row.kind, right->row.row.clustering);
    return queue->is_reversed ? -order : order;
}

void merge_cursor_free(struct merge_cursor *merge) {
    buffer_free(&merge->queue.cursors);
    buffer_free(&merge->joined);
    buffer_free(&merge->result.cells);
    buffer_free(&merge->scratch.cells);
}

void merge_cursor_begin_slice(struct merge_cursor *merge, struct slice slice, bool reversed) {
    queue_clear(&merge->queue);
    buffer_clear(&merge->joined);
    merge->queue.is_reversed = reversed;
    merge->is_at_head = false;
    merge->has_more_cells = false;
    merge->slice = slice;
    merge->range_deletion = STAMP_NONE;
}

void merge_cursor_begin_head(struct merge_cursor *merge, const struct table_settings *settings) {
    merge_cursor_begin_slice(merge, SLICE_ALL, false);
    merge->is_at_head = true;
    merge->settings = settings;
    merge->partition_deletion = STAMP_NONE;
}

static struct stamp stronger_range_deletion(const struct merge_cursor *merge, struct stamp known,
                                            const struct cursor *cursor) {
    return cursor->open_deletion.timestamp > merge->partition_deletion.timestamp
               ? deletion_winner(known, cursor->open_deletion)
               : known;
}

enum status merge_cursor_join(struct merge_cursor *merge, struct cursor *cursor,
                              struct error *error) {
    assert(cursor->has_partition && merge->queue.taken_count == 0);
    enum status status =
        merge->is_at_head
            ? cursor->operations->open_head(cursor, error)
            : cursor->operations->open_slice(cursor, merge->slice, merge->queue.is_reversed, error);
    if (status != STATUS_OK) {
        return status;
    }

    if (!merge->is_at_head) {
        buffer_append(&merge->joined, &cursor, sizeof(struct cursor *));
        merge->range_deletion = stronger_range_deletion(merge, merge->range_deletion, cursor);
    }
    bool has_memory = !merge->joined.failed &&
                      (!cursor->has_row || queue_insert(&merge->queue, cursor, compare_rows));
    return has_memory ? STATUS_OK : error_no_memory(error);
}

enum status merge_cursor_advance(struct merge_cursor *merge, struct error *error) {
    struct cursor_queue *queue = &merge->queue;
    merge->has_more_cells = false;
    while (queue->taken_count > 0) {
        size_t index = --queue->taken_count;
        struct cursor *cursor = queue_items(queue)[index];
        enum status status = cursor->operations->skip_rows(cursor, merge->taken_row_count, error);
        if (status != STATUS_OK) {
            return status;
        }

        if (cursor->has_row) {
            queue_sink(queue, index, compare_rows);
        } else {
            queue_remove(queue, index);
        }
    }
    return STATUS_OK;
}

/* Boundaries */

/* A cursor that has left the slice still counts: its last deletion reaches to the slice's end. */
static struct stamp strongest_range_deletion(const struct merge_cursor *merge) {
    struct stamp strongest = STAMP_NONE;
    for (size_t index = 0; index < BUFFER_COUNT(&merge->joined, struct cursor *); index++) {
        strongest = stronger_range_deletion(merge, strongest,
                                            BUFFER_ITEMS(&merge->joined, struct cursor *)[index]);
    }
    return strongest;
}

/* The result has no cells if the deletion in force stays the same. */
static bool cross_boundary(struct merge_cursor *merge, struct cursor **taken) {
    bool reversed = merge->queue.is_reversed;
    uint32_t far_side = reversed ? COLUMN_DELETION_BEFORE : COLUMN_DELETION;
    for (size_t index = 0; index < merge->queue.taken_count; index++) {
        taken[index]->open_deletion = row_deletion(&taken[index]->row.row, far_side);
    }

    struct stamp left = merge->range_deletion;
    struct stamp entered = strongest_range_deletion(merge);
    merge->range_deletion = entered;
    merge->has_more_cells = false;
    if (stamp_equal(&left, &entered)) {
        left = STAMP_NONE;
        entered = STAMP_NONE;
    }
    return row_make_boundary(&merge->result, taken[0]->row.row.clustering,
                             reversed ? entered : left, reversed ? left : entered);
}

/* Rows */

static bool is_beaten_by(const struct cell *cell, const struct row *row) {
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *rival = &row->cells[index];
        if (cell_compare_position(rival, cell) == 0) {
            return cell_winner(rival, cell) == rival;
        }
    }
    return false;
}

/*
 * A large value that was overwritten in many files must not be held once for each. So the newest
 * sources are read first, and a value that loses to one of them is emptied, which still loses.
 */
static void shed_beaten_values(struct cursor *const *taken, size_t own_index) {
    struct row_buffer *own = &taken[own_index]->row;
    for (size_t index = 0; index < own->row.cell_count; index++) {
        struct cell *cell = &row_buffer_cells(own)[index];
        for (size_t other = 0; cell->value.length > LARGE_VALUE_BYTES && other < own_index;
             other++) {
            cell->value.length =
                is_beaten_by(cell, &taken[other]->row.row) ? 0 : cell->value.length;
        }
    }
}

static void put_newest_first(struct cursor **taken, size_t count) {
    for (size_t next = 1; next < count; next++) {
        struct cursor *rising = taken[next];
        size_t index = next;
        for (; index > 0 && taken[index - 1]->highest_timestamp < rising->highest_timestamp;
             index--) {
            taken[index] = taken[index - 1];
        }
        taken[index] = rising;
    }
}

/* Gives cells to each taken cursor whose last ones are used up. */
static enum status refill(struct merge_cursor *merge, bool is_new_row, struct error *error) {
    merge->has_more_cells = false;
    for (size_t index = 0; index < merge->queue.taken_count; index++) {
        struct cursor *cursor = queue_items(&merge->queue)[index];
        if (is_new_row ||
            (cursor->has_more_cells && cursor->merged_cell_count == cursor->row.row.cell_count)) {
            enum status status = cursor->operations->read_cells(cursor, error);
            if (status != STATUS_OK) {
                return status;
            }
            assert(cursor->row.row.cell_count > 0);
            cursor->merged_cell_count = 0;
            if (index > 0) {
                shed_beaten_values(queue_items(&merge->queue), index);
            }
        }
        merge->has_more_cells |= cursor->has_more_cells;
    }
    return STATUS_OK;
}

/* Up to this cell every version is known. NULL if they are known to the row's end. */
static const struct cell *find_frontier(struct cursor *const *taken, size_t count) {
    const struct cell *frontier = NULL;
    for (size_t index = 0; index < count; index++) {
        const struct row *row = &taken[index]->row.row;
        const struct cell *last = &row->cells[row->cell_count - 1];
        if (taken[index]->has_more_cells &&
            (frontier == NULL || cell_compare_position(last, frontier) < 0)) {
            frontier = last;
        }
    }
    return frontier;
}

static struct row take_cells_up_to(struct cursor *cursor, const struct cell *frontier) {
    const struct row *row = &cursor->row.row;
    size_t first = cursor->merged_cell_count;
    size_t end = frontier == NULL ? row->cell_count : first;
    while (end < row->cell_count && cell_compare_position(&row->cells[end], frontier) <= 0) {
        end++;
    }
    cursor->merged_cell_count = end;
    return (struct row){row->kind, row->clustering, row->cells + first, end - first};
}

static bool merge_pieces(struct merge_cursor *merge, struct cursor *const *taken) {
    size_t count = merge->queue.taken_count;
    const struct cell *frontier = merge->has_more_cells ? find_frontier(taken, count) : NULL;
    merge->result.row = (struct row){taken[0]->row.row.kind, taken[0]->row.row.clustering, NULL, 0};
    for (size_t index = 0; index < count; index++) {
        struct row piece = take_cells_up_to(taken[index], frontier);
        if (piece.cell_count > 0 && !row_merge(&merge->result, &piece, &merge->scratch)) {
            return false;
        }
    }
    return true;
}

enum status merge_cursor_take_row(struct merge_cursor *merge, struct row_buffer **row_out,
                                  struct error *error) {
    struct cursor_queue *queue = &merge->queue;
    bool is_new_row = !merge->has_more_cells;
    if (is_new_row) {
        assert(queue->taken_count == 0 && queue_count(queue) > 0);
        queue->taken_count = queue_count_ties(queue, compare_rows);
        put_newest_first(queue_items(queue), queue->taken_count);
        merge->taken_row_count = 1;
        merge->hiding =
            (struct hiding){.covering_timestamp = merge_cursor_covering_timestamp(merge)};
    }
    enum status status = refill(merge, is_new_row, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct cursor **taken = queue_items(queue);
    *row_out = &merge->result;
    if (taken[0]->row.row.kind == ROW_BOUNDARY) {
        return cross_boundary(merge, taken) ? STATUS_OK : error_no_memory(error);
    }
    if (is_new_row && queue->taken_count == 1 && !merge->has_more_cells) {
        *row_out = &taken[0]->row;
    } else if (!merge_pieces(merge, taken)) {
        return error_no_memory(error);
    }

    row_remove_hidden(*row_out, &merge->hiding, merge->settings);
    if (merge->is_at_head && is_new_row) {
        merge->partition_deletion = row_deletion(&(*row_out)->row, COLUMN_DELETION);
    }
    return STATUS_OK;
}

/* Runs */

static const struct bytes *nearer_limit(const struct bytes *limit, const struct bytes *other,
                                        bool reversed) {
    return limit == NULL || (bytes_compare(*other, *limit) < 0) != reversed ? other : limit;
}

enum status merge_cursor_take_run(struct merge_cursor *merge, struct run_terms *terms,
                                  struct run **run_out, struct error *error) {
    struct cursor_queue *queue = &merge->queue;
    assert(queue->taken_count == 0 && queue_count(queue) > 0);
    struct cursor **items = queue_items(queue);
    *run_out = NULL;
    if (items[0]->row.row.kind != ROW_REGULAR) {
        return STATUS_OK;
    }

    if (queue_count(queue) > 1) {
        const struct bytes *next_key = &items[1]->row.row.clustering;
        if (bytes_equal(*next_key, items[0]->row.row.clustering)) {
            return STATUS_OK;
        }
        terms->limit = nearer_limit(terms->limit, next_key, queue->is_reversed);
    }

    terms->covering_timestamp = merge_cursor_covering_timestamp(merge);
    enum status status = items[0]->operations->find_run(items[0], terms, error);
    if (status == STATUS_OK && items[0]->run.count > 0) {
        queue->taken_count = 1;
        merge->taken_row_count = items[0]->run.count;
        *run_out = &items[0]->run;
    }
    return status;
}
