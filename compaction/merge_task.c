#include "compaction/merge_task.h"

#include "compaction/purge.h"

struct run {
    struct merge_task *task;
    struct source_reader reader;
    struct purge purge;
    struct sstable_writer *writer;
};

static enum status write_row(struct run *run, struct row_buffer *row, struct error *error) {
    if (atomic_load_explicit(&run->task->is_cancelled, memory_order_relaxed)) {
        return error_set(error, STATUS_CANCELLED, "the merge was cancelled");
    }

    enum status status = run->task->may_purge ? purge_row(&run->purge, row, error) : STATUS_OK;
    if (status != STATUS_OK || row->row.cell_count == 0) {
        return status;
    }
    return sstable_writer_add_row(run->writer, &row->row, error);
}

static enum status write_partition(struct run *run, struct error *error) {
    struct merge_cursor *merge = &run->reader.merge;
    sstable_writer_begin_partition(run->writer, merge->partition);
    purge_begin_partition(&run->purge, merge->partition);

    enum status status = write_row(run, &merge->head, error);
    if (status == STATUS_OK) {
        status = merge_cursor_open_slice(merge, SLICE_ALL, false, error);
    }
    while (status == STATUS_OK) {
        struct row_buffer *row;
        status = merge_cursor_next_row(merge, &row, error);
        if (row == NULL) {
            break;
        }
        if (status == STATUS_OK) {
            status = write_row(run, row, error);
        }
    }
    return status;
}

/* An output ends only between tokens, so that a token alone says what the inputs have left. */
static enum status write_partitions(struct run *run, struct error *error) {
    struct merge_task *task = run->task;
    struct merge_cursor *merge = &run->reader.merge;
    int64_t last_token = INT64_MIN;

    enum status status =
        merge_cursor_begin_scan(merge, (struct partition_key){INT64_MIN, {0}}, error);
    while (status == STATUS_OK) {
        status = merge_cursor_next_partition(merge, error);
        task->is_complete = !merge->has_partition;
        task->next_token = merge->partition.token;
        if (status != STATUS_OK || task->is_complete ||
            (last_token != INT64_MIN && task->next_token != last_token &&
             sstable_writer_file_bytes(run->writer) >= task->file_bytes)) {
            break;
        }

        last_token = task->next_token;
        status = write_partition(run, error);
    }
    return status;
}

enum status merge_task_run(struct merge_task *task, struct error *error) {
    struct run run = {.task = task, .writer = sstable_writer_create(&task->output)};
    purge_start(&run.purge, &task->neighbours, task->output.now_seconds);

    enum status status;
    if (run.writer == NULL || !source_reader_open(&run.reader, &task->inputs, task->sequence,
                                                  SORTING_ONCE, INT64_MIN, INT64_MAX)) {
        status = error_no_memory(error);
    } else {
        status = write_partitions(&run, error);
    }
    if (status == STATUS_OK) {
        status = sstable_writer_finish(run.writer, &task->summary, error);
    }

    source_reader_free(&run.reader);
    purge_free(&run.purge);
    sstable_writer_destroy(run.writer);
    return status;
}
