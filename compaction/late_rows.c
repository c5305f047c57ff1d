#include "compaction/late_rows.h"

#include "compaction/plan.h"
#include "compaction/survey.h"

enum {
    /* A window may be kept longer by this part of its life, or by this many windows. */
    DELAY_DIVISOR = 8,
    DELAY_WINDOWS = 2,
    /* Past this part of a window, its rows are not late: the table's keys do not follow time. */
    MOST_LATE_DIVISOR = 8,
    /* Unless `compact` asks, at most this many rows of a file are rewritten for each late one. */
    ROWS_PER_LATE_ROW = 256,
    /* Of pairs of a partition and a neighbour. Tokens are random, so the first ones are a sample.
     */
    MOST_CHECKS = 1 << 14,
};

bool late_rows_may_move(const struct table_settings *settings, const struct file_source *file,
                        const struct file_source *older) {
    const struct sstable_summary *from = &file->summary;
    const struct sstable_summary *to = &older->summary;
    __int128 from_end = summary_removable_seconds(from, settings->gc_grace_seconds);
    __int128 to_end = summary_removable_seconds(to, settings->gc_grace_seconds);
    __int128 delay = MAX(from_end - to_end, (__int128)from->arrival_seconds - to->arrival_seconds);
    return plan_window(settings, to->arrival_seconds) <
               plan_window(settings, from->arrival_seconds) &&
           from->first_token <= to->last_token && from->last_token >= to->first_token &&
           delay <= MAX((to_end - to->arrival_seconds) / DELAY_DIVISOR,
                        (__int128)DELAY_WINDOWS * settings->window_seconds);
}

bool late_rows_are_worth_moving(const struct file_source *file, const struct file_source *older,
                                int64_t count, int64_t total_count) {
    int64_t own_rows = file->summary.row_count;
    int64_t older_rows = older->summary.row_count;
    if (count == 0 || count > older_rows / MOST_LATE_DIVISOR) {
        return false;
    }
    return file->late_check == LATE_CHECK_FOR_ANY ||
           (count >= MAX(own_rows, older_rows) / ROWS_PER_LATE_ROW &&
            total_count <= own_rows / MOST_LATE_DIVISOR);
}

/* Counting */

struct counting {
    const struct merge_task *task;
    struct source_reader input;
    struct source_reader neighbours;
    struct buffer start;
    struct buffer end;
};

/* Of the partition's rows and boundaries. Leaves the buffer empty if it has none. */
static enum status find_edge(struct cursor *cursor, bool is_end, struct buffer *bound,
                             struct error *error) {
    enum status status = cursor->operations->open_slice(cursor, SLICE_ALL, is_end, error);
    buffer_clear(bound);
    if (status == STATUS_OK && cursor->has_row) {
        buffer_append_bytes(bound, cursor->row.row.clustering);
        if (is_end && cursor->row.row.kind == ROW_REGULAR) {
            buffer_append_u8(bound, KEY_AFTER_PREFIX);
        }
    }
    return bound->failed ? error_no_memory(error) : status;
}

static enum status count_for(struct counting *counting, size_t neighbour, int64_t *count,
                             struct error *error) {
    const struct merge_task *task = counting->task;
    int64_t token = counting->input.partition.token;
    struct key_bounds own = summary_bounds(&task->inputs.files->summary, token);
    struct key_bounds older = summary_bounds(&task->neighbours.files[neighbour].summary, token);
    if (bytes_compare(own.lowest, older.highest) > 0 ||
        bytes_compare(own.highest, older.lowest) < 0) {
        return STATUS_OK;
    }

    struct cursor *cursor;
    enum status status = source_reader_ask_file(&counting->neighbours, neighbour, &cursor, error);
    if (cursor == NULL) {
        return status;
    }
    status = find_edge(cursor, false, &counting->start, error);
    if (status == STATUS_OK) {
        status = find_edge(cursor, true, &counting->end, error);
    }

    struct slice slice = {buffer_bytes(&counting->start), buffer_bytes(&counting->end)};
    return status != STATUS_OK || bytes_compare(slice.start, slice.end) >= 0
               ? status
               : survey_count_rows(counting->input.scanned[0], task->inputs.settings, slice,
                                   INT64_MAX, count, error);
}

static enum status count_in_partition(struct counting *counting, int64_t *counts,
                                      struct error *error) {
    enum status status = merge_task_check(counting->task, error);
    source_reader_aim(&counting->neighbours, counting->input.partition);
    for (size_t file = 0; file < counting->task->neighbours.file_count && status == STATUS_OK;
         file++) {
        status = count_for(counting, file, &counts[file], error);
    }
    return status;
}

static enum status count_in_sample(struct counting *counting, int64_t *counts,
                                   struct error *error) {
    const struct merge_task *task = counting->task;
    int64_t sample_count = MOST_CHECKS / (int64_t)task->neighbours.file_count + 1;
    enum status status =
        source_reader_scan_from(&counting->input, PARTITION_KEY_FIRST, INT64_MAX, error);
    for (int64_t seen = 0; seen < sample_count && status == STATUS_OK; seen++) {
        status = source_reader_next_partition(&counting->input, error);
        if (!counting->input.has_partition) {
            return status;
        }
        status = status == STATUS_OK ? count_in_partition(counting, counts, error) : status;
    }

    int64_t partition_count = MAX(task->inputs.files->summary.partition_count, sample_count);
    for (size_t file = 0; file < task->neighbours.file_count; file++) {
        counts[file] = liveness_clamp((__int128)counts[file] * partition_count / sample_count);
    }
    return status;
}

enum status late_rows_count(const struct merge_task *task, int64_t *counts, struct error *error) {
    assert(task->inputs.file_count == 1 && task->inputs.memtable_count == 0);
    if (task->neighbours.file_count == 0) {
        return STATUS_OK;
    }

    struct counting counting = {.task = task};
    merge_task_open_inputs(task, &counting.input);
    merge_task_open_others(task, &task->neighbours, &counting.neighbours);
    enum status status = count_in_sample(&counting, counts, error);

    source_reader_free(&counting.input);
    source_reader_free(&counting.neighbours);
    buffer_free(&counting.start);
    buffer_free(&counting.end);
    return status;
}
