#include "compaction/plan.h"

#include "compaction/late_rows.h"
#include "compaction/safety.h"

#include <stdlib.h>

enum {
    WINDOWED_FAN_IN = 32,
    PLAIN_FAN_IN = 12,
    MOST_INPUT_RUNS = 48,
    TIER_RATIO = 4,
    SMALLEST_TIER_BYTES = 256 * 1024,
    /* What an input holds in memory: a decoded block, and its index. */
    INPUT_INDEX_BYTES = 128 * 1024,
    /* Statistics need a moment to clear the overlap between neighbouring windows. */
    DROP_PATIENCE_SECONDS = 3,
    /* A file this near its end is neither merged nor rewritten. */
    NEAR_END_SECONDS = 10,
    /* Old windows are merged by eights, then sixty-fours, and so on up to this many. */
    SPAN_FACTOR = 8,
    LONGEST_SPAN_WINDOWS = 512,
    SPAN_LEAST_RUNS = 4,
};

/* Files that share no token, and so cost a read no more than one file does. */
struct file_run {
    int64_t number;
    int64_t window;
    int64_t arrival_seconds;
    int64_t row_bytes;
    int64_t file_bytes;
    int64_t largest_block_bytes;
    int64_t first_expiry_seconds;
    bool is_settled; /* At its final compression. */
    bool is_tidy;    /* In today's format, with nothing that other files are known to delete. */
};

typedef bool file_test(const struct planning *planning, const struct file_source *file);

static int64_t removable_seconds(const struct planning *planning, const struct file_source *file) {
    return summary_removable_seconds(&file->summary, planning->sources->settings->gc_grace_seconds);
}

static bool is_forced(const struct planning *planning, const struct file_source *file) {
    (void)planning;
    return file->is_forced;
}

static bool is_worth_merging(const struct planning *planning, const struct file_source *file) {
    int64_t end_seconds = removable_seconds(planning, file);
    bool is_kept_dead = file->summary.half_dead_seconds > end_seconds;
    return file->avoided_until_seconds <= planning->now_seconds &&
           (is_kept_dead || end_seconds > planning->reclaim_seconds + NEAR_END_SECONDS);
}

/* Only deletions expire in it, so no TTL will drop it. */
static bool lasts(const struct planning *planning, const struct file_source *file) {
    const struct sstable_summary *summary = &file->summary;
    return summary->liveness.last_expiry_seconds <=
               MAX(summary->last_deletion_seconds, summary->last_null_seconds) &&
           is_worth_merging(planning, file);
}

static int compare_integers(int64_t left, int64_t right) {
    return (left > right) - (left < right);
}

static int compare_run_numbers(const void *left, const void *right) {
    return compare_integers(((const struct file_run *)left)->number,
                            ((const struct file_run *)right)->number);
}

static int compare_windows_and_sizes(const void *left, const void *right) {
    const struct file_run *first = left;
    const struct file_run *second = right;
    int order = compare_integers(first->window, second->window);
    order = order != 0 ? order : compare_integers(first->row_bytes, second->row_bytes);
    return order != 0 ? order : compare_run_numbers(left, right);
}

static void absorb(struct file_run *run, const struct file_run *file) {
    run->row_bytes += file->row_bytes;
    run->file_bytes += file->file_bytes;
    run->largest_block_bytes = MAX(run->largest_block_bytes, file->largest_block_bytes);
    run->first_expiry_seconds = MIN(run->first_expiry_seconds, file->first_expiry_seconds);
    run->is_settled &= file->is_settled;
    run->is_tidy &= file->is_tidy;
}

/* The runs that the passing files form, by window and then from the smallest. */
static size_t list_runs(const struct planning *planning, file_test *passes, struct buffer *list) {
    const struct source_list *sources = planning->sources;
    for (size_t index = 0; index < sources->file_count; index++) {
        const struct file_source *file = &sources->files[index];
        const struct sstable_summary *summary = &file->summary;
        struct file_run run = {summary->run_number,
                               plan_window(sources->settings, summary->arrival_seconds),
                               summary->arrival_seconds,
                               summary->row_bytes,
                               summary->file_bytes,
                               summary->largest_block_bytes,
                               summary->liveness.first_expiry_seconds,
                               summary->flags & SUMMARY_SETTLED,
                               !(summary->flags & SUMMARY_FORMAT_1) &&
                                   summary->hidden_row_count == 0};
        if (passes(planning, file)) {
            buffer_append(list, &run, sizeof(run));
        }
    }

    struct file_run *runs = BUFFER_ITEMS(list, struct file_run);
    size_t file_count = BUFFER_COUNT(list, struct file_run);
    if (file_count == 0 || list->failed) {
        return 0;
    }

    size_t count = 1;
    qsort(runs, file_count, sizeof(*runs), compare_run_numbers);
    for (size_t index = 1; index < file_count; index++) {
        if (runs[index].number == runs[count - 1].number) {
            absorb(&runs[count - 1], &runs[index]);
        } else {
            runs[count++] = runs[index];
        }
    }
    qsort(runs, count, sizeof(*runs), compare_windows_and_sizes);
    return count;
}

/* Neighbouring runs in the list. */
struct choice {
    const struct file_run *runs;
    size_t count;
    int64_t last_window; /* Of the span of windows that they lie in. */
};

typedef struct choice run_chooser(const struct planning *planning, struct choice window);

static struct choice choose_forced(const struct planning *planning, struct choice window) {
    bool is_done = window.count == 1 && window.runs->is_settled && window.runs->is_tidy &&
                   window.runs->first_expiry_seconds > planning->reclaim_seconds;
    return is_done ? (struct choice){0} : window;
}

static bool is_closed(const struct planning *planning, int64_t window) {
    const struct source_list *sources = planning->sources;
    for (size_t index = 0; index < sources->memtable_count; index++) {
        if (plan_window(sources->settings, sources->memtables[index]->arrival_seconds) == window) {
            return false;
        }
    }
    return window < plan_window(sources->settings, planning->now_seconds);
}

static struct choice choose_by_size(const struct planning *planning, struct choice window) {
    if (is_closed(planning, window.runs->window)) {
        return window.count == 1 && window.runs->is_settled ? (struct choice){0} : window;
    }

    size_t fan_in =
        planning->sources->settings->window_seconds > 0 ? WINDOWED_FAN_IN : PLAIN_FAN_IN;
    for (size_t first = 0; first + fan_in <= window.count; first++) {
        int64_t limit = MAX(window.runs[first].row_bytes, SMALLEST_TIER_BYTES) * TIER_RATIO;
        size_t end = first;
        while (end < window.count && window.runs[end].row_bytes <= limit) {
            end++;
        }
        if (end - first >= fan_in) {
            return (struct choice){window.runs + first, end - first, window.last_window};
        }
    }
    return (struct choice){0};
}

static struct choice choose_span(const struct planning *planning, struct choice span) {
    int64_t size_bytes = 0;
    for (size_t index = 0; index < span.count; index++) {
        size_bytes += span.runs[index].file_bytes;
    }
    bool is_worthwhile =
        span.count >= SPAN_LEAST_RUNS && (size_t)size_bytes <= planning->longest_window_bytes;
    return is_worthwhile && is_closed(planning, span.last_window) ? span : (struct choice){0};
}

/* Any two runs can be merged, however large their rows are. */
static size_t count_affordable(const struct planning *planning, struct choice choice) {
    size_t memory_bytes = 0;
    for (size_t count = 0; count < choice.count; count++) {
        memory_bytes += INPUT_INDEX_BYTES + 2 * (size_t)choice.runs[count].largest_block_bytes;
        if (count == MOST_INPUT_RUNS || (count >= 2 && memory_bytes > planning->memory_bytes)) {
            return count;
        }
    }
    return choice.count;
}

static void add_run(const struct planning *planning, file_test *passes, int64_t run_number,
                    struct plan *plan) {
    for (size_t index = 0; index < planning->sources->file_count; index++) {
        const struct file_source *file = &planning->sources->files[index];
        if (file->summary.run_number == run_number && passes(planning, file)) {
            buffer_append(&plan->file_numbers, &file->summary.number, sizeof(int64_t));
        }
    }
}

/* In the oldest span of that many windows where `choose` finds something. */
static struct choice choose_oldest(const struct planning *planning, struct choice all,
                                   int64_t span_windows, run_chooser *choose) {
    struct choice choice = {0};
    for (size_t first = 0, end = 0; first < all.count && choice.count == 0; first = end) {
        int64_t last_window = all.runs[first].window | (span_windows - 1);
        while (end < all.count && all.runs[end].window <= last_window) {
            end++;
        }
        choice = choose(planning, (struct choice){all.runs + first, end - first, last_window});
    }
    return choice;
}

static bool plan_merge(const struct planning *planning, file_test *passes, run_chooser *choose,
                       struct plan *plan) {
    struct buffer list = {0};
    struct choice all = {.count = list_runs(planning, passes, &list)};
    all.runs = BUFFER_ITEMS(&list, const struct file_run);

    struct choice choice =
        choose == choose_span ? (struct choice){0} : choose_oldest(planning, all, 1, choose);
    for (int64_t span = SPAN_FACTOR;
         choose == choose_span && choice.count == 0 && span <= LONGEST_SPAN_WINDOWS;
         span *= SPAN_FACTOR) {
        choice = choose_oldest(planning, all, span, choose);
    }

    size_t count = count_affordable(planning, choice);
    for (size_t index = 0; index < count; index++) {
        const struct file_run *run = &choice.runs[index];
        add_run(planning, passes, run->number, plan);
        plan->outputs->arrival_seconds = MAX(plan->outputs->arrival_seconds, run->arrival_seconds);
    }
    if (count > 0 && planning->sources->settings->window_seconds > 0) {
        plan->late_check = passes == is_forced                       ? LATE_CHECK_FOR_FEW
                           : is_closed(planning, choice.last_window) ? LATE_CHECK_FOR_MANY
                                                                     : LATE_CHECK_NONE;
    }
    plan->stays_forced = passes == is_forced && count < choice.count;
    plan->file_numbers.failed |= list.failed;
    buffer_free(&list);
    return count > 0 || plan->file_numbers.failed;
}

/* A file near its end gets the chance to be dropped whole first. */
static int64_t rewrite_seconds(const struct planning *planning, const struct file_source *file) {
    int64_t end_seconds = removable_seconds(planning, file);
    int64_t half_dead_seconds = file->summary.half_dead_seconds;
    if (end_seconds > planning->reclaim_seconds + NEAR_END_SECONDS) {
        return half_dead_seconds;
    }
    return MAX(half_dead_seconds, end_seconds + DROP_PATIENCE_SECONDS);
}

static bool plan_rewrite(const struct planning *planning, struct plan *plan) {
    const struct source_list *sources = planning->sources;
    for (size_t index = 0; index < sources->file_count; index++) {
        struct file_source *file = &sources->files[index];
        int64_t due_seconds = rewrite_seconds(planning, file);
        bool erases = plan_is_worth_erasing(&file->summary) && is_worth_merging(planning, file);
        if ((due_seconds > planning->reclaim_seconds && !erases) ||
            file->avoided_until_seconds > planning->now_seconds) {
            continue;
        }

        struct purge_scope scope =
            purge_scope_of(&(struct source_list){.files = file, .file_count = 1});
        if (!erases &&
            safety_purge_seconds(sources, 0, &scope, planning->reclaim_seconds) < due_seconds) {
            plan->wants_flush = true;
            continue;
        }

        buffer_append(&plan->file_numbers, &file->summary.number, sizeof(int64_t));
        plan->outputs[MERGE_MAIN] =
            (struct planned_output){file->summary.arrival_seconds, file->summary.run_number};
        plan->late_check = file->late_check;
        return true;
    }
    return false;
}

static bool plan_survey(const struct planning *planning, struct plan *plan) {
    for (size_t index = 0; index < planning->sources->file_count; index++) {
        const struct sstable_summary *summary = &planning->sources->files[index].summary;
        if (summary->flags & SUMMARY_UNSURVEYED) {
            buffer_append(&plan->file_numbers, &summary->number, sizeof(int64_t));
            plan->kind = PLAN_SURVEY;
            return true;
        }
    }
    return false;
}

/* The oldest goes first, since the keys of a window that still has late rows reach too far. */
static bool plan_late_check(const struct planning *planning, enum late_check check,
                            struct plan *plan) {
    const struct sstable_summary *oldest = NULL;
    for (size_t index = 0; index < planning->sources->file_count; index++) {
        const struct file_source *file = &planning->sources->files[index];
        if (file->late_check == check && is_worth_merging(planning, file) &&
            (oldest == NULL || file->summary.arrival_seconds < oldest->arrival_seconds)) {
            oldest = &file->summary;
        }
    }
    if (oldest != NULL) {
        add_run(planning, is_worth_merging, oldest->run_number, plan);
        plan->kind = PLAN_LATE_CHECK;
    }
    return oldest != NULL;
}

struct plan plan_after_late_check(const struct planning *planning, const struct merge_task *task,
                                  const int64_t *counts, enum late_check check) {
    const struct sstable_summary *oldest = NULL;
    for (size_t index = 0; index < task->neighbours.file_count; index++) {
        const struct file_source *older = &task->neighbours.files[index];
        if (counts[index] > 0 && is_worth_merging(planning, older) &&
            (oldest == NULL || older->summary.arrival_seconds < oldest->arrival_seconds) &&
            late_rows_are_worth_moving(task, counts, older->summary.run_number, check)) {
            oldest = &older->summary;
        }
    }
    if (oldest == NULL) {
        return (struct plan){0};
    }

    const struct sstable_summary *own = &task->inputs.files->summary;
    struct plan plan = {.outputs = {{own->arrival_seconds, 0}, {oldest->arrival_seconds, 0}},
                        .older_run_number = oldest->run_number,
                        .late_check = check};
    add_run(planning, is_worth_merging, own->run_number, &plan);
    add_run(planning, is_worth_merging, oldest->run_number, &plan);
    return plan;
}

static bool plan_forced_work(const struct planning *planning, struct plan *plan) {
    return plan_survey(planning, plan) || plan_merge(planning, is_forced, choose_forced, plan) ||
           plan_late_check(planning, LATE_CHECK_FOR_FEW, plan);
}

struct plan plan_next(const struct planning *planning) {
    struct plan plan = {.outputs = {{INT64_MIN, 0}}};
    bool has_plan = plan_forced_work(planning, &plan) || plan_rewrite(planning, &plan) ||
                    plan_merge(planning, is_worth_merging, choose_by_size, &plan) ||
                    plan_late_check(planning, LATE_CHECK_FOR_MANY, &plan);
    if (!has_plan && planning->sources->settings->window_seconds > 0) {
        plan_merge(planning, lasts, choose_span, &plan);
    }
    return plan;
}

bool plan_has_forced_work(const struct planning *planning) {
    struct plan plan = {0};
    bool has_work = plan_forced_work(planning, &plan);
    buffer_free(&plan.file_numbers);
    return has_work;
}
