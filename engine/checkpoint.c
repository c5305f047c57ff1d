/* Stores the state as the manifest, in the background. Changes made meanwhile share the next one.
 */
#include "base/log.h"
#include "engine/manifest.h"

/* Unless somebody waits: with many small tables, flushes end faster than manifests are worth. */
enum {
    LEAST_INTERVAL_MICROSECONDS = 50 * 1000
};

void checkpoint_retire_file(struct engine *engine, const struct file_source *file) {
    struct held_file *held = held_file_of(file);
    assert(held->retired_generation == 0);
    held->reference_count++;
    held->retired_generation = ++engine->generation;
    held->next_retired = engine->retired_files;
    engine->retired_files = held;
}

void checkpoint_note_log_progress(struct engine *engine) {
    if (engine->generation == engine->durable_generation &&
        engine_replay_position(engine) > engine->durable_replay_position) {
        engine->generation++;
    }
}

static void release_retired_files(struct engine *engine) {
    for (struct held_file **link = &engine->retired_files; *link != NULL;) {
        struct held_file *file = *link;
        if (file->retired_generation > engine->durable_generation) {
            link = &file->next_retired;
            continue;
        }

        *link = file->next_retired;
        file->is_obsolete = true;
        held_file_release(file);
    }
}

static void run_checkpoint(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, checkpoint.job);
    struct checkpoint_state *checkpoint = &engine->checkpoint;
    struct error *error = &checkpoint->outcome.error;
    checkpoint->outcome.status =
        checkpoint->contents.failed
            ? error_no_memory(error)
            : reserve_store_manifest(engine, buffer_bytes(&checkpoint->contents), error);
}

static void finish_checkpoint(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, checkpoint.job);
    struct checkpoint_state *checkpoint = &engine->checkpoint;
    enum status status = checkpoint->outcome.status;
    checkpoint->is_running = false;
    buffer_free(&checkpoint->contents);

    if (status == STATUS_OK) {
        assert(checkpoint->generation > engine->durable_generation);
        assert(checkpoint->replay_position >= engine->durable_replay_position);
        engine->durable_generation = checkpoint->generation;
        engine->durable_replay_position = checkpoint->replay_position;
        release_retired_files(engine);
        wal_release(engine->wal, checkpoint->replay_position);
    } else if (engine->is_stopping || (status != STATUS_NO_SPACE && status != STATUS_NO_MEMORY)) {
        engine_fail(engine, status, &checkpoint->outcome.error);
    } else {
        checkpoint->is_postponed = true;
        if (status == STATUS_NO_SPACE) {
            reserve_note_full_disk(engine, &checkpoint->outcome.error);
        } else {
            log_warning("%s; the manifest will be tried again", checkpoint->outcome.error.message);
        }
    }
    engine_end_job(engine);
}

void checkpoint_start_if_due(struct engine *engine) {
    struct checkpoint_state *checkpoint = &engine->checkpoint;
    if (checkpoint->is_running || checkpoint->is_postponed ||
        engine->generation == engine->durable_generation) {
        return;
    }

    struct clock *clock = engine->options.clock;
    int64_t now_microseconds = clock->steady_microseconds(clock);
    bool is_awaited = engine->requests != NULL || engine->is_log_full || engine->flush == NULL;
    if (!is_awaited &&
        now_microseconds < checkpoint->started_microseconds + LEAST_INTERVAL_MICROSECONDS) {
        return;
    }

    clock_guard_seconds(engine);
    checkpoint->is_running = true;
    checkpoint->started_microseconds = now_microseconds;
    checkpoint->generation = engine->generation;
    checkpoint->replay_position = engine_replay_position(engine);
    manifest_encode(engine, checkpoint->replay_position, &checkpoint->contents);
    checkpoint->job = (struct job){run_checkpoint, finish_checkpoint, NULL};
    engine_start_job(engine, JOB_LANE_METADATA, &checkpoint->job);
}
