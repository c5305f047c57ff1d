#include "engine/reader.h"

#include "compaction/source_reader.h"
#include "engine/state.h"
#include "sstable/writer.h"

#include <stdlib.h>

enum {
    /* About a tenth of a millisecond. A longer read would hold up the writes behind it. */
    LOOP_STEP_COUNT = 2048,
    STEPS_PER_CLOCK_READING = 512,
    /* A turn lasts at least this many times as long as getting back to its place took. */
    TURN_TO_START_RATIO = 3,
    /* A turn may start by taking the boundary that the last one ended at. */
    LEAST_MOVE_COUNT = 2,

    /* As parts of the budget: the blocks that a reader holds, and the largest of a modest one. */
    HELD_BYTES_DIVISOR = 64,
    MODEST_BYTES_DIVISOR = 32,

    /* Where rows keep needing the merge, a run is looked for only at every so many. */
    MOST_UNTRIED_ROWS = 15,
};

struct reader {
    struct source_reader sources;
    struct read_options options;
    size_t modest_bytes;
    int64_t last_token;
    struct gathered_row head;
    struct gathered_row row;

    uint64_t move_count;
    uint64_t next_check_step;
    int64_t turn_end_microseconds; /* Until the first move, when the turn began. */

    unsigned miss_count; /* Of runs, in a row. */
    unsigned untried_count;
};

struct reader *reader_create(void) {
    return calloc(1, sizeof(struct reader));
}

void reader_destroy(struct reader *reader) {
    if (reader != NULL) {
        source_reader_free(&reader->sources);
        gathered_row_clear(&reader->head, true);
        gathered_row_clear(&reader->row, true);
        free(reader);
    }
}

static int64_t now_microseconds(const struct reader *reader) {
    return reader->options.clock->steady_microseconds(reader->options.clock);
}

size_t reader_modest_bytes(const struct budget *budget) {
    return budget->limit_bytes / MODEST_BYTES_DIVISOR;
}

static void set_limits(struct reader *reader, const struct engine *engine) {
    const struct read_options *options = &reader->options;
    size_t budget_bytes = engine == NULL ? 0 : engine->options.budget->limit_bytes;
    reader->modest_bytes =
        options->is_modest && engine != NULL ? reader_modest_bytes(engine->options.budget) : 0;

    struct block_loader *loader = &reader->sources.loader;
    loader->cache = engine == NULL ? NULL : engine->cache;
    loader->must_not_block = options->must_not_block;
    loader->most_frame_bytes = reader->modest_bytes;
    loader->most_held_bytes = budget_bytes / HELD_BYTES_DIVISOR;
    reader->sources.most_steps = options->must_not_block ? LOOP_STEP_COUNT : 0;
}

void reader_begin(struct reader *reader, struct snapshot snapshot,
                  const struct read_options *options) {
    static const struct table_settings no_settings;
    static const struct source_list no_sources = {.settings = &no_settings};
    const struct engine *engine = snapshot.sources == NULL ? NULL : snapshot.sources->engine;
    reader->options = *options;
    set_limits(reader, engine);
    reader->move_count = 0;
    reader->next_check_step = 0;
    reader->miss_count = 0;
    reader->untried_count = 0;
    reader->turn_end_microseconds = options->clock == NULL ? 0 : now_microseconds(reader);

    struct memtable_reading reading = {
        snapshot.sequence, options->must_not_block ? SORTING_BRIEF : SORTING_SHARED,
        engine == NULL ? SIZE_MAX : sstable_piece_element_count(engine->options.block_bytes)};
    source_reader_open(&reader->sources,
                       snapshot.sources == NULL ? &no_sources : &snapshot.sources->list, reading);
}

void reader_end(struct reader *reader) {
    source_reader_close(&reader->sources);
    gathered_row_clear(&reader->head, false);
    gathered_row_clear(&reader->row, false);
}

/* Time */

static void note_move(struct reader *reader) {
    if (reader->move_count++ == 0 && reader->options.clock != NULL) {
        int64_t now = now_microseconds(reader);
        reader->turn_end_microseconds =
            now + MAX(reader->options.turn_microseconds,
                      TURN_TO_START_RATIO * (now - reader->turn_end_microseconds));
    }
}

void reader_count_work(struct reader *reader, size_t step_count) {
    reader->sources.step_count += step_count;
}

bool reader_is_due(struct reader *reader) {
    if (reader->options.clock == NULL || reader->move_count <= LEAST_MOVE_COUNT ||
        reader->sources.step_count < reader->next_check_step) {
        return false;
    }
    if (now_microseconds(reader) > reader->turn_end_microseconds) {
        return true;
    }

    /* Turns of no length, as tests ask for, end after the least number of moves. */
    if (reader->options.turn_microseconds == 0) {
        reader->move_count = 0;
        return true;
    }
    reader->next_check_step = reader->sources.step_count + STEPS_PER_CLOCK_READING;
    return false;
}

static enum status check_effort(const struct reader *reader, struct error *error) {
    return reader->options.must_not_block && reader->sources.step_count > LOOP_STEP_COUNT
               ? error_set(error, STATUS_WOULD_BLOCK, "the read is too long for the loop")
               : STATUS_OK;
}

void reader_find_rest(const struct reader *reader, struct buffer *bound) {
    const struct row *front = merge_cursor_front(&reader->sources.merge);
    buffer_assign(bound, front->clustering);
    if (reader->sources.merge.queue.is_reversed && front->kind == ROW_REGULAR) {
        buffer_append_u8(bound, KEY_AFTER_PREFIX);
    }
}

/* Partitions */

/* `piece` is the first, with only live cells. */
static enum status gather(struct reader *reader, struct row_buffer *piece,
                          struct gathered_row *gathered, struct error *error) {
    enum packing packing =
        reader->sources.merge.has_more_cells ? reader->options.packing : PACKING_NONE;
    gathered_row_clear(gathered, false);
    gathered_row_add(gathered, &piece->row, packing);
    while (reader->sources.merge.has_more_cells) {
        enum status status =
            reader->modest_bytes > 0 && gathered_row_bytes(gathered) > reader->modest_bytes
                ? error_set(error, STATUS_WOULD_BLOCK, "a row is large")
                : check_effort(reader, error);
        if (status == STATUS_OK) {
            status = source_reader_next_row(&reader->sources, &piece, error);
        }
        if (status != STATUS_OK) {
            return status;
        }

        row_keep_live(piece, reader->options.now_seconds);
        gathered_row_add(gathered, &piece->row, packing);
    }
    return gathered_row_finish(gathered) ? STATUS_OK : error_no_memory(error);
}

/* The head must outlast the blocks that it came from, since the cursors move on to the rows. */
static enum status take_head(struct reader *reader, struct error *error) {
    struct row_buffer *piece = NULL;
    reader->head.whole.row.cell_count = 0;
    enum status status = check_effort(reader, error);
    if (status == STATUS_OK) {
        status = source_reader_next_row(&reader->sources, &piece, error);
    }
    if (status != STATUS_OK || piece == NULL) {
        return status;
    }

    row_keep_live(piece, reader->options.now_seconds);
    return gather(reader, piece, &reader->head, error);
}

static enum status open_partition(struct reader *reader, struct partition_key key,
                                  bool wants_statics, struct error *error) {
    enum status status = source_reader_find_partition(&reader->sources, key, wants_statics, error);
    note_move(reader);
    return status == STATUS_OK ? take_head(reader, error) : status;
}

enum status reader_open_partition(struct reader *reader, struct partition_key key,
                                  struct error *error) {
    return open_partition(reader, key, !reader->options.skips_statics, error);
}

enum status reader_open_with_statics(struct reader *reader, struct partition_key key,
                                     struct error *error) {
    return open_partition(reader, key, true, error);
}

enum status reader_scan_from(struct reader *reader, struct partition_key key, int64_t last_token,
                             struct error *error) {
    reader->last_token = last_token;
    return source_reader_scan_from(&reader->sources, key, last_token, error);
}

enum status reader_next_partition(struct reader *reader, const struct partition_key **key_out,
                                  struct error *error) {
    *key_out = NULL;
    enum status status = source_reader_next_partition(&reader->sources, error);
    if (status != STATUS_OK || !reader->sources.has_partition ||
        reader->sources.partition.token > reader->last_token) {
        return status;
    }

    note_move(reader);
    *key_out = &reader->sources.partition;
    return take_head(reader, error);
}

const struct row *reader_static_row(const struct reader *reader) {
    return &reader->head.whole.row;
}

/* Rows */

enum status reader_open_slice(struct reader *reader, struct slice slice, bool reversed,
                              struct error *error) {
    reader->sources.step_count++;
    return source_reader_open_slice(&reader->sources, slice, reversed, error);
}

/* Sets nothing if it is dead. */
static enum status take_row(struct reader *reader, const struct row **row_out,
                            struct error *error) {
    struct row_buffer *row;
    enum status status = source_reader_take_row(&reader->sources, &row, error);
    if (status != STATUS_OK) {
        return status;
    }

    row_keep_live(row, reader->options.now_seconds);
    if (reader->sources.merge.has_more_cells) {
        status = gather(reader, row, &reader->row, error);
        row = &reader->row.whole;
    }
    *row_out = status != STATUS_OK || row_is_empty(&row->row) ? NULL : &row->row;
    return status;
}

static enum status take_run(struct reader *reader, size_t wanted_rows, struct run **run_out,
                            struct error *error) {
    if (reader->untried_count > 0) {
        reader->untried_count--;
        return STATUS_OK;
    }

    struct run_terms terms = {reader->sources.sources->settings, reader->options.now_seconds,
                              reader->options.column_ids,        reader->options.column_count,
                              reader->options.takes_holes,       .wanted_rows = wanted_rows};
    enum status status = source_reader_take_run(&reader->sources, &terms, run_out, error);
    reader->miss_count = *run_out == NULL ? reader->miss_count + 1 : 0;
    reader->untried_count = MIN(reader->miss_count / 4, (unsigned)MOST_UNTRIED_ROWS);
    return status;
}

/* With `run_out` NULL it takes no runs. */
static enum status take_live(struct reader *reader, size_t wanted_rows, const struct row **row_out,
                             struct run **run_out, struct error *error) {
    for (*row_out = NULL; *row_out == NULL;) {
        enum status status = check_effort(reader, error);
        if (status == STATUS_OK) {
            status = source_reader_advance(&reader->sources, error);
        }
        if (status != STATUS_OK || merge_cursor_front(&reader->sources.merge) == NULL) {
            note_move(reader);
            return status;
        }
        if (reader_is_due(reader)) {
            return error_set(error, STATUS_TIMEOUT, "the read is due to pause");
        }

        struct run *run = NULL;
        note_move(reader);
        status = run_out == NULL ? STATUS_OK : take_run(reader, wanted_rows, &run, error);
        if (status == STATUS_OK && run == NULL) {
            status = take_row(reader, row_out, error);
        } else if (status == STATUS_OK && !run->is_dead) {
            *run_out = run;
            return STATUS_OK;
        }
        if (status != STATUS_OK) {
            return status;
        }
    }
    return STATUS_OK;
}

enum status reader_next_row(struct reader *reader, const struct row **row_out,
                            struct error *error) {
    return take_live(reader, 1, row_out, NULL, error);
}

enum status reader_next(struct reader *reader, size_t wanted_rows, const struct row **row_out,
                        struct run **run_out, struct error *error) {
    assert(wanted_rows > 0);
    *run_out = NULL;
    return take_live(reader, wanted_rows, row_out, reader->options.takes_no_runs ? NULL : run_out,
                     error);
}

enum status reader_run_row(struct reader *reader, struct run *run, size_t index,
                           const struct row **row_out, struct error *error) {
    struct row_buffer *row;
    enum status status = run->operations->row(run, index, &row, error);
    if (status == STATUS_OK) {
        row_remove_hidden(row, &(struct hiding){.covering_timestamp = TIMESTAMP_NONE},
                          reader->sources.sources->settings);
        row_keep_live(row, reader->options.now_seconds);
        *row_out = &row->row;
    }
    return status;
}
