/* The sorting that writes leave to readers. Private to this folder. Any thread may call these. */
#ifndef MEMTABLE_SORTED_VIEW_H
#define MEMTABLE_SORTED_VIEW_H

#include "memtable/layout.h"

/* Entries or partitions as two sorted arrays: a shared view, and what was written since. */
struct sorted_items {
    struct sorted_view *view; /* May be NULL. */
    struct buffer recent;     /* Of `const void *`, like a view's items. */
    struct buffer scratch;
};

enum {
    /* What the loop thread may sort or merge for one read. */
    BRIEF_SORT_COUNT = 2048
};

enum sorting {
    SORTING_BRIEF,  /* STATUS_WOULD_BLOCK if there is much to sort. */
    SORTING_SHARED, /* Leaves its work for the next reader. */
    SORTING_ONCE,   /* For a flush, after which nobody needs it. */
};

/* Each replaces what `items` held. */
enum status sorted_view_of_entries(struct memtable *memtable, struct partition *partition,
                                   enum sorting sorting, struct sorted_items *items,
                                   struct error *error);
enum status sorted_view_of_partitions(struct memtable *memtable, enum sorting sorting,
                                      struct sorted_items *items, struct error *error);

/* Accepts a NULL view. */
void sorted_view_release(struct memtable *memtable, struct sorted_view *view);

/* For the memtable's end. */
void sorted_view_release_all(struct memtable *memtable);

struct entry_position {
    enum row_kind kind;
    struct bytes clustering;
};

static inline struct entry_position entry_position_of(const struct entry *entry) {
    const uint8_t *key = entry->row + 1;
    return (struct entry_position){entry->row[0], load_sized(&key)};
}

static inline int entry_compare_to(const struct entry *entry, struct entry_position position) {
    struct entry_position own = entry_position_of(entry);
    return row_compare_position(own.kind, own.clustering, position.kind, position.clustering);
}

/* The first of the sorted items that is at or after the position. */
size_t entries_lower_bound(const void *const *entries, size_t count,
                           struct entry_position position);
size_t partitions_lower_bound(const void *const *partitions, size_t count,
                              struct partition_key key);

#endif
