/* What a flush and a compaction step share: one merge task run as a job. Private to this folder. */
#ifndef ENGINE_MERGE_JOB_H
#define ENGINE_MERGE_JOB_H

#include "compaction/merge_task.h"
#include "engine/state.h"

struct merge_job {
    struct job job;
    struct engine *engine;
    enum plan_kind kind;
    uint64_t storage_id;
    struct source_set *inputs;
    struct source_set *neighbours;
    struct source_set *erasers;
    struct held_file *outputs[MERGE_SIDE_COUNT];
    int64_t *counts; /* Only in a survey or a late check: its result, for each neighbour. */
    size_t reserved_bytes;
    struct merge_task task;

    enum status status;
    struct error error;
};

/* What a job on these inputs reserves. */
size_t merge_job_memory_bytes(const struct source_list *inputs);

/*
 * A job that merges `inputs`, which it takes over. They are the table's oldest memtable or some of
 * its files. The caller sets `job.finish`, and the output's window and run. NULL when out of
 * memory, as is `inputs` then.
 */
struct merge_job *merge_job_create(struct engine *engine, const struct stored_table *table,
                                   struct source_set *inputs, enum frame_compression compression);

/* Gives such a job its second output. False when out of memory. */
bool merge_job_add_older_side(struct merge_job *job, int64_t older_run_number);

/* Like merge_job_create, for a survey of one file or a late check of one run. */
struct merge_job *merge_job_create_count(struct engine *engine, const struct stored_table *table,
                                         struct source_set *inputs, enum plan_kind kind);

/*
 * After the run: a copy of the table's sources with the outputs added, for the caller to take the
 * inputs out of and install. NULL if the job failed, now or before, or its table is gone. A flush
 * has no plan.
 */
struct source_set *merge_job_add_outputs(struct merge_job *job, const struct plan *plan);

/* An output that no table took is unlinked. */
void merge_job_destroy(struct merge_job *job);

/* Accepts NULL. */
void merge_job_cancel(struct merge_job *job);

#endif
