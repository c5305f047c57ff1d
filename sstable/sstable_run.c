/* Runs within a block. One that is a whole block needs only the index until a column is asked for.
 */
#include "sstable/descent.h"

static struct sstable_cursor *own_cursor(struct run *run) {
    return CONTAINER_OF(run, struct sstable_cursor, cursor.run);
}

static struct stretch in_block(const struct sstable_cursor *self, struct stretch rows) {
    assert(rows.first + rows.count <= self->cursor.run.count);
    return (struct stretch){self->run_start + rows.first, rows.count};
}

static enum status check_memory(enum status status, bool has_memory, struct error *error) {
    return status == STATUS_OK && !has_memory ? error_no_memory(error) : status;
}

static enum status read_key(struct run *run, size_t index, struct bytes *key_out,
                            struct error *error) {
    struct sstable_cursor *self = own_cursor(run);
    enum status status = descent_read_key(self, self->run_start + index, &self->run_key, error);
    *key_out = buffer_bytes(&self->run_key);
    return status;
}

static enum status read_row(struct run *run, size_t index, struct row_buffer **row_out,
                            struct error *error) {
    struct sstable_cursor *self = own_cursor(run);
    *row_out = &self->scratch;
    self->scratch.row.kind = ROW_REGULAR;
    enum status status = descent_hold_block(self, error);
    if (status == STATUS_OK) {
        status = read_key(run, index, &self->scratch.row.clustering, error);
    }
    return check_memory(
        status,
        status == STATUS_OK &&
            block_read_cells(&self->down.reader, self->run_start + index, &self->scratch),
        error);
}

static enum status read_components(struct run *run, size_t component, struct stretch rows,
                                   struct arena *arena, struct bytes *components_out,
                                   struct error *error) {
    struct sstable_cursor *self = own_cursor(run);
    enum status status = descent_hold_block(self, error);
    return check_memory(status,
                        status == STATUS_OK &&
                            block_read_components(&self->down.reader, component,
                                                  in_block(self, rows), arena, components_out),
                        error);
}

static enum status read_values(struct run *run, uint32_t column_id, struct stretch rows,
                               struct arena *arena, struct bytes *values_out, struct error *error) {
    struct sstable_cursor *self = own_cursor(run);
    enum status status = descent_hold_block(self, error);
    return check_memory(status,
                        status == STATUS_OK &&
                            block_read_values(&self->down.reader, column_id, in_block(self, rows),
                                              arena, values_out),
                        error);
}

static enum status read_numbers(struct run *run, uint32_t column_id, struct number_form form,
                                struct stretch rows, struct run_numbers *numbers_out,
                                struct error *error) {
    struct sstable_cursor *self = own_cursor(run);
    enum status status = descent_hold_block(self, error);
    if (status != STATUS_OK || block_read_numbers(&self->down.reader, column_id, form,
                                                  in_block(self, rows), numbers_out)) {
        return status;
    }
    return run_numbers_from_values(run, column_id, form, rows, numbers_out, error);
}

static enum status read_live_rows(struct run *run, uint64_t *live_out, struct error *error) {
    struct sstable_cursor *self = own_cursor(run);
    enum status status = descent_hold_block(self, error);
    bitmap_fill(live_out, run->count);
    if (status == STATUS_OK && self->down.reader.block->dead_rows != NULL) {
        uint64_t dead[BITMAP_WORDS(RUN_MAX_ROWS)];
        bitmap_extract(dead, self->down.reader.block->dead_rows, self->run_start, run->count);
        for (size_t word = 0; word < BITMAP_WORDS(run->count); word++) {
            live_out[word] &= ~dead[word];
        }
    }
    return status;
}

static bool read_statistics(struct run *run, uint32_t column_id,
                            struct column_statistics *result_out) {
    return facts_find_column(&own_cursor(run)->down.facts, column_id, result_out);
}

/* Finding one */

/* Rows of the block, of which the first or the last is the cursor's front. */
struct row_range {
    size_t low;
    size_t high;
    bool reversed;
};

/* Ends the rows at that place, if it lies among them. */
static void stop_at(struct row_range *rows, size_t place) {
    place = MIN(MAX(place, rows->low), rows->high);
    *(rows->reversed ? &rows->low : &rows->high) = place;
}

static enum status stop_before_key(struct sstable_cursor *self, struct bytes key,
                                   struct row_range *rows, struct error *error) {
    if (self->down.reader.block != NULL) {
        stop_at(rows,
                block_search_rows(&self->down.reader, rows->low, rows->high, key, rows->reversed));
        return STATUS_OK;
    }

    struct position limit = {self->cursor.partition,
                             rows->reversed ? ROW_RANGE_DELETION : ROW_BOUNDARY, key};
    struct block_place place = {0, 0};
    enum status status = descent_find_place(self, &limit, &place, error);
    stop_at(rows, place.row);
    return status;
}

static void stop_before_oddities(const struct sstable_cursor *self, struct row_range *rows) {
    const struct block *block = self->down.reader.block;
    if (self->low.mark < self->high.mark) {
        stop_at(rows, block->marks[rows->reversed ? self->high.mark - 1 : self->low.mark].row);
    }
    if (block->continues && !block_ends_with_mark(block) && rows->high == block->row_count) {
        stop_at(rows, rows->reversed ? rows->high : rows->high - 1);
    }
}

static bool is_dead(const struct sstable_cursor *self, size_t row, const struct run_terms *terms,
                    enum verdict verdict) {
    const struct block *block = self->down.reader.block;
    if (block->dead_rows != NULL && bitmap_get(block->dead_rows, row)) {
        return true;
    }
    if (verdict == VERDICT_LIVE) {
        return false;
    }

    struct stamp stamp = block_first_stamp(&self->down.reader, row);
    return stamp.expiry_seconds <= terms->now_seconds ||
           stamp.timestamp <= terms->covering_timestamp;
}

/* For rows whose front is live: cuts the dead off their other end, and counts those within. */
static size_t count_holes(const struct sstable_cursor *self, struct row_range *rows) {
    const uint64_t *dead_rows = self->down.reader.block->dead_rows;
    while (bitmap_get(dead_rows, rows->reversed ? rows->low : rows->high - 1)) {
        stop_at(rows, rows->reversed ? rows->low + 1 : rows->high - 1);
    }

    uint64_t dead[BITMAP_WORDS(RUN_MAX_ROWS)];
    bitmap_extract(dead, dead_rows, rows->low, rows->high - rows->low);
    return bitmap_count(dead, rows->high - rows->low);
}

/* Keeps the rows that are as live or as dead as the front one, and returns whether they are dead.
 */
static bool stop_at_change(struct sstable_cursor *self, const struct run_terms *terms,
                           enum verdict verdict, struct row_range *rows) {
    bool reversed = rows->reversed;
    bool are_dead = is_dead(self, reversed ? rows->high - 1 : rows->low, terms, verdict);
    if (verdict == VERDICT_LIVE && !are_dead && terms->takes_holes) {
        self->cursor.run.hole_count = count_holes(self, rows);
        return false;
    }
    if (verdict == VERDICT_LIVE && !are_dead) {
        size_t dead =
            bitmap_find(self->down.reader.block->dead_rows, rows->low, rows->high, reversed);
        if (dead != SIZE_MAX) {
            stop_at(rows, dead + reversed);
        }
        return false;
    }

    size_t most_count = MIN(rows->high - rows->low, are_dead ? SIZE_MAX : terms->wanted_rows);
    size_t count = 1;
    while (count < most_count &&
           is_dead(self, reversed ? rows->high - 1 - count : rows->low + count, terms, verdict) ==
               are_dead) {
        count++;
    }
    self->cursor.run.examined_count = count;
    stop_at(rows, reversed ? rows->high - count : rows->low + count);
    return are_dead;
}

/* Makes the run of as many of the rows as are alike. */
static enum status settle_run(struct sstable_cursor *self, const struct run_terms *terms,
                              enum verdict verdict, struct row_range rows, struct error *error) {
    struct run *run = &self->cursor.run;
    bool needs_block = !descent_is_one_run(self) || verdict == VERDICT_MIXED;
    bool is_whole = rows.high - rows.low == self->down.facts.row_count;
    if (verdict == VERDICT_LIVE && self->down.facts.hole_count > 0 && !needs_block) {
        needs_block = !is_whole || !terms->takes_holes;
        run->hole_count = needs_block ? 0 : self->down.facts.hole_count;
    }
    enum status status = needs_block ? descent_hold_block(self, error) : STATUS_OK;
    if (status != STATUS_OK) {
        return status;
    }

    bool may_change = verdict == VERDICT_MIXED || (verdict == VERDICT_LIVE && needs_block &&
                                                   self->down.reader.block->dead_rows != NULL);
    run->is_dead =
        may_change ? stop_at_change(self, terms, verdict, &rows) : verdict == VERDICT_DEAD;
    run->count = rows.high - rows.low;
    run->is_whole_block = run->count == self->down.facts.row_count;
    self->run_start = rows.low;
    return STATUS_OK;
}

enum status sstable_find_run(struct cursor *cursor, const struct run_terms *terms,
                             struct error *error) {
    static const struct run_operations operations = {read_key,       read_row,     read_components,
                                                     read_values,    read_numbers, read_live_rows,
                                                     read_statistics};
    struct sstable_cursor *self = CONTAINER_OF(cursor, struct sstable_cursor, cursor);
    cursor->run = (struct run){.operations = &operations};
    enum status status = descent_hold_entry(self, error);
    enum verdict verdict =
        status == STATUS_OK ? facts_judge(&self->down.facts, terms) : VERDICT_UNKNOWN;
    if (verdict == VERDICT_UNKNOWN) {
        return status;
    }

    struct row_range rows = {self->low.row, self->high.row, self->reversed};
    bool needs_block = !descent_is_one_run(self) || verdict == VERDICT_MIXED;
    status = needs_block ? descent_hold_block(self, error) : STATUS_OK;
    if (status == STATUS_OK && needs_block) {
        stop_before_oddities(self, &rows);
    }
    if (status == STATUS_OK && terms->limit != NULL) {
        status = stop_before_key(self, *terms->limit, &rows, error);
    }
    return status != STATUS_OK || rows.low == rows.high
               ? status
               : settle_run(self, terms, verdict, rows, error);
}
