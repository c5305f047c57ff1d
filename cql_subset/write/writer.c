#include "cql_subset/write/writer.h"

#include "engine/timestamps.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

/* What Cassandra adds to the keys and values when it sizes a batch. */
enum {
    ROW_OVERHEAD_BYTES = 21,
    CELL_OVERHEAD_BYTES = 20,
};

enum {
    PIECE_CELL_COUNT = 4096,
    PIECE_BYTES = 256 * 1024,
};

static void leave_in_arena(void *counter) {
    (void)counter;
}

void writer_free(struct writer *writer) {
    buffer_free(&writer->staged);
    buffer_free(&writer->tally);
    tdestroy(writer->counters, leave_in_arena);
    writer->counters = NULL;
}

static int compare_hashes(const void *left, const void *right) {
    return memcmp(left, right, sizeof(uint64_t));
}

size_t writer_count_partitions(struct writer *writer) {
    uint64_t *hashes = BUFFER_ITEMS(&writer->tally, uint64_t);
    size_t count = BUFFER_COUNT(&writer->tally, uint64_t);
    if (count < 2) {
        return count;
    }

    qsort(hashes, count, sizeof(*hashes), compare_hashes);
    size_t distinct_count = 1;
    for (size_t index = 1; index < count; index++) {
        distinct_count += hashes[index] != hashes[index - 1];
    }
    return distinct_count;
}

static bool add_to_tally(struct row_builder *builder) {
    const char *keyspace = builder->table->keyspace;
    uint64_t hash = XXH3_64bits_withSeed(builder->partition_key.data, builder->partition_key.length,
                                         XXH3_64bits(keyspace, strlen(keyspace)));
    struct buffer *tally = &builder->writer->tally;
    size_t count = BUFFER_COUNT(tally, uint64_t);
    if (count == 0 || BUFFER_ITEMS(tally, uint64_t)[count - 1] != hash) {
        buffer_append(tally, &hash, sizeof(hash));
    }
    return !tally->failed || cql_no_memory(builder->execution->error);
}

bool writer_refuse_size(struct cql_error *error, const char *what, size_t limit_bytes) {
    return cql_invalid(
        error, "%s is larger than the limit of %zu bytes; split it up%s", what, limit_bytes,
        limit_bytes == ENGINE_WRITE_MAX_BYTES ? ""
                                              : ", or start the server with a larger --memory");
}

/* Before it is encoded, since one bound value can stand in any number of cells. */
static bool check_size(struct row_builder *builder, const struct row *row) {
    struct writer *writer = builder->writer;
    struct cql_error *error = builder->execution->error;
    size_t key_bytes = builder->partition_key.length + row->clustering.length;
    size_t row_bytes = key_bytes;
    size_t largest_bytes = 0;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        row_bytes += cell->path.length + cell->value.length;
        largest_bytes = MAX(largest_bytes, cell->path.length + cell->value.length);
        writer->written_bytes += cell->column_id >= COLUMN_FIRST_USER ? CELL_OVERHEAD_BYTES : 0;
    }

    writer->written_bytes += ROW_OVERHEAD_BYTES + row_bytes;
    if (writer->encoded_bytes + row_bytes > writer->limits.write_bytes) {
        return writer_refuse_size(error, "The write", writer->limits.write_bytes);
    }
    return key_bytes + largest_bytes <= writer->limits.cell_bytes ||
           writer_refuse_size(error, "A value", writer->limits.cell_bytes);
}

bool row_builder_flush(struct row_builder *builder) {
    struct writer *writer = builder->writer;
    struct buffer *cells = &builder->execution->workspace->cells;
    struct row row = {builder->kind, builder->clustering, BUFFER_ITEMS(cells, struct cell),
                      BUFFER_COUNT(cells, struct cell)};
    cells->length = 0;
    builder->gathered_bytes = 0;
    if (row.cell_count == 0) {
        return true;
    }
    if (!check_size(builder, &row) || (writer->keeps_tally && !add_to_tally(builder))) {
        return false;
    }

    if (writer->engine != NULL) {
        writer->encoded_bytes =
            engine_write_row(writer->engine, writer->storage_id, builder->partition_key, &row);
        return true;
    }
    mutation_append(&writer->staged, writer->storage_id, builder->partition_key, &row);
    writer->encoded_bytes = writer->staged.length;
    return !writer->staged.failed || cql_no_memory(builder->execution->error);
}

bool row_builder_outrank(struct row_builder *builder, bool has_statics, struct slice slice) {
    struct execution *execution = builder->execution;
    struct written_place place = {builder->partition_key, has_statics, slice};
    int64_t highest;
    if (!execution_check(execution, timestamps_find_highest(builder->writer->snapshot, &place,
                                                            &highest, &execution->error->error))) {
        return false;
    }
    if (highest == INT64_MAX) {
        return cql_invalid(execution->error,
                           "The row was written or deleted with the highest possible timestamp, "
                           "so nothing can replace it");
    }

    int64_t timestamp =
        MAX(MAX(builder->timestamp, highest + 1), builder->writer->deletion_timestamp);
    builder->value_stamp.timestamp = timestamp;
    builder->tombstone_stamp.timestamp = timestamp;
    return true;
}

bool row_builder_add(struct row_builder *builder, const struct cell *cell) {
    struct buffer *cells = &builder->execution->workspace->cells;
    size_t count = BUFFER_COUNT(cells, struct cell);
    if (count > 0 &&
        cell_compare_position(&BUFFER_ITEMS(cells, struct cell)[count - 1], cell) >= 0 &&
        !row_builder_flush(builder)) {
        return false;
    }

    struct buffer *added = &builder->execution->workspace->added_cells;
    if (builder->reads_list) {
        buffer_append(added, cell, sizeof(*cell));
    }
    buffer_append(cells, cell, sizeof(*cell));
    if (cells->failed || added->failed) {
        return cql_no_memory(builder->execution->error);
    }

    builder->gathered_bytes += cell->path.length + cell->value.length;
    if (count < PIECE_CELL_COUNT && builder->gathered_bytes < PIECE_BYTES) {
        return true;
    }

    bool is_written = row_builder_flush(builder);
    if (!builder->reads_list) {
        arena_reset(&builder->execution->workspace->row_arena);
    }
    return is_written;
}

static bool has_marker(const struct row *row) {
    for (size_t index = 0; index < row->cell_count; index++) {
        if (row->cells[index].column_id == COLUMN_MARKER) {
            return true;
        }
    }
    return false;
}

static enum status find_row(struct reader *reader, struct wanted_row wanted, struct slice slice,
                            const struct row **row_out, struct error *error) {
    enum status status =
        reader_open_partition(reader, partition_key_of(wanted.partition_key), error);
    if (status == STATUS_OK) {
        status = reader_open_slice(reader, slice, false, error);
    }
    while (status == STATUS_OK) {
        status = reader_next_row(reader, row_out, error);
        if (status == STATUS_OK &&
            (*row_out == NULL || !wanted.was_inserted || has_marker(*row_out))) {
            break;
        }
    }
    return status;
}

bool writer_read_row(struct execution *execution, struct snapshot snapshot,
                     const struct table *table, struct wanted_row wanted,
                     struct row_view *view_out) {
    struct slice slice = SLICE_ALL;
    if (wanted.clustering != NULL && !keys_cover(execution, *wanted.clustering, &slice)) {
        return false;
    }

    struct reader *reader = execution->workspace->reader;
    reader_begin(reader, snapshot,
                 &(struct read_options){.now_seconds = execution->now_seconds,
                                        .is_modest = execution->is_modest,
                                        .packing = wanted.has_element_stamps ? PACKING_BY_STAMP
                                                                             : PACKING_BY_COLUMN});
    const struct row *row = NULL;
    enum status status = find_row(reader, wanted, slice, &row, &execution->error->error);
    execution->has_met_large_row = status == STATUS_WOULD_BLOCK;
    bool succeeded = execution_check(execution, status) &&
                     row_view_keep(execution, table, wanted.partition_key,
                                   reader_static_row(reader), row, view_out);
    reader_end(reader);
    return succeeded;
}

const struct row_view *row_builder_read(struct row_builder *builder) {
    struct wanted_row wanted = {builder->partition_key,
                                builder->kind == ROW_HEAD ? NULL : &builder->clustering, false,
                                builder->reads_list};
    bool is_read = builder->current.table != NULL ||
                   writer_read_row(builder->execution, builder->writer->snapshot, builder->table,
                                   wanted, &builder->current);
    return is_read ? &builder->current : NULL;
}

/* In the list's order, and of the cells at one place the winner first. */
static int compare_list_cells(const void *left_cell, const void *right_cell) {
    const struct cell *left = left_cell;
    const struct cell *right = right_cell;
    int order = bytes_compare(left->path, right->path);
    if (order != 0) {
        return order;
    }
    if (left->stamp.timestamp != right->stamp.timestamp) {
        return left->stamp.timestamp > right->stamp.timestamp ? -1 : 1;
    }
    return left->kind != right->kind ? (int)right->kind - (int)left->kind
                                     : bytes_compare(right->value, left->value);
}

bool row_builder_read_list(struct row_builder *builder, const struct column *column,
                           struct list_cursor *cursor_out) {
    const struct row_view *current = row_builder_read(builder);
    if (current == NULL) {
        return false;
    }

    const struct buffer *added = &builder->execution->workspace->added_cells;
    size_t added_count = BUFFER_COUNT(added, struct cell);
    struct cell *cells = execution_allocate(builder->execution, added_count, sizeof(*cells));
    if (cells == NULL) {
        return false;
    }

    size_t count = 0;
    for (size_t index = 0; index < added_count; index++) {
        cells[count] = BUFFER_ITEMS(added, struct cell)[index];
        count += cells[count].column_id == column->id;
    }
    qsort(cells, count, sizeof(*cells), compare_list_cells);

    *cursor_out = (struct list_cursor){.stored = element_cursor_of(row_view_cells(current, column)),
                                       .added = {cells, count}};
    cursor_out->has_stored = element_next(&cursor_out->stored);
    return true;
}

bool list_cursor_next(struct list_cursor *cursor) {
    while (cursor->has_stored || cursor->added.count > 0) {
        struct bytes last_path = cursor->cell.path;
        if (cursor->added.count == 0 ||
            (cursor->has_stored &&
             compare_list_cells(&cursor->stored.cell, cursor->added.cells) <= 0)) {
            cursor->cell = cursor->stored.cell;
            cursor->has_stored = element_next(&cursor->stored);
        } else {
            cursor->cell = *cursor->added.cells++;
            cursor->added.count--;
        }

        if (cursor->cell.kind == CELL_VALUE && !bytes_equal(cursor->cell.path, last_path)) {
            return true;
        }
    }
    return false;
}
