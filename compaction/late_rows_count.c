#include "compaction/late_rows.h"

#include "compaction/survey.h"

#include <stdlib.h>

enum {
    /* Of a file's partitions, and of looks into neighbours. The first tokens are a fair sample. */
    MOST_CHECKS = 1 << 14,
};

struct counting {
    const struct merge_task *task;
    const struct sstable_summary *own; /* The input at hand, which the next two are of. */
    int64_t *sample_counts;
    int64_t look_count;
    struct source_reader input;
    struct source_reader neighbours;
    struct buffer start;
    struct buffer end;
    struct buffer claimed_start; /* The keys that older neighbours span in this partition. */
    struct buffer claimed_end;   /* Empty if there are none yet. */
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

static enum status count_in_slice(struct counting *counting, struct slice slice, int64_t *count,
                                  struct error *error) {
    return bytes_compare(slice.start, slice.end) >= 0
               ? STATUS_OK
               : survey_count_rows(counting->input.scanned[0], counting->task->inputs.settings,
                                   slice, INT64_MAX, count, error);
}

/*
 * A row counts only for the oldest window that spans it. A window that has kept late rows of its
 * own spans older ones too, and would draw theirs to itself for nothing.
 */
static enum status claim(struct counting *counting, struct slice keys, int64_t *count,
                         struct error *error) {
    struct slice claimed = {buffer_bytes(&counting->claimed_start),
                            buffer_bytes(&counting->claimed_end)};
    bool is_first = claimed.end.length == 0;
    struct slice below = keys;
    struct slice above = keys;
    if (!is_first && bytes_compare(claimed.start, keys.end) < 0) {
        below.end = claimed.start;
    }
    if (bytes_compare(claimed.end, keys.start) > 0) {
        above.start = claimed.end;
    }

    enum status status = count_in_slice(counting, below, count, error);
    if (status == STATUS_OK && !is_first) {
        status = count_in_slice(counting, above, count, error);
    }
    if (is_first || bytes_compare(keys.start, claimed.start) < 0) {
        buffer_assign(&counting->claimed_start, keys.start);
    }
    if (bytes_compare(keys.end, claimed.end) > 0) {
        buffer_assign(&counting->claimed_end, keys.end);
    }
    bool has_memory = !counting->claimed_start.failed && !counting->claimed_end.failed;
    return has_memory ? status : error_no_memory(error);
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

    struct slice keys = {buffer_bytes(&counting->start), buffer_bytes(&counting->end)};
    return status != STATUS_OK || bytes_compare(keys.start, keys.end) >= 0
               ? status
               : claim(counting, keys, &counting->sample_counts[neighbour], error);
}

static enum status count_in_partition(struct counting *counting, struct error *error) {
    enum status status = merge_task_check(counting->task, error);
    source_reader_aim(&counting->neighbours, counting->input.partition);
    buffer_clear(&counting->claimed_end);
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
    buffer_free(&counting.claimed_start);
    buffer_free(&counting.claimed_end);
    return status;
}
