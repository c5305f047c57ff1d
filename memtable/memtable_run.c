/* Runs over a memtable's entries: one pass checks each row and notes where its values lie. */
#include "memtable/memtable_cursor.h"

enum {
    /* Of one run, so that its rows are still in the processor's cache when they are used. */
    MOST_ROWS = 256,
    MOST_VALUES = 4096,
    PREFETCH_DISTANCE = 8,
};

static struct memtable_cursor *own_cursor(struct run *run) {
    return CONTAINER_OF(run, struct memtable_cursor, cursor.run);
}

static const struct entry *entry_at(struct run *run, size_t index) {
    return own_cursor(run)->run.entries[index];
}

static enum status read_key(struct run *run, size_t index, struct bytes *key_out,
                            struct error *error) {
    (void)error;
    *key_out = entry_position_of(entry_at(run, index)).clustering;
    return STATUS_OK;
}

static enum status read_row(struct run *run, size_t index, struct row_buffer **row_out,
                            struct error *error) {
    *row_out = &own_cursor(run)->version;
    return row_decode(entry_at(run, index)->row, *row_out) ? STATUS_OK : error_no_memory(error);
}

static enum status read_components(struct run *run, size_t component, struct stretch rows,
                                   struct arena *arena, struct bytes *components_out,
                                   struct error *error) {
    (void)arena;
    (void)error;
    for (size_t index = 0; index < rows.count; index++) {
        struct byte_reader key =
            byte_reader_of(entry_position_of(entry_at(run, rows.first + index)).clustering);
        for (size_t earlier = 0; earlier < component; earlier++) {
            key_take_component(&key);
        }
        components_out[index] = key_take_component(&key);
    }
    return STATUS_OK;
}

static enum status read_values(struct run *run, uint32_t column_id, struct stretch rows,
                               struct arena *arena, struct bytes *values_out, struct error *error) {
    (void)arena;
    (void)error;
    const struct memtable_cursor *self = own_cursor(run);
    size_t column = 0;
    while (self->run.column_ids[column] != column_id) {
        column++;
        assert(column < self->run.column_count);
    }

    /* They were noted in the order of reading. */
    const struct bytes *values = BUFFER_ITEMS(&self->run.values, struct bytes) + column;
    for (size_t index = 0; index < rows.count; index++) {
        size_t row = self->reversed ? run->count - 1 - rows.first - index : rows.first + index;
        values_out[index] = values[row * self->run.column_count];
    }
    return STATUS_OK;
}

static bool read_statistics(struct run *run, uint32_t column_id,
                            struct column_statistics *result_out) {
    (void)run;
    (void)column_id;
    (void)result_out;
    return false;
}

/* Whether it stands as it is stored. `cleared` is the row's last tombstone before it, if any. */
static bool is_plain_value(const struct cell *cell, const struct cell *cleared,
                           const struct run_terms *terms) {
    int64_t timestamp = cell->stamp.timestamp;
    return cell_is_live(cell, terms->now_seconds) && timestamp > terms->covering_timestamp &&
           (cell->column_id != cleared->column_id || timestamp > cleared->stamp.timestamp) &&
           !table_settings_hide(terms->settings, cell->column_id, timestamp);
}

/* Notes the wanted values, and returns whether the row is live and needs no merge rule. */
static bool take_plain_row(const uint8_t *next, const struct run_terms *terms, size_t most_cells,
                           struct bytes *values) {
    struct row_prefix prefix = row_load_prefix(&next);
    struct cell cell = {.stamp = row_load_stamp(&next)};
    const uint8_t *later_stamps = next;
    for (size_t index = 1; index < prefix.stamp_count; index++) {
        row_load_stamp(&next);
    }

    struct cell cleared = {0};
    bool is_live = false;
    size_t column = 0;
    for (size_t index = 0; index < prefix.cell_count; index++) {
        if (row_load_cell(&next, &cell) && index > 0) {
            cell.stamp = row_load_stamp(&later_stamps);
        }
        if (cell.kind == CELL_TOMBSTONE && cell.column_id >= COLUMN_FIRST_USER) {
            cleared = cell.path.length == 0 ? cell : cleared;
            continue;
        }
        if (!is_plain_value(&cell, &cleared, terms) ||
            (cell.path.length > 0 && index > most_cells)) {
            return false;
        }

        is_live |= cell.column_id != COLUMN_KEY_SPELLING;
        for (; column < terms->column_count && terms->column_ids[column] <= cell.column_id;
             column++) {
            values[column] =
                terms->column_ids[column] == cell.column_id ? cell.value : (struct bytes){0};
        }
    }
    for (; column < terms->column_count; column++) {
        values[column] = (struct bytes){0};
    }
    return is_live;
}

static bool have_one_key(const struct entry *left, const struct entry *right) {
    return bytes_equal(entry_position_of(left).clustering, entry_position_of(right).clustering);
}

enum status memtable_run_find(struct memtable_cursor *cursor, const struct run_terms *terms,
                              const void *const *first, size_t count, struct error *error) {
    static const struct run_operations operations = {
        read_key, read_row,       read_components, read_values, run_numbers_from_values,
        NULL,     read_statistics};
    size_t most_rows = MIN(MIN(count, terms->wanted_rows),
                           MIN((size_t)MOST_ROWS, MOST_VALUES / (terms->column_count + 1) + 1));
    buffer_clear(&cursor->run.values);
    struct bytes *values =
        buffer_extend(&cursor->run.values, most_rows * terms->column_count * sizeof(*values));
    if (values == NULL) {
        return error_no_memory(error);
    }

    ptrdiff_t step = cursor->reversed ? -1 : 1;
    size_t found = 0;
    for (const void *const *place = first; found < most_rows; found++) {
        const struct entry *entry = *place;
        if (found + PREFETCH_DISTANCE < count) {
            __builtin_prefetch(place[step * PREFETCH_DISTANCE]);
        }
        place += found + 1 < count ? step : 0;
        if (load_u32(entry->sequence) > cursor->reading.sequence ||
            (found + 1 < count && have_one_key(entry, *place)) ||
            !take_plain_row(entry->row, terms, cursor->reading.piece_element_count,
                            values + found * terms->column_count)) {
            break;
        }
    }

    cursor->run.entries = cursor->reversed ? first + 1 - found : first;
    cursor->run.column_ids = terms->column_ids;
    cursor->run.column_count = terms->column_count;
    cursor->cursor.run =
        (struct run){.operations = &operations, .count = found, .examined_count = found};
    return STATUS_OK;
}
