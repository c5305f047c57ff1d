/* Takes many cursors through their partitions in key order. All zeros is an empty merge. */
#ifndef ROW_PARTITION_MERGE_H
#define ROW_PARTITION_MERGE_H

#include "row/cursor_queue.h"

struct partition_merge {
    struct cursor_queue queue;
};

void partition_merge_free(struct partition_merge *merge);

/* Forgets all cursors. */
void partition_merge_reset(struct partition_merge *merge);

/*
 * The cursor is opened only when the merge reaches its first token, at or after `start`. Both are
 * borrowed until the next reset. False when out of memory.
 */
bool partition_merge_add(struct partition_merge *merge, struct cursor *cursor,
                         struct partition_key start);

/* Gives the cursors that are on the next partition, and none at the end. */
enum status partition_merge_next(struct partition_merge *merge, struct cursor *const **cursors_out,
                                 size_t *count_out, struct error *error);

#endif
