#include "memtable/memtable_cursor.h"

#include "memtable/boundaries.h"
#include "row/merge.h"

#include <assert.h>

/* Past this many versions of a row, or range deletions in a partition, ask for a flush. */
enum {
    CLUTTER_COUNT = 1024
};

static struct memtable_cursor *own_cursor(struct cursor *cursor) {
    return CONTAINER_OF(cursor, struct memtable_cursor, cursor);
}

static void note_clutter(struct memtable_cursor *self, size_t count) {
    if (count > CLUTTER_COUNT) {
        atomic_store_explicit(&self->memtable->is_cluttered, true, memory_order_relaxed);
    }
}

static enum status enter_partition(struct memtable_cursor *self, struct partition *partition,
                                   struct error *error) {
    self->cursor.has_partition = partition != NULL;
    if (partition == NULL) {
        return STATUS_OK;
    }
    self->cursor.partition = partition_key_in(partition);

    enum status status =
        sorted_view_of_entries(self->memtable, partition, self->sorting, &self->sorted, error);
    if (status != STATUS_OK) {
        return status;
    }

    const struct sorted_view *view = self->sorted.view;
    self->stretches[0].entries = view == NULL ? NULL : view->items;
    self->stretches[0].count = view == NULL ? 0 : view->count;
    self->stretches[1].entries = BUFFER_ITEMS(&self->sorted.recent, const void *);
    self->stretches[1].count = BUFFER_COUNT(&self->sorted.recent, void *);

    note_clutter(self,
                 boundaries_resolve(partition->range_deletions, self->sequence, &self->boundaries));
    return self->boundaries.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status find_partition(struct cursor *cursor, struct partition_key key,
                                  struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    return enter_partition(self, memtable_find_partition(self->memtable, key), error);
}

static enum status enter_indexed_partition(struct memtable_cursor *self, struct error *error) {
    enum {
        PREFETCH_DISTANCE = 4,
        CACHE_LINE_BYTES = 64
    };
    const struct sorted_view *view = self->partitions;
    size_t index = self->partition_index;

    /* Token order is random order in memory. */
    if (index + PREFETCH_DISTANCE < view->count) {
        const char *upcoming = view->items[index + PREFETCH_DISTANCE];
        for (int line = -1; line <= 2; line++) {
            __builtin_prefetch(upcoming + (ptrdiff_t)line * CACHE_LINE_BYTES);
        }
    }
    return enter_partition(self, index < view->count ? (void *)view->items[index] : NULL, error);
}

static enum status seek_partition(struct cursor *cursor, struct partition_key key,
                                  struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    assert(self->partitions == NULL);
    enum status status =
        sorted_view_of_partitions(self->memtable, self->sorting, &self->partitions, error);
    if (status != STATUS_OK) {
        return status;
    }

    size_t low = 0;
    size_t high = self->partitions->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (partition_key_compare(partition_key_in(self->partitions->items[middle]), key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    self->partition_index = low;
    return enter_indexed_partition(self, error);
}

static enum status next_partition(struct cursor *cursor, struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    self->partition_index++;
    return enter_indexed_partition(self, error);
}

static size_t range_front(struct index_range range, bool reversed) {
    return reversed ? range.high - 1 : range.low;
}

static void range_pop(struct index_range *range, bool reversed) {
    range->high -= reversed;
    range->low += !reversed;
}

/* The stretch's next entry that this read may see, or NULL. */
static const struct entry *peek(const struct memtable_cursor *self, struct entry_stretch *stretch) {
    while (stretch->left.low < stretch->left.high) {
        const struct entry *entry = stretch->entries[range_front(stretch->left, self->reversed)];
        if (load_u32(entry->sequence) <= self->sequence) {
            return entry;
        }
        range_pop(&stretch->left, self->reversed);
    }
    return NULL;
}

static bool comes_first(const struct memtable_cursor *self, const struct entry *entry,
                        struct entry_position position) {
    return (entry_compare_to(entry, position) < 0) != self->reversed;
}

/* Merges the stretch's entries at the position of the cursor's row into that row. */
static enum status merge_versions(struct memtable_cursor *self, struct entry_stretch *stretch,
                                  struct error *error) {
    struct row_buffer *row = &self->cursor.row;
    struct entry_position position = {row->row.kind, row->row.clustering};
    size_t count = 0;
    for (const struct entry *entry = peek(self, stretch);
         entry != NULL && entry_compare_to(entry, position) == 0; entry = peek(self, stretch)) {
        enum status status = row_decode(entry_row(entry), &self->version, error);
        if (status != STATUS_OK) {
            return status;
        }
        if (!row_merge(row, &self->version.row, &self->scratch)) {
            return error_no_memory(error);
        }
        range_pop(&stretch->left, self->reversed);
        note_clutter(self, ++count);
    }
    return STATUS_OK;
}

static struct stamp deletion_before(const struct memtable_cursor *self, size_t index) {
    return index == 0 ? STAMP_NONE
                      : BUFFER_ITEMS(&self->boundaries, struct boundary)[index - 1].deletion;
}

static enum status next_row(struct cursor *cursor, struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    struct entry_stretch *stretch = &self->stretches[1];
    const struct entry *entry = peek(self, stretch);
    const struct entry *shared = peek(self, &self->stretches[0]);
    if (shared != NULL && (entry == NULL || comes_first(self, shared, entry_position_of(entry)))) {
        stretch = &self->stretches[0];
        entry = shared;
    }

    cursor->has_row = true;
    if (self->boundaries_left.low < self->boundaries_left.high) {
        size_t index = range_front(self->boundaries_left, self->reversed);
        const struct boundary *boundary = &BUFFER_ITEMS(&self->boundaries, struct boundary)[index];
        struct entry_position position = {ROW_BOUNDARY, boundary->clustering};
        if (entry == NULL || !comes_first(self, entry, position)) {
            range_pop(&self->boundaries_left, self->reversed);
            return row_make_boundary(&cursor->row, boundary->clustering,
                                     deletion_before(self, index), boundary->deletion)
                       ? STATUS_OK
                       : error_no_memory(error);
        }
    }
    if (entry == NULL) {
        cursor->has_row = false;
        return STATUS_OK;
    }

    range_pop(&stretch->left, self->reversed);
    enum status status = row_decode(entry_row(entry), &cursor->row, error);
    if (status == STATUS_OK && shared != NULL) {
        status = merge_versions(self, &self->stretches[0], error);
    }
    return status == STATUS_OK ? merge_versions(self, &self->stretches[1], error) : status;
}

/* Heads sort first, so a partition without one is told by its first entry. */
static size_t count_heads(const struct entry_stretch *stretch) {
    if (stretch->count == 0 || entry_position_of(stretch->entries[0]).kind != ROW_HEAD) {
        return 0;
    }
    return entries_lower_bound(stretch->entries, stretch->count,
                               (struct entry_position){ROW_BOUNDARY, {0}});
}

static enum status read_head(struct cursor *cursor, struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    for (size_t index = 0; index < ARRAY_LENGTH(self->stretches); index++) {
        self->stretches[index].left = (struct index_range){0, count_heads(&self->stretches[index])};
    }
    self->boundaries_left = (struct index_range){0};
    self->reversed = false;
    return next_row(cursor, error);
}

static size_t find_bound(const struct entry_stretch *stretch, struct bytes bound) {
    if (bound.length == 0) {
        return count_heads(stretch);
    }
    if (bound.data[0] == KEY_AFTER_PREFIX) {
        return stretch->count;
    }
    return entries_lower_bound(stretch->entries, stretch->count,
                               (struct entry_position){ROW_BOUNDARY, bound});
}

static enum status open_slice(struct cursor *cursor, struct slice slice, bool reversed,
                              struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    for (size_t index = 0; index < ARRAY_LENGTH(self->stretches); index++) {
        struct entry_stretch *stretch = &self->stretches[index];
        stretch->left =
            (struct index_range){find_bound(stretch, slice.start), find_bound(stretch, slice.end)};
    }

    struct index_range inside = {boundaries_lower_bound(&self->boundaries, slice.start),
                                 boundaries_lower_bound(&self->boundaries, slice.end)};
    self->boundaries_left = inside;
    self->reversed = reversed;
    cursor->open_deletion = deletion_before(self, reversed ? inside.high : inside.low);
    return next_row(cursor, error);
}

void memtable_cursor_open(struct memtable_cursor *cursor, struct memtable *memtable,
                          uint64_t sequence, enum sorting sorting) {
    static const struct cursor_operations operations = {
        find_partition, seek_partition, next_partition, read_head, open_slice, next_row};
    assert(cursor->memtable == NULL && sequence >= memtable->first_sequence);

    cursor->cursor.operations = &operations;
    cursor->cursor.first_token = INT64_MIN;
    cursor->memtable = memtable;
    cursor->sequence = sequence - memtable->first_sequence;
    cursor->sorting = sorting;
}

void memtable_cursor_close(struct memtable_cursor *cursor) {
    sorted_view_release(cursor->memtable, cursor->partitions);
    sorted_view_release(cursor->memtable, cursor->sorted.view);
    cursor->partitions = NULL;
    cursor->sorted.view = NULL;
    cursor->memtable = NULL;
}

void memtable_cursor_free(struct memtable_cursor *cursor) {
    buffer_free(&cursor->cursor.row.cells);
    buffer_free(&cursor->sorted.recent);
    buffer_free(&cursor->sorted.scratch);
    buffer_free(&cursor->boundaries);
    buffer_free(&cursor->version.cells);
    buffer_free(&cursor->scratch.cells);
}
