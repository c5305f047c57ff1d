/* Dropped tables make way while the disk still has room, so that no write fails for their sake. */
#include "engine/manifest.h"

enum {
    MOST_SPARE_FILE_COUNT = 4
};

/* Enough for the log, a flush and a step of a merge. */
static uint64_t spare_bytes(const struct engine *engine) {
    return MIN(engine->options.budget->limit_bytes,
               MOST_SPARE_FILE_COUNT * engine->options.file_bytes);
}

static void run_measurement(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, gauge.job);
    struct filesystem *filesystem = engine->options.filesystem;
    struct file *file = NULL;
    struct error ignored;
    enum status status = filesystem->open(filesystem, MANIFEST_PATH, FILE_READ, &file, &ignored);
    engine->gauge.free_bytes = status == STATUS_OK ? file_free_bytes(file) : UINT64_MAX;
    file_close(file);
}

static void finish_measurement(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, gauge.job);
    engine->gauge.is_running = false;
    if (engine->gauge.free_bytes < spare_bytes(engine) && !engine->is_stopping &&
        engine->failure.status == STATUS_OK) {
        kept_free_disk(engine, spare_bytes(engine) - engine->gauge.free_bytes);
    }
    engine_end_job(engine);
}

void disk_gauge_tick(struct engine *engine) {
    /* What has been given up already must show on the disk first. */
    if (engine->gauge.is_running || engine->listing_generation > engine->durable_generation ||
        engine->closing_file_count > 0 || engine_dropped_bytes(engine) == 0) {
        return;
    }

    engine->gauge = (struct disk_gauge){{run_measurement, finish_measurement, NULL}, true, 0};
    engine_start_job(engine, JOB_LANE_CLEANUP, &engine->gauge.job);
}
