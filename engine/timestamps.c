#include "engine/timestamps.h"

#include "compaction/source_reader.h"
#include "engine/state.h"
#include "sstable/writer.h"

enum {
    HELD_BYTES_DIVISOR = 64 /* Of the budget, for blocks. */
};

int64_t timestamps_bound(struct snapshot snapshot) {
    const struct source_list *sources = &snapshot.sources->list;
    int64_t bound = TIMESTAMP_NONE;
    for (size_t index = 0; index < sources->memtable_count; index++) {
        bound = MAX(bound, memtable_highest_timestamp(sources->memtables[index]->memtable));
    }
    for (size_t index = 0; index < sources->file_count; index++) {
        bound = MAX(bound, sources->files[index].summary.liveness.highest_timestamp);
    }
    return bound;
}

/* Takes the head, or the open slice, to its end. */
static enum status raise_to_rows(struct source_reader *reader, bool counts_cells, int64_t *highest,
                                 struct error *error) {
    struct row_buffer *piece = NULL;
    do {
        enum status status = source_reader_next_row(reader, &piece, error);
        if (status != STATUS_OK) {
            return status;
        }

        *highest = MAX(*highest, merge_cursor_covering_timestamp(&reader->merge));
        for (size_t index = 0; counts_cells && piece != NULL && index < piece->row.cell_count;
             index++) {
            *highest = MAX(*highest, piece->row.cells[index].stamp.timestamp);
        }
    } while (piece != NULL);
    return STATUS_OK;
}

enum status timestamps_find_highest(struct snapshot snapshot, const struct written_place *place,
                                    int64_t *timestamp_out, struct error *error) {
    const struct engine *engine = snapshot.sources->engine;
    struct source_reader reader = {
        .loader = {.cache = engine->cache,
                   .most_held_bytes = engine->options.budget->limit_bytes / HELD_BYTES_DIVISOR}};
    source_reader_open(
        &reader, &snapshot.sources->list,
        (struct memtable_reading){snapshot.sequence, SORTING_SHARED,
                                  sstable_piece_element_count(engine->options.block_bytes)});

    *timestamp_out = TIMESTAMP_NONE;
    enum status status = source_reader_find_partition(
        &reader, partition_key_of(place->partition_key), place->has_statics, error);
    if (status == STATUS_OK) {
        status = raise_to_rows(&reader, place->has_statics, timestamp_out, error);
    }
    if (status == STATUS_OK) {
        status = source_reader_open_slice(&reader, place->slice, false, error);
    }
    if (status == STATUS_OK) {
        status = raise_to_rows(&reader, true, timestamp_out, error);
    }
    source_reader_free(&reader);
    return status;
}
