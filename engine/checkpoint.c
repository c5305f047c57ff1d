/* Stores changes in the manifest, in the background. Those made meanwhile share the next one. */
#include "base/log.h"
#include "engine/manifest.h"

enum {
    /* Unless somebody waits: with many small tables, flushes end faster than edits are worth. */
    LEAST_INTERVAL_MICROSECONDS = 50 * 1000,
};

void checkpoint_retire_file(struct engine *engine, struct stored_table *table,
                            const struct file_source *file) {
    struct held_file *held = held_file_of(file);
    assert(held->retired_generation == 0);
    held->reference_count++;
    held->retired_generation = table_note_change(engine, table);
    held->retired_storage_id = table->storage_id;
    held->next_retired = engine->retired_files;
    engine->retired_files = held;
}

void checkpoint_revive_file(const struct file_source *file) {
    held_file_of(file)->is_obsolete = false;
    held_file_of(file)->retired_generation = 0;
}

void checkpoint_drop_revived(struct engine *engine) {
    for (struct held_file **link = &engine->retired_files; *link != NULL;) {
        struct held_file *file = *link;
        if (file->retired_generation == 0) {
            *link = file->next_retired;
            held_file_release(file);
        } else {
            link = &file->next_retired;
        }
    }
}

void checkpoint_note_log_progress(struct engine *engine) {
    if (engine->generation == engine->durable_generation &&
        engine_replay_position(engine) > engine->durable_replay_position) {
        engine->generation++;
    }
}

void checkpoint_tidy(struct engine *engine) {
    struct manifest_state *manifest = &engine->manifest;
    if (manifest->has_log && manifest->snapshot_bytes < engine->options.manifest_log_bytes &&
        engine->generation == engine->durable_generation && engine->full_disk.status == STATUS_OK) {
        manifest->should_end_log = true;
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

/* The loop thread leaves `manifest` alone while a checkpoint runs. */
static enum status store(struct engine *engine, struct error *error) {
    struct checkpoint_state *checkpoint = &engine->checkpoint;
    const struct manifest_state *manifest = &engine->manifest;
    struct filesystem *filesystem = engine->options.filesystem;
    checkpoint->stored_snapshot = checkpoint->snapshot.length > 0;
    if (checkpoint->stored_snapshot) {
        enum status status = manifest_store(filesystem, buffer_bytes(&checkpoint->snapshot), error);
        if (status != STATUS_NO_SPACE || checkpoint->edit.length == 0 ||
            !checkpoint->has_borrowed_room) {
            return status;
        }
    }

    checkpoint->stored_snapshot = false;
    struct manifest_edit edit = {engine->salt, manifest->number + 1, manifest->log_bytes,
                                 buffer_bytes(&checkpoint->edit), !manifest->is_log_named};
    return manifest_log_append(filesystem, &edit, error);
}

static void run_checkpoint(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, checkpoint.job);
    struct checkpoint_state *checkpoint = &engine->checkpoint;
    struct trouble *outcome = &checkpoint->outcome;
    checkpoint->has_borrowed_room = false;
    if (checkpoint->snapshot.failed || checkpoint->edit.failed || checkpoint->catalog.failed) {
        outcome->status = error_no_memory(&outcome->error);
        return;
    }

    outcome->status = store(engine, &outcome->error);
    if (outcome->status == STATUS_NO_SPACE) {
        checkpoint->has_borrowed_room = true;
        reserve_lend_to_manifest(engine);
        outcome->status = store(engine, &outcome->error);
    }

    if (outcome->status == STATUS_OK && checkpoint->stored_snapshot && checkpoint->ends_log) {
        file_discard(engine->options.filesystem, MANIFEST_LOG_PATH);
    }
    size_t snapshot_bytes = MAX(checkpoint->snapshot.length, engine->manifest.snapshot_bytes);
    if (checkpoint->has_borrowed_room || reserve_is_outgrown(engine, snapshot_bytes)) {
        reserve_take_from_manifest(engine, snapshot_bytes);
    }
}

static void note_stored(struct engine *engine) {
    struct manifest_state *manifest = &engine->manifest;
    struct checkpoint_state *checkpoint = &engine->checkpoint;
    manifest->number++;
    if (checkpoint->stored_snapshot) {
        manifest->snapshot_bytes = checkpoint->snapshot.length;
        manifest->log_bytes = 0;
        manifest->is_log_named &= !checkpoint->ends_log;
    } else {
        manifest->log_bytes +=
            manifest_log_room_bytes(engine->options.filesystem, checkpoint->edit.length);
        manifest->is_log_named = true;
    }
    manifest->has_log = manifest->is_log_named || (manifest->has_log && !checkpoint->ends_log);
    manifest->should_end_log = false;

    if (checkpoint->catalog.data != NULL) {
        buffer_free(&manifest->catalog);
        manifest->catalog = checkpoint->catalog;
        checkpoint->catalog = (struct buffer){0};
    }
}

static void finish_checkpoint(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, checkpoint.job);
    struct checkpoint_state *checkpoint = &engine->checkpoint;
    enum status status = checkpoint->outcome.status;
    checkpoint->is_running = false;
    checkpoint->failure_count = status == STATUS_OK ? 0 : checkpoint->failure_count + 1;

    if (status == STATUS_OK) {
        assert(checkpoint->generation > engine->durable_generation);
        assert(checkpoint->replay_position >= engine->durable_replay_position);
        note_stored(engine);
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

    buffer_free(&checkpoint->snapshot);
    buffer_free(&checkpoint->edit);
    buffer_free(&checkpoint->catalog);
    engine_end_job(engine);
}

/* An edit is made even when a snapshot is due, since it may fit on a disk where that does not. */
static void encode(struct engine *engine) {
    const struct manifest_state *manifest = &engine->manifest;
    struct checkpoint_state *checkpoint = &engine->checkpoint;
    if (manifest->number != MANIFEST_UNNUMBERED) {
        manifest_append_edit(engine, checkpoint->replay_position, false, &checkpoint->edit);
    }
    if (engine->schema_generation > engine->durable_generation) {
        buffer_reserve(&checkpoint->catalog, engine->catalog.length);
        buffer_assign(&checkpoint->catalog, buffer_bytes(&engine->catalog));
    }

    size_t most_log_bytes = MAX(manifest->snapshot_bytes, engine->options.manifest_log_bytes);
    /* A log that grew on a full disk would use up the reserve. */
    checkpoint->ends_log = engine->is_stopping || manifest->should_end_log ||
                           checkpoint->has_borrowed_room || engine->full_disk.status != STATUS_OK;
    if (manifest->number == MANIFEST_UNNUMBERED || checkpoint->ends_log ||
        manifest->log_bytes > most_log_bytes) {
        manifest_encode(engine, checkpoint->replay_position, manifest->number + 1,
                        &checkpoint->snapshot);
    }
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
    encode(engine);
    checkpoint->job = (struct job){run_checkpoint, finish_checkpoint, NULL};
    engine_start_job(engine, JOB_LANE_METADATA, &checkpoint->job);
}
