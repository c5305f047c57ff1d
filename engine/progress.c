/* The one place where background work is started, after anything has changed. */
#include "base/log.h"
#include "engine/merge_job.h"

void engine_start_job(struct engine *engine, enum job_lane lane, struct job *job) {
    ASSERT_OWNED(engine->owner);
    engine->job_count++;
    engine->options.jobs->submit(engine->options.jobs, lane, job);
}

void engine_end_job(struct engine *engine) {
    ASSERT_OWNED(engine->owner);
    assert(engine->job_count > 0);
    engine->job_count--;
    engine_advance(engine);
}

/* A flush that cannot even start has no job whose end would tell those who wait for it. */
static void start_flush(struct engine *engine) {
    bool was_postponed = engine->is_flush_postponed;
    flush_start_if_due(engine);
    if (engine->is_flush_postponed && !was_postponed) {
        engine_wake(engine);
    }
}

void engine_advance(struct engine *engine) {
    commit_refuse_if_hopeless(engine);
    requests_advance(engine);

    if (engine->failure.status == STATUS_OK) {
        engine_commit(engine);
        flush_relieve_pressure(engine);
        reserve_free_dropped(engine);
        disk_limit_enforce(engine);
        if (!engine->is_stopping) {
            compact_start_if_due(engine);
        }
        start_flush(engine);
        checkpoint_start_if_due(engine);
    }
    requests_end_stop_if_done(engine);
}

static void do_nothing(struct job *job) {
    (void)job;
}

static void finish_wake(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, wake);
    engine->is_waking = false;
    engine_end_job(engine);
}

void engine_wake(struct engine *engine) {
    if (!engine->is_waking && engine->is_running) {
        engine->is_waking = true;
        engine->wake = (struct job){do_nothing, finish_wake, NULL};
        engine_start_job(engine, JOB_LANE_METADATA, &engine->wake);
    }
}

void engine_fail(struct engine *engine, enum status status, const struct error *error) {
    if (engine->failure.status != STATUS_OK) {
        return;
    }

    trouble_set(&engine->failure, status, error);
    error_prefix(&engine->failure.error, "no writes are accepted until the server is restarted");
    log_error("%s", engine->failure.error.message);
    merge_job_cancel(engine->flush);
    merge_job_cancel(engine->compaction);
}
