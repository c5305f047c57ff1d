#include "row/merge_cursor.h"

#include "row/merge.h"

#include <sys/param.h>

static struct cursor **queue_items(const struct cursor_queue *queue) {
    return BUFFER_ITEMS(&queue->cursors, struct cursor *);
}

static size_t queue_end(const struct cursor_queue *queue) {
    return BUFFER_COUNT(&queue->cursors, struct cursor *);
}

static void queue_clear(struct cursor_queue *queue) {
    buffer_clear(&queue->cursors);
    queue->first = 0;
    queue->taken_count = 0;
}

static void queue_append(struct cursor_queue *queue, struct cursor *cursor) {
    buffer_append(&queue->cursors, &cursor, sizeof(struct cursor *));
}

/* Takes out the cursor at `index`, keeping the order of the others. */
static void queue_remove(struct cursor_queue *queue, size_t index) {
    struct cursor **items = queue_items(queue);
    for (; index > queue->first; index--) {
        items[index] = items[index - 1];
    }
    queue->first++;
}

static int compare_partitions(const struct merge_cursor *merge, const struct cursor *left,
                              const struct cursor *right) {
    (void)merge;
    int order = partition_key_compare(left->partition, right->partition);
    return order != 0 ? order : (int)right->is_pending - (int)left->is_pending;
}

static int compare_rows(const struct merge_cursor *merge, const struct cursor *left,
                        const struct cursor *right) {
    int order = row_compare_position(left->row.row.kind, left->row.row.clustering,
                                     right->row.row.kind, right->row.row.clustering);
    return merge->reversed ? -order : order;
}

typedef int cursor_order(const struct merge_cursor *merge, const struct cursor *left,
                         const struct cursor *right);

/*
 * Moves the cursor at `index` back to its place among the sorted ones behind it. Time series come
 * in long stretches from one source, so this usually costs one comparison, where a heap needs two.
 */
static inline void queue_sink(const struct merge_cursor *merge, struct cursor_queue *queue,
                              size_t index, cursor_order *compare) {
    struct cursor **items = queue_items(queue);
    struct cursor *sinking = items[index];
    size_t end = queue_end(queue);
    for (; index + 1 < end && compare(merge, items[index + 1], sinking) < 0; index++) {
        items[index] = items[index + 1];
    }
    items[index] = sinking;
}

static inline void queue_sort(const struct merge_cursor *merge, struct cursor_queue *queue,
                              cursor_order *compare) {
    for (size_t index = queue_end(queue); index-- > queue->first;) {
        queue_sink(merge, queue, index, compare);
    }
}

/* Takes every cursor that ties with the first. */
static inline void queue_take_front(const struct merge_cursor *merge, struct cursor_queue *queue,
                                    cursor_order *compare) {
    struct cursor **items = queue_items(queue);
    size_t index = queue->first + 1;
    while (index < queue_end(queue) && compare(merge, items[index], items[queue->first]) == 0) {
        index++;
    }
    queue->taken_count = index - queue->first;
}

void merge_cursor_free(struct merge_cursor *merge) {
    buffer_free(&merge->head.cells);
    buffer_free(&merge->by_partition.cursors);
    buffer_free(&merge->by_row.cursors);
    buffer_free(&merge->boundary.cells);
    buffer_free(&merge->scratch.cells);
    arena_free(&merge->head_bytes);
}

void merge_cursor_reset(struct merge_cursor *merge, const struct table_settings *settings) {
    merge->settings = settings;
    merge->has_partition = false;
    merge->head.row.cell_count = 0;
    queue_clear(&merge->by_partition);
    queue_clear(&merge->by_row);
}

void merge_cursor_add(struct merge_cursor *merge, struct cursor *cursor) {
    cursor->is_pending = false;
    queue_append(&merge->by_partition, cursor);
}

/* The cursors that are on the open partition. */
static struct cursor *partition_cursor(const struct merge_cursor *merge, size_t index) {
    return queue_items(&merge->by_partition)[merge->by_partition.first + index];
}

static bool copy_into(struct arena *arena, struct bytes *bytes) {
    if (bytes->length == 0) {
        return true;
    }
    bytes->data = arena_copy(arena, *bytes);
    return bytes->data != NULL;
}

/* The head must outlast the blocks that it came from, since the cursors move on to the rows. */
static bool detach_head(struct merge_cursor *merge) {
    arena_reset(&merge->head_bytes);
    struct cell *cells = row_buffer_cells(&merge->head);
    for (size_t index = 0; index < merge->head.row.cell_count; index++) {
        if (!copy_into(&merge->head_bytes, &cells[index].path) ||
            !copy_into(&merge->head_bytes, &cells[index].value)) {
            return false;
        }
    }
    return true;
}

static enum status open_partition(struct merge_cursor *merge, struct partition_key key,
                                  struct error *error) {
    merge->has_partition = true;
    merge->partition = key;
    merge->head.row.cell_count = 0;
    merge->partition_deletion = STAMP_NONE;
    merge->step_count++;

    for (size_t index = 0; index < merge->by_partition.taken_count; index++) {
        struct cursor *cursor = partition_cursor(merge, index);
        enum status status = cursor->operations->read_head(cursor, error);
        if (status != STATUS_OK) {
            return status;
        }
        if (cursor->has_row && !row_merge(&merge->head, &cursor->row.row, &merge->scratch)) {
            return error_no_memory(error);
        }
    }
    if (merge->head.row.cell_count == 0) {
        return STATUS_OK;
    }

    row_remove_hidden(&merge->head, TIMESTAMP_NONE, merge->settings);
    merge->partition_deletion = row_deletion(&merge->head.row, COLUMN_DELETION);
    return detach_head(merge) ? STATUS_OK : error_no_memory(error);
}

enum status merge_cursor_find_partition(struct merge_cursor *merge, struct partition_key key,
                                        struct error *error) {
    struct cursor_queue *queue = &merge->by_partition;
    if (queue->cursors.failed) {
        return error_no_memory(error);
    }

    struct cursor **items = queue_items(queue);
    for (size_t index = 0; index < queue_end(queue); index++) {
        struct cursor *cursor = items[index];
        enum status status = cursor->operations->find_partition(cursor, key, error);
        if (status != STATUS_OK) {
            return status;
        }
        if (cursor->has_partition) {
            items[queue->taken_count++] = cursor;
        }
    }
    queue->cursors.length = queue->taken_count * sizeof(struct cursor *);
    return open_partition(merge, key, error);
}

enum status merge_cursor_begin_scan(struct merge_cursor *merge, struct partition_key key,
                                    struct error *error) {
    struct cursor_queue *queue = &merge->by_partition;
    if (queue->cursors.failed) {
        return error_no_memory(error);
    }

    for (size_t index = 0; index < queue_end(queue); index++) {
        struct cursor *cursor = queue_items(queue)[index];
        cursor->is_pending = true;
        cursor->partition = cursor->first_token > key.token
                                ? (struct partition_key){cursor->first_token, {0}}
                                : key;
    }
    queue_sort(merge, queue, compare_partitions);
    return STATUS_OK;
}

/* Opens the cursor at `index` or moves it to its next partition, and sorts it back in. */
static enum status advance_partition(struct merge_cursor *merge, size_t index,
                                     struct error *error) {
    struct cursor *cursor = queue_items(&merge->by_partition)[index];
    enum status status = cursor->is_pending
                             ? cursor->operations->seek_partition(cursor, cursor->partition, error)
                             : cursor->operations->next_partition(cursor, error);
    cursor->is_pending = false;

    if (status == STATUS_OK && cursor->has_partition) {
        queue_sink(merge, &merge->by_partition, index, compare_partitions);
    } else {
        queue_remove(&merge->by_partition, index);
    }
    return status;
}

enum status merge_cursor_next_partition(struct merge_cursor *merge, struct error *error) {
    struct cursor_queue *queue = &merge->by_partition;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && queue->taken_count > 0) {
        status = advance_partition(merge, queue->first + --queue->taken_count, error);
    }
    while (status == STATUS_OK && queue->first < queue_end(queue) &&
           partition_cursor(merge, 0)->is_pending) {
        status = advance_partition(merge, queue->first, error);
    }

    merge->has_partition = false;
    if (status != STATUS_OK || queue->first == queue_end(queue)) {
        return status;
    }

    queue_take_front(merge, queue, compare_partitions);
    return open_partition(merge, partition_cursor(merge, 0)->partition, error);
}

/* A cursor that has left the slice still counts: its last deletion reaches to the slice's end. */
static struct stamp strongest_range_deletion(const struct merge_cursor *merge) {
    struct stamp strongest = STAMP_NONE;
    for (size_t index = 0; index < merge->by_partition.taken_count; index++) {
        strongest = deletion_winner(strongest, partition_cursor(merge, index)->open_deletion);
    }
    return strongest.timestamp > merge->partition_deletion.timestamp ? strongest : STAMP_NONE;
}

enum status merge_cursor_open_slice(struct merge_cursor *merge, struct slice slice, bool reversed,
                                    struct error *error) {
    queue_clear(&merge->by_row);
    merge->reversed = reversed;
    if (bytes_compare(slice.start, slice.end) >= 0) {
        return STATUS_OK;
    }

    for (size_t index = 0; index < merge->by_partition.taken_count; index++) {
        struct cursor *cursor = partition_cursor(merge, index);
        enum status status = cursor->operations->open_slice(cursor, slice, reversed, error);
        if (status != STATUS_OK) {
            return status;
        }
        if (cursor->has_row) {
            queue_append(&merge->by_row, cursor);
        }
    }

    merge->step_count++;
    merge->range_deletion = strongest_range_deletion(merge);
    queue_sort(merge, &merge->by_row, compare_rows);
    return merge->by_row.cursors.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status advance_rows(struct merge_cursor *merge, struct error *error) {
    struct cursor_queue *queue = &merge->by_row;
    while (queue->taken_count > 0) {
        size_t index = queue->first + --queue->taken_count;
        struct cursor *cursor = queue_items(queue)[index];
        enum status status = cursor->operations->next_row(cursor, error);
        if (status != STATUS_OK) {
            return status;
        }

        merge->step_count++;
        if (cursor->has_row) {
            queue_sink(merge, queue, index, compare_rows);
        } else {
            queue_remove(queue, index);
        }
    }
    return STATUS_OK;
}

/* The result has no cells if the deletion in force stays the same. */
static bool cross_boundary(struct merge_cursor *merge, struct cursor **taken) {
    uint32_t far_side = merge->reversed ? COLUMN_DELETION_BEFORE : COLUMN_DELETION;
    for (size_t index = 0; index < merge->by_row.taken_count; index++) {
        taken[index]->open_deletion = row_deletion(&taken[index]->row.row, far_side);
    }

    struct stamp left = merge->range_deletion;
    struct stamp entered = strongest_range_deletion(merge);
    merge->range_deletion = entered;
    if (stamp_equal(&left, &entered)) {
        left = STAMP_NONE;
        entered = STAMP_NONE;
    }
    return row_make_boundary(&merge->boundary, taken[0]->row.row.clustering,
                             merge->reversed ? entered : left, merge->reversed ? left : entered);
}

enum status merge_cursor_next_row(struct merge_cursor *merge, struct row_buffer **row_out,
                                  struct error *error) {
    struct cursor_queue *queue = &merge->by_row;
    *row_out = NULL;
    enum status status = advance_rows(merge, error);
    if (status != STATUS_OK || queue->first == queue_end(queue)) {
        return status;
    }

    queue_take_front(merge, queue, compare_rows);
    struct cursor **taken = queue_items(queue) + queue->first;
    struct row_buffer *row = &taken[0]->row;
    if (row->row.kind == ROW_BOUNDARY) {
        *row_out = &merge->boundary;
        return cross_boundary(merge, taken) ? STATUS_OK : error_no_memory(error);
    }

    for (size_t index = 1; index < queue->taken_count; index++) {
        if (!row_merge(row, &taken[index]->row.row, &merge->scratch)) {
            return error_no_memory(error);
        }
    }
    row_remove_hidden(row,
                      MAX(merge->partition_deletion.timestamp, merge->range_deletion.timestamp),
                      merge->settings);
    *row_out = row;
    return STATUS_OK;
}
