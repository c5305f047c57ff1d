#include "compaction/merge_task.h"

#include "compaction/eraser.h"
#include "compaction/purge.h"

struct merging {
    struct merge_task *task;
    struct source_reader reader;
    struct eraser eraser;
    struct purge purge;
    struct sstable_writer *writers[MERGE_SIDE_COUNT];

    const struct cursor *older; /* The older run's, if that has the partition. */
    bool has_reached_older;
};

void merge_task_open_inputs(const struct merge_task *task, struct source_reader *reader) {
    source_reader_open(
        reader, &task->inputs,
        (struct memtable_reading){task->sequence, SORTING_ONCE,
                                  sstable_piece_element_count(task->outputs->block_bytes)});
}

void merge_task_open_others(const struct merge_task *task, const struct source_list *files,
                            struct source_reader *reader) {
    reader->loader.cache = task->cache;
    reader->loader.most_held_bytes = task->most_held_bytes;
    source_reader_open(reader, files, (struct memtable_reading){0});
}

static size_t side_count(const struct merge_task *task) {
    return task->older_run_number != 0 ? MERGE_SIDE_COUNT : 1;
}

static const struct cursor *find_older(const struct merging *merging) {
    for (size_t index = 0; index < merging->reader.scanned_count; index++) {
        struct cursor *cursor = merging->reader.scanned[index];
        const struct sstable_cursor *file = CONTAINER_OF(cursor, struct sstable_cursor, cursor);
        if (file->summary->run_number == merging->task->older_run_number) {
            return cursor;
        }
    }
    return NULL;
}

/* Boundaries stay together, since each of them restates the deletion that the last one opened. */
static enum merge_side choose_side(struct merging *merging, const struct row *row) {
    const struct cursor *older = merging->older;
    if (older == NULL || !older->has_row) {
        return MERGE_MAIN;
    }
    if (row->kind == ROW_HEAD) {
        return MERGE_OLDER;
    }

    merging->has_reached_older |= bytes_equal(older->row.row.clustering, row->clustering);
    return merging->has_reached_older && row->kind == ROW_REGULAR ? MERGE_OLDER : MERGE_MAIN;
}

static enum status write_piece(struct merging *merging, struct row_buffer *row, bool is_new_row,
                               struct error *error) {
    struct sstable_writer *writer = merging->writers[choose_side(merging, &row->row)];
    enum status status = merge_task_check(merging->task, error);
    if (status == STATUS_OK && merging->task->erasers.file_count > 0) {
        status = eraser_apply(&merging->eraser, row, is_new_row, error);
    }
    if (status == STATUS_OK && merging->task->may_purge) {
        status = purge_row(&merging->purge, row, is_new_row, error);
    }

    bool is_empty =
        merging->reader.merge.has_more_cells ? row->row.cell_count == 0 : row_is_empty(&row->row);
    return status != STATUS_OK || is_empty ? status
                                           : sstable_writer_add_row(writer, &row->row, error);
}

/* Of the head, or of the open slice. */
static enum status write_rows(struct merging *merging, struct error *error) {
    for (;;) {
        struct row_buffer *row;
        bool is_new_row = !merging->reader.merge.has_more_cells;
        enum status status = source_reader_next_row(&merging->reader, &row, error);
        if (status == STATUS_OK && row != NULL) {
            status = write_piece(merging, row, is_new_row, error);
        }
        if (status != STATUS_OK || row == NULL) {
            return status;
        }
    }
}

static enum status write_partition(struct merging *merging, struct error *error) {
    struct partition_key key = merging->reader.partition;
    for (size_t side = 0; side < side_count(merging->task); side++) {
        sstable_writer_begin_partition(merging->writers[side], key);
    }
    merging->older = merging->task->older_run_number != 0 ? find_older(merging) : NULL;
    merging->has_reached_older = false;
    purge_begin_partition(&merging->purge, key);
    enum status status = merging->task->erasers.file_count > 0
                             ? eraser_begin_partition(&merging->eraser, key, error)
                             : STATUS_OK;
    if (status == STATUS_OK) {
        status = write_rows(merging, error);
    }
    if (status == STATUS_OK) {
        status = source_reader_open_slice(&merging->reader, SLICE_ALL, false, error);
    }
    return status == STATUS_OK ? write_rows(merging, error) : status;
}

static uint64_t written_bytes(const struct merging *merging) {
    uint64_t size_bytes = 0;
    for (size_t side = 0; side < side_count(merging->task); side++) {
        size_bytes += sstable_writer_file_bytes(merging->writers[side]);
    }
    return size_bytes;
}

/* An output ends only between tokens, so that a token alone says what the inputs have left. */
static enum status write_partitions(struct merging *merging, struct error *error) {
    struct merge_task *task = merging->task;
    struct source_reader *reader = &merging->reader;
    int64_t last_token = INT64_MIN;

    enum status status = source_reader_scan_from(reader, PARTITION_KEY_FIRST, INT64_MAX, error);
    while (status == STATUS_OK) {
        status = source_reader_next_partition(reader, error);
        task->is_complete = !reader->has_partition;
        task->next_token = reader->partition.token;
        if (status != STATUS_OK || task->is_complete ||
            (last_token != INT64_MIN && task->next_token != last_token &&
             written_bytes(merging) >= task->file_bytes)) {
            break;
        }

        last_token = task->next_token;
        status = write_partition(merging, error);
    }
    return status;
}

static enum status write_outputs(struct merging *merging, struct error *error) {
    struct merge_task *task = merging->task;
    for (size_t side = 0; side < side_count(task); side++) {
        merging->writers[side] = sstable_writer_create(&task->outputs[side]);
        if (merging->writers[side] == NULL) {
            return error_no_memory(error);
        }
    }

    enum status status = write_partitions(merging, error);
    for (size_t side = 0; side < side_count(task) && status == STATUS_OK; side++) {
        struct sstable_summary summary;
        status = sstable_writer_finish(merging->writers[side], &summary, error);
        if (status == STATUS_OK) {
            task->summaries[side] = summary;
        }
    }
    return status;
}

enum status merge_task_run(struct merge_task *task, struct error *error) {
    struct merging merging = {.task = task};
    assert(task->older_run_number == 0 || task->inputs.memtable_count == 0);
    purge_start(&merging.purge, &task->neighbours, task->outputs->now_seconds);
    merge_task_open_inputs(task, &merging.reader);
    merge_task_open_others(task, &task->neighbours, &merging.purge.reader);
    merge_task_open_others(task, &task->erasers, &merging.eraser.reader);

    enum status status = write_outputs(&merging, error);
    source_reader_free(&merging.reader);
    eraser_free(&merging.eraser);
    purge_free(&merging.purge);
    sstable_writer_destroy(merging.writers[MERGE_MAIN]);
    sstable_writer_destroy(merging.writers[MERGE_OLDER]);
    return status;
}
