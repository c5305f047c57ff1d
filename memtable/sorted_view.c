#include "memtable/sorted_view.h"

#include <stdlib.h>

enum {
    BRIEF_COPY_COUNT = 64 * 1024,
    /* A read sorts this many entries anew rather than keep a view of them. */
    UNSHARED_COUNT = 32,
    KEPT_BUFFER_BYTES = 64 * 1024,
};

static struct sorted_view *allocate_view(struct memtable *memtable, size_t capacity) {
    size_t size_bytes = sizeof(struct sorted_view) + capacity * sizeof(void *);
    struct sorted_view *view = malloc(size_bytes);
    if (view != NULL) {
        *view = (struct sorted_view){.reference_count = 1, .size_bytes = size_bytes};
        if (memtable->budget != NULL) {
            budget_take(memtable->budget, BUDGET_WORK, size_bytes);
        }
    }
    return view;
}

void sorted_view_release(struct memtable *memtable, struct sorted_view *view) {
    if (view != NULL && atomic_fetch_sub(&view->reference_count, 1) == 1) {
        if (memtable->budget != NULL) {
            budget_return(memtable->budget, BUDGET_WORK, view->size_bytes);
        }
        free(view);
    }
}

void sorted_view_release_all(struct memtable *memtable) {
    while (memtable->views != NULL) {
        struct sorted_view *view = memtable->views;
        memtable->views = view->next;
        sorted_view_release(memtable, view);
    }
}

static struct sorted_view *acquire_view(struct memtable *memtable,
                                        _Atomic(struct sorted_view *) *home) {
    if (atomic_load_explicit(home, memory_order_relaxed) == NULL) {
        return NULL;
    }

    pthread_mutex_lock(&memtable->lock);
    struct sorted_view *view = *home;
    atomic_fetch_add(&view->reference_count, 1);
    pthread_mutex_unlock(&memtable->lock);
    return view;
}

/* The caller keeps its own reference. */
static void share_view(struct memtable *memtable, _Atomic(struct sorted_view *) *home,
                       struct sorted_view *view) {
    atomic_fetch_add(&view->reference_count, 1);

    pthread_mutex_lock(&memtable->lock);
    struct sorted_view *old = *home;
    *home = view;
    view->link_to_self = old == NULL ? &memtable->views : old->link_to_self;
    view->next = old == NULL ? memtable->views : old->next;
    *view->link_to_self = view;
    if (view->next != NULL) {
        view->next->link_to_self = &view->next;
    }
    pthread_mutex_unlock(&memtable->lock);

    sorted_view_release(memtable, old);
}

size_t entries_lower_bound(const void *const *entries, size_t count,
                           struct entry_position position) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (entry_compare_to(entries[middle], position) < 0) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

size_t partitions_lower_bound(const void *const *partitions, size_t count,
                              struct partition_key key) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (partition_key_compare(partition_key_in(partitions[middle]), key) < 0) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

static bool is_before(const void *left, const void *right) {
    return entry_compare_to(left, entry_position_of(right)) < 0;
}

/*
 * A merge sort that costs one comparison per entry on rows that came in order, and two on rows
 * that came in reverse, as they do under a descending key. `scratch` has room for half.
 */
static void sort_entries(const void **entries, size_t count, const void **scratch) {
    if (count < 2) {
        return;
    }

    size_t half = count / 2;
    sort_entries(entries, half, scratch);
    sort_entries(entries + half, count - half, scratch);
    if (!is_before(entries[half], entries[half - 1])) {
        return;
    }

    bool is_swap = count == 2 || !is_before(entries[0], entries[count - 1]);
    memcpy(scratch, entries, half * sizeof(*entries));
    size_t left = 0;
    size_t right = half;
    size_t target = 0;
    while (left < half && right < count) {
        bool takes_right = is_swap || is_before(entries[right], scratch[left]);
        entries[target++] = takes_right ? entries[right++] : scratch[left++];
    }
    memcpy(entries + target, scratch + left, (half - left) * sizeof(*entries));
}

/* Appends the entries from the position on, up to about `limit`, and moves the position. */
static void collect_entries(const struct chunk **chunk, size_t *offset, size_t limit,
                            struct buffer *entries) {
    while (BUFFER_COUNT(entries, void *) <= limit) {
        const struct chunk *next = atomic_load_explicit(&(*chunk)->next, memory_order_acquire);
        size_t used_bytes = atomic_load_explicit(&(*chunk)->used_bytes, memory_order_acquire);
        __builtin_prefetch(next);
        while (*offset < used_bytes) {
            const void *entry = chunk_entries(*chunk) + *offset;
            buffer_append(entries, &entry, sizeof(entry));
            *offset += sizeof(struct entry) + entry_row(entry).length;
        }
        if (next == NULL) {
            return;
        }
        *chunk = next;
        *offset = 0;
    }
}

typedef size_t item_search(const void *const *items, size_t count, const void *item);

static size_t search_entry(const void *const *items, size_t count, const void *item) {
    return entries_lower_bound(items, count, entry_position_of(item));
}

static size_t search_partition(const void *const *items, size_t count, const void *item) {
    return partitions_lower_bound(items, count, partition_key_in(item));
}

static size_t shared_count(const struct sorted_items *items) {
    return items->view == NULL ? 0 : items->view->count;
}

/* Places each recent item by binary search, so the old ones are copied without being touched. */
static struct sorted_view *merge_into_view(struct memtable *memtable,
                                           const struct sorted_items *items, item_search *search) {
    const struct sorted_view *old = items->view;
    const void **recent = BUFFER_ITEMS(&items->recent, const void *);
    size_t recent_count = BUFFER_COUNT(&items->recent, void *);
    struct sorted_view *view = allocate_view(memtable, shared_count(items) + recent_count);
    size_t copied = 0;

    for (size_t index = 0; view != NULL && index <= recent_count; index++) {
        if (old != NULL) {
            size_t stretch = old->count - copied;
            if (index < recent_count) {
                stretch = search(old->items + copied, stretch, recent[index]);
            }
            memcpy(view->items + view->count, old->items + copied, stretch * sizeof(void *));
            view->count += stretch;
            copied += stretch;
        }
        if (index < recent_count) {
            view->items[view->count++] = recent[index];
        }
    }
    return view;
}

static void adopt_view(struct memtable *memtable, _Atomic(struct sorted_view *) *home,
                       struct sorted_view *view, struct sorted_items *items) {
    share_view(memtable, home, view);
    sorted_view_release(memtable, items->view);
    items->view = view;
    buffer_shrink(&items->recent, KEPT_BUFFER_BYTES);
    buffer_shrink(&items->scratch, KEPT_BUFFER_BYTES);
}

/* Copying the view for every few items would be quadratic, so the threshold grows with it. */
static bool is_worth_sharing(const struct sorted_items *items, size_t recent_count,
                             enum sorting sorting) {
    return sorting != SORTING_ONCE && recent_count > UNSHARED_COUNT &&
           recent_count * recent_count > shared_count(items) / 8;
}

static enum status check_effort(const struct sorted_items *items, size_t recent_count,
                                enum sorting sorting, struct error *error) {
    bool is_long =
        recent_count > BRIEF_SORT_COUNT ||
        (is_worth_sharing(items, recent_count, sorting) && shared_count(items) > BRIEF_COPY_COUNT);
    return sorting == SORTING_BRIEF && is_long
               ? error_set(error, STATUS_WOULD_BLOCK, "the memtable needs sorting")
               : STATUS_OK;
}

enum status sorted_view_of_entries(struct memtable *memtable, struct partition *partition,
                                   enum sorting sorting, struct sorted_items *items,
                                   struct error *error) {
    sorted_view_release(memtable, items->view);
    struct sorted_view *old = acquire_view(memtable, &partition->sorted_entries);
    items->view = old;

    const struct chunk *chunk = old == NULL ? &partition->first_chunk : old->next_chunk;
    size_t offset = old == NULL ? 0 : old->next_offset;
    buffer_clear(&items->recent);
    collect_entries(&chunk, &offset, sorting == SORTING_BRIEF ? BRIEF_SORT_COUNT : SIZE_MAX,
                    &items->recent);

    size_t count = BUFFER_COUNT(&items->recent, void *);
    enum status status = check_effort(items, count, sorting, error);
    if (status != STATUS_OK) {
        return status;
    }

    void *scratch = buffer_reserve(&items->scratch, count / 2 * sizeof(void *));
    if (items->recent.failed || scratch == NULL) {
        return error_no_memory(error);
    }
    sort_entries(BUFFER_ITEMS(&items->recent, const void *), count, scratch);
    if (!is_worth_sharing(items, count, sorting)) {
        return STATUS_OK;
    }

    struct sorted_view *view = merge_into_view(memtable, items, search_entry);
    if (view == NULL) {
        return error_no_memory(error);
    }
    view->next_chunk = chunk;
    view->next_offset = offset;
    adopt_view(memtable, &partition->sorted_entries, view, items);
    return STATUS_OK;
}

/* A partition with its token beside it, so that sorting touches no partition. */
struct ranked_partition {
    uint64_t rank;
    const struct partition *partition;
};

static int compare_ranked(const void *left, const void *right) {
    const struct ranked_partition *first = left;
    const struct ranked_partition *second = right;
    if (first->rank != second->rank) {
        return first->rank < second->rank ? -1 : 1;
    }
    return bytes_compare(partition_key_in(first->partition).bytes,
                         partition_key_in(second->partition).bytes);
}

static size_t range_of(const struct ranked_partition *partition, size_t range_count) {
    return (size_t)((partition->rank >> 32) * range_count >> 32);
}

/* A counting sort by range. `ends` starts as zeros, and is left with the end of each range. */
static void deal_partitions(const struct ranked_partition *ranked, size_t count,
                            struct ranked_partition *dealt, uint32_t *ends) {
    for (size_t index = 0; index < count; index++) {
        ends[range_of(&ranked[index], count) + 1]++;
    }
    for (size_t range = 1; range < count; range++) {
        ends[range] += ends[range - 1];
    }
    for (size_t index = 0; index < count; index++) {
        dealt[ends[range_of(&ranked[index], count)]++] = ranked[index];
    }
}

/*
 * Tokens are hashes, so dealing them into as many even ranges as there are partitions nearly sorts
 * them. Tokens that crowd into one range cost no more than sorting them all would.
 */
static bool sort_partitions(const struct ranked_partition *ranked, size_t count,
                            struct buffer *sorted) {
    const void **items = buffer_extend(sorted, count * sizeof(*items));
    struct ranked_partition *dealt = calloc(count + 1, sizeof(*dealt));
    uint32_t *ends = calloc(count + 1, sizeof(*ends));
    bool has_room = items != NULL && dealt != NULL && ends != NULL;
    if (has_room) {
        deal_partitions(ranked, count, dealt, ends);
        for (size_t range = 0, start = 0; range < count; start = ends[range++]) {
            if (ends[range] - start > 1) {
                qsort(dealt + start, ends[range] - start, sizeof(*dealt), compare_ranked);
            }
        }
        for (size_t index = 0; index < count; index++) {
            items[index] = dealt[index].partition;
        }
    }
    free(dealt);
    free(ends);
    return has_room;
}

/* Appends those from `newest` on that the view lacks, up to about `limit`. */
static void collect_partitions(const struct partition *newest, const struct sorted_view *view,
                               size_t limit, struct buffer *ranked) {
    const struct partition *known = view == NULL ? NULL : view->newest_partition;
    for (size_t count = 0; newest != known && count <= limit; newest = newest->older, count++) {
        struct ranked_partition item = {(uint64_t)newest->token - (uint64_t)INT64_MIN, newest};
        buffer_append(ranked, &item, sizeof(item));
    }
}

enum status sorted_view_of_partitions(struct memtable *memtable, enum sorting sorting,
                                      struct sorted_items *items, struct error *error) {
    /* The view is taken first, so that it holds none that is newer than `newest`. */
    sorted_view_release(memtable, items->view);
    items->view = acquire_view(memtable, &memtable->sorted_partitions);
    const struct partition *newest = memtable->newest_partition;

    struct buffer *ranked = &items->scratch;
    buffer_clear(ranked);
    buffer_clear(&items->recent);
    collect_partitions(newest, items->view, sorting == SORTING_BRIEF ? BRIEF_SORT_COUNT : SIZE_MAX,
                       ranked);
    size_t count = BUFFER_COUNT(ranked, struct ranked_partition);
    enum status status = check_effort(items, count, sorting, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (ranked->failed ||
        !sort_partitions(BUFFER_ITEMS(ranked, struct ranked_partition), count, &items->recent)) {
        return error_no_memory(error);
    }
    buffer_shrink(ranked, KEPT_BUFFER_BYTES);
    if (!is_worth_sharing(items, count, sorting)) {
        return STATUS_OK;
    }

    struct sorted_view *view = merge_into_view(memtable, items, search_partition);
    if (view == NULL) {
        return error_no_memory(error);
    }
    view->newest_partition = newest;
    adopt_view(memtable, &memtable->sorted_partitions, view, items);
    return STATUS_OK;
}
