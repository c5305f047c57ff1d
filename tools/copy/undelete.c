#include "tools/copy/undelete.h"

enum {
    /* A cell with less time left may expire before it is read back. */
    SHORT_TTL_SECONDS = 60
};

static bool any_row(const struct copy_row *row) {
    return row != NULL;
}

/* `row` may be NULL. */
static bool has_column(const struct copy_row *row, const struct copy_column *column) {
    for (size_t index = 0; row != NULL && index < row->cell_count; index++) {
        if (row->cells[index].column == column) {
            return true;
        }
    }
    return false;
}

/* A collection that has any element is left alone: it may have been replaced on purpose. */
static bool keep_missing_cells(struct copy_row *row, int64_t write_time) {
    const struct copy_column *column = NULL;
    bool is_missing = false;
    size_t count = 0;
    for (size_t index = 0; index < row->cell_count; index++) {
        struct copy_cell cell = row->cells[index];
        is_missing =
            cell.column == column ? is_missing : !has_column(row->counterpart, cell.column);
        column = cell.column;
        if (is_missing) {
            cell.write_time = write_time;
            row->cells[count++] = cell;
        }
    }

    row->cell_count = count;
    row->keeps_marker = row->counterpart != NULL;
    return count > 0 || row->counterpart == NULL;
}

static bool is_still_hidden(const struct copy_row *row) {
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct copy_cell *cell = &row->cells[index];
        if (cell->ttl_seconds == 0 || cell->ttl_seconds > SHORT_TTL_SECONDS) {
            return !has_column(row->counterpart, cell->column);
        }
    }
    return row->cell_count == 0 && row->counterpart == NULL;
}

static enum status match_all(const struct row_source *target, struct row_page *page,
                             struct error *error) {
    enum status status = cluster_drain(target->cluster, error);
    return status == STATUS_OK ? row_source_match(target, page, any_row, error) : status;
}

enum status undelete_page(const struct row_source *target, struct row_writer *writer,
                          int64_t write_time, struct row_page *page, struct error *error) {
    enum status status = match_all(target, page, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct copy_row *rows = BUFFER_ITEMS(&page->rows, struct copy_row);
    size_t count = 0;
    for (size_t index = 0; index < BUFFER_COUNT(&page->rows, struct copy_row); index++) {
        if (keep_missing_cells(&rows[index], write_time)) {
            rows[count++] = rows[index];
        }
    }
    page->rows.length = count * sizeof(*rows);
    page->selected_count = count;

    status = row_writer_add(writer, page, error);
    if (status == STATUS_OK) {
        status = match_all(target, page, error);
    }
    for (size_t index = 0; status == STATUS_OK && index < count; index++) {
        if (is_still_hidden(&rows[index])) {
            return error_set(
                error, STATUS_INVALID,
                "a row was written and is still not there: it was deleted again "
                "meanwhile, or with a timestamp that is ahead of this machine's clock");
        }
    }
    return status;
}
