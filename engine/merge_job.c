#include "engine/merge_job.h"

#include "compaction/safety.h"

#include <stdlib.h>

static void run_merge(struct job *job) {
    struct merge_job *merge = CONTAINER_OF(job, struct merge_job, job);
    merge->status = merge_task_run(&merge->task, &merge->error);
}

static bool is_input(const struct source_list *inputs, const struct file_source *file) {
    for (size_t index = 0; index < inputs->file_count; index++) {
        if (inputs->files[index].table == file->table) {
            return true;
        }
    }
    return false;
}

/* Holds only the files that the purge may have to read, so the others can expire meanwhile. */
static void prepare_purge(struct merge_job *job, const struct source_list *sources) {
    struct merge_task *task = &job->task;
    struct purge_scope scope = purge_scope_of(&task->inputs);
    int64_t now_seconds = safety_purge_seconds(sources, task->inputs.memtable_count, &scope,
                                               clock_guard_seconds(job->engine));
    task->output.now_seconds = now_seconds;
    task->may_purge = scope.first_expiry_seconds <= now_seconds;

    for (size_t index = 0; task->may_purge && index < sources->file_count; index++) {
        const struct file_source *file = &sources->files[index];
        if (safety_is_neighbour(file, &scope, now_seconds) && !is_input(&task->inputs, file)) {
            source_set_add_file(job->neighbours, file);
        }
    }
    task->neighbours = job->neighbours->list;
}

struct merge_job *merge_job_create(struct engine *engine, const struct stored_table *table,
                                   struct source_set *inputs, enum frame_compression compression) {
    const struct source_list *sources = &table->sources->list;
    struct merge_job *job = calloc(1, sizeof(*job));
    if (job == NULL) {
        source_set_release(inputs);
        return NULL;
    }

    job->job.run = run_merge;
    job->engine = engine;
    job->storage_id = table->storage_id;
    job->inputs = inputs;
    job->neighbours = source_set_create(engine, sources->settings, 0, sources->file_count);
    job->output = held_file_create(engine, engine->next_file_number++);
    if (inputs == NULL || job->neighbours == NULL || job->output == NULL) {
        merge_job_destroy(job);
        return NULL;
    }

    job->task.inputs = inputs->list;
    job->task.sequence = engine->sequence;
    job->task.file_bytes = UINT64_MAX;
    job->task.output =
        (struct sstable_writer_options){.filesystem = engine->options.filesystem,
                                        .number = job->output->table.number,
                                        .compression = compression,
                                        .block_bytes = engine->options.block_bytes,
                                        .gc_grace_seconds = sources->settings->gc_grace_seconds};
    prepare_purge(job, sources);
    return job;
}

struct source_set *merge_job_add_output(struct merge_job *job, struct file_source output) {
    bool has_file = job->status == STATUS_OK && job->task.summary.file_bytes > 0;
    job->output->is_obsolete = has_file;

    const struct stored_table *table = engine_find_table(job->engine, job->storage_id);
    if (table == NULL || job->engine->failure.status != STATUS_OK) {
        job->status = error_set(&job->error, STATUS_CANCELLED, "the merge is no longer wanted");
    }
    if (table == NULL || job->status != STATUS_OK) {
        return NULL;
    }

    struct source_set *sources = source_set_copy(table->sources, &table->sources->settings);
    if (sources == NULL) {
        job->status = error_no_memory(&job->error);
    } else if (has_file) {
        job->output->is_obsolete = false;
        output.table = &job->output->table;
        source_set_add_file(sources, &output);
    }
    return sources;
}

void merge_job_destroy(struct merge_job *job) {
    source_set_release(job->inputs);
    source_set_release(job->neighbours);
    held_file_release(job->output);
    free(job);
}

void merge_job_cancel(struct merge_job *job) {
    if (job != NULL) {
        job->task.is_cancelled = true;
    }
}
