#include "compaction/file_order.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    /* A walk that finds this many more files without its partition leaves word for the next. */
    NOTEWORTHY_ABSENT_COUNT = 8,
    NOTES_PER_FILE = 2,
};

/* Sorted by mark, and then by where a read enters the file. */
struct order_entry {
    uint32_t mark;
    uint32_t file;
    uint32_t reaching_file; /* Of this one and the mark's earlier ones, the one that ends last. */
};

/* Keeps a station that fell silent long ago from costing a look at each file since. */
struct absence_note {
    int64_t token;
    uint32_t counts[2]; /* By direction. */
};

struct file_order {
    struct order_entry *entries[2]; /* By direction. */
    size_t entry_count;
    size_t file_count;

    uint32_t *heads;
    size_t deleting_count;
    size_t head_count;

    pthread_mutex_t lock; /* Guards the notes. */
    struct absence_note *notes;
    size_t note_count;
};

/* Negative if the first key comes first in this direction. */
static int compare_keys(struct bytes left, struct bytes right, bool reversed) {
    return reversed ? bytes_compare(right, left) : bytes_compare(left, right);
}

static struct bytes entry_key(struct key_bounds bounds, bool reversed) {
    return reversed ? bounds.highest : bounds.lowest;
}

static struct bytes exit_key(struct key_bounds bounds, bool reversed) {
    return entry_key(bounds, !reversed);
}

static struct key_bounds bounds_of(const struct file_source *files, uint32_t file, uint32_t mark) {
    return file_bounds_for(&files[file].summary.bounds, mark);
}

/* Making it */

/* Returns how many entries the file has: its usual one, and one for each distinct outlier. */
static size_t list_entries(const struct file_bounds *bounds, uint32_t file,
                           struct order_entry *entries) {
    size_t count = 0;
    entries[count++] = (struct order_entry){BOUNDS_USUAL_MARK, file, file};
    for (const struct side_bounds *side = bounds->sides; side < bounds->sides + SIDE_COUNT;
         side++) {
        for (size_t index = 0; index < side->outlier_count; index++) {
            entries[count] = (struct order_entry){side->outliers[index].mark, file, file};
            size_t first = 0;
            while (entries[first].mark != entries[count].mark) {
                first++;
            }
            count += first == count;
        }
    }
    return count;
}

struct sorting_context {
    const struct file_source *files;
    bool reversed;
};

static int compare_entries(const void *left_entry, const void *right_entry, void *argument) {
    const struct order_entry *left = left_entry;
    const struct order_entry *right = right_entry;
    const struct sorting_context *context = argument;
    if (left->mark != right->mark) {
        return left->mark < right->mark ? -1 : 1;
    }
    return compare_keys(
        entry_key(bounds_of(context->files, left->file, left->mark), context->reversed),
        entry_key(bounds_of(context->files, right->file, right->mark), context->reversed),
        context->reversed);
}

static void sort_entries(struct order_entry *entries, size_t count,
                         struct sorting_context context) {
    qsort_r(entries, count, sizeof(*entries), compare_entries, &context);
    for (struct order_entry *entry = entries + 1; entry < entries + count; entry++) {
        struct key_bounds own = bounds_of(context.files, entry->file, entry->mark);
        struct key_bounds earlier = bounds_of(context.files, entry[-1].reaching_file, entry->mark);
        if (entry->mark == entry[-1].mark &&
            compare_keys(exit_key(own, context.reversed), exit_key(earlier, context.reversed),
                         context.reversed) < 0) {
            entry->reaching_file = entry[-1].reaching_file;
        }
    }
}

static void list_heads(struct file_order *order, const struct source_list *sources, int64_t wanted,
                       int64_t unwanted) {
    for (uint32_t file = 0; file < sources->file_count; file++) {
        if ((sources->files[file].summary.flags & (wanted | unwanted)) == wanted) {
            order->heads[order->head_count++] = file;
        }
    }
}

static struct file_order *create_order(const struct source_list *sources) {
    size_t most_count = sources->file_count * (1 + SIDE_COUNT * OUTLIER_MAX_COUNT);
    size_t note_count =
        sources->file_count < NOTEWORTHY_ABSENT_COUNT ? 0 : NOTES_PER_FILE * sources->file_count;
    struct file_order *order = calloc(1, sizeof(*order) + note_count * sizeof(struct absence_note) +
                                             2 * most_count * sizeof(struct order_entry) +
                                             sources->file_count * sizeof(uint32_t));
    if (order == NULL) {
        return NULL;
    }

    pthread_mutex_init(&order->lock, NULL);
    order->file_count = sources->file_count;
    order->note_count = note_count;
    order->notes = (void *)(order + 1);
    order->entries[0] = (void *)(order->notes + note_count);
    for (uint32_t file = 0; file < sources->file_count; file++) {
        order->entry_count += list_entries(&sources->files[file].summary.bounds, file,
                                           order->entries[0] + order->entry_count);
    }

    order->entries[1] = order->entries[0] + order->entry_count;
    memcpy(order->entries[1], order->entries[0], order->entry_count * sizeof(struct order_entry));
    sort_entries(order->entries[0], order->entry_count,
                 (struct sorting_context){sources->files, false});
    sort_entries(order->entries[1], order->entry_count,
                 (struct sorting_context){sources->files, true});

    order->heads = (void *)(order->entries[1] + order->entry_count);
    list_heads(order, sources, SUMMARY_DELETES_PARTITIONS, 0);
    order->deleting_count = order->head_count;
    list_heads(order, sources, SUMMARY_HAS_STATICS, SUMMARY_DELETES_PARTITIONS);
    return order;
}

struct file_order *file_order_of(const struct source_list *sources) {
    struct file_order *known = *sources->order;
    if (known != NULL) {
        return known;
    }

    struct file_order *order = create_order(sources);
    if (order != NULL && !atomic_compare_exchange_strong(sources->order, &known, order)) {
        file_order_destroy(order);
        return known;
    }
    return order;
}

void file_order_destroy(struct file_order *order) {
    if (order != NULL) {
        pthread_mutex_destroy(&order->lock);
        free(order);
    }
}

const uint32_t *file_order_heads(const struct file_order *order, bool wants_statics,
                                 size_t *count_out) {
    *count_out = wants_statics ? order->head_count : order->deleting_count;
    return order->heads;
}

/* Walking it */

/* Takes what earlier walks have found, or adds to it. */
static void exchange_note(struct order_walk *walk) {
    struct file_order *order = walk->order;
    struct absence_note *note = &order->notes[(uint32_t)walk->token % order->note_count];
    pthread_mutex_lock(&order->lock);
    if (note->token != walk->token && walk->absent_count > 0) {
        *note = (struct absence_note){.token = walk->token};
    }
    if (note->token == walk->token) {
        walk->absent_count = MAX(walk->absent_count, note->counts[walk->reversed]);
        note->counts[walk->reversed] = (uint32_t)walk->absent_count;
    }
    pthread_mutex_unlock(&order->lock);
    walk->noted_count = walk->absent_count;
}

static bool ends_before_slice(const struct order_walk *walk, struct key_bounds bounds) {
    return walk->reversed ? bytes_compare(bounds.lowest, walk->slice.end) >= 0
                          : bytes_compare(bounds.highest, walk->slice.start) < 0;
}

static bool starts_after_slice(const struct order_walk *walk, struct key_bounds bounds) {
    return walk->reversed ? bytes_compare(bounds.highest, walk->slice.start) < 0
                          : bytes_compare(bounds.lowest, walk->slice.end) >= 0;
}

static const struct order_entry *find_mark(struct order_range range, uint64_t mark) {
    while (range.next < range.end) {
        const struct order_entry *middle = range.next + (range.end - range.next) / 2;
        *(middle->mark < mark ? &range.next : &range.end) = middle + (middle->mark < mark);
    }
    return range.next;
}

/* Passes the files that end before the slice. Mostly there are none, so the first goes first. */
static void skip_to_slice(const struct order_walk *walk, struct order_range *range) {
    const struct order_entry *high = range->end;
    for (const struct order_entry *middle = range->next; range->next < high;
         middle = range->next + (high - range->next) / 2) {
        bool is_before =
            ends_before_slice(walk, bounds_of(walk->files, middle->reaching_file, middle->mark));
        *(is_before ? &range->next : &high) = middle + is_before;
    }
}

static void pass(struct order_walk *walk, struct order_range *range, bool is_absent) {
    const struct order_entry *first = walk->order->entries[walk->reversed];
    walk->absent_count +=
        is_absent && range == walk->ranges && range->next == first + walk->absent_count;
    walk->step_count++;
    range->next++;
}

/* Moves to the range's next file that matters, and gives where it is entered. */
static bool settle(struct order_walk *walk, struct order_range *range, struct bytes *key_out) {
    while (range->next < range->end) {
        const struct sstable_summary *summary = &walk->files[range->next->file].summary;
        struct key_bounds listed = file_bounds_for(&summary->bounds, range->next->mark);
        if (starts_after_slice(walk, listed)) {
            range->end = range->next;
            break;
        }

        struct key_bounds own = summary_bounds(summary, walk->token);
        bool is_listed_elsewhere =
            own.lowest.data != listed.lowest.data || own.highest.data != listed.highest.data;
        bool is_absent = is_listed_elsewhere || !summary_has_token(summary, walk->token);
        if (!is_absent && !ends_before_slice(walk, own)) {
            *key_out = entry_key(own, walk->reversed);
            return true;
        }
        pass(walk, range, is_absent);
    }
    return false;
}

static void show_nearest(struct order_walk *walk) {
    walk->has_file = false;
    for (size_t index = 0; index < ARRAY_LENGTH(walk->ranges); index++) {
        struct bytes key;
        if (settle(walk, &walk->ranges[index], &key) &&
            (!walk->has_file || compare_keys(key, walk->entry_key, walk->reversed) < 0)) {
            walk->has_file = true;
            walk->file = walk->ranges[index].next->file;
            walk->entry_key = key;
            walk->shown_range = index;
        }
    }
}

void order_walk_start(struct order_walk *walk, const struct source_list *sources, int64_t token,
                      struct slice slice, bool reversed) {
    struct file_order *order = *sources->order;
    *walk = (struct order_walk){.order = order,
                                .files = sources->files,
                                .token = token,
                                .slice = slice,
                                .reversed = reversed};
    if (order->note_count > 0) {
        exchange_note(walk);
    }

    const struct order_entry *entries = order->entries[reversed];
    struct order_range outliers = {entries + order->file_count, entries + order->entry_count};
    uint32_t mark = bounds_mark_of(token);
    outliers.next = find_mark(outliers, mark);
    outliers.end = find_mark(outliers, (uint64_t)mark + 1);
    walk->ranges[0] =
        (struct order_range){entries + walk->absent_count, entries + order->file_count};
    walk->ranges[1] = outliers;

    skip_to_slice(walk, &walk->ranges[0]);
    skip_to_slice(walk, &walk->ranges[1]);
    show_nearest(walk);
}

void order_walk_next(struct order_walk *walk, bool was_absent) {
    pass(walk, &walk->ranges[walk->shown_range], was_absent);
    show_nearest(walk);
    if (walk->absent_count >= walk->noted_count + NOTEWORTHY_ABSENT_COUNT) {
        exchange_note(walk);
    }
}
