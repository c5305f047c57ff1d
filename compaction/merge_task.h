/*
 * Writes one file from sorted sources: a flush, or one step of a compaction. Any one thread may run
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

    /* `output.now_seconds` decides what is dead. */
    struct sstable_writer_options output;
    uint64_t file_bytes; /* Past this size the output ends, at the next token. */
    atomic_bool is_cancelled;

    /* Results. The output covers the inputs' tokens below `next_token`, or all if complete. */
    struct sstable_summary summary;
    bool is_complete;
    int64_t next_token;
};

/* After a failure there is no file. */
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
