#include "memtable/memtable_cursor.h"

#include "memtable/boundaries.h"
#include "row/merge.h"

#include <assert.h>
#include <sys/param.h>

enum {
    /* Past this many versions of a row, or range deletions in a partition, ask for a flush. */
    CLUTTER_COUNT = 1024,
    /* Up to this many cells in all, merging versions in pairs is the quicker way. */
    FEW_CELL_COUNT = 64,
    KEPT_BUFFER_BYTES = 128 * 1024,
};

static struct memtable_cursor *own_cursor(struct cursor *cursor) {
    return CONTAINER_OF(cursor, struct memtable_cursor, cursor);
}

static void note_clutter(struct memtable_cursor *self, size_t count) {
    if (count > CLUTTER_COUNT) {
        atomic_store_explicit(&self->memtable->is_cluttered, true, memory_order_relaxed);
    }
}

static void list_arrays(const struct sorted_items *sorted, struct item_array arrays[2]) {
    const struct sorted_view *view = sorted->view;
    arrays[0].items = view == NULL ? NULL : view->items;
    arrays[0].count = view == NULL ? 0 : view->count;
    arrays[1].items = BUFFER_ITEMS(&sorted->recent, const void *);
    arrays[1].count = BUFFER_COUNT(&sorted->recent, void *);
}

/* Partitions */

static enum status enter_partition(struct memtable_cursor *self, struct partition *partition,
                                   struct error *error) {
    self->cursor.has_partition = partition != NULL;
    if (partition == NULL) {
        return STATUS_OK;
    }
    self->cursor.partition = partition_key_in(partition);

    enum status status = sorted_view_of_entries(self->memtable, partition, self->reading.sorting,
                                                &self->sorted_entries, error);
    if (status != STATUS_OK) {
        return status;
    }

    list_arrays(&self->sorted_entries, self->entries);
    note_clutter(self, boundaries_resolve(partition->range_deletions, self->reading.sequence,
                                          &self->boundaries));
    return self->boundaries.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status find_partition(struct cursor *cursor, struct partition_key key,
                                  struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    return enter_partition(self, memtable_find_partition(self->memtable, key), error);
}

/* Token order is random order in memory. */
static void prefetch_partition(const struct item_array *array) {
    enum {
        PREFETCH_DISTANCE = 4
    };
    if (array->left.low + PREFETCH_DISTANCE < array->count) {
        const uint8_t *upcoming = array->items[array->left.low + PREFETCH_DISTANCE];
        bytes_prefetch((struct bytes){upcoming - CACHE_LINE_BYTES, 4 * (size_t)CACHE_LINE_BYTES});
    }
}

static const struct partition *peek_partition(const struct item_array *array) {
    return array->left.low < array->count ? array->items[array->left.low] : NULL;
}

static enum status next_partition(struct cursor *cursor, struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    const struct partition *shared = peek_partition(&self->partitions[0]);
    const struct partition *recent = peek_partition(&self->partitions[1]);
    bool takes_recent =
        shared == NULL || (recent != NULL && partition_key_compare(partition_key_in(recent),
                                                                   partition_key_in(shared)) < 0);
    prefetch_partition(&self->partitions[takes_recent]);
    self->partitions[takes_recent].left.low++;
    return enter_partition(self, (struct partition *)(takes_recent ? recent : shared), error);
}

static enum status seek_partition(struct cursor *cursor, struct partition_key key,
                                  struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    enum status status = sorted_view_of_partitions(self->memtable, self->reading.sorting,
                                                   &self->sorted_partitions, error);
    if (status != STATUS_OK) {
        return status;
    }

    list_arrays(&self->sorted_partitions, self->partitions);
    for (size_t index = 0; index < ARRAY_LENGTH(self->partitions); index++) {
        struct item_array *array = &self->partitions[index];
        array->left.low = partitions_lower_bound(array->items, array->count, key);
    }
    return next_partition(cursor, error);
}

/* Rows */

static size_t range_front(struct index_range range, bool reversed) {
    return reversed ? range.high - 1 : range.low;
}

static void range_pop(struct index_range *range, bool reversed, size_t count) {
    range->high -= reversed ? count : 0;
    range->low += reversed ? 0 : count;
}

/* The array's next entry that this read may see, or NULL. */
static const struct entry *peek(const struct memtable_cursor *self, struct item_array *array) {
    while (array->left.low < array->left.high) {
        const struct entry *entry = array->items[range_front(array->left, self->reversed)];
        if (load_u32(entry->sequence) <= self->reading.sequence) {
            return entry;
        }
        range_pop(&array->left, self->reversed, 1);
    }
    return NULL;
}

static bool comes_first(const struct memtable_cursor *self, const struct entry *entry,
                        struct entry_position position) {
    return (entry_compare_to(entry, position) < 0) != self->reversed;
}

static const struct boundary *peek_boundary(const struct memtable_cursor *self) {
    return self->boundaries_left.low < self->boundaries_left.high
               ? &BUFFER_ITEMS(&self->boundaries,
                               struct boundary)[range_front(self->boundaries_left, self->reversed)]
               : NULL;
}

static struct stamp deletion_before(const struct memtable_cursor *self, size_t index) {
    return index == 0 ? STAMP_NONE
                      : BUFFER_ITEMS(&self->boundaries, struct boundary)[index - 1].deletion;
}

static enum status show_boundary(struct memtable_cursor *self, const struct boundary *boundary,
                                 struct error *error) {
    struct stamp before = deletion_before(self, range_front(self->boundaries_left, self->reversed));
    range_pop(&self->boundaries_left, self->reversed, 1);
    self->shown = NULL;
    self->cursor.has_row = true;
    return row_make_boundary(&self->cursor.row, boundary->clustering, before, boundary->deletion)
               ? STATUS_OK
               : error_no_memory(error);
}

static enum status show_next(struct memtable_cursor *self, struct error *error) {
    const struct entry *entry = peek(self, &self->entries[1]);
    const struct entry *shared = peek(self, &self->entries[0]);
    self->shown = &self->entries[1];
    if (shared != NULL && (entry == NULL || comes_first(self, shared, entry_position_of(entry)))) {
        self->shown = &self->entries[0];
        entry = shared;
    }

    self->cursor.has_more_cells = false;
    const struct boundary *boundary = peek_boundary(self);
    if (boundary != NULL &&
        (entry == NULL ||
         !comes_first(self, entry, (struct entry_position){ROW_BOUNDARY, boundary->clustering}))) {
        return show_boundary(self, boundary, error);
    }

    self->cursor.has_row = entry != NULL;
    if (entry != NULL) {
        struct entry_position position = entry_position_of(entry);
        self->cursor.row.row.kind = position.kind;
        self->cursor.row.row.clustering = position.clustering;
    }
    return STATUS_OK;
}

static enum status skip_rows(struct cursor *cursor, size_t count, struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    if (self->shown != NULL) {
        assert(count == cursor->run.count);
        range_pop(&self->shown->left, self->reversed, count);
    }
    return show_next(self, error);
}

/* Cells */

/* Takes the next entry that is a version of the row that is shown, or gives NULL. */
static const uint8_t *take_version(struct memtable_cursor *self) {
    struct entry_position position = {self->cursor.row.row.kind, self->cursor.row.row.clustering};
    for (size_t index = 0; index < ARRAY_LENGTH(self->entries); index++) {
        const struct entry *entry = peek(self, &self->entries[index]);
        int order = entry == NULL ? 0 : entry_compare_to(entry, position);
        assert(order == 0 || (order < 0) == self->reversed);
        if (entry != NULL && order == 0) {
            range_pop(&self->entries[index].left, self->reversed, 1);
            return entry->row;
        }
    }
    return NULL;
}

static size_t count_cells(const uint8_t *encoded_row) {
    return row_load_prefix(&encoded_row).cell_count;
}

static enum status take_piece(struct memtable_cursor *self, struct error *error) {
    bool has_memory =
        versions_take_piece(&self->versions, self->reading.piece_element_count, &self->cursor.row);
    self->cursor.has_more_cells = versions_count(&self->versions) > 0;
    return has_memory ? STATUS_OK : error_no_memory(error);
}

/* `known` are versions that are taken already. */
static enum status merge_many(struct memtable_cursor *self, const uint8_t *const *known,
                              size_t known_count, struct error *error) {
    buffer_clear(&self->versions.streams);
    for (size_t index = 0; index < known_count; index++) {
        versions_add(&self->versions, known[index]);
    }
    for (const uint8_t *version = take_version(self); version != NULL;
         version = take_version(self)) {
        versions_add(&self->versions, version);
        note_clutter(self, versions_count(&self->versions));
        if (self->reading.sorting == SORTING_BRIEF &&
            versions_count(&self->versions) > BRIEF_SORT_COUNT) {
            return error_set(error, STATUS_WOULD_BLOCK, "a row has many versions");
        }
    }
    return take_piece(self, error);
}

static enum status merge_versions(struct memtable_cursor *self, struct error *error) {
    const uint8_t *versions[FEW_CELL_COUNT + 1];
    const struct entry *shown = peek(self, self->shown);
    range_pop(&self->shown->left, self->reversed, 1);
    self->shown = NULL;

    size_t count = 0;
    size_t cell_count = 0;
    for (const uint8_t *version = shown->row; version != NULL; version = take_version(self)) {
        versions[count++] = version;
        cell_count += count_cells(version);
        if (cell_count > MIN(self->reading.piece_element_count, (size_t)FEW_CELL_COUNT)) {
            return merge_many(self, versions, count, error);
        }
    }

    bool has_memory = row_decode(shown->row, &self->cursor.row);
    for (size_t index = 1; index < count && has_memory; index++) {
        has_memory = row_decode(versions[index], &self->version) &&
                     row_merge(&self->cursor.row, &self->version.row, &self->scratch);
    }
    return has_memory ? STATUS_OK : error_no_memory(error);
}

static enum status read_cells(struct cursor *cursor, struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    if (cursor->has_more_cells) {
        return take_piece(self, error);
    }
    return self->shown == NULL ? STATUS_OK : merge_versions(self, error);
}

/* Runs */

/* Shortens the range to the entries that come before the key. */
static void stop_before(const struct memtable_cursor *self, struct bytes key,
                        struct index_range *range) {
    const void *const *items = self->shown->items + range->low;
    size_t count = range->high - range->low;
    if (self->reversed) {
        range->low +=
            entries_lower_bound(items, count, (struct entry_position){ROW_RANGE_DELETION, key});
    } else {
        range->high = range->low +
                      entries_lower_bound(items, count, (struct entry_position){ROW_BOUNDARY, key});
    }
}

static enum status find_run(struct cursor *cursor, const struct run_terms *terms,
                            struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    struct index_range range = self->shown->left;
    const struct entry *other = peek(self, &self->entries[self->shown == self->entries]);
    const struct boundary *boundary = peek_boundary(self);
    if (other != NULL) {
        stop_before(self, entry_position_of(other).clustering, &range);
    }
    if (boundary != NULL) {
        stop_before(self, boundary->clustering, &range);
    }
    if (terms->limit != NULL) {
        stop_before(self, *terms->limit, &range);
    }

    const void *const *first = self->shown->items + range_front(self->shown->left, self->reversed);
    return memtable_run_find(self, terms, first, range.high - range.low, error);
}

/* Slices */

/* Heads sort first, so a partition without one is told by its first entry. */
static size_t count_heads(const struct item_array *array) {
    if (array->count == 0 || entry_position_of(array->items[0]).kind != ROW_HEAD) {
        return 0;
    }
    return entries_lower_bound(array->items, array->count,
                               (struct entry_position){ROW_BOUNDARY, {0}});
}

static enum status open_head(struct cursor *cursor, struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    for (size_t index = 0; index < ARRAY_LENGTH(self->entries); index++) {
        self->entries[index].left = (struct index_range){0, count_heads(&self->entries[index])};
    }
    self->boundaries_left = (struct index_range){0};
    self->reversed = false;
    return show_next(self, error);
}

static size_t find_bound(const struct item_array *array, struct bytes bound) {
    if (bound.length == 0) {
        return count_heads(array);
    }
    if (bound.data[0] == KEY_AFTER_PREFIX) {
        return array->count;
    }
    return entries_lower_bound(array->items, array->count,
                               (struct entry_position){ROW_BOUNDARY, bound});
}

static enum status open_slice(struct cursor *cursor, struct slice slice, bool reversed,
                              struct error *error) {
    struct memtable_cursor *self = own_cursor(cursor);
    for (size_t index = 0; index < ARRAY_LENGTH(self->entries); index++) {
        struct item_array *array = &self->entries[index];
        array->left =
            (struct index_range){find_bound(array, slice.start), find_bound(array, slice.end)};
    }

    struct index_range inside = {boundaries_lower_bound(&self->boundaries, slice.start),
                                 boundaries_lower_bound(&self->boundaries, slice.end)};
    self->boundaries_left = inside;
    self->reversed = reversed;
    cursor->open_deletion = deletion_before(self, reversed ? inside.high : inside.low);
    return show_next(self, error);
}

void memtable_cursor_open(struct memtable_cursor *cursor, struct memtable *memtable,
                          struct memtable_reading reading) {
    static const struct cursor_operations operations = {
        find_partition, seek_partition, next_partition, open_head,
        open_slice,     skip_rows,      read_cells,     find_run};
    assert(cursor->memtable == NULL && reading.sequence >= memtable->first_sequence);

    cursor->cursor.operations = &operations;
    cursor->cursor.first_token = INT64_MIN;
    cursor->cursor.highest_timestamp = INT64_MAX;
    cursor->memtable = memtable;
    cursor->reading = reading;
    cursor->reading.sequence -= memtable->first_sequence;
}

static void shrink_buffers(struct memtable_cursor *cursor, size_t kept_bytes) {
    struct buffer *buffers[] = {&cursor->cursor.row.cells,
                                &cursor->sorted_partitions.recent,
                                &cursor->sorted_partitions.scratch,
                                &cursor->sorted_entries.recent,
                                &cursor->sorted_entries.scratch,
                                &cursor->boundaries,
                                &cursor->versions.streams,
                                &cursor->version.cells,
                                &cursor->scratch.cells,
                                &cursor->run.values};
    for (size_t index = 0; index < ARRAY_LENGTH(buffers); index++) {
        buffer_shrink(buffers[index], kept_bytes);
    }
}

void memtable_cursor_close(struct memtable_cursor *cursor) {
    sorted_view_release(cursor->memtable, cursor->sorted_partitions.view);
    sorted_view_release(cursor->memtable, cursor->sorted_entries.view);
    cursor->sorted_partitions.view = NULL;
    cursor->sorted_entries.view = NULL;
    cursor->memtable = NULL;
    shrink_buffers(cursor, KEPT_BUFFER_BYTES);
}

void memtable_cursor_free(struct memtable_cursor *cursor) {
    shrink_buffers(cursor, 0);
}
