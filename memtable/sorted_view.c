#include "memtable/sorted_view.h"

#include <stdlib.h>

enum {
    BRIEF_SORT_COUNT = 2048,
    BRIEF_COPY_COUNT = 64 * 1024,
    /* A read sorts this many entries anew rather than keep a view of them. */
    UNSHARED_COUNT = 32,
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

/* Places each recent entry by binary search, so the old ones are copied without being touched. */
static void merge_into_view(struct sorted_view *view, const struct sorted_entries *entries) {
    const struct sorted_view *old = entries->view;
    const void **recent = BUFFER_ITEMS(&entries->recent, const void *);
    size_t recent_count = BUFFER_COUNT(&entries->recent, void *);
    size_t copied = 0;

    for (size_t index = 0; index <= recent_count; index++) {
        if (old != NULL) {
            size_t stretch = old->count - copied;
            if (index < recent_count) {
                stretch = entries_lower_bound(old->items + copied, stretch,
                                              entry_position_of(recent[index]));
            }
            memcpy(view->items + view->count, old->items + copied, stretch * sizeof(void *));
            view->count += stretch;
            copied += stretch;
        }
        if (index < recent_count) {
            view->items[view->count++] = recent[index];
        }
    }
}

static enum status too_much_to_sort(struct error *error) {
    return error_set(error, STATUS_WOULD_BLOCK, "the memtable needs sorting");
}

enum status sorted_view_of_entries(struct memtable *memtable, struct partition *partition,
                                   enum sorting sorting, struct sorted_entries *entries,
                                   struct error *error) {
    sorted_view_release(memtable, entries->view);
    struct sorted_view *old = acquire_view(memtable, &partition->sorted_entries);
    entries->view = old;

    const struct chunk *chunk = old == NULL ? &partition->first_chunk : old->next_chunk;
    size_t offset = old == NULL ? 0 : old->next_offset;
    size_t limit = sorting == SORTING_BRIEF ? BRIEF_SORT_COUNT : SIZE_MAX;
    buffer_clear(&entries->recent);
    collect_entries(&chunk, &offset, limit, &entries->recent);

    /* Copying the view for every few entries would be quadratic, so the threshold grows with it. */
    size_t count = BUFFER_COUNT(&entries->recent, void *);
    size_t old_count = old == NULL ? 0 : old->count;
    bool renews =
        sorting != SORTING_ONCE && count > UNSHARED_COUNT && count * count > old_count / 8;
    if (count > limit || (renews && sorting == SORTING_BRIEF && old_count > BRIEF_COPY_COUNT)) {
        return too_much_to_sort(error);
    }

    void *scratch = buffer_reserve(&entries->scratch, count / 2 * sizeof(void *));
    if (entries->recent.failed || scratch == NULL) {
        return error_no_memory(error);
    }
    sort_entries(BUFFER_ITEMS(&entries->recent, const void *), count, scratch);
    if (!renews) {
        return STATUS_OK;
    }

    struct sorted_view *view = allocate_view(memtable, old_count + count);
    if (view == NULL) {
        return error_no_memory(error);
    }
    merge_into_view(view, entries);
    view->next_chunk = chunk;
    view->next_offset = offset;
    share_view(memtable, &partition->sorted_entries, view);

    sorted_view_release(memtable, old);
    entries->view = view;
    buffer_clear(&entries->recent);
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
                            struct sorted_view *view) {
    struct ranked_partition *dealt = calloc(count + 1, sizeof(*dealt));
    uint32_t *ends = calloc(count + 1, sizeof(*ends));
    bool has_room = dealt != NULL && ends != NULL;
    if (has_room) {
        deal_partitions(ranked, count, dealt, ends);
        for (size_t range = 0, start = 0; range < count; start = ends[range++]) {
            if (ends[range] - start > 1) {
                qsort(dealt + start, ends[range] - start, sizeof(*dealt), compare_ranked);
            }
        }
        for (; view->count < count; view->count++) {
            view->items[view->count] = dealt[view->count].partition;
        }
    }
    free(dealt);
    free(ends);
    return has_room;
}

static void collect_partitions(struct memtable *memtable, struct buffer *ranked) {
    pthread_mutex_lock(&memtable->lock);
    buffer_reserve(ranked, memtable->partition_count * sizeof(struct ranked_partition));
    for (size_t index = 0; index < (size_t)1 << memtable->slot_bits; index++) {
        const struct slot *slot = &memtable->slots[index];
        struct ranked_partition item = {0, slot->partition};
        if (item.partition != NULL) {
            item.rank = (uint64_t)slot->token - (uint64_t)INT64_MIN;
            buffer_append(ranked, &item, sizeof(item));
        }
    }
    pthread_mutex_unlock(&memtable->lock);
}

enum status sorted_view_of_partitions(struct memtable *memtable, enum sorting sorting,
                                      struct sorted_view **view_out, struct error *error) {
    size_t needed_count = memtable->partition_count;
    struct sorted_view *view = acquire_view(memtable, &memtable->sorted_partitions);
    if (view != NULL && view->complete_count >= needed_count) {
        *view_out = view;
        return STATUS_OK;
    }
    sorted_view_release(memtable, view);
    if (sorting == SORTING_BRIEF && needed_count > BRIEF_SORT_COUNT) {
        return too_much_to_sort(error);
    }

    struct buffer ranked = {0};
    collect_partitions(memtable, &ranked);
    size_t count = BUFFER_COUNT(&ranked, struct ranked_partition);
    view = ranked.failed ? NULL : allocate_view(memtable, count);
    bool is_sorted = view != NULL &&
                     sort_partitions(BUFFER_ITEMS(&ranked, struct ranked_partition), count, view);
    buffer_free(&ranked);
    if (!is_sorted) {
        sorted_view_release(memtable, view);
        return error_no_memory(error);
    }

    view->complete_count = needed_count;
    share_view(memtable, &memtable->sorted_partitions, view);
    *view_out = view;
    return STATUS_OK;
}
