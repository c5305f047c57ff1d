#include "compaction/late_rows.h"

#include "compaction/plan.h"
#include "compaction/survey.h"

#include <stdlib.h>

enum {
    /* A window may be kept longer by this part of its life, or by this many windows. */
    DELAY_DIVISOR = 8,
    DELAY_WINDOWS = 2,
    /* Past this part of a window, its rows are not late: the table's keys do not follow time. */
    MOST_LATE_DIVISOR = 8,
    /* Unless `compact` asks, at most this many rows of a run are rewritten for each late one. */
    ROWS_PER_LATE_ROW = 256,
    /* Of a file's partitions, and of looks into neighbours. The first tokens are a fair sample. */
    MOST_CHECKS = 1 << 14,
};

int64_t late_rows_life_seconds(const struct source_list *sources) {
    int64_t last_arrival_seconds = INT64_MIN;
    int64_t last_end_seconds = INT64_MIN;
    for (size_t index = 0; index < sources->file_count; index++) {
        const struct sstable_summary *summary = &sources->files[index].summary;
        int64_t end_seconds =
            summary_removable_seconds(summary, sources->settings->gc_grace_seconds);
        if (end_seconds != EXPIRY_NEVER) {
            last_arrival_seconds = MAX(last_arrival_seconds, summary->arrival_seconds);
            last_end_seconds = MAX(last_end_seconds, end_seconds);
        }
    }
    return liveness_clamp((__int128)last_end_seconds - last_arrival_seconds);
}

static bool may_move(const struct table_settings *settings, const struct file_source *file,
                     const struct file_source *older, int64_t life_seconds) {
    const struct sstable_summary *from = &file->summary;
    const struct sstable_summary *to = &older->summary;
    __int128 from_end = summary_removable_seconds(from, settings->gc_grace_seconds);
    __int128 to_end = summary_removable_seconds(to, settings->gc_grace_seconds);

    /* A file that has taken late rows must not pass them on as if they were as old as it is. */
    __int128 arrival = from_end == EXPIRY_NEVER
                           ? from->arrival_seconds
                           : MAX(from->arrival_seconds, from_end - life_seconds);
    __int128 delay = MAX(from_end - to_end, arrival - to->arrival_seconds);
    return plan_window(settings, to->arrival_seconds) <
               plan_window(settings, from->arrival_seconds) &&
           delay <= MAX((to_end - to->arrival_seconds) / DELAY_DIVISOR,
                        (__int128)DELAY_WINDOWS * settings->window_seconds);
}

bool late_rows_may_move(const struct source_list *files, const struct file_source *older,
                        int64_t life_seconds) {
    for (size_t index = 0; index < files->file_count; index++) {
        if (!may_move(files->settings, &files->files[index], older, life_seconds)) {
            return false;
        }
    }
    return true;
}

bool late_rows_are_worth_moving(struct late_tally tally, enum late_check check) {
    if (tally.count == 0 || tally.count > tally.older_rows / MOST_LATE_DIVISOR) {
        return false;
    }
    return check == LATE_CHECK_FOR_ANY ||
           (tally.count >= MAX(tally.own_rows, tally.older_rows) / ROWS_PER_LATE_ROW &&
            tally.total_count <= tally.own_rows / MOST_LATE_DIVISOR);
}

/* Counting */

struct counting {
    const struct merge_task *task;
    const struct sstable_summary *own; /* The input at hand, which the next two are of. */
    int64_t *sample_counts;
    int64_t look_count;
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

static enum status count_for(struct counting *counting, size_t neighbour, struct error *error) {
    const struct merge_task *task = counting->task;
    const struct sstable_summary *summary = &task->neighbours.files[neighbour].summary;
    int64_t token = counting->input.partition.token;
    struct key_bounds own = summary_bounds(counting->own, token);
    struct key_bounds older = summary_bounds(summary, token);
    if (!summary_has_token(summary, token) || bytes_compare(own.lowest, older.highest) > 0 ||
        bytes_compare(own.highest, older.lowest) < 0) {
        return STATUS_OK;
    }

    counting->look_count++;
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
                                   INT64_MAX, &counting->sample_counts[neighbour], error);
}

static enum status count_in_partition(struct counting *counting, struct error *error) {
    enum status status = merge_task_check(counting->task, error);
    source_reader_aim(&counting->neighbours, counting->input.partition);
    for (size_t file = 0; file < counting->task->neighbours.file_count && status == STATUS_OK;
         file++) {
        status = count_for(counting, file, error);
    }
    return status;
}

static enum status count_in_file(struct counting *counting, const struct sstable_summary *own,
                                 int64_t *counts, struct error *error) {
    struct source_reader *input = &counting->input;
    counting->own = own;
    counting->look_count = 0;

    int64_t seen_count = 0;
    enum status status = source_reader_scan_from(
        input, (struct partition_key){.token = own->first_token}, own->last_token, error);
    while (status == STATUS_OK) {
        status = source_reader_next_partition(input, error);
        if (!input->has_partition || MAX(seen_count, counting->look_count) >= MOST_CHECKS) {
            break;
        }
        status = count_in_partition(counting, error);
        seen_count++;
    }

    int64_t partition_count = input->has_partition ? own->partition_count : seen_count;
    for (size_t file = 0; seen_count > 0 && file < counting->task->neighbours.file_count; file++) {
        counts[file] = liveness_clamp(counts[file] + (__int128)counting->sample_counts[file] *
                                                         partition_count / seen_count);
        counting->sample_counts[file] = 0;
    }
    return status;
}

enum status late_rows_count(const struct merge_task *task, int64_t *counts, struct error *error) {
    assert(task->inputs.memtable_count == 0);
    if (task->neighbours.file_count == 0) {
        return STATUS_OK;
    }

    struct counting counting = {
        .task = task, .sample_counts = calloc(task->neighbours.file_count, sizeof(int64_t))};
    enum status status = counting.sample_counts == NULL ? error_no_memory(error) : STATUS_OK;
    merge_task_open_inputs(task, &counting.input);
    merge_task_open_others(task, &task->neighbours, &counting.neighbours);
    for (size_t file = 0; file < task->inputs.file_count && status == STATUS_OK; file++) {
        status = count_in_file(&counting, &task->inputs.files[file].summary, counts, error);
    }

    free(counting.sample_counts);
    source_reader_free(&counting.input);
    source_reader_free(&counting.neighbours);
    buffer_free(&counting.start);
    buffer_free(&counting.end);
    return status;
}
