#include "row/partition_merge.h"

static int compare_partitions(const struct cursor_queue *queue, const struct cursor *left,
                              const struct cursor *right) {
    (void)queue;
    int order = partition_key_compare(left->partition, right->partition);
    return order != 0 ? order : (int)right->is_pending - (int)left->is_pending;
}

void partition_merge_free(struct partition_merge *merge) {
    buffer_free(&merge->queue.cursors);
}

void partition_merge_reset(struct partition_merge *merge) {
    queue_clear(&merge->queue);
}

bool partition_merge_add(struct partition_merge *merge, struct cursor *cursor,
                         struct partition_key start) {
    cursor->is_pending = true;
    cursor->partition = cursor->first_token > start.token
                            ? (struct partition_key){cursor->first_token, {0}}
                            : start;
    return queue_insert(&merge->queue, cursor, compare_partitions);
}

/* Opens the cursor at `index` or moves it to its next partition, and sorts it back in. */
static enum status advance(struct cursor_queue *queue, size_t index, struct error *error) {
    struct cursor *cursor = queue_items(queue)[index];
    enum status status = cursor->is_pending
                             ? cursor->operations->seek_partition(cursor, cursor->partition, error)
                             : cursor->operations->next_partition(cursor, error);
    cursor->is_pending = false;

    if (status == STATUS_OK && cursor->has_partition) {
        queue_sink(queue, index, compare_partitions);
    } else {
        queue_remove(queue, index);
    }
    return status;
}

enum status partition_merge_next(struct partition_merge *merge, struct cursor *const **cursors_out,
                                 size_t *count_out, struct error *error) {
    struct cursor_queue *queue = &merge->queue;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && queue->taken_count > 0) {
        status = advance(queue, --queue->taken_count, error);
    }
    while (status == STATUS_OK && queue_count(queue) > 0 && queue_items(queue)[0]->is_pending) {
        status = advance(queue, 0, error);
    }

    *count_out = 0;
    if (status == STATUS_OK && queue_count(queue) > 0) {
        *cursors_out = queue_items(queue);
        *count_out = queue->taken_count = queue_count_ties(queue, compare_partitions);
    }
    return status;
}
