/*
 * Which files of a table to merge next. A pure function of statistics, for the loop thread.
 *
 * A file's window is when its rows arrived. The open window is size-tiered, with a wide fan-in so
 * that most rows are written only at their flush and when their window closes. A file that is
 * mostly dead, dead but not provably harmless, or partly deleted by other files is rewritten alone.
 * Old windows that no TTL will drop are merged into longer ones. A window that has closed gives its
 * late rows to the older ones.
 */
#ifndef COMPACTION_PLAN_H
#define COMPACTION_PLAN_H

#include "compaction/sources.h"

struct merge_task;

struct planning {
    const struct source_list *sources;
    int64_t now_seconds;
    int64_t reclaim_seconds;     /* What counts as dead: behind `now_seconds` after a clock leap. */
    size_t memory_bytes;         /* For the blocks that a merge holds at once. */
    size_t longest_window_bytes; /* Windows are not merged into a larger one than this. */
};

enum plan_kind {
    PLAN_MERGE,
    PLAN_SURVEY,     /* Only reads its one file. */
    PLAN_LATE_CHECK, /* Only reads its one run. */
};

struct plan {
    struct buffer file_numbers; /* Of int64_t, perhaps none. The caller frees it. */
    enum plan_kind kind;
    struct planned_output {
        int64_t arrival_seconds;
        int64_t run_number; /* 0 for a new run. */
    } outputs[MERGE_SIDE_COUNT];
    int64_t older_run_number;   /* See struct merge_task. */
    enum late_check late_check; /* For the main output. */
    bool stays_forced;          /* The `compact` command has to look at the output again. */
    bool wants_flush;           /* A memtable stands in the way of a rewrite. */
};

/* The window that a moment falls in. */
static inline int64_t plan_window(const struct table_settings *settings, int64_t seconds) {
    return settings->window_seconds > 0 ? seconds / settings->window_seconds : 0;
}

/* Surveys come first, then the work of `compact`. When memory runs out, `file_numbers` has failed.
 */
struct plan plan_next(const struct planning *planning);

/* What follows a late check, given its count for each of the neighbours. It may have no files. */
struct plan plan_after_late_check(const struct planning *planning, const struct merge_task *task,
                                  const int64_t *counts, enum late_check check);

/* Whether other files have deleted enough of it to be worth a rewrite. */
static inline bool plan_is_worth_erasing(const struct sstable_summary *summary) {
    return summary->hidden_row_count > summary->row_count / 8;
}

/* Whether the `compact` command has work left among the forced files. */
bool plan_has_forced_work(const struct planning *planning);

#endif
