/*
 * Two files that only take up space, since freeing disk needs some first.
 *
 * The larger is given up as soon as the disk is full, so that flushes and rewrites can go on.
 * Writes resume once it fits again with as much to spare. Anything may take that room, so the
 * smaller is lent only for the moment in which a manifest is written: without a new manifest, no
 * expired file could ever be unlinked.
 */
#include "base/log.h"
#include "engine/state.h"

#include <stdlib.h>

#define RESERVE_PATH "wal/reserve"
#define PROBE_PATH "wal/reserve.probe"
#define MANIFEST_RESERVE_PATH "wal/reserve.manifest"

/* As parts of a log segment. */
enum {
    RESERVE_DIVISOR = 2,
    MANIFEST_RESERVE_DIVISOR = 8,
    LEAST_FILLER_BYTES = 512,
};

static enum status write_filler(const struct engine *engine, const char *path, size_t size_bytes) {
    uint8_t *filler = calloc(1, size_bytes);
    if (filler == NULL) {
        return STATUS_NO_MEMORY;
    }

    struct error ignored;
    file_signature_store(filler, "SDBR");
    enum status status = file_write_whole(engine->options.filesystem, path,
                                          (struct bytes){filler, size_bytes}, &ignored);
    free(filler);
    return status;
}

/* Takes what there is, if the whole does not fit. */
static void hold_room_for_manifest(struct engine *engine) {
    size_t size_bytes = MAX(engine->reserve.manifest_bytes,
                            engine->options.log_segment_bytes / MANIFEST_RESERVE_DIVISOR);
    engine->reserve.manifest_bytes = size_bytes;
    while (size_bytes >= LEAST_FILLER_BYTES &&
           write_filler(engine, MANIFEST_RESERVE_PATH, size_bytes) == STATUS_NO_SPACE) {
        size_bytes -= size_bytes / 16;
    }
}

bool reserve_is_outgrown(const struct engine *engine, size_t snapshot_bytes) {
    size_t held_bytes = engine->reserve.manifest_bytes;
    return held_bytes > 0 && snapshot_bytes > held_bytes / 2;
}

void reserve_lend_to_manifest(struct engine *engine) {
    file_discard(engine->options.filesystem, MANIFEST_RESERVE_PATH);
}

/* The manifest can double before the next snapshot, and the room should not be made anew for each.
 */
void reserve_take_from_manifest(struct engine *engine, size_t snapshot_bytes) {
    if (reserve_is_outgrown(engine, snapshot_bytes)) {
        engine->reserve.manifest_bytes = 3 * snapshot_bytes;
    }
    hold_room_for_manifest(engine);
}

static void run_restore(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, reserve.job);
    struct reserve_state *reserve = &engine->reserve;
    size_t size_bytes = engine->options.log_segment_bytes / RESERVE_DIVISOR;

    reserve->manifest_bytes = MAX(reserve->manifest_bytes, 3 * reserve->snapshot_bytes);
    reserve->status = write_filler(engine, RESERVE_PATH, size_bytes);
    if (reserve->status == STATUS_OK && reserve->must_prove_room) {
        reserve->status = write_filler(engine, PROBE_PATH, size_bytes);
    }
    file_discard(engine->options.filesystem, PROBE_PATH);
    if (reserve->status != STATUS_OK) {
        file_discard(engine->options.filesystem, RESERVE_PATH);
    }
    if (reserve->status == STATUS_OK || !reserve->must_prove_room) {
        hold_room_for_manifest(engine);
    }
}

static void finish_restore(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, reserve.job);
    struct reserve_state *reserve = &engine->reserve;
    reserve->is_running = false;
    reserve->is_held = reserve->status == STATUS_OK;

    if (reserve->is_held && reserve->must_prove_room) {
        engine->full_disk.status = STATUS_OK;
        log_info("the disk has room again, and writes are accepted");
    } else if (reserve->status == STATUS_NO_SPACE || engine->full_disk.status != STATUS_OK) {
        reserve_note_full_disk(engine, &(struct error){"there is no room for " RESERVE_PATH});
    }
    engine_end_job(engine);
}

static void run_release(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, reserve.job);
    file_discard(engine->options.filesystem, RESERVE_PATH);
}

static void finish_release(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, reserve.job);
    engine->reserve.is_running = false;
    engine->reserve.is_held = false;
    engine_end_job(engine);
}

/* On the manifest's lane, so that no manifest is written while a probe takes the last space. */
static void start_job(struct engine *engine, struct job job) {
    engine->reserve.is_running = true;
    engine->reserve.job = job;
    engine_start_job(engine, JOB_LANE_METADATA, &engine->reserve.job);
}

void reserve_note_full_disk(struct engine *engine, const struct error *error) {
    if (engine->full_disk.status == STATUS_OK) {
        trouble_set(&engine->full_disk, STATUS_NO_SPACE, error);
        error_prefix(
            &engine->full_disk.error,
            "the disk is full, so writes are refused until data expires or space is freed");
        log_error("%s", engine->full_disk.error.message);
    }

    engine->reserve.has_met_full_disk = true;
    wal_shrink(engine->wal);
    if (!engine->reserve.is_running) {
        start_job(engine, (struct job){run_release, finish_release, NULL});
    }
}

/* What is given up shows on the disk only after a checkpoint, so nothing more goes until then. */
void reserve_free_dropped(struct engine *engine) {
    if (engine->reserve.has_met_full_disk &&
        engine->listing_generation <= engine->durable_generation) {
        kept_free_disk(engine, engine->options.log_segment_bytes);
    }
    engine->reserve.has_met_full_disk = false;
}

void reserve_tick(struct engine *engine) {
    if (disk_limit_enforce(engine)) {
        return;
    }

    /* What a failed flush gives back is no room for writes: the next attempt takes it again. */
    if (engine->flush_failure.status == STATUS_NO_SPACE) {
        return;
    }

    struct reserve_state *reserve = &engine->reserve;
    bool is_full = engine->full_disk.status != STATUS_OK;
    if (!reserve->is_running && (is_full || (!reserve->is_held && engine->commit.sync_count > 0))) {
        reserve->must_prove_room = is_full;
        reserve->snapshot_bytes = engine->manifest.snapshot_bytes;
        start_job(engine, (struct job){run_restore, finish_restore, NULL});
    }
}
