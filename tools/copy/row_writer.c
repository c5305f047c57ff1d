#include "tools/copy/row_writer.h"

#include "tools/copy/cell_writes.h"
#include "types/value.h"

#include <stdlib.h>

struct row_writer {
    const struct row_source *target;
    struct cell_writes writes;
};

/* The cells of one column within a row. */
struct cell_run {
    struct copy_cell *cells;
    size_t count;
};

enum status row_writer_open(const struct row_source *target, struct row_writer **writer_out,
                            struct error *error) {
    struct row_writer *writer = calloc(1, sizeof(*writer));
    if (writer == NULL) {
        return error_no_memory(error);
    }

    writer->target = target;
    writer->writes = (struct cell_writes){.cluster = target->cluster, .table = target->table};
    enum status status = cell_writes_prepare(&writer->writes, error);
    if (status != STATUS_OK) {
        row_writer_close(writer);
        return status;
    }

    *writer_out = writer;
    return STATUS_OK;
}

void row_writer_close(struct row_writer *writer) {
    if (writer != NULL) {
        cell_writes_free(&writer->writes);
        free(writer);
    }
}

/* `row` may be NULL. */
static struct cell_run find_run(const struct copy_row *row, const struct copy_column *column) {
    struct cell_run run = {0};
    for (size_t i = 0; row != NULL && i < row->cell_count; i++) {
        if (row->cells[i].column == column && run.count++ == 0) {
            run.cells = &row->cells[i];
        }
    }
    return run;
}

static enum status write_counters(struct row_writer *writer, struct copy_row *row,
                                  struct arena *arena, struct error *error) {
    size_t count = 0;
    for (size_t i = 0; i < row->cell_count; i++) {
        struct copy_cell cell = row->cells[i];
        struct cell_run there = find_run(row->counterpart, cell.column);
        uint64_t step = (uint64_t)value_to_integer(cell.value) -
                        (there.count > 0 ? (uint64_t)value_to_integer(there.cells->value) : 0);
        if (step == 0 && there.count > 0) {
            continue;
        }

        uint8_t *value = arena_allocate(arena, sizeof(step));
        if (value == NULL) {
            return error_no_memory(error);
        }
        store_u64(value, step);
        cell.value = (struct bytes){value, sizeof(step)};
        row->cells[count++] = cell;
    }
    return cell_writes_update(&writer->writes, (struct cell_group){row, row->cells, count}, false,
                              error);
}

/* The number of cells from the first on that share its times. */
static size_t count_alike(const struct copy_cell *cells, size_t count) {
    size_t alike = 0;
    while (alike < count && cells[alike].write_time == cells[0].write_time &&
           cells[alike].ttl_seconds == cells[0].ttl_seconds) {
        alike++;
    }
    return alike;
}

static int64_t newest_write_time(struct cell_run run) {
    int64_t newest = NO_WRITE_TIME;
    for (size_t i = 0; i < run.count; i++) {
        newest = run.cells[i].write_time > newest ? run.cells[i].write_time : newest;
    }
    return newest;
}

static bool starts_with(struct cell_run list, struct cell_run start) {
    bool is_start = start.count <= list.count;
    for (size_t i = 0; is_start && i < start.count; i++) {
        is_start = bytes_equal(list.cells[i].value, start.cells[i].value);
    }
    return is_start;
}

/* Each append waits for the one before it, since the order of arrival is the list's order. */
static enum status append_elements(struct row_writer *writer, const struct copy_row *row,
                                   struct cell_run list, size_t first, struct error *error) {
    enum status status = STATUS_OK;
    while (first < list.count && status == STATUS_OK) {
        struct cell_group group = {row, list.cells + first, 0};
        group.count = count_alike(group.cells, list.count - first);
        first += group.count;

        status = cell_writes_update(&writer->writes, group, false, error);
        if (status == STATUS_OK && first < list.count) {
            status = cluster_drain(writer->target->cluster, error);
        }
    }
    return status;
}

/* Two lists that have gone different ways cannot be merged, so the one written last wins whole. */
static enum status write_list(struct row_writer *writer, const struct copy_row *row,
                              struct cell_run list, struct error *error) {
    const struct copy_column *column = list.cells->column;
    struct cell_run there = find_run(row->counterpart, column);
    if (starts_with(list, there)) {
        return append_elements(writer, row, list, there.count, error);
    }

    int64_t cleared = newest_write_time(there);
    if (cleared == NO_WRITE_TIME || newest_write_time(list) <= cleared) {
        return STATUS_OK;
    }
    for (size_t i = 0; i < list.count; i++) {
        int64_t *write_time = &list.cells[i].write_time;
        *write_time = *write_time > cleared ? *write_time : cleared + 1;
    }

    enum status status = cell_writes_clear(&writer->writes, row, column, cleared, error);
    return status == STATUS_OK ? append_elements(writer, row, list, 0, error) : status;
}

/* Oldest first, and of one time the longest-lived. Lists, which are written apart, go last. */
static int compare_cells(const void *left, const void *right) {
    const struct copy_cell *first = left;
    const struct copy_cell *second = right;
    const int64_t keys[][2] = {
        {first->column->form == FORM_LIST, second->column->form == FORM_LIST},
        {first->write_time, second->write_time},
        {(uint32_t)-first->ttl_seconds, (uint32_t)-second->ttl_seconds},
        {first->column - second->column, 0},
        {(int64_t)first->index, (int64_t)second->index},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return keys[i][0] < keys[i][1] ? -1 : 1;
        }
    }
    return 0;
}

/*
 * CQL does not show a row's marker, which keeps the row alive without cells. It goes with the
 * oldest cells, as it does after an INSERT and later UPDATEs, and so never outlives them.
 */
static enum status write_groups(struct row_writer *writer, struct copy_row *row, size_t count,
                                struct error *error) {
    if (row->cell_count == 0) {
        return cell_writes_insert(&writer->writes, (struct cell_group){row, NULL, 0}, error);
    }

    qsort(row->cells, row->cell_count, sizeof(struct copy_cell), compare_cells);
    enum status status = STATUS_OK;
    for (size_t first = 0; first < count && status == STATUS_OK;) {
        struct cell_group group = {row, row->cells + first, 0};
        group.count = count_alike(group.cells, count - first);

        bool has_marker = first == 0 && !row->is_static && !row->keeps_marker;
        if (has_marker) {
            status = cell_writes_insert(&writer->writes, group, error);
        }
        if (status == STATUS_OK) {
            status = cell_writes_update(&writer->writes, group, has_marker, error);
        }
        first += group.count;
    }
    return status;
}

/* Elements whose times the source cannot tell take those of the row's newest cell. */
static void fill_in_times(struct copy_row *row) {
    struct copy_cell newest = {.write_time = NO_WRITE_TIME};
    for (size_t i = 0; i < row->cell_count; i++) {
        newest = row->cells[i].write_time > newest.write_time ? row->cells[i] : newest;
    }
    for (size_t i = 0; i < row->cell_count; i++) {
        if (row->cells[i].write_time == NO_WRITE_TIME) {
            row->cells[i].write_time = newest.write_time;
            row->cells[i].ttl_seconds = newest.ttl_seconds;
        }
    }
}

static enum status write_row(struct row_writer *writer, struct copy_row *row, struct error *error) {
    const struct copy_table *table = writer->target->table;
    size_t other_count = row->cell_count;
    enum status status = STATUS_OK;
    fill_in_times(row);

    for (size_t i = 0; i < table->column_count && status == STATUS_OK; i++) {
        struct cell_run list = table->columns[i].form == FORM_LIST
                                   ? find_run(row, &table->columns[i])
                                   : (struct cell_run){0};
        other_count -= list.count;
        status = list.count > 0 ? write_list(writer, row, list, error) : STATUS_OK;
    }
    return status == STATUS_OK ? write_groups(writer, row, other_count, error) : status;
}

static bool needs_counterpart(const struct copy_row *row) {
    for (size_t i = 0; i < row->cell_count; i++) {
        enum column_form form = row->cells[i].column->form;
        if (form == FORM_COUNTER || form == FORM_LIST) {
            return true;
        }
    }
    return false;
}

enum status row_writer_add(struct row_writer *writer, struct row_page *page, struct error *error) {
    const struct copy_table *table = writer->target->table;
    enum status status = STATUS_OK;

    /* A static row comes again with each page of its partition, and must then be found written. */
    if (table->has_counters || table->has_lists) {
        status = cluster_drain(writer->target->cluster, error);
        if (status == STATUS_OK) {
            status = row_source_match(writer->target, page, needs_counterpart, error);
        }
    }

    for (size_t i = 0; i < BUFFER_COUNT(&page->rows, struct copy_row) && status == STATUS_OK; i++) {
        struct copy_row *row = &BUFFER_ITEMS(&page->rows, struct copy_row)[i];
        status = table->has_counters ? write_counters(writer, row, &page->arena, error)
                                     : write_row(writer, row, error);
    }
    return status;
}
