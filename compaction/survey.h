/*
 * Counts, roughly, how many rows of other files one file's deletions hide. That tells which of them
 * are worth rewriting. Any one thread may run it, and all that it is given is borrowed.
 */
#ifndef COMPACTION_SURVEY_H
#define COMPACTION_SURVEY_H

#include "compaction/merge_task.h"

/* Surveys the task's one input, and adds to `hidden_counts`, which has one for each neighbour. */
enum status survey_run(const struct merge_task *task, int64_t *hidden_counts, struct error *error);

/* Adds how many rows of a slice in the cursor's partition a deletion at that time would hide. */
enum status survey_count_rows(struct cursor *cursor, const struct table_settings *settings,
                              struct slice slice, int64_t timestamp, int64_t *count,
                              struct error *error);

#endif
