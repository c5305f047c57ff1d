/*
 * Writes a file from sorted sources: a flush, or one step of a compaction. Any one thread may run
 * it. It touches nothing but what it is given, and all of that is borrowed.
 */
#ifndef COMPACTION_MERGE_TASK_H
#define COMPACTION_MERGE_TASK_H

#include "compaction/source_reader.h"
#include "sstable/writer.h"

struct merge_task {
    struct source_list inputs;
    uint64_t sequence;
    struct source_list neighbours; /* See purge.h. */
    bool may_purge;                /* False if no input has anything dead. */
    struct source_list erasers;    /* See eraser.h. */

    /* For the files that are not inputs, which are read here and there. */
    struct cache *cache;
    size_t most_held_bytes;

    /* The main one's `now_seconds` decides what is dead. */
    struct sstable_writer_options outputs[MERGE_SIDE_COUNT];
    int64_t older_run_number; /* Or 0. All within the keys of these inputs goes to MERGE_OLDER. */
    uint64_t file_bytes;      /* Past this size the outputs end, at the next token. */
    atomic_bool is_cancelled;

    /* Results. The outputs cover the inputs' tokens below `next_token`, or all if complete. */
    struct sstable_summary summaries[MERGE_SIDE_COUNT];
    bool is_complete;
    int64_t next_token;
};

/* After a failure, a file may be left only if its summary gives it a size. */
enum status merge_task_run(struct merge_task *task, struct error *error);

/* For the task's parts. */
void merge_task_open_inputs(const struct merge_task *task, struct source_reader *reader);
void merge_task_open_others(const struct merge_task *task, const struct source_list *files,
                            struct source_reader *reader);

static inline enum status merge_task_check(const struct merge_task *task, struct error *error) {
    return atomic_load_explicit(&task->is_cancelled, memory_order_relaxed)
               ? error_set(error, STATUS_CANCELLED, "the merge was cancelled")
               : STATUS_OK;
}

#endif
