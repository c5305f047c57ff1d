#include "compaction/purge.h"

#include "row/merge.h"

/* The oldest of one column in one neighbour. */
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
    buffer_free(&purge->holders);
    buffer_free(&purge->live_cells);
    buffer_free(&purge->row_end);
}

void purge_begin_partition(struct purge *purge, struct partition_key key) {
    source_reader_aim(&purge->reader, key);
    purge->is_partition_found = false;
    purge->is_partition_unreadable = false;
    purge->open_deletion = STAMP_NONE;
}

static bool is_due(const struct purge *purge, const struct cell *cell) {
    int64_t gc_grace_seconds = purge->neighbours->settings->gc_grace_seconds;
    return cell->column_id != COLUMN_KEY_SPELLING &&
           cell_removable_seconds(cell, gc_grace_seconds) <= purge->now_seconds;
}

static enum status find_partition(struct purge *purge, struct error *error) {
    enum status status = STATUS_OK;
    purge->is_partition_found = true;
    buffer_clear(&purge->holders);
    for (size_t file = 0; file < purge->neighbours->file_count && status == STATUS_OK; file++) {
        struct cursor *cursor;
        status = source_reader_ask_file(&purge->reader, file, &cursor, error);
        if (cursor != NULL) {
            buffer_append(&purge->holders, &cursor, sizeof(struct cursor *));
        }
    }
    return purge->holders.failed ? error_no_memory(error) : status;
}

static enum status show_same_row(struct purge *purge, struct cursor *cursor, const struct row *row,
                                 struct error *error) {
    if (row->kind == ROW_HEAD) {
        return cursor->operations->open_head(cursor, error);
    }

    struct slice slice = {row->clustering, buffer_bytes(&purge->row_end)};
    enum status status = cursor->operations->open_slice(cursor, slice, false, error);
    while (status == STATUS_OK && cursor->has_row && cursor->row.row.kind == ROW_BOUNDARY) {
        status = cursor->operations->skip_rows(cursor, 1, error);
    }
    return status;
}

static void note_live_cells(struct purge *purge, const struct row *row) {
    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
        if (!cell_is_live(cell, purge->now_seconds) || cell->column_id == COLUMN_KEY_SPELLING) {
            continue;
        }

        struct live_cell *cells = BUFFER_ITEMS(&purge->live_cells, struct live_cell);
        size_t count = BUFFER_COUNT(&purge->live_cells, struct live_cell);
        if (count > 0 && cells[count - 1].column_id == cell->column_id) {
            cells[count - 1].timestamp = MIN(cells[count - 1].timestamp, cell->stamp.timestamp);
        } else {
            struct live_cell live = {cell->column_id, cell->stamp.timestamp};
            buffer_append(&purge->live_cells, &live, sizeof(live));
        }
    }
}

static enum status collect_live_cells(struct purge *purge, const struct row *row,
                                      struct error *error) {
    buffer_assign(&purge->row_end, row->clustering);
    buffer_append_u8(&purge->row_end, KEY_AFTER_PREFIX);
    enum status status = purge->row_end.failed ? error_no_memory(error) : STATUS_OK;

    for (size_t index = 0; index < BUFFER_COUNT(&purge->holders, void *) && status == STATUS_OK;
         index++) {
        struct cursor *cursor = BUFFER_ITEMS(&purge->holders, struct cursor *)[index];
        status = show_same_row(purge, cursor, row, error);
        for (bool has_more = cursor->has_row; status == STATUS_OK && has_more;
             has_more = cursor->has_more_cells) {
            status = cursor->operations->read_cells(cursor, error);
            if (status == STATUS_OK) {
                note_live_cells(purge, &cursor->row.row);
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

    if (purge->is_row_found || purge->is_partition_unreadable) {
        return STATUS_OK;
    }

    buffer_clear(&purge->live_cells);
    purge->is_row_found = is_in_doubt;
    if (!is_in_doubt) {
        return STATUS_OK;
    }

    enum status status = purge->is_partition_found ? STATUS_OK : find_partition(purge, error);
    if (status == STATUS_OK && row->kind != ROW_BOUNDARY) {
        status = collect_live_cells(purge, row, error);
    }
    if (status == STATUS_CORRUPT || status == STATUS_IO_ERROR) {
        purge->is_partition_unreadable = true;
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
        return purge->holders.length > 0;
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
    row->row.cell_count = kept;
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

enum status purge_row(struct purge *purge, struct row_buffer *row, bool is_new_row,
                      struct error *error) {
    purge->is_row_found &= !is_new_row;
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
