#include "sstable/sstable_cursor.h"

#include "row/merge.h"
#include "sstable/descent.h"

enum {
    KEPT_BUFFER_BYTES = 32 * 1024
};

static struct sstable_cursor *own_cursor(struct cursor *cursor) {
    return CONTAINER_OF(cursor, struct sstable_cursor, cursor);
}

static bool is_same_place(struct block_place left, struct block_place right) {
    return left.row == right.row && left.mark == right.mark;
}

/* Partitions */

static enum status find_partition(struct cursor *cursor, struct partition_key key,
                                  struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    cursor->partition = key;
    cursor->has_partition = false;
    if (!summary_has_token(self->summary, key.token)) {
        return STATUS_OK;
    }

    enum status status = descent_hold_root(self, error);
    if (status != STATUS_OK) {
        return status;
    }

    const struct index *root = self->down.root;
    const struct index_entry *child =
        &root->entries[index_find_child(root, &(struct position){key, ROW_HEAD, {0}})];
    struct extent filter = {child->extent.offset + child->extent.length, child->filter_length};
    return sstable_test_filter(self->table, self->loader, filter, key.token, &cursor->has_partition,
                               error);
}

/* Of what stands at the place that was just sought, which is not the block's end. */
static struct partition_key partition_at(const struct sstable_cursor *self,
                                         struct block_place place) {
    const struct block_reader *reader = &self->down.reader;
    if (descent_is_one_run(self)) {
        return descent_entry(self)->first.partition;
    }

    const struct block_partition *partition = &reader->block->partitions[reader->partition];
    bool is_past =
        is_same_place(place, (struct block_place){partition[1].first_row, partition[1].first_mark});
    return partition[is_past].key;
}

static enum status enter_partition(struct sstable_cursor *self, struct partition_key key,
                                   const struct position *sought, struct error *error) {
    /* A search among rows that are out of order can go back, and a scan would then never end. */
    int order = partition_key_compare(key, sought->partition);
    if (order < 0 || (order == 0 && sought->kind != ROW_HEAD)) {
        return sstable_refuse(self->table, descent_entry(self)->extent.offset,
                              "the rows are out of order", error);
    }

    buffer_assign(&self->partition_key, key.bytes);
    self->cursor.partition = (struct partition_key){key.token, buffer_bytes(&self->partition_key)};
    self->cursor.has_partition = true;
    return self->partition_key.failed ? error_no_memory(error) : STATUS_OK;
}

/* Goes to the partition of the first row that is not before the position. */
static enum status enter_partition_from(struct sstable_cursor *self,
                                        const struct position *position, struct error *error) {
    struct block_place place;
    self->cursor.has_partition = false;
    enum status status = descent_seek(self, position, &place, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (!is_same_place(place, descent_block_end(self))) {
        return enter_partition(self, partition_at(self, place), position, error);
    }

    const struct position *next = descent_edge(self, false);
    if (next == NULL) {
        descent_release(self);
        return STATUS_OK;
    }
    return enter_partition(self, next->partition, position, error);
}

static enum status seek_partition(struct cursor *cursor, struct partition_key key,
                                  struct error *error) {
    return enter_partition_from(own_cursor(cursor), &(struct position){key, ROW_HEAD, {0}}, error);
}

static enum status next_partition(struct cursor *cursor, struct error *error) {
    struct position after = {cursor->partition, ROW_RANGE_DELETION, SLICE_ALL.end};
    return enter_partition_from(own_cursor(cursor), &after, error);
}

/* Rows */

/* Finds the slice's rows in the current block, given the place that they are entered from. */
static enum status bound_rows(struct sstable_cursor *self, struct block_place entry,
                              struct error *error) {
    struct block_place exit = entry;
    enum status status =
        descent_find_place(self, self->reversed ? &self->start : &self->end, &exit, error);
    self->low = self->reversed ? exit : entry;
    self->high = self->reversed ? entry : exit;
    self->continues =
        is_same_place(exit, self->reversed ? (struct block_place){0, 0} : descent_block_end(self));
    return status;
}

/* Asks the index first, so that no block is loaded only to find the slice over. */
static enum status continue_in_next_block(struct sstable_cursor *self, struct error *error) {
    const struct position *edge = descent_edge(self, self->reversed);
    self->continues = edge != NULL && (self->reversed ? position_compare(edge, &self->start) > 0
                                                      : position_compare(edge, &self->end) < 0);
    if (!self->continues) {
        return STATUS_OK;
    }

    enum status status = descent_step(self, self->reversed, error);
    if (status == STATUS_OK && !descent_is_one_run(self)) {
        status = descent_hold_block(self, error);
    }
    return status == STATUS_OK
               ? bound_rows(self,
                            self->reversed ? descent_block_end(self) : (struct block_place){0, 0},
                            error)
               : status;
}

static size_t front_row(const struct sstable_cursor *self) {
    return self->reversed ? self->high.row - 1 : self->low.row;
}

static const struct block_mark *front_mark(const struct sstable_cursor *self) {
    return &self->down.reader.block->marks[self->reversed ? self->high.mark - 1 : self->low.mark];
}

static enum status show_front(struct sstable_cursor *self, struct error *error) {
    struct row *row = &self->cursor.row.row;
    bool has_marks = self->low.mark < self->high.mark;
    enum status status = has_marks ? descent_hold_block(self, error) : STATUS_OK;
    if (status != STATUS_OK) {
        return status;
    }

    self->shows_mark = has_marks && (self->low.row >= self->high.row ||
                                     (self->reversed ? front_mark(self)->row >= self->high.row
                                                     : front_mark(self)->row <= self->low.row));
    if (self->shows_mark) {
        buffer_clear(&self->clustering);
        buffer_append_bytes(&self->clustering, front_mark(self)->clustering);
        status = self->clustering.failed ? error_no_memory(error) : STATUS_OK;
    } else {
        status = descent_read_key(self, front_row(self), &self->clustering, error);
    }

    row->kind = self->shows_mark ? front_mark(self)->kind : ROW_REGULAR;
    row->clustering = buffer_bytes(&self->clustering);
    self->cursor.has_row = true;
    return status;
}

static enum status show_next(struct sstable_cursor *self, struct error *error) {
    self->cursor.has_row = false;
    self->cursor.has_more_cells = false;
    self->borrows_cells = false;
    for (;;) {
        bool has_more = self->low.row < self->high.row || self->low.mark < self->high.mark;
        if (!has_more && !self->continues) {
            return STATUS_OK;
        }

        enum status status = descent_hold_entry(self, error);
        if (status == STATUS_OK) {
            status = has_more ? show_front(self, error) : continue_in_next_block(self, error);
        }
        if (status != STATUS_OK || has_more) {
            return status;
        }
    }
}

static enum status skip_rows(struct cursor *cursor, size_t count, struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    struct block_place *front = self->reversed ? &self->high : &self->low;
    *(self->shows_mark ? &front->mark : &front->row) += self->reversed ? -count : count;
    return show_next(self, error);
}

static enum status open_head(struct cursor *cursor, struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    cursor->has_row = false;
    if (!(self->summary->flags & (SUMMARY_HAS_STATICS | SUMMARY_DELETES_PARTITIONS))) {
        return STATUS_OK;
    }

    self->start = (struct position){cursor->partition, ROW_HEAD, {0}};
    self->end = (struct position){cursor->partition, ROW_BOUNDARY, {0}};
    self->reversed = false;
    enum status status = descent_seek(self, &self->start, &self->low, error);
    if (status == STATUS_OK) {
        status = descent_find_place(self, &self->end, &self->high, error);
    }
    self->high.row = self->low.row;
    self->continues = false;
    return status == STATUS_OK ? show_next(self, error) : status;
}

/* The block restates whatever is open at its start, so the answer is always within it. */
static enum status find_open_deletion(struct sstable_cursor *self, struct block_place place,
                                      struct error *error) {
    const struct block_reader *reader = &self->down.reader;
    const struct block *block = reader->block;
    if (block == NULL || block->mark_count == 0 || reader->partition == block->partition_count ||
        partition_key_compare(block->partitions[reader->partition].key, self->cursor.partition) !=
            0) {
        return STATUS_OK;
    }

    const struct block_partition *partition = &block->partitions[reader->partition];
    bool is_behind =
        place.mark > partition->first_mark && block->marks[place.mark - 1].kind == ROW_BOUNDARY;
    if (!is_behind && place.mark == partition[1].first_mark) {
        return STATUS_OK;
    }
    if (!row_decode(block->marks[place.mark - is_behind].encoded, &self->scratch)) {
        return error_no_memory(error);
    }
    self->cursor.open_deletion =
        row_deletion(&self->scratch.row, is_behind ? COLUMN_DELETION : COLUMN_DELETION_BEFORE);
    return STATUS_OK;
}

static enum status open_slice(struct cursor *cursor, struct slice slice, bool reversed,
                              struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    cursor->has_row = false;
    cursor->open_deletion = STAMP_NONE;
    if (!key_bounds_overlap(summary_bounds(self->summary, cursor->partition.token), slice)) {
        return STATUS_OK;
    }

    self->start = (struct position){cursor->partition, ROW_BOUNDARY, slice.start};
    self->end = (struct position){cursor->partition, ROW_BOUNDARY, slice.end};
    self->reversed = reversed;
    struct block_place entry;
    enum status status = descent_seek(self, reversed ? &self->end : &self->start, &entry, error);
    if (status == STATUS_OK) {
        status = find_open_deletion(self, entry, error);
    }
    if (status == STATUS_OK) {
        status = bound_rows(self, entry, error);
    }
    return status == STATUS_OK ? show_next(self, error) : status;
}

/* Cells */

static enum status read_later_piece(struct sstable_cursor *self, struct error *error) {
    self->borrows_cells = false;
    enum status status = sstable_load_cells(self->table, self->loader, &self->next_piece_offset,
                                            &self->piece, error);
    if (status == STATUS_OK && !row_decode(self->piece.data, &self->cursor.row)) {
        status = error_no_memory(error);
    }
    return status;
}

static enum status read_first_piece(struct sstable_cursor *self, struct error *error) {
    enum status status = descent_hold_block(self, error);
    if (status != STATUS_OK) {
        return status;
    }

    const struct block *block = self->down.reader.block;
    struct extent extent = descent_entry(self)->extent;
    bool goes_on = block->continues && self->shows_mark == block_ends_with_mark(block) &&
                   (self->shows_mark ? front_mark(self) == &block->marks[block->mark_count - 1]
                                     : front_row(self) == block->row_count - 1);
    self->next_piece_offset = goes_on ? extent.offset + extent.length : 0;
    self->borrows_cells =
        self->shows_mark ? row_decode(front_mark(self)->encoded, &self->cursor.row)
                         : block_read_cells(&self->down.reader, front_row(self), &self->cursor.row);
    return self->borrows_cells ? STATUS_OK : error_no_memory(error);
}

static enum status read_cells(struct cursor *cursor, struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    enum row_kind kind = cursor->row.row.kind;
    enum status status =
        (cursor->has_more_cells ? read_later_piece : read_first_piece)(self, error);
    cursor->has_more_cells = self->next_piece_offset != 0;
    cursor->row.row.kind = kind;
    cursor->row.row.clustering = buffer_bytes(&self->clustering);
    return status;
}

void sstable_cursor_open(struct sstable_cursor *cursor, struct sstable *table,
                         const struct sstable_summary *summary, struct block_loader *loader) {
    static const struct cursor_operations operations = {
        find_partition, seek_partition, next_partition, open_head,
        open_slice,     skip_rows,      read_cells,     sstable_find_run};
    assert(cursor->down.held_bytes == 0);

    cursor->cursor.operations = &operations;
    cursor->cursor.first_token = summary->first_token;
    cursor->cursor.highest_timestamp = summary->liveness.highest_timestamp;
    cursor->table = table;
    cursor->summary = summary;
    cursor->loader = loader;
    cursor->down.root_row = SIZE_MAX;
}

static void shrink_buffers(struct sstable_cursor *cursor, size_t kept_bytes) {
    struct block_reader *reader = &cursor->down.reader;
    struct buffer *buffers[] = {
        &cursor->cursor.row.cells, &cursor->partition_key, &cursor->clustering, &cursor->piece,
        &cursor->run_key,          &cursor->scratch.cells, &reader->memory,     &reader->row_bytes,
        &reader->row_stamps};
    for (size_t index = 0; index < ARRAY_LENGTH(buffers); index++) {
        buffer_shrink(buffers[index], kept_bytes);
    }
}

void sstable_cursor_close(struct sstable_cursor *cursor) {
    descent_release(cursor);
    shrink_buffers(cursor, KEPT_BUFFER_BYTES);
}

void sstable_cursor_free(struct sstable_cursor *cursor) {
    shrink_buffers(cursor, 0);
}
