#include "compaction/source_reader.h"

#include <stdlib.h>

enum {
    KEPT_CURSOR_COUNT = 48,
    KEPT_BUFFER_BYTES = 128 * 1024,
    STEPS_PER_FILE = 8,
    CELLS_PER_STEP = 16,
    EXAMINED_ROWS_PER_STEP = 4,
    /* Ordering more files than this is too long for the loop thread. */
    BRIEF_ORDER_COUNT = 64,
};

struct file_cursor {
    struct sstable_cursor *cursor; /* It never moves, since its loader lists it. */
    size_t file;
};

static struct memtable_cursor *memtable_cursors(const struct source_reader *reader) {
    return BUFFER_ITEMS(&reader->memtable_cursors, struct memtable_cursor);
}

static struct file_cursor *file_cursors(const struct source_reader *reader) {
    return BUFFER_ITEMS(&reader->file_cursors, struct file_cursor);
}

static struct sstable_cursor **cursors_by_file(const struct source_reader *reader) {
    return BUFFER_ITEMS(&reader->cursors_by_file, struct sstable_cursor *);
}

/* Cursors */

static bool extend_with_zeros(struct buffer *buffer, size_t size_bytes) {
    if (buffer->length >= size_bytes) {
        return true;
    }

    size_t extra_bytes = size_bytes - buffer->length;
    void *added = buffer_extend(buffer, extra_bytes);
    return added != NULL && memset(added, 0, extra_bytes) != NULL;
}

static bool open_memtables(struct source_reader *reader) {
    const struct source_list *sources = reader->sources;
    if (!extend_with_zeros(&reader->memtable_cursors,
                           sources->memtable_count * sizeof(struct memtable_cursor))) {
        return false;
    }
    for (size_t index = reader->memtable_count; index < sources->memtable_count; index++) {
        memtable_cursor_open(&memtable_cursors(reader)[reader->memtable_count++],
                             sources->memtables[index]->memtable, reader->reading);
    }
    return true;
}

/* NULL when out of memory. */
static struct cursor *open_file(struct source_reader *reader, size_t file) {
    if (!extend_with_zeros(&reader->cursors_by_file,
                           reader->sources->file_count * sizeof(void *)) ||
        !extend_with_zeros(&reader->file_cursors,
                           (reader->open_file_count + 1) * sizeof(struct file_cursor))) {
        return NULL;
    }

    struct file_cursor *slot = &file_cursors(reader)[reader->open_file_count];
    slot->cursor = slot->cursor != NULL ? slot->cursor : calloc(1, sizeof(*slot->cursor));
    if (slot->cursor == NULL) {
        return NULL;
    }

    const struct file_source *source = &reader->sources->files[file];
    sstable_cursor_open(slot->cursor, source->table, &source->summary, &reader->loader);
    slot->file = file;
    cursors_by_file(reader)[file] = slot->cursor;
    reader->open_file_count++;
    reader->step_count += STEPS_PER_FILE;
    return &slot->cursor->cursor;
}

static void close_files(struct source_reader *reader) {
    while (reader->open_file_count > 0) {
        const struct file_cursor *slot = &file_cursors(reader)[--reader->open_file_count];
        sstable_cursor_close(slot->cursor);
        cursors_by_file(reader)[slot->file] = NULL;
    }
    assert(reader->loader.held_bytes == 0);
}

static void free_file_cursors(struct source_reader *reader, size_t kept_count) {
    while (BUFFER_COUNT(&reader->file_cursors, struct file_cursor) > kept_count) {
        reader->file_cursors.length -= sizeof(struct file_cursor);
        struct sstable_cursor *cursor =
            file_cursors(reader)[BUFFER_COUNT(&reader->file_cursors, struct file_cursor)].cursor;
        if (cursor != NULL) {
            sstable_cursor_free(cursor);
            free(cursor);
        }
    }
}

void source_reader_open(struct source_reader *reader, const struct source_list *sources,
                        struct memtable_reading reading) {
    assert(reader->memtable_count == 0 && reader->open_file_count == 0);
    reader->sources = sources;
    reader->reading = reading;
    reader->has_partition = false;
    reader->step_count = 0;
}

void source_reader_close(struct source_reader *reader) {
    while (reader->memtable_count > 0) {
        memtable_cursor_close(&memtable_cursors(reader)[--reader->memtable_count]);
    }
    close_files(reader);
    free_file_cursors(reader, KEPT_CURSOR_COUNT);
    buffer_shrink(&reader->merge.result.cells, KEPT_BUFFER_BYTES);
    buffer_shrink(&reader->merge.scratch.cells, KEPT_BUFFER_BYTES);
}

void source_reader_free(struct source_reader *reader) {
    source_reader_close(reader);
    for (size_t index = 0; index < BUFFER_COUNT(&reader->memtable_cursors, struct memtable_cursor);
         index++) {
        memtable_cursor_free(&memtable_cursors(reader)[index]);
    }
    free_file_cursors(reader, 0);

    buffer_free(&reader->memtable_cursors);
    buffer_free(&reader->file_cursors);
    buffer_free(&reader->cursors_by_file);
    merge_cursor_free(&reader->merge);
    partition_merge_free(&reader->scan);
    block_loader_free(&reader->loader);
    *reader = (struct source_reader){0};
}

/* One partition */

static enum status refuse_long(struct error *error) {
    return error_set(error, STATUS_WOULD_BLOCK, "the read meets many files");
}

void source_reader_aim(struct source_reader *reader, struct partition_key key) {
    close_files(reader);
    reader->is_scan = false;
    reader->has_partition = true;
    reader->partition = key;
    reader->walk.has_file = false;
    reader->step_count++;
}

enum status source_reader_ask_file(struct source_reader *reader, size_t file,
                                   struct cursor **cursor_out, struct error *error) {
    *cursor_out = NULL;
    if (!summary_has_token(&reader->sources->files[file].summary, reader->partition.token)) {
        return STATUS_OK;
    }

    enum status status = STATUS_OK;
    bool is_open = file < BUFFER_COUNT(&reader->cursors_by_file, void *) &&
                   cursors_by_file(reader)[file] != NULL;
    struct cursor *cursor =
        is_open ? &cursors_by_file(reader)[file]->cursor : open_file(reader, file);
    if (cursor == NULL) {
        return error_no_memory(error);
    }
    if (!is_open) {
        status = reader->most_steps > 0 && reader->step_count > reader->most_steps
                     ? refuse_long(error)
                     : cursor->operations->find_partition(cursor, reader->partition, error);
    }
    *cursor_out = status == STATUS_OK && cursor->has_partition ? cursor : NULL;
    return status;
}

static enum status join_memtables(struct source_reader *reader, struct error *error) {
    enum status status = STATUS_OK;
    for (size_t index = 0; index < reader->memtable_count && status == STATUS_OK; index++) {
        struct cursor *cursor = &memtable_cursors(reader)[index].cursor;
        status =
            cursor->has_partition ? merge_cursor_join(&reader->merge, cursor, error) : STATUS_OK;
    }
    return status;
}

static enum status join_heads(struct source_reader *reader, bool wants_statics,
                              struct error *error) {
    const struct source_list *sources = reader->sources;
    if (reader->loader.must_not_block && sources->file_count > BRIEF_ORDER_COUNT &&
        *sources->order == NULL) {
        return refuse_long(error);
    }

    const struct file_order *order = file_order_of(sources);
    if (order == NULL) {
        return error_no_memory(error);
    }

    size_t count;
    const uint32_t *files = file_order_heads(order, wants_statics, &count);
    enum status status = STATUS_OK;
    for (size_t index = 0; index < count && status == STATUS_OK; index++) {
        struct cursor *cursor;
        status = source_reader_ask_file(reader, files[index], &cursor, error);
        status = cursor != NULL ? merge_cursor_join(&reader->merge, cursor, error) : status;
    }
    return status;
}

enum status source_reader_find_partition(struct source_reader *reader, struct partition_key key,
                                         bool wants_statics, struct error *error) {
    source_reader_aim(reader, key);
    merge_cursor_begin_head(&reader->merge, reader->sources->settings);
    enum status status = open_memtables(reader) ? STATUS_OK : error_no_memory(error);
    for (size_t index = 0; index < reader->memtable_count && status == STATUS_OK; index++) {
        struct cursor *cursor = &memtable_cursors(reader)[index].cursor;
        status = cursor->operations->find_partition(cursor, key, error);
    }
    if (status == STATUS_OK) {
        status = join_memtables(reader, error);
    }
    return status == STATUS_OK && reader->sources->file_count > 0
               ? join_heads(reader, wants_statics, error)
               : status;
}

/* Scans */

enum status source_reader_scan_from(struct source_reader *reader, struct partition_key start,
                                    int64_t last_token, struct error *error) {
    source_reader_aim(reader, start);
    partition_merge_reset(&reader->scan);
    reader->is_scan = true;
    reader->has_partition = false;

    bool has_memory = open_memtables(reader);
    for (size_t index = 0; index < reader->memtable_count && has_memory; index++) {
        has_memory =
            partition_merge_add(&reader->scan, &memtable_cursors(reader)[index].cursor, start);
    }
    for (size_t file = 0; file < reader->sources->file_count && has_memory; file++) {
        const struct sstable_summary *summary = &reader->sources->files[file].summary;
        if (summary->first_token <= last_token && summary->last_token >= start.token) {
            struct cursor *cursor = open_file(reader, file);
            has_memory = cursor != NULL && partition_merge_add(&reader->scan, cursor, start);
        }
    }
    return has_memory ? STATUS_OK : error_no_memory(error);
}

static enum status join_scanned(struct source_reader *reader, struct error *error) {
    enum status status = STATUS_OK;
    for (size_t index = 0; index < reader->scanned_count && status == STATUS_OK; index++) {
        struct cursor *cursor = reader->scanned[index];
        if (cursor->highest_timestamp > reader->merge.partition_deletion.timestamp) {
            status = merge_cursor_join(&reader->merge, cursor, error);
        }
    }
    reader->step_count += reader->scanned_count;
    return status;
}

enum status source_reader_next_partition(struct source_reader *reader, struct error *error) {
    enum status status =
        partition_merge_next(&reader->scan, &reader->scanned, &reader->scanned_count, error);
    reader->has_partition = status == STATUS_OK && reader->scanned_count > 0;
    if (!reader->has_partition) {
        return status;
    }

    reader->partition = reader->scanned[0]->partition;
    merge_cursor_begin_head(&reader->merge, reader->sources->settings);
    return join_scanned(reader, error);
}

/* Rows */

enum status source_reader_open_slice(struct source_reader *reader, struct slice slice,
                                     bool reversed, struct error *error) {
    merge_cursor_begin_slice(&reader->merge, slice, reversed);
    reader->walk.has_file = false;
    reader->step_count++;
    if (bytes_compare(slice.start, slice.end) >= 0) {
        return STATUS_OK;
    }
    if (reader->is_scan) {
        return join_scanned(reader, error);
    }

    if (reader->sources->file_count > 0) {
        order_walk_start(&reader->walk, reader->sources, reader->partition.token, slice, reversed);
    }
    return join_memtables(reader, error);
}

static bool has_reached_next_file(const struct source_reader *reader) {
    const struct row *front = merge_cursor_front(&reader->merge);
    int order = front == NULL ? 0 : bytes_compare(reader->walk.entry_key, front->clustering);
    return reader->walk.reversed ? order >= 0 : order <= 0;
}

static enum status join_next_file(struct source_reader *reader, struct error *error) {
    struct order_walk *walk = &reader->walk;
    const struct liveness *liveness = &reader->sources->files[walk->file].summary.liveness;
    if (liveness->highest_timestamp <= reader->merge.partition_deletion.timestamp) {
        order_walk_next(walk, false);
        return STATUS_OK;
    }

    struct cursor *cursor;
    enum status status = source_reader_ask_file(reader, walk->file, &cursor, error);
    if (cursor != NULL) {
        status = merge_cursor_join(&reader->merge, cursor, error);
    }
    if (status == STATUS_OK) {
        bool is_whole =
            walk->slice.start.length == 0 && bytes_equal(walk->slice.end, SLICE_ALL.end);
        order_walk_next(walk, cursor == NULL || (is_whole && !cursor->has_row));
    }
    return status;
}

enum status source_reader_advance(struct source_reader *reader, struct error *error) {
    enum status status = merge_cursor_advance(&reader->merge, error);
    while (status == STATUS_OK && reader->walk.has_file && has_reached_next_file(reader)) {
        status = join_next_file(reader, error);
    }
    return status;
}

enum status source_reader_take_run(struct source_reader *reader, struct run_terms *terms,
                                   struct run **run_out, struct error *error) {
    terms->limit = reader->walk.has_file ? &reader->walk.entry_key : NULL;
    enum status status = merge_cursor_take_run(&reader->merge, terms, run_out, error);
    reader->step_count +=
        1 + (*run_out == NULL ? 0 : (*run_out)->examined_count / EXAMINED_ROWS_PER_STEP);
    return status;
}

enum status source_reader_take_row(struct source_reader *reader, struct row_buffer **row_out,
                                   struct error *error) {
    enum status status = merge_cursor_take_row(&reader->merge, row_out, error);
    if (status == STATUS_OK) {
        reader->step_count +=
            reader->merge.queue.taken_count + (*row_out)->row.cell_count / CELLS_PER_STEP;
    }
    return status;
}

enum status source_reader_next_row(struct source_reader *reader, struct row_buffer **row_out,
                                   struct error *error) {
    *row_out = NULL;
    enum status status =
        reader->merge.has_more_cells ? STATUS_OK : source_reader_advance(reader, error);
    return status != STATUS_OK || merge_cursor_front(&reader->merge) == NULL
               ? status
               : source_reader_take_row(reader, row_out, error);
}
