/*
 * Runs the planned merges, one step at a time and the tables in turn. A step writes its output and
 * raises every input's first token past it in the same change, so spare disk stays bounded and no
 * crash can show a row whose deletion was just purged.
 */
#include "base/log.h"
#include "compaction/safety.h"
#include "engine/merge_job.h"

enum {
    FAILED_MERGE_WAIT_SECONDS = 60,
    /* Merging old windows saves files, and a table that fills this many needs no help with that. */
    LONGEST_WINDOW_FILE_COUNT = 16,
};

static struct planning planning_for(struct engine *engine, const struct stored_table *table) {
    return (struct planning){&table->sources->list, clock_wall_seconds(engine->options.clock),
                             clock_guard_seconds(engine),
                             budget_share_bytes(engine->options.budget, BUDGET_WORK),
                             LONGEST_WINDOW_FILE_COUNT * engine->options.file_bytes};
}

static bool is_merging(const struct stored_table *table) {
    return table->merge.file_numbers.length > 0;
}

static bool is_planned(const struct plan *plan, const struct file_source *file) {
    for (size_t index = 0; index < BUFFER_COUNT(&plan->file_numbers, int64_t); index++) {
        if (BUFFER_ITEMS(&plan->file_numbers, int64_t)[index] == file->summary.number) {
            return true;
        }
    }
    return false;
}

static void end_merge(struct stored_table *table) {
    buffer_free(&table->merge.file_numbers);
    table->needs_planning = true;
}

static void adopt_plan(struct stored_table *table, struct plan plan) {
    table->merge = plan;
    if (plan.file_numbers.failed) {
        buffer_free(&table->merge.file_numbers);
    }
}

static bool has_unreadable_input(const struct stored_table *table) {
    for (size_t index = 0; index < table->sources->list.file_count; index++) {
        const struct file_source *file = &table->sources->list.files[index];
        if (is_planned(&table->merge, file) && file->table->read_failure != STATUS_OK) {
            return true;
        }
    }
    return false;
}

/* Damage does not heal, so such a file waits for its expiry, a salvage or `compact`. */
static void avoid_file(struct engine *engine, struct file_source *file, enum status status,
                       const struct error *error) {
    bool is_damaged = atomic_exchange(&file->table->read_failure, STATUS_OK) == STATUS_CORRUPT;
    int64_t now_seconds = clock_wall_seconds(engine->options.clock);
    file->avoided_until_seconds = is_damaged ? INT64_MAX : now_seconds + FAILED_MERGE_WAIT_SECONDS;
    file->late_check = LATE_CHECK_NONE;
    if (file->is_forced) {
        file->is_forced = false;
        trouble_set(&engine->compaction_failure, status, error);
    }
}

/* If some inputs are to blame, the others are merged without them. */
static void fail_merge(struct engine *engine, struct stored_table *table, enum status status,
                       struct error *error) {
    bool has_culprit = has_unreadable_input(table);
    error_prefix(error, "compacting");
    log_error("%s; %s", error->message,
              has_culprit ? "merges go on without that file"
                          : "these files will be left alone for a while");

    for (size_t index = 0; index < table->sources->list.file_count; index++) {
        struct file_source *file = &table->sources->list.files[index];
        if (is_planned(&table->merge, file) &&
            (!has_culprit || file->table->read_failure != STATUS_OK)) {
            avoid_file(engine, file, status, error);
        }
    }
    if (table->merge.older_run_number != 0 && table->merge.late_check == LATE_CHECK_FOR_FEW) {
        trouble_set(&engine->compaction_failure, status, error);
    }
    end_merge(table);
    engine_wake(engine);
}

static void release_merged_tokens(struct engine *engine, struct stored_table *table,
                                  const struct merge_task *task, struct source_set *sources) {
    for (size_t index = sources->list.file_count; index-- > 0;) {
        struct file_source *file = &sources->list.files[index];
        if (!is_planned(&table->merge, file)) {
            continue;
        }

        if (task->is_complete || file->summary.last_token < task->next_token) {
            checkpoint_retire_file(engine, table, file);
            source_set_remove_file(sources, index);
        } else {
            file->summary.first_token = MAX(file->summary.first_token, task->next_token);
            file->changed_generation = table_note_change(engine, table);
        }
    }
}

static void install_step(struct merge_job *job) {
    struct engine *engine = job->engine;
    struct stored_table *table = engine_find_table(engine, job->storage_id);
    struct source_set *sources = merge_job_add_outputs(job, table == NULL ? NULL : &table->merge);
    if (table == NULL || job->status == STATUS_CANCELLED) {
        return;
    }
    if (sources == NULL) {
        fail_merge(engine, table, job->status, &job->error);
        return;
    }

    release_merged_tokens(engine, table, &job->task, sources);
    table_replace_sources(table, sources);
    for (enum merge_side side = 0; side < MERGE_SIDE_COUNT; side++) {
        table->compacted_bytes += (uint64_t)job->task.summaries[side].file_bytes;
    }
    table_note_change(engine, table);
    if (job->task.is_complete) {
        end_merge(table);
    }
}

/* The counts are only estimates, so those of a survey that failed will do. */
static void install_survey(struct merge_job *job) {
    struct engine *engine = job->engine;
    struct stored_table *table = engine_find_table(engine, job->storage_id);
    if (table == NULL || job->status == STATUS_CANCELLED) {
        return;
    }

    struct source_set *sources = source_set_copy(table->sources, &table->sources->settings);
    const struct source_list *surveyed = &job->task.neighbours;
    for (size_t index = 0; sources != NULL && index < sources->list.file_count; index++) {
        struct file_source *file = &sources->list.files[index];
        if (is_planned(&table->merge, file)) {
            file->summary.flags &= ~SUMMARY_UNSURVEYED;
            file->changed_generation = table_note_change(engine, table);
        }
        for (size_t other = 0; other < surveyed->file_count; other++) {
            if (job->counts[other] > 0 && surveyed->files[other].table == file->table) {
                file->summary.hidden_row_count = MIN(
                    file->summary.hidden_row_count + job->counts[other], file->summary.row_count);
                file->changed_generation = table_note_change(engine, table);
            }
        }
    }
    if (sources != NULL) {
        table_replace_sources(table, sources);
    }
    end_merge(table);
}

/* If it failed, or its files have gone, the rows just stay where they are. */
static void install_late_check(struct merge_job *job) {
    struct engine *engine = job->engine;
    struct stored_table *table = engine_find_table(engine, job->storage_id);
    if (table == NULL || job->status == STATUS_CANCELLED) {
        return;
    }

    enum late_check check = LATE_CHECK_NONE;
    for (size_t index = 0; index < table->sources->list.file_count; index++) {
        struct file_source *file = &table->sources->list.files[index];
        if (is_planned(&table->merge, file)) {
            check = MAX(check, file->late_check);
            file->late_check = LATE_CHECK_NONE;
        }
    }
    end_merge(table);
    if (job->status == STATUS_OK && check != LATE_CHECK_NONE) {
        struct planning planning = planning_for(engine, table);
        adopt_plan(table, plan_after_late_check(&planning, &job->task, job->counts, check));
    }
}

static void finish_step(struct job *job) {
    static void (*const installers[])(struct merge_job *) = {[PLAN_MERGE] = install_step,
                                                             [PLAN_SURVEY] = install_survey,
                                                             [PLAN_LATE_CHECK] =
                                                                 install_late_check};
    struct merge_job *step = CONTAINER_OF(job, struct merge_job, job);
    struct engine *engine = step->engine;
    engine->compaction = NULL;
    installers[step->kind](step);
    merge_job_destroy(step);
    engine_end_job(engine);
}

static struct merge_job *create_merge(struct engine *engine, struct stored_table *table,
                                      struct source_set *inputs) {
    struct plan *plan = &table->merge;
    struct merge_job *job = merge_job_create(engine, table, inputs, FRAME_ZSTD);
    if (job == NULL) {
        return NULL;
    }
    if (plan->older_run_number != 0 && !merge_job_add_older_side(job, plan->older_run_number)) {
        merge_job_destroy(job);
        return NULL;
    }

    for (enum merge_side side = 0; side < MERGE_SIDE_COUNT; side++) {
        struct planned_output *planned = &plan->outputs[side];
        struct sstable_writer_options *output = &job->task.outputs[side];
        planned->run_number =
            planned->run_number != 0 ? planned->run_number : (int64_t)output->number;
        output->run_number = planned->run_number;
        output->arrival_seconds = planned->arrival_seconds;
    }
    job->task.file_bytes = engine->options.file_bytes;
    return job;
}

/* False if it has to wait for memory. */
static bool start_step(struct engine *engine, struct stored_table *table) {
    const struct source_list *sources = &table->sources->list;
    struct source_set *inputs = source_set_create(
        engine, sources->settings, 0, BUFFER_COUNT(&table->merge.file_numbers, int64_t));
    for (size_t index = 0; inputs != NULL && index < sources->file_count; index++) {
        if (is_planned(&table->merge, &sources->files[index])) {
            source_set_add_file(inputs, &sources->files[index]);
        }
    }

    if (inputs != NULL && inputs->list.file_count == 0) {
        source_set_release(inputs); /* They have all expired meanwhile. */
        end_merge(table);
        engine_wake(engine);
        return true;
    }
    if (inputs != NULL && !room_admits_merge(engine, merge_job_memory_bytes(&inputs->list))) {
        source_set_release(inputs);
        return false;
    }

    struct merge_job *job = table->merge.kind == PLAN_MERGE
                                ? create_merge(engine, table, inputs)
                                : merge_job_create_count(engine, table, inputs, table->merge.kind);
    if (job == NULL) {
        struct error error;
        fail_merge(engine, table, error_no_memory(&error), &error);
        return true;
    }

    job->job.finish = finish_step;
    engine->compaction = job;
    engine_start_job(engine, JOB_LANE_COMPACTION, &job->job);
    return true;
}

static void plan_merge(struct engine *engine, struct stored_table *table) {
    struct planning planning = planning_for(engine, table);
    table->needs_planning = false;
    adopt_plan(table, plan_next(&planning));
    if (table->merge.wants_flush && table->sources->list.memtable_count == 1) {
        table_freeze(engine, table);
    }
}

/* A start takes a file of a table that its manifest has never known as proof of damage. */
static bool may_merge(const struct engine *engine, const struct stored_table *table) {
    return table->standing == TABLE_IN_SCHEMA &&
           table->returned_generation <= engine->durable_generation;
}

void compact_start_if_due(struct engine *engine) {
    for (size_t tried = 0; tried < engine->table_count && engine->compaction == NULL; tried++) {
        struct stored_table *table =
            &engine->tables[engine->next_compacted_table++ % engine->table_count];
        if (!may_merge(engine, table)) {
            continue;
        }

        if (!is_merging(table) && table->needs_planning && table->sources->list.file_count > 0) {
            plan_merge(engine, table);
        }
        if (is_merging(table) && !start_step(engine, table)) {
            engine->next_compacted_table--;
            flush_relieve_pressure(engine);
            return;
        }
    }
    engine->room.merge_awaited_bytes = 0;
}

static void set_forced(struct engine *engine, bool is_forced) {
    for (size_t position = 0; position < engine->table_count; position++) {
        struct stored_table *table = &engine->tables[position];
        bool has_windows = table->sources->settings.window_seconds > 0;
        enum late_check check = is_forced && has_windows ? LATE_CHECK_FOR_FEW : LATE_CHECK_NONE;
        table->merge.stays_forced = is_forced;
        table->merge.late_check = check;
        table->needs_planning |= is_forced;
        for (size_t index = 0; index < table->sources->list.file_count; index++) {
            table->sources->list.files[index].is_forced = is_forced;
            table->sources->list.files[index].late_check = check;
        }
    }
}

void compact_force(struct engine *engine) {
    clock_guard_trust(engine);
    engine->compaction_failure.status = STATUS_OK;
    for (size_t index = 0; index < engine->table_count; index++) {
        compact_drop_expired_files(engine, &engine->tables[index]);
    }
    set_forced(engine, true);
}

void compact_stop_forcing(struct engine *engine) {
    set_forced(engine, false);
}

static bool may_have_forced_work(const struct stored_table *table) {
    for (size_t index = 0; index < table->sources->list.file_count; index++) {
        const struct file_source *file = &table->sources->list.files[index];
        if (file->is_forced || file->late_check == LATE_CHECK_FOR_FEW) {
            return true;
        }
    }
    return is_merging(table) && table->merge.late_check == LATE_CHECK_FOR_FEW;
}

bool compact_is_forced_work_left(struct engine *engine) {
    for (size_t index = 0; index < engine->table_count; index++) {
        const struct stored_table *table = &engine->tables[index];
        if (table->standing != TABLE_IN_SCHEMA || !may_have_forced_work(table)) {
            continue;
        }

        struct planning planning = planning_for(engine, table);
        if (is_merging(table) || plan_has_forced_work(&planning)) {
            return true;
        }
    }
    return false;
}

void compact_drop_expired_files(struct engine *engine, struct stored_table *table) {
    if (!table_is_stored(table)) {
        return;
    }

    int64_t now_seconds = clock_guard_seconds(engine);
    const struct source_list *current = &table->sources->list;
    struct source_set *remaining = NULL;

    /* Backwards, so that the copy still has each file at the same index. */
    for (size_t index = current->file_count; index-- > 0;) {
        if (!safety_allows_drop(current, &current->files[index], now_seconds)) {
            continue;
        }
        if (remaining == NULL) {
            remaining = source_set_copy(table->sources, current->settings);
        }
        if (remaining != NULL) {
            checkpoint_retire_file(engine, table, &current->files[index]);
            source_set_remove_file(remaining, index);
        }
    }

    if (remaining != NULL) {
        table_replace_sources(table, remaining);
    }
}
