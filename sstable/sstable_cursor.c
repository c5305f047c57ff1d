#include "sstable/sstable_cursor.h"

#include "row/merge.h"
#include "sstable/layout.h"

static struct sstable_cursor *own_cursor(struct cursor *cursor) {
    return CONTAINER_OF(cursor, struct sstable_cursor, cursor);
}

static void release_from(struct sstable_cursor *self, enum cursor_depth depth) {
    for (size_t index = depth; index < DEPTH_COUNT; index++) {
        if (self->levels[index].block != NULL) {
            cache_entry_release(&self->levels[index].block->entry);
            self->levels[index].block = NULL;
        }
    }
}

static enum status load_level(struct sstable_cursor *self, enum cursor_depth depth,
                              struct extent extent, struct error *error) {
    static const enum frame_kind kinds[DEPTH_COUNT] = {FRAME_ROOT, FRAME_INDEX, FRAME_ROWS};
    struct cursor_level *level = &self->levels[depth];
    if (level->block != NULL && level->offset == extent.offset) {
        return STATUS_OK;
    }

    release_from(self, depth);
    level->offset = extent.offset;
    level->row = SIZE_MAX;
    return sstable_load_block(self->table, self->loader, kinds[depth], extent, &level->block,
                              error);
}

static enum status load_root(struct sstable_cursor *self, struct error *error) {
    const struct sstable_summary *summary = self->summary;
    struct extent root = {(uint64_t)summary->root_offset,
                          (uint64_t)(summary->file_bytes - summary->root_offset)};
    return load_level(self, DEPTH_ROOT, root, error);
}

static enum status read_index_row(struct sstable_cursor *self, const struct block *block,
                                  size_t row, uint64_t values[INDEX_CELL_COUNT],
                                  struct error *error) {
    if (!block_read_row(block, row, &self->scratch)) {
        return error_no_memory(error);
    }

    const struct row *found = &self->scratch.row;
    for (size_t index = 0; index < INDEX_CELL_COUNT; index++) {
        if (index >= found->cell_count || found->cells[index].value.length != sizeof(uint64_t)) {
            return error_set(error, STATUS_CORRUPT, "malformed index row");
        }
        values[index] = load_u64(found->cells[index].value.data);
    }
    return STATUS_OK;
}

/* Puts the level on `row`, and loads the block that it lists. */
static enum status descend(struct sstable_cursor *self, enum cursor_depth depth, size_t row,
                           struct error *error) {
    uint64_t values[INDEX_CELL_COUNT];
    self->levels[depth].row = row;
    enum status status = read_index_row(self, self->levels[depth].block, row, values, error);
    if (status != STATUS_OK) {
        return status;
    }
    return load_level(self, depth + 1, (struct extent){values[INDEX_OFFSET], values[INDEX_LENGTH]},
                      error);
}

/* The last child that starts at or before the position, or else the first. */
static size_t find_child(const struct block *block, const struct position *position) {
    size_t row = block_lower_bound(block, position, SIZE_MAX);
    bool is_exact = row < block->row_count && block_compare_row(block, row, position) == 0;
    return is_exact || row == 0 ? row : row - 1;
}

/*
 * Loads the block that the position falls in, and goes to the first row there that is not before
 * it. That may be one past the last.
 */
static enum status seek(struct sstable_cursor *self, const struct position *position,
                        struct error *error) {
    struct cursor_level *rows = &self->levels[DEPTH_ROWS];
    if (rows->block != NULL) {
        rows->row = block_lower_bound(rows->block, position, rows->row);
        if (rows->row > 0 && rows->row < rows->block->row_count) {
            return STATUS_OK;
        }
    }

    enum status status = load_root(self, error);
    for (enum cursor_depth depth = DEPTH_ROOT; depth < DEPTH_ROWS && status == STATUS_OK; depth++) {
        status = descend(self, depth, find_child(self->levels[depth].block, position), error);
    }
    if (status == STATUS_OK) {
        rows->row = block_lower_bound(rows->block, position, SIZE_MAX);
    }
    return status;
}

/* The lowest level of the index that can take one more step, or NULL at the file's edge. */
static struct cursor_level *level_to_step(struct sstable_cursor *self, bool reversed) {
    for (int depth = DEPTH_INDEX; depth >= DEPTH_ROOT; depth--) {
        struct cursor_level *level = &self->levels[depth];
        if (reversed ? level->row > 0 : level->row + 1 < level->block->row_count) {
            return level;
        }
    }
    return NULL;
}

static enum status step_block(struct sstable_cursor *self, const struct cursor_level *level,
                              bool reversed, struct error *error) {
    enum cursor_depth depth = (enum cursor_depth)(level - self->levels);
    enum status status = descend(self, depth, reversed ? level->row - 1 : level->row + 1, error);
    if (status == STATUS_OK && depth == DEPTH_ROOT) {
        size_t last_row = self->levels[DEPTH_INDEX].block->row_count - 1;
        status = descend(self, DEPTH_INDEX, reversed ? last_row : 0, error);
    }
    return status;
}

static enum status find_partition(struct cursor *cursor, struct partition_key key,
                                  struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    cursor->partition = key;
    cursor->has_partition = false;
    if (key.token < self->summary->first_token || key.token > self->summary->last_token) {
        return STATUS_OK;
    }

    uint64_t values[INDEX_CELL_COUNT];
    enum status status = load_root(self, error);
    if (status == STATUS_OK) {
        const struct block *root = self->levels[DEPTH_ROOT].block;
        size_t row = find_child(root, &(struct position){key, ROW_HEAD, {0}});
        status = read_index_row(self, root, row, values, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    struct extent filter = {values[INDEX_OFFSET] + values[INDEX_LENGTH],
                            values[INDEX_FILTER_LENGTH]};
    return sstable_test_filter(self->table, self->loader, filter, key.token, &cursor->has_partition,
                               error);
}

/* Goes to the partition of the first row that is not before the position. */
static enum status enter_partition_from(struct sstable_cursor *self,
                                        const struct position *position, struct error *error) {
    struct cursor_level *rows = &self->levels[DEPTH_ROWS];
    self->cursor.has_partition = false;
    enum status status = seek(self, position, error);
    if (status == STATUS_OK && rows->row == rows->block->row_count) {
        const struct cursor_level *level = level_to_step(self, false);
        if (level == NULL) {
            release_from(self, DEPTH_ROOT);
            return STATUS_OK;
        }
        status = step_block(self, level, false, error);
        rows->row = 0;
    }
    if (status != STATUS_OK) {
        return status;
    }

    struct partition_key key =
        block_partition_key(rows->block, rows->block->rows[rows->row].partition);
    /* A search among rows that are out of order can go back, and a scan would then never end. */
    int order = partition_key_compare(key, position->partition);
    if (order < 0 || (order == 0 && position->kind != ROW_HEAD)) {
        return error_set(error, STATUS_CORRUPT, "the rows of %s are out of order at byte %ju",
                         file_family_path(&sstable_files, self->table->number).text,
                         (uintmax_t)rows->offset);
    }

    buffer_assign(&self->partition_key, key.bytes);
    self->cursor.partition = (struct partition_key){key.token, buffer_bytes(&self->partition_key)};
    self->cursor.has_partition = true;
    return self->partition_key.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status seek_partition(struct cursor *cursor, struct partition_key key,
                                  struct error *error) {
    return enter_partition_from(own_cursor(cursor), &(struct position){key, ROW_HEAD, {0}}, error);
}

static enum status next_partition(struct cursor *cursor, struct error *error) {
    struct position after = {cursor->partition, ROW_RANGE_DELETION, SLICE_ALL.end};
    return enter_partition_from(own_cursor(cursor), &after, error);
}

static enum status read_head(struct cursor *cursor, struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    cursor->has_row = false;
    if (!(self->summary->flags & SUMMARY_HAS_HEADS)) {
        return STATUS_OK;
    }

    const struct cursor_level *rows = &self->levels[DEPTH_ROWS];
    struct position head = {cursor->partition, ROW_HEAD, {0}};
    enum status status = seek(self, &head, error);
    if (status != STATUS_OK || rows->row == rows->block->row_count ||
        block_compare_row(rows->block, rows->row, &head) != 0) {
        return status;
    }

    cursor->has_row = true;
    return block_read_row(rows->block, rows->row, &cursor->row) ? STATUS_OK
                                                                : error_no_memory(error);
}

static bool is_in_partition(const struct sstable_cursor *self, size_t row) {
    const struct block *block = self->levels[DEPTH_ROWS].block;
    return partition_key_compare(block_partition_key(block, block->rows[row].partition),
                                 self->cursor.partition) == 0;
}

/* The block restates whatever is open at its start, so the answer is always within it. */
static enum status find_open_deletion(struct sstable_cursor *self, struct error *error) {
    const struct block *block = self->levels[DEPTH_ROWS].block;
    size_t row = self->levels[DEPTH_ROWS].row;
    uint32_t side = COLUMN_DELETION_BEFORE;
    for (size_t earlier = row; earlier-- > 0;) {
        if (block->rows[earlier].kind == ROW_BOUNDARY && is_in_partition(self, earlier)) {
            row = earlier;
            side = COLUMN_DELETION;
            break;
        }
        if (block->rows[earlier].partition != block->rows[row - 1].partition) {
            break;
        }
    }

    if (row == block->row_count || block->rows[row].kind != ROW_BOUNDARY ||
        !is_in_partition(self, row)) {
        return STATUS_OK;
    }
    if (!block_read_row(block, row, &self->scratch)) {
        return error_no_memory(error);
    }
    self->cursor.open_deletion = row_deletion(&self->scratch.row, side);
    return STATUS_OK;
}

/* Finds the slice's rows in the current block, given the edge that they are entered from. */
static void bound_rows(struct sstable_cursor *self, size_t entry_row) {
    const struct block *block = self->levels[DEPTH_ROWS].block;
    if (self->reversed) {
        self->high_row = entry_row;
        self->low_row = block_lower_bound(block, &self->start, entry_row - 1);
        self->continues = self->low_row == 0;
    } else {
        self->low_row = entry_row;
        self->high_row = block_lower_bound(block, &self->end, entry_row);
        self->continues = self->high_row == block->row_count;
    }
}

/* Asks the index first, so that no block is loaded only to find the slice over. */
static enum status continue_in_next_block(struct sstable_cursor *self, struct error *error) {
    const struct cursor_level *level = level_to_step(self, self->reversed);
    self->continues =
        level != NULL &&
        (self->reversed ? block_compare_row(level->block, level->row, &self->start) > 0
                        : block_compare_row(level->block, level->row + 1, &self->end) < 0);
    if (!self->continues) {
        return STATUS_OK;
    }

    enum status status = step_block(self, level, self->reversed, error);
    if (status == STATUS_OK) {
        struct cursor_level *rows = &self->levels[DEPTH_ROWS];
        rows->row = 0;
        bound_rows(self, self->reversed ? rows->block->row_count : 0);
    }
    return status;
}

static enum status next_row(struct cursor *cursor, struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    while (self->low_row >= self->high_row) {
        cursor->has_row = false;
        if (!self->continues) {
            return STATUS_OK;
        }
        enum status status = continue_in_next_block(self, error);
        if (status != STATUS_OK) {
            return status;
        }
    }

    struct cursor_level *rows = &self->levels[DEPTH_ROWS];
    rows->row = self->reversed ? --self->high_row : self->low_row++;
    cursor->has_row = true;
    return block_read_row(rows->block, rows->row, &cursor->row) ? STATUS_OK
                                                                : error_no_memory(error);
}

static enum status open_slice(struct cursor *cursor, struct slice slice, bool reversed,
                              struct error *error) {
    struct sstable_cursor *self = own_cursor(cursor);
    cursor->has_row = false;
    cursor->open_deletion = STAMP_NONE;
    if (!summary_may_overlap(self->summary, slice)) {
        return STATUS_OK;
    }

    self->start = (struct position){cursor->partition, ROW_BOUNDARY, slice.start};
    self->end = (struct position){cursor->partition, ROW_BOUNDARY, slice.end};
    self->reversed = reversed;
    enum status status = seek(self, reversed ? &self->end : &self->start, error);
    if (status == STATUS_OK && self->levels[DEPTH_ROWS].block->has_boundaries) {
        status = find_open_deletion(self, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    bound_rows(self, self->levels[DEPTH_ROWS].row);
    return next_row(cursor, error);
}

void sstable_cursor_open(struct sstable_cursor *cursor, struct sstable *table,
                         const struct sstable_summary *summary, struct block_loader *loader) {
    static const struct cursor_operations operations = {
        find_partition, seek_partition, next_partition, read_head, open_slice, next_row};

    cursor->cursor.operations = &operations;
    cursor->cursor.first_token = summary->first_token;
    cursor->table = table;
    cursor->summary = summary;
    cursor->loader = loader;
}

void sstable_cursor_close(struct sstable_cursor *cursor) {
    release_from(cursor, DEPTH_ROOT);
    buffer_clear(&cursor->partition_key);
}

void sstable_cursor_free(struct sstable_cursor *cursor) {
    buffer_free(&cursor->cursor.row.cells);
    buffer_free(&cursor->partition_key);
    buffer_free(&cursor->scratch.cells);
}
