#include "engine/merge_job.h"

#include "compaction/late_rows.h"
#include "compaction/safety.h"
#include "compaction/survey.h"

#include <stdlib.h>

enum {
    /* A block is held as it was read, in a builder, encoded and compressed, though not all at once.
     */
    BLOCK_COPY_COUNT = 3,
    HELD_BYTES_DIVISOR = 32, /* Of the budget, for the files that are not inputs. */
};

static void run_survey(struct job *job) {
    struct merge_job *survey = CONTAINER_OF(job, struct merge_job, job);
    survey->status = survey_run(&survey->task, survey->counts, &survey->error);
}

static void run_late_check(struct job *job) {
    struct merge_job *check = CONTAINER_OF(job, struct merge_job, job);
    check->status = late_rows_count(&check->task, check->counts, &check->error);
}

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

/*
 * While a log is replayed, the rest of it is as a newer memtable that cannot be looked into. Any
 * cell that was still live when those writes arrived may hide one of them.
 */
static int64_t latest_purge_seconds(const struct merge_job *job) {
    const struct source_list *inputs = &job->task.inputs;
    int64_t now_seconds = clock_guard_seconds(job->engine);
    return job->engine->is_running || inputs->memtable_count == 0
               ? now_seconds
               : MIN(now_seconds, inputs->memtables[0]->arrival_seconds);
}

/* Holds only the files that the purge may have to read, so the others can expire meanwhile. */
static void prepare_purge(struct merge_job *job, const struct source_list *sources) {
    struct merge_task *task = &job->task;
    struct purge_scope scope = purge_scope_of(&task->inputs);
    int64_t now_seconds = safety_purge_seconds(sources, task->inputs.memtable_count, &scope,
                                               latest_purge_seconds(job));
    task->outputs->now_seconds = now_seconds;
    task->may_purge = scope.first_expiry_seconds <= now_seconds;

    for (size_t index = 0; task->may_purge && index < sources->file_count; index++) {
        const struct file_source *file = &sources->files[index];
        if (safety_is_neighbour(file, &scope, now_seconds) && !is_input(&task->inputs, file)) {
            source_set_add_file(job->neighbours, file);
        }
    }
    task->neighbours = job->neighbours->list;
}

static int64_t lowest_timestamp(const struct file_source *file) {
    return liveness_lowest_timestamp(&file->summary.liveness, INT64_MIN);
}

static bool may_delete_from(const struct file_source *deleter, const struct file_source *file) {
    return (deleter->summary.flags & SUMMARY_DELETES) &&
           deleter->summary.first_token <= file->summary.last_token &&
           deleter->summary.last_token >= file->summary.first_token &&
           deleter->summary.liveness.highest_timestamp >= lowest_timestamp(file);
}

static bool is_eraser(const struct source_list *inputs, const struct file_source *file) {
    for (size_t index = 0; index < inputs->file_count; index++) {
        if (inputs->files[index].summary.hidden_row_count > 0 &&
            may_delete_from(file, &inputs->files[index])) {
            return !is_input(inputs, file);
        }
    }
    return false;
}

size_t merge_job_memory_bytes(const struct source_list *inputs) {
    size_t size_bytes = 0;
    size_t largest_bytes = 0;
    for (size_t index = 0; index < inputs->memtable_count; index++) {
        largest_bytes =
            MAX(largest_bytes, memtable_largest_row_bytes(inputs->memtables[index]->memtable));
    }
    for (size_t index = 0; index < inputs->file_count; index++) {
        size_t block_bytes = (size_t)inputs->files[index].summary.largest_block_bytes;
        largest_bytes = MAX(largest_bytes, block_bytes);
        size_bytes += block_bytes;
    }
    return size_bytes + BLOCK_COPY_COUNT * largest_bytes;
}

static void reserve_memory(struct merge_job *job) {
    job->reserved_bytes = merge_job_memory_bytes(&job->task.inputs);
    budget_take(job->engine->options.budget, BUDGET_WORK, job->reserved_bytes);
    cache_fit_budget(job->engine->cache);
}

/* With room for neighbours. */
static struct merge_job *create(struct engine *engine, const struct stored_table *table,
                                struct source_set *inputs) {
    const struct source_list *sources = &table->sources->list;
    struct merge_job *job = calloc(1, sizeof(*job));
    if (job == NULL) {
        source_set_release(inputs);
        return NULL;
    }

    job->engine = engine;
    job->storage_id = table->storage_id;
    job->inputs = inputs;
    job->neighbours = source_set_create(engine, sources->settings, 0, sources->file_count);
    if (inputs == NULL || job->neighbours == NULL) {
        merge_job_destroy(job);
        return NULL;
    }

    job->task.inputs = inputs->list;
    job->task.sequence = engine->sequence;
    job->task.cache = engine->cache;
    job->task.most_held_bytes = engine->options.budget->limit_bytes / HELD_BYTES_DIVISOR;
    job->task.outputs[MERGE_MAIN] =
        (struct sstable_writer_options){.filesystem = engine->options.filesystem,
                                        .settings = &inputs->settings,
                                        .block_bytes = engine->options.block_bytes};
    reserve_memory(job);
    return job;
}

/* False when out of memory. */
static bool prepare_erasers(struct merge_job *job, const struct source_list *sources) {
    size_t count = 0;
    for (size_t index = 0; index < sources->file_count; index++) {
        count += is_eraser(&job->task.inputs, &sources->files[index]);
    }

    job->erasers = source_set_create(job->engine, sources->settings, 0, count);
    if (job->erasers == NULL) {
        return false;
    }
    for (size_t index = 0; count > 0 && index < sources->file_count; index++) {
        if (is_eraser(&job->task.inputs, &sources->files[index])) {
            source_set_add_file(job->erasers, &sources->files[index]);
        }
    }
    job->task.erasers = job->erasers->list;
    return true;
}

static bool create_output(struct merge_job *job, enum merge_side side) {
    job->task.outputs[side].number = job->engine->next_file_number++;
    job->outputs[side] = held_file_create(job->engine, job->task.outputs[side].number);
    return job->outputs[side] != NULL;
}

struct merge_job *merge_job_create(struct engine *engine, const struct stored_table *table,
                                   struct source_set *inputs, enum frame_compression compression) {
    struct merge_job *job = create(engine, table, inputs);
    if (job == NULL) {
        return NULL;
    }

    if (!create_output(job, MERGE_MAIN) || !prepare_erasers(job, &table->sources->list)) {
        merge_job_destroy(job);
        return NULL;
    }

    source_set_keep_returnable_cells(inputs);
    job->job.run = run_merge;
    job->task.file_bytes = UINT64_MAX;
    job->task.outputs->compression = compression;
    job->task.outputs->log_position = table->flushed_position;
    prepare_purge(job, &table->sources->list);
    return job;
}

bool merge_job_add_older_side(struct merge_job *job, int64_t older_run_number) {
    job->task.older_run_number = older_run_number;
    job->task.outputs[MERGE_OLDER] = job->task.outputs[MERGE_MAIN];
    return create_output(job, MERGE_OLDER);
}

static int compare_arrivals(const void *left, const void *right) {
    int64_t first = ((const struct file_source *)left)->summary.arrival_seconds;
    int64_t second = ((const struct file_source *)right)->summary.arrival_seconds;
    return (first > second) - (first < second);
}

struct merge_job *merge_job_create_count(struct engine *engine, const struct stored_table *table,
                                         struct source_set *inputs, enum plan_kind kind) {
    const struct source_list *sources = &table->sources->list;
    struct merge_job *job = create(engine, table, inputs);
    if (job == NULL) {
        return NULL;
    }

    job->counts = calloc(sources->file_count + 1, sizeof(*job->counts));
    if (job->counts == NULL) {
        merge_job_destroy(job);
        return NULL;
    }

    int64_t life_seconds = late_rows_life_seconds(sources);
    for (size_t index = 0; index < sources->file_count; index++) {
        const struct file_source *file = &sources->files[index];
        const struct file_source *input = job->task.inputs.files;
        if (kind == PLAN_SURVEY ? may_delete_from(input, file) && input->table != file->table
                                : late_rows_may_move(&job->task.inputs, file, life_seconds)) {
            source_set_add_file(job->neighbours, file);
        }
    }
    struct source_list *neighbours = &job->neighbours->list;
    qsort(neighbours->files, neighbours->file_count, sizeof(*neighbours->files), compare_arrivals);
    job->task.neighbours = *neighbours;
    job->kind = kind;
    job->job.run = kind == PLAN_SURVEY ? run_survey : run_late_check;
    return job;
}

static bool has_file(const struct merge_job *job, enum merge_side side) {
    return job->task.summaries[side].file_bytes > 0;
}

static void add_output(struct merge_job *job, enum merge_side side, const struct plan *plan,
                       struct source_set *sources) {
    struct file_source file = {.table = &job->outputs[side]->table,
                               .summary = job->task.summaries[side],
                               .changed_generation = job->engine->generation + 1};
    if (plan != NULL && side == MERGE_MAIN) {
        file.is_forced = plan->stays_forced;
        file.late_check = plan->late_check;
    }
    job->outputs[side]->is_obsolete = false;
    source_set_add_file(sources, &file);
}

struct source_set *merge_job_add_outputs(struct merge_job *job, const struct plan *plan) {
    for (enum merge_side side = 0; side < MERGE_SIDE_COUNT; side++) {
        if (has_file(job, side)) {
            job->outputs[side]->is_obsolete = true;
        }
    }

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
    }
    for (enum merge_side side = 0; sources != NULL && side < MERGE_SIDE_COUNT; side++) {
        if (has_file(job, side)) {
            add_output(job, side, plan, sources);
        }
    }
    return sources;
}

void merge_job_destroy(struct merge_job *job) {
    source_set_release(job->inputs);
    source_set_release(job->neighbours);
    source_set_release(job->erasers);
    held_file_release(job->outputs[MERGE_MAIN]);
    held_file_release(job->outputs[MERGE_OLDER]);
    budget_return(job->engine->options.budget, BUDGET_WORK, job->reserved_bytes);
    free(job->counts);
    free(job);
}

void merge_job_cancel(struct merge_job *job) {
    if (job != NULL) {
        job->task.is_cancelled = true;
    }
}
