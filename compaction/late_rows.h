/*
 * A late row has a key among those that an older window holds of its partition: a reading that was
 * delayed, a correction, a deletion. Each one breaks a run, and keeps a block's statistics from
 * answering. So a few such rows are moved to that window, by a merge of the two with two outputs.
 */
#ifndef COMPACTION_LATE_ROWS_H
#define COMPACTION_LATE_ROWS_H

#include "compaction/merge_task.h"

/* How long the table's rows stay, judging by its newest files that will expire. */
int64_t late_rows_life_seconds(const struct source_list *sources);

/* Whether `older` may take rows of these files. They must not keep it on disk for much longer. */
bool late_rows_may_move(const struct source_list *files, const struct file_source *older,
                        int64_t life_seconds);

/*
 * Estimates how many rows of the task's one run are late for each of its neighbours, which go
 * from the oldest. Any one thread may run it, and all that it is given is borrowed.
 */
enum status late_rows_count(const struct merge_task *task, int64_t *counts, struct error *error);

/* Given those counts: whether the rows for one run of the neighbours are worth a move. */
bool late_rows_are_worth_moving(const struct merge_task *task, const int64_t *counts,
                                int64_t older_run_number, enum late_check check);

#endif
