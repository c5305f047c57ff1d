/*
 * Which files of a table to merge next. A pure function of statistics, for the loop thread.
 *
 * A file's window is when its rows arrived. The open window is size-tiered, with a wide fan-in so
 * that most rows are written only at their flush and when their window closes. A file that is
 * mostly dead, or dead but not provably harmless, is rewritten alone.
 */
#ifndef COMPACTION_PLAN_H
#define COMPACTION_PLAN_H

#include "compaction/sources.h"

struct planning {
    const struct source_list *sources;
    int64_t now_seconds;
    int64_t reclaim_seconds; /* What counts as dead: behind `now_seconds` after a clock leap. */
    size_t memory_bytes;     /* For the blocks that a merge holds at once. */
};

struct plan {
    struct buffer
        file_numbers; /* Of int64_t. None if there is nothing to do. The caller frees it. */
    int64_t arrival_seconds;
    int64_t run_number; /* 0 for a new run. */
    bool stays_forced;  /* The `compact` command has to look at the output again. */
    bool wants_flush;   /* A memtable stands in the way of a rewrite. */
};

/* The window that a moment falls in. */
static inline int64_t plan_window(const struct table_settings *settings, int64_t seconds) {
    return settings->window_seconds > 0 ? seconds / settings->window_seconds : 0;
}

/* Forced files come first. When memory runs out, `file_numbers` has failed. */
struct plan plan_next(const struct planning *planning);

/* Whether the `compact` command has work left among the forced files. */
bool plan_has_forced_work(const struct planning *planning);

#endif
