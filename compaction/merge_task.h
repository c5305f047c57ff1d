/*
 * Writes one file from sorted sources: a flush, or one step of a compaction. Any one thread may run
 * it. It touches nothing but what it is given, and all of that is borrowed.
 */
#ifndef COMPACTION_MERGE_TASK_H
#define COMPACTION_MERGE_TASK_H

#include "compaction/sources.h"
#include "sstable/writer.h"

struct merge_task {
    struct source_list inputs;
    uint64_t sequence;
    struct source_list neighbours; /* See purge.h. */
    bool may_purge;                /* False if no input has anything dead. */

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

#endif
