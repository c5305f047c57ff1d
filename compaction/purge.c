#include "compaction/purge.h"

#include "row/merge.h"

struct live_cell {
    uint32_t column_id;
    int64_t timestamp;
};

void purge_start(struct purge *purge, const struct source_list *neighbours, int64_t now_seconds) {
    *purge = (struct purge){
        .neighbours = neighbours, .now_seconds = now_seconds, .safe_timestamp = INT64_MAX};
    for (size_t index = 0; index < neighbours->file_count; index++) {
        const struct liveness *liveness = &neighbours->files[index].summary.liveness;
        purge->safe_timestamp =
            MIN(purge->safe_timestamp, liveness_lowest_timestamp(liveness, now_seconds));
    }
}

void purge_free(struct purge *purge) {
    source_reader_free(&purge->reader);
    buffer_free(&purge->live_cells);
    buffer_free(&purge->row_end);
}

void purge_begin_partition(struct purge *purge, struct partition_key key) {
    purge->partition = key;
    purge->is_partition_found = false;
    purge->is_partition_unreadable = false;
    purge->open_deletion = STAMP_NONE;
}

static bool is_due(const struct purge *purge, const struct cell *cell) {
    int64_t gc_grace_seconds = purge->neighbours->settings->gc_grace_seconds;
    return cell->column_id != COLUMN_KEY_SPELLING &&
           cell_removable_seconds(cell, gc_grace_seconds) <= purge->now_seconds;
}

static struct cursor *neighbour_cursor(const struct purge *purge, size_t index) {
    return &BUFFER_ITEMS(&purge->reader.file_cursors, struct sstable_cursor)[index].cursor;
}

/* The cursors stay open from one partition to the next, and so do the blocks that they hold. */
static enum status find_partition(struct purge *purge, struct error *error) {
    if (purge->reader.file_count == 0 && !source_reader_open(&purge->reader, purge->neighbours, 0,
                                                             SORTING_ONCE, INT64_MIN, INT64_MAX)) {
        return error_no_memory(error);
    }

    enum status status = STATUS_OK;
    purge->is_partition_found = true;
    purge->is_partition_shared = false;
    for (size_t index = 0; index < purge->reader.file_count && status == STATUS_OK; index++) {
        struct cursor *cursor = neighbour_cursor(purge, index);
        status = cursor->operations->find_partition(cursor, purge->partition, error);
        purge->is_partition_shared |= cursor->has_partition;
    }
    return status;
}

static enum status read_same_row(struct purge *purge, struct cursor *cursor, const struct row *row,
                                 struct error *error) {
    if (row->kind == ROW_HEAD) {
        return cursor->operations->read_head(cursor, error);
    }

    struct slice slice = {row->clustering, buffer_bytes(&purge->row_end)};
    enum status status = cursor->operations->open_slice(cursor, slice, false, error);
    while (status == STATUS_OK && cursor->has_row && cursor->row.row.kind == ROW_BOUNDARY) {
        status = cursor->operations->next_row(cursor, error);
    }
    return status;
}

static enum status collect_live_cells(struct purge *purge, const struct row *row,
                                      struct error *error) {
    buffer_assign(&purge->row_end, row->clustering);
    buffer_append_u8(&purge->row_end, KEY_AFTER_PREFIX);
    enum status status = purge->row_end.failed ? error_no_memory(error) : STATUS_OK;

    for (size_t index = 0; index < purge->reader.file_count && status == STATUS_OK; index++) {
        struct cursor *cursor = neighbour_cursor(purge, index);
        if (!cursor->has_partition) {
            continue;
        }

        status = read_same_row(purge, cursor, row, error);
        size_t count = status == STATUS_OK && cursor->has_row ? cursor->row.row.cell_count : 0;
        for (size_t position = 0; position < count; position++) {
            const struct cell *cell = &cursor->row.row.cells[position];
            if (cell_is_live(cell, purge->now_seconds) && cell->column_id != COLUMN_KEY_SPELLING) {
                struct live_cell live = {cell->column_id, cell->stamp.timestamp};
                buffer_append(&purge->live_cells, &live, sizeof(live));
            }
        }
    }
    return purge->live_cells.failed ? error_no_memory(error) : status;
}

/* Finds out what hides_something needs to know, if any of the row's cells is in doubt. */
static enum status ask_neighbours(struct purge *purge, const struct row *row, struct error *error) {
    bool is_in_doubt = false;
    for (size_t index = 0; index < row->cell_count && !is_in_doubt; index++) {
        const struct cell *cell = &row->cells[index];
        is_in_doubt = cell->stamp.timestamp >= purge->safe_timestamp && is_due(purge, cell);
    }

    buffer_clear(&purge->live_cells);
    if (!is_in_doubt || purge->is_partition_unreadable) {
        return STATUS_OK;
    }

    enum status status = purge->is_partition_found ? STATUS_OK : find_partition(purge, error);
    if (status == STATUS_OK && row->kind != ROW_BOUNDARY) {
        status = collect_live_cells(purge, row, error);
    }
    if (status == STATUS_CORRUPT || status == STATUS_IO_ERROR) {
        purge->is_partition_unreadable = true;
        source_reader_close(&purge->reader);
        return STATUS_OK;
    }
    return status;
}

static bool hides_something(const struct purge *purge, enum row_kind kind,
                            const struct cell *cell) {
    if (cell->stamp.timestamp < purge->safe_timestamp) {
        return false;
    }
    if (purge->is_partition_unreadable) {
        return true;
    }
    if (cell->column_id == COLUMN_DELETION && kind != ROW_REGULAR) {
        return purge->is_partition_shared;
    }

    for (size_t index = 0; index < BUFFER_COUNT(&purge->live_cells, struct live_cell); index++) {
        struct live_cell live = BUFFER_ITEMS(&purge->live_cells, struct live_cell)[index];
        if (live.timestamp <= cell->stamp.timestamp &&
            (cell->column_id == COLUMN_DELETION || cell->column_id == live.column_id)) {
            return true;
        }
    }
    return false;
}

static void purge_cells(const struct purge *purge, struct row_buffer *row) {
    struct cell *cells = row_buffer_cells(row);
    size_t kept = 0;
    for (size_t index = 0; index < row->row.cell_count; index++) {
        struct cell cell = cells[index];
        bool has_ended = is_due(purge, &cell);
        if (has_ended && !hides_something(purge, row->row.kind, &cell)) {
            continue;
        }
        if (has_ended && cell.kind == CELL_VALUE) {
            cell.kind = CELL_EXPIRED;
            cell.value = (struct bytes){0};
        }
        cells[kept++] = cell;
    }
    row_set_kept_count(row, kept);
}

/* A deletion is judged where it starts, and its end follows from what the output has open. */
static bool mend_boundary(struct purge *purge, struct row_buffer *row) {
    struct stamp before = purge->open_deletion;
    struct stamp after = row_deletion(&row->row, COLUMN_DELETION);
    purge->open_deletion = after;
    if (stamp_equal(&before, &after)) {
        row->row.cell_count = 0;
        return true;
    }
    return row_make_boundary(row, row->row.clustering, before, after);
}

enum status purge_row(struct purge *purge, struct row_buffer *row, struct error *error) {
    if (row->row.cell_count == 0) {
        return STATUS_OK;
    }

    enum status status = ask_neighbours(purge, &row->row, error);
    if (status != STATUS_OK) {
        return status;
    }

    purge_cells(purge, row);
    if (row->row.kind == ROW_BOUNDARY && !mend_boundary(purge, row)) {
        return error_no_memory(error);
    }
    return STATUS_OK;
}
