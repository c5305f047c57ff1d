/* When memtables are frozen, and how frozen ones become files: one at a time, oldest first. */
#include "base/log.h"
#include "engine/merge_job.h"

enum {
    LOG_LEAST_SEGMENTS = 4,
    LOG_FULL_FACTOR = 3
};

/* The other half of their share is for the writes that arrive during a flush. */
static bool are_memtables_large(const struct engine *engine) {
    return engine->active_bytes > room_for_memtables(engine) / 2;
}

/* Past this size the tables that pin the log's start are flushed. Writes wait at three times it. */
static uint64_t log_limit_bytes(const struct engine *engine) {
    return MAX(engine->options.budget->limit_bytes / 4,
               LOG_LEAST_SEGMENTS * engine->options.log_segment_bytes);
}

bool flush_is_under_pressure(const struct engine *engine) {
    return are_memtables_large(engine) ||
           wal_bytes_since(engine->wal, engine->durable_replay_position) > log_limit_bytes(engine);
}

static struct stored_table *find_largest_active(const struct engine *engine) {
    struct stored_table *largest = NULL;
    size_t largest_bytes = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *table = &engine->tables[index];
        size_t size_bytes =
            table->active == NULL ? 0 : memtable_size_bytes(table->active->source.memtable);
        if (size_bytes > largest_bytes) {
            largest = table;
            largest_bytes = size_bytes;
        }
    }
    return largest;
}

static void shorten_log(struct engine *engine) {
    uint64_t limit_bytes = log_limit_bytes(engine);
    uint64_t size_bytes = wal_bytes_since(engine->wal, engine->durable_replay_position);
    engine->is_log_full = size_bytes > LOG_FULL_FACTOR * limit_bytes;
    if (size_bytes <= limit_bytes) {
        return;
    }

    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *table = &engine->tables[index];
        if (table->active != NULL &&
            wal_bytes_since(engine->wal, table->active->start_position) > limit_bytes) {
            table_freeze(engine, table);
        }
    }
    checkpoint_note_log_progress(engine);
}

void flush_relieve_pressure(struct engine *engine) {
    while (are_memtables_large(engine)) {
        table_freeze(engine, find_largest_active(engine));
    }
    if (engine->wal != NULL) {
        shorten_log(engine);
    }
}

static struct stored_table *find_oldest_frozen(const struct engine *engine) {
    struct stored_table *oldest = NULL;
    uint64_t oldest_position = UINT64_MAX;
    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *table = &engine->tables[index];
        const struct held_memtable *memtable =
            table->sources->list.memtable_count == 0 ? NULL : held_memtable_of(table->sources, 0);
        if (memtable != NULL && memtable != table->active &&
            memtable->end_position < oldest_position) {
            oldest = table;
            oldest_position = memtable->end_position;
        }
    }
    return oldest;
}

static void note_failure(struct engine *engine, enum status status, struct error *error) {
    error_prefix(error, "flushing");
    if (engine->flush_failure.status == STATUS_OK) {
        log_error("%s; the writes stay in the commit log, and the flush will be tried again",
                  error->message);
    }
    trouble_set(&engine->flush_failure, status, error);
    engine->is_flush_postponed = true;
    if (status == STATUS_NO_SPACE && engine->is_running) {
        reserve_note_full_disk(engine, error);
    }
}

/* NULL if no flush is due or none can start. */
static struct merge_job *create_flush(struct engine *engine) {
    if (engine->is_flush_postponed) {
        return NULL;
    }

    const struct stored_table *table = find_oldest_frozen(engine);
    if (table == NULL) {
        engine->flush_failure.status = STATUS_OK; /* Its table was truncated or dropped. */
        return NULL;
    }

    struct source_set *inputs = source_set_create(engine, &table->sources->settings, 1, 0);
    if (inputs != NULL) {
        source_set_add_memtable(inputs, held_memtable_of(table->sources, 0));
    }
    struct merge_job *job = merge_job_create(engine, table, inputs, FRAME_LZ4);
    if (job == NULL) {
        struct error error;
        note_failure(engine, error_no_memory(&error), &error);
        return NULL;
    }

    const struct held_memtable *memtable = held_memtable_of(table->sources, 0);
    job->task.outputs->arrival_seconds = memtable->source.arrival_seconds;
    job->task.outputs->log_position = memtable->end_position;
    job->task.outputs->is_unsurveyed = table->sources->list.file_count > 0;
    return job;
}

static void install_flush(struct merge_job *job) {
    struct engine *engine = job->engine;
    const struct held_memtable *memtable = held_memtable_of(job->inputs, 0);
    struct source_set *sources = merge_job_add_outputs(job, NULL);
    if (sources != NULL) {
        struct stored_table *table = engine_find_table(engine, job->storage_id);
        assert(memtable == held_memtable_of(sources, 0) && memtable != table->active);
        assert(memtable->end_position >= table->flushed_position);
        table->flushed_position = memtable->end_position;
        table->flushed_bytes += (uint64_t)job->task.summaries->file_bytes;
        source_set_remove_oldest_memtable(sources);
        table_replace_sources(table, sources);
        engine->flush_failure.status = STATUS_OK;
        table_note_change(engine, table);
    } else if (job->status != STATUS_CANCELLED) {
        note_failure(engine, job->status, &job->error);
    }
    merge_job_destroy(job);
}

static void finish_flush(struct job *job) {
    struct merge_job *flush = CONTAINER_OF(job, struct merge_job, job);
    struct engine *engine = flush->engine;
    engine->flush = NULL;
    install_flush(flush);
    engine_end_job(engine);
}

void flush_start_if_due(struct engine *engine) {
    if (engine->flush != NULL) {
        return;
    }

    engine->flush = create_flush(engine);
    if (engine->flush != NULL) {
        engine->flush->job.finish = finish_flush;
        engine_start_job(engine, JOB_LANE_FLUSH, &engine->flush->job);
    }
}

void flush_now(struct engine *engine) {
    for (struct merge_job *job = create_flush(engine); job != NULL; job = create_flush(engine)) {
        job->job.run(&job->job);
        install_flush(job);
    }
}
