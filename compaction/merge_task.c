#include "compaction/merge_task.h"

#include "compaction/eraser.h"
#include "compaction/purge.h"

struct merging {
    struct merge_task *task;
    struct source_reader reader;
    struct eraser eraser;
    struct purge purge;
    struct sstable_writer *writer;
};

void merge_task_open_inputs(const struct merge_task *task, struct source_reader *reader) {
    source_reader_open(
        reader, &task->inputs,
        (struct memtable_reading){task->sequence, SORTING_ONCE,
                                  sstable_piece_element_count(task->output.block_bytes)});
}

void merge_task_open_others(const struct merge_task *task, const struct source_list *files,
                            struct source_reader *reader) {
    reader->loader.cache = task->cache;
    reader->loader.most_held_bytes = task->most_held_bytes;
    source_reader_open(reader, files, (struct memtable_reading){0});
}

static enum status write_piece(struct merging *merging, struct row_buffer *row, bool is_new_row,
                               struct error *error) {
    enum status status = merge_task_check(merging->task, error);
    if (status == STATUS_OK && merging->task->erasers.file_count > 0) {
        status = eraser_apply(&merging->eraser, row, is_new_row, error);
    }
    if (status == STATUS_OK && merging->task->may_purge) {
        status = purge_row(&merging->purge, row, is_new_row, error);
    }

    bool is_empty =
        merging->reader.merge.has_more_cells ? row->row.cell_count == 0 : row_is_empty(&row->row);
    return status != STATUS_OK || is_empty
               ? status
               : sstable_writer_add_row(merging->writer, &row->row, error);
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
    sstable_writer_begin_partition(merging->writer, key);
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
             sstable_writer_file_bytes(merging->writer) >= task->file_bytes)) {
            break;
        }

        last_token = task->next_token;
        status = write_partition(merging, error);
    }
    return status;
}

enum status merge_task_run(struct merge_task *task, struct error *error) {
    struct merging merging = {.task = task, .writer = sstable_writer_create(&task->output)};
    purge_start(&merging.purge, &task->neighbours, task->output.now_seconds);
    merge_task_open_inputs(task, &merging.reader);
    merge_task_open_others(task, &task->neighbours, &merging.purge.reader);
    merge_task_open_others(task, &task->erasers, &merging.eraser.reader);

    enum status status =
        merging.writer == NULL ? error_no_memory(error) : write_partitions(&merging, error);
    if (status == STATUS_OK) {
        status = sstable_writer_finish(merging.writer, &task->summary, error);
    }

    source_reader_free(&merging.reader);
    eraser_free(&merging.eraser);
    purge_free(&merging.purge);
    sstable_writer_destroy(merging.writer);
    return status;
}
