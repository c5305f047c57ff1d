#include "compaction/late_rows.h"

#include "compaction/plan.h"

enum {
    /*
     * A window may be kept longer by this part of its life, or by this many windows. Its life
     * includes earlier delays, so an eighth comes to a seventh of the TTL.
     */
    DELAY_DIVISOR = 8,
    DELAY_WINDOWS = 2,
    /* Past this part of a window, its rows are not late: the table's keys do not follow time. */
    MOST_LATE_DIVISOR = 8,
    /* At most this many rows of a run are rewritten for each late one. */
    ROWS_PER_LATE_ROW = 256,
    /* `compact` moves fewer, but only this part of a run's, or it might rewrite every pair. */
    LEAST_SHARE_DIVISOR = 4,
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

/* Of two runs of files, since a move rewrites both of them whole. */
struct late_tally {
    int64_t own_rows;
    int64_t older_rows;
    int64_t count;
    int64_t total_count; /* For all older runs. */
};

static void add_clamped(int64_t *sum, int64_t count) {
    *sum = liveness_clamp((__int128)*sum + count);
}

static struct late_tally tally_run(const struct merge_task *task, const int64_t *counts,
                                   int64_t older_run_number) {
    struct late_tally tally = {0};
    for (size_t index = 0; index < task->inputs.file_count; index++) {
        add_clamped(&tally.own_rows, task->inputs.files[index].summary.row_count);
    }
    for (size_t index = 0; index < task->neighbours.file_count; index++) {
        const struct sstable_summary *summary = &task->neighbours.files[index].summary;
        add_clamped(&tally.total_count, counts[index]);
        if (summary->run_number == older_run_number) {
            add_clamped(&tally.older_rows, summary->row_count);
            add_clamped(&tally.count, counts[index]);
        }
    }
    return tally;
}

bool late_rows_are_worth_moving(const struct merge_task *task, const int64_t *counts,
                                int64_t older_run_number, enum late_check check) {
    struct late_tally tally = tally_run(task, counts, older_run_number);
    if (tally.count == 0 || tally.count > tally.older_rows / MOST_LATE_DIVISOR) {
        return false;
    }

    bool are_many = tally.count > (MAX(tally.own_rows, tally.older_rows) - 1) / ROWS_PER_LATE_ROW;
    return check == LATE_CHECK_FOR_FEW
               ? are_many || tally.count * LEAST_SHARE_DIVISOR >= tally.total_count
               : are_many && tally.total_count <= tally.own_rows / MOST_LATE_DIVISOR;
}
