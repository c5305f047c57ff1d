/* Cursors in the order of what they show. Private to this folder. All zeros is an empty queue. */
#ifndef ROW_CURSOR_QUEUE_H
#define ROW_CURSOR_QUEUE_H

#include "row/cursor.h"

struct cursor_queue {
    struct buffer cursors;
    size_t first;
    size_t taken_count; /* That many at the front gave the last result, and are due to move. */
    bool is_reversed;
};

typedef int cursor_order(const struct cursor_queue *queue, const struct cursor *left,
                         const struct cursor *right);

static inline struct cursor **queue_items(const struct cursor_queue *queue) {
    return BUFFER_ITEMS(&queue->cursors, struct cursor *) + queue->first;
}

static inline size_t queue_count(const struct cursor_queue *queue) {
    return BUFFER_COUNT(&queue->cursors, struct cursor *) - queue->first;
}

static inline void queue_clear(struct cursor_queue *queue) {
    buffer_clear(&queue->cursors);
    queue->first = 0;
    queue->taken_count = 0;
}

/* Keeps the order of the others, whose indexes fall by one if they stood behind it. */
static inline void queue_remove(struct cursor_queue *queue, size_t index) {
    struct cursor **items = queue_items(queue);
    memmove(items + 1, items, index * sizeof(struct cursor *));
    queue->first++;
}

/* The first index from `low` on whose cursor does not come before this one. */
static inline size_t queue_search(const struct cursor_queue *queue, size_t low,
                                  const struct cursor *cursor, cursor_order *compare) {
    struct cursor **items = queue_items(queue);
    for (size_t high = queue_count(queue); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare(queue, items[middle], cursor) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* False when out of memory. */
static inline bool queue_insert(struct cursor_queue *queue, struct cursor *cursor,
                                cursor_order *compare) {
    if (buffer_reserve(&queue->cursors, sizeof(struct cursor *)) == NULL) {
        return false;
    }

    struct cursor **items = queue_items(queue);
    size_t index = queue_search(queue, 0, cursor, compare);
    memmove(items + index + 1, items + index,
            (queue_count(queue) - index) * sizeof(struct cursor *));
    items[index] = cursor;
    queue->cursors.length += sizeof(struct cursor *);
    return true;
}

/*
 * Moves a cursor back to its place among the sorted ones behind it. Time series come in long
 * stretches from one source, so this usually costs one comparison, where a heap needs two.
 */
static inline void queue_sink(struct cursor_queue *queue, size_t index, cursor_order *compare) {
    struct cursor **items = queue_items(queue);
    struct cursor *sinking = items[index];
    if (index + 1 < queue_count(queue) && compare(queue, items[index + 1], sinking) < 0) {
        size_t place = queue_search(queue, index + 2, sinking, compare) - 1;
        memmove(items + index, items + index + 1, (place - index) * sizeof(struct cursor *));
        items[place] = sinking;
    }
}

/* How many cursors tie with the first, itself included. */
static inline size_t queue_count_ties(const struct cursor_queue *queue, cursor_order *compare) {
    struct cursor **items = queue_items(queue);
    size_t count = 1;
    while (count < queue_count(queue) && compare(queue, items[count], items[0]) == 0) {
        count++;
    }
    return count;
}

#endif
