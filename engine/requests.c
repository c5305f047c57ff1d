/* Requests that take several steps. Each waits in a stage until the state lets it move on. */
#include "engine/merge_job.h"

enum {
    /* One failure may pass, as when the disk fills and the reserve is given up. */
    MOST_CHECKPOINT_FAILURES = 3
};

enum stage {
    STAGE_FLUSH,              /* Until the log before `goal` is in files. */
    STAGE_FLUSH_THEN_COMPACT, /* The same. */
    STAGE_COMPACT,
    STAGE_CHECKPOINT, /* Until generation `goal` is durable. */
    STAGE_CLEANUP, /* The same, and the old files are gone: whoever asked may measure the disk. */
    STAGE_DONE,

    STAGE_STOP_COMMIT,
    STAGE_STOP_FLUSH,
    STAGE_STOP_JOBS,
};

static void enqueue(struct engine *engine, struct engine_request *request, enum stage stage,
                    uint64_t goal) {
    *(engine->requests == NULL ? &engine->requests : &engine->last_request->next) = request;
    engine->last_request = request;
    request->next = NULL;
    request->stage = (int)stage;
    request->goal = goal;
}

void requests_await_checkpoint(struct engine *engine, struct engine_request *request) {
    enqueue(engine, request, STAGE_CHECKPOINT, engine->generation);
    checkpoint_start_if_due(engine);
}

void engine_await_schema(struct engine *engine, uint64_t schema_generation,
                         struct engine_request *request) {
    assert(schema_generation <= engine->schema_generation);
    enqueue(engine, request, STAGE_CHECKPOINT, schema_generation);
    engine_wake(engine);
}

static void start_flush(struct engine *engine) {
    engine_freeze_all(engine);
    engine->is_flush_postponed = false;
    engine_wake(engine);
}

void engine_flush(struct engine *engine, struct engine_request *request) {
    enqueue(engine, request, STAGE_FLUSH, engine->applied_position);
    start_flush(engine);
}

void engine_compact(struct engine *engine, struct engine_request *request) {
    enqueue(engine, request, STAGE_FLUSH_THEN_COMPACT, engine->applied_position);
    start_flush(engine);
}

void engine_stop(struct engine *engine, struct engine_request *request) {
    engine->is_stopping = true;
    engine->checkpoint.is_postponed = false;
    merge_job_cancel(engine->compaction);
    enqueue(engine, request, STAGE_STOP_COMMIT, 0);
    engine_wake(engine);
}

static void await_checkpoint(struct engine *engine, struct engine_request *request) {
    checkpoint_note_log_progress(engine);
    request->stage = STAGE_CLEANUP;
    request->goal = engine->generation;
}

/* Moves the request on as far as it goes. Returns what ends it in failure, or NULL. */
static const struct trouble *advance_request(struct engine *engine,
                                             struct engine_request *request) {
    static const struct trouble stopping = {STATUS_CANCELLED, {"the server is stopping"}};

    if (request->stage == STAGE_FLUSH || request->stage == STAGE_FLUSH_THEN_COMPACT) {
        if (engine_replay_position(engine) < request->goal) {
            return engine->is_flush_postponed ? &engine->flush_failure : NULL;
        }
        if (request->stage == STAGE_FLUSH) {
            await_checkpoint(engine, request);
        } else {
            request->stage = STAGE_COMPACT;
            compact_force(engine);
        }
    }

    if (request->stage == STAGE_COMPACT) {
        if (engine->is_stopping) {
            return &stopping;
        }
        if (compact_is_forced_work_left(engine)) {
            return NULL;
        }
        compact_stop_forcing(engine);
        if (engine->compaction_failure.status != STATUS_OK) {
            return &engine->compaction_failure;
        }
        await_checkpoint(engine, request);
    }

    bool is_durable = engine->durable_generation >= request->goal;
    if ((request->stage == STAGE_CHECKPOINT && is_durable) ||
        (request->stage == STAGE_CLEANUP && is_durable && engine->closing_file_count == 0)) {
        request->stage = STAGE_DONE;
    }

    bool is_hopeless = engine->checkpoint.is_postponed &&
                       engine->checkpoint.failure_count >= MOST_CHECKPOINT_FAILURES;
    return !is_durable && is_hopeless ? &engine->checkpoint.outcome : NULL;
}

static void advance_stop(struct engine *engine, struct engine_request *request) {
    if (request->stage == STAGE_STOP_COMMIT && !engine->commit.has_writes &&
        !engine->commit.is_syncing) {
        request->stage = STAGE_STOP_FLUSH;
        engine_freeze_all(engine);
        engine->is_flush_postponed = false;
    }

    bool is_flushed = engine_replay_position(engine) == engine->applied_position;
    if (request->stage == STAGE_STOP_FLUSH &&
        (is_flushed || engine->is_flush_postponed || engine->failure.status != STATUS_OK)) {
        request->stage = STAGE_STOP_JOBS;
        engine->generation++;
    }
}

void requests_advance(struct engine *engine) {
    backups_advance(engine);

    /* A callback may add a request, so each answer starts the walk again. */
    for (struct engine_request **link = &engine->requests; *link != NULL;) {
        struct engine_request *request = *link;
        const struct trouble *trouble = &engine->failure;
        if (request->stage >= STAGE_STOP_COMMIT) {
            advance_stop(engine, request);
            trouble = NULL;
        } else if (trouble->status == STATUS_OK) {
            trouble = advance_request(engine, request);
        }
        if (trouble == NULL && request->stage != STAGE_DONE) {
            link = &request->next;
            continue;
        }

        *link = request->next;
        if (*link == NULL && link != &engine->requests) {
            engine->last_request = CONTAINER_OF(link, struct engine_request, next);
        }
        request->done(request, trouble == NULL ? STATUS_OK : trouble->status,
                      trouble == NULL ? NULL : &trouble->error);
        link = &engine->requests;
    }
}

void requests_end_stop_if_done(struct engine *engine) {
    struct engine_request *request = engine->requests;
    if (request == NULL || request->stage != STAGE_STOP_JOBS || engine->job_count > 0 ||
        wal_has_jobs(engine->wal)) {
        return;
    }

    wal_shrink(engine->wal);
    if (wal_has_jobs(engine->wal)) {
        return;
    }

    /* A full disk is no fault of the stop: the log keeps the writes, as the failed flush said. */
    bool blames_flush =
        engine->failure.status == STATUS_OK && engine->flush_failure.status != STATUS_NO_SPACE;
    const struct trouble *trouble = blames_flush ? &engine->flush_failure : &engine->failure;
    engine->requests = NULL;
    engine->is_running = false;
    request->done(request, trouble->status, trouble->status == STATUS_OK ? NULL : &trouble->error);
}
