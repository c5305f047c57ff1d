#include "compaction/survey.h"

enum {
    /* Past this many pairs of a row and a neighbour, only a sample of the row deletions is used. */
    MOST_ROW_CHECKS = 1 << 22
};

struct survey {
    const struct merge_task *task;
    int64_t *hidden_counts;
    struct source_reader input;
    struct source_reader neighbours;
    struct buffer range_start;
    int64_t row_deletion_count;
    int64_t row_sample_stride;
};

/* Runs that the deletion covers are dead, and whole blocks of them are counted by the index. */
enum status survey_count_rows(struct cursor *cursor, const struct table_settings *settings,
                              struct slice slice, int64_t timestamp, int64_t *count,
                              struct error *error) {
    struct run_terms terms = {settings, INT64_MIN, .wanted_rows = SIZE_MAX,
                              .covering_timestamp = timestamp};
    enum status status = cursor->operations->open_slice(cursor, slice, false, error);
    while (status == STATUS_OK && cursor->has_row) {
        const struct row *row = &cursor->row.row;
        cursor->run.count = 0;
        if (row->kind == ROW_REGULAR) {
            status = cursor->operations->find_run(cursor, &terms, error);
        }

        if (status == STATUS_OK && cursor->run.count > 0) {
            *count += cursor->run.is_dead ? (int64_t)cursor->run.count : 0;
        } else if (status == STATUS_OK && row->kind == ROW_REGULAR) {
            status = cursor->operations->read_cells(cursor, error);
            *count += status == STATUS_OK && row->cells[0].stamp.timestamp <= timestamp;
        }
        if (status == STATUS_OK) {
            status = cursor->operations->skip_rows(cursor, MAX(cursor->run.count, 1), error);
        }
    }
    return status;
}

/* A deleted row is taken to be in each file that may hold it, since looking would cost more. */
static enum status count_hidden(struct survey *survey, struct slice slice, int64_t timestamp,
                                bool is_one_row, struct error *error) {
    const struct source_list *files = &survey->task->neighbours;
    enum status status = STATUS_OK;
    for (size_t file = 0; file < files->file_count && status == STATUS_OK; file++) {
        struct key_bounds bounds =
            summary_bounds(&files->files[file].summary, survey->input.partition.token);
        struct cursor *cursor = NULL;
        if (bytes_compare(slice.start, bounds.highest) <= 0 &&
            bytes_compare(slice.end, bounds.lowest) >= 0) {
            status = source_reader_ask_file(&survey->neighbours, file, &cursor, error);
        }

        if (cursor != NULL && is_one_row) {
            survey->hidden_counts[file] += survey->row_sample_stride;
        } else if (cursor != NULL) {
            status = survey_count_rows(cursor, files->settings, slice, timestamp,
                                       &survey->hidden_counts[file], error);
        }
    }
    return status;
}

static enum status survey_row(struct survey *survey, const struct row *row, struct error *error) {
    struct stamp deletion =
        row_deletion(row, row->kind == ROW_BOUNDARY ? COLUMN_DELETION_BEFORE : COLUMN_DELETION);
    struct slice slice = SLICE_ALL;
    if (row->kind != ROW_HEAD) {
        slice.start =
            row->kind == ROW_BOUNDARY ? buffer_bytes(&survey->range_start) : row->clustering;
        slice.end = row->clustering;
    }

    bool is_one_row = row->kind == ROW_REGULAR;
    bool counts = deletion.timestamp != TIMESTAMP_NONE &&
                  (!is_one_row || survey->row_deletion_count++ % survey->row_sample_stride == 0);
    enum status status =
        counts ? count_hidden(survey, slice, deletion.timestamp, is_one_row, error) : STATUS_OK;
    if (row->kind == ROW_BOUNDARY) {
        buffer_assign(&survey->range_start, row->clustering);
    }
    return status == STATUS_OK && survey->range_start.failed ? error_no_memory(error) : status;
}

static enum status survey_rows(struct survey *survey, struct error *error) {
    for (;;) {
        struct row_buffer *row = NULL;
        enum status status = merge_task_check(survey->task, error);
        if (status == STATUS_OK) {
            status = source_reader_next_row(&survey->input, &row, error);
        }
        if (status == STATUS_OK && row != NULL) {
            status = survey_row(survey, &row->row, error);
        }
        if (status != STATUS_OK || row == NULL) {
            return status;
        }
    }
}

static enum status survey_partition(struct survey *survey, struct error *error) {
    source_reader_aim(&survey->neighbours, survey->input.partition);
    enum status status = survey_rows(survey, error);
    int64_t flags = survey->task->inputs.files->summary.flags;
    if (status != STATUS_OK || !(flags & (SUMMARY_DELETES_RANGES | SUMMARY_DELETES_ROWS))) {
        return status;
    }

    status = source_reader_open_slice(&survey->input, SLICE_ALL, false, error);
    return status == STATUS_OK ? survey_rows(survey, error) : status;
}

enum status survey_run(const struct merge_task *task, int64_t *hidden_counts, struct error *error) {
    assert(task->inputs.file_count == 1 && task->inputs.memtable_count == 0);
    struct survey survey = {.task = task};
    survey.hidden_counts = hidden_counts;
    survey.row_sample_stride =
        task->inputs.files->summary.row_count /
            (MOST_ROW_CHECKS / (int64_t)(task->neighbours.file_count + 1) + 1) +
        1;
    merge_task_open_inputs(task, &survey.input);
    merge_task_open_others(task, &task->neighbours, &survey.neighbours);

    enum status status =
        source_reader_scan_from(&survey.input, PARTITION_KEY_FIRST, INT64_MAX, error);
    while (status == STATUS_OK) {
        status = source_reader_next_partition(&survey.input, error);
        if (!survey.input.has_partition) {
            break;
        }
        status = status == STATUS_OK ? survey_partition(&survey, error) : status;
    }

    source_reader_free(&survey.input);
    source_reader_free(&survey.neighbours);
    buffer_free(&survey.range_start);
    return status;
}
