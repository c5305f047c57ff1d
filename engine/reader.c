#include "engine/reader.h"

#include "engine/state.h"
#include "row/merge.h"

#include <stdlib.h>

enum {
    /* About a tenth of a millisecond. A longer read would hold up the writes behind it. */
    LOOP_STEP_COUNT = 2048,
    STEPS_PER_CLOCK_READING = 1024,
    /* A reader that met rows this large gives its buffers back. */
    KEPT_BUFFER_BYTES = 256 * 1024,
};

struct reader {
    struct source_reader sources;
    struct snapshot snapshot;
    struct read_options options;
    uint64_t next_check_step;
};

struct reader *reader_create(void) {
    return calloc(1, sizeof(struct reader));
}

void reader_destroy(struct reader *reader) {
    if (reader != NULL) {
        source_reader_free(&reader->sources);
        free(reader);
    }
}

void reader_begin(struct reader *reader, struct snapshot snapshot,
                  const struct read_options *options) {
    const struct engine *engine = snapshot.sources == NULL ? NULL : snapshot.sources->engine;
    reader->snapshot = snapshot;
    reader->options = *options;
    reader->sources.loader.cache = engine == NULL ? NULL : engine->cache;
    reader->sources.loader.must_not_block = options->must_not_block;
    reader->sources.merge.step_count = 0;
    reader->next_check_step = options->must_not_block ? LOOP_STEP_COUNT : STEPS_PER_CLOCK_READING;
}

void reader_end(struct reader *reader) {
    source_reader_close(&reader->sources);
    if (reader->sources.loader.decoder.values.data.capacity > KEPT_BUFFER_BYTES) {
        block_loader_free(&reader->sources.loader);
    }
}

static enum status check_time(struct reader *reader, struct error *error) {
    const struct read_options *options = &reader->options;
    if (reader->sources.merge.step_count < reader->next_check_step) {
        return STATUS_OK;
    }
    if (options->must_not_block) {
        return error_set(error, STATUS_WOULD_BLOCK, "the read is too long for the loop");
    }

    reader->next_check_step = reader->sources.merge.step_count + STEPS_PER_CLOCK_READING;
    if (options->clock != NULL &&
        options->clock->steady_microseconds(options->clock) > options->deadline_microseconds) {
        return error_set(error, STATUS_TIMEOUT, "the read took too long");
    }
    return STATUS_OK;
}

static enum status open_sources(struct reader *reader, int64_t first_token, int64_t last_token,
                                struct error *error) {
    static const struct table_settings no_settings;
    static const struct source_list no_sources = {.settings = &no_settings};
    const struct source_set *set = reader->snapshot.sources;
    enum sorting sorting = reader->options.must_not_block ? SORTING_BRIEF : SORTING_SHARED;
    if (!source_reader_open(&reader->sources, set == NULL ? &no_sources : &set->list,
                            reader->snapshot.sequence, sorting, first_token, last_token)) {
        return error_no_memory(error);
    }
    return check_time(reader, error);
}

enum status reader_open_partition(struct reader *reader, struct partition_key key,
                                  struct error *error) {
    struct merge_cursor *merge = &reader->sources.merge;
    enum status status = open_sources(reader, key.token, key.token, error);
    if (status == STATUS_OK) {
        status = merge_cursor_find_partition(merge, key, error);
    }
    if (status == STATUS_OK) {
        row_keep_live(&merge->head, reader->options.now_seconds);
    }
    return status;
}

enum status reader_scan_from(struct reader *reader, struct partition_key key, struct error *error) {
    enum status status = open_sources(reader, key.token, INT64_MAX, error);
    return status == STATUS_OK ? merge_cursor_begin_scan(&reader->sources.merge, key, error)
                               : status;
}

enum status reader_next_partition(struct reader *reader, const struct partition_key **key_out,
                                  struct error *error) {
    struct merge_cursor *merge = &reader->sources.merge;
    *key_out = NULL;
    enum status status = check_time(reader, error);
    if (status == STATUS_OK) {
        status = merge_cursor_next_partition(merge, error);
    }
    if (status == STATUS_OK && merge->has_partition) {
        row_keep_live(&merge->head, reader->options.now_seconds);
        *key_out = &merge->partition;
    }
    return status;
}

const struct row *reader_static_row(const struct reader *reader) {
    return &reader->sources.merge.head.row;
}

enum status reader_open_slice(struct reader *reader, struct slice slice, bool reversed,
                              struct error *error) {
    return merge_cursor_open_slice(&reader->sources.merge, slice, reversed, error);
}

enum status reader_next_row(struct reader *reader, const struct row **row_out,
                            struct error *error) {
    *row_out = NULL;
    for (;;) {
        struct row_buffer *row = NULL;
        enum status status = check_time(reader, error);
        if (status == STATUS_OK) {
            status = merge_cursor_next_row(&reader->sources.merge, &row, error);
        }
        if (status != STATUS_OK || row == NULL) {
            return status;
        }

        row_keep_live(row, reader->options.now_seconds);
        if (row->row.cell_count > 0) {
            *row_out = &row->row;
            return STATUS_OK;
        }
    }
}
