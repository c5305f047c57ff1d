/* Start-up and recovery, and the end. After a clean stop this reads only the manifest. */
#include "engine/changes.h"
#include "engine/manifest.h"
#include "engine/strays.h"

#include <stdlib.h>

enum {
    DEFAULT_BLOCK_BYTES = 32 * 1024,
    DEFAULT_FILE_BYTES = 64 * 1024 * 1024,
    DEFAULT_LOG_SEGMENT_BYTES = 8 * 1024 * 1024,
    DEFAULT_MANIFEST_LOG_BYTES = 64 * 1024,
    REUSED_SEGMENT_COUNT = 8,
};

static enum status refuse_files_without_manifest(struct filesystem *filesystem,
                                                 const struct file_family *family,
                                                 struct error *error) {
    struct buffer numbers = {0};
    enum status status = filesystem->make_folder(filesystem, family->folder, error);
    if (status == STATUS_OK) {
        status = file_family_list(family, filesystem, &numbers, error);
    }
    if (status == STATUS_OK && numbers.length > 0) {
        status = error_set(error, STATUS_CORRUPT,
                           "the file manifest is missing, but %s/ holds data; " SALVAGE_ADVICE,
                           family->folder);
    }
    buffer_free(&numbers);
    return status;
}

static enum status create_folder(struct engine *engine, struct error *error) {
    struct filesystem *filesystem = engine->options.filesystem;
    enum status status = refuse_files_without_manifest(filesystem, &sstable_files, error);
    if (status == STATUS_OK) {
        status = refuse_files_without_manifest(filesystem, &wal_files, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    struct clock *clock = engine->options.clock;
    engine->salt = (uint64_t)clock->wall_microseconds(clock) << 24 ^
                   (uint64_t)clock->steady_microseconds(clock);
    engine->next_storage_id = 1;
    engine->next_file_number = 1;
    clock_guard_trust(engine);
    return manifest_store_now(engine, error);
}

enum status engine_make_folders(struct filesystem *filesystem, struct error *error) {
    enum status status = filesystem->make_folder(filesystem, sstable_files.folder, error);
    return status == STATUS_OK ? filesystem->make_folder(filesystem, wal_files.folder, error)
                               : status;
}

static enum status load_or_create_folder(struct engine *engine, struct error *error) {
    struct filesystem *filesystem = engine->options.filesystem;
    enum status status = manifest_load(engine, error);
    if (status == STATUS_NOT_FOUND) {
        return create_folder(engine, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    status = engine_make_folders(filesystem, error);
    /* A killed process may have left this manifest renamed but not yet durable. */
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, ".", error) : status;
}

static enum status recover_log(struct engine *engine, struct error *error) {
    struct wal_replay replay = {.filesystem = engine->options.filesystem,
                                .salt = engine->salt,
                                .apply = recovery_apply_group,
                                .context = engine,
                                .position = engine->applied_position};
    struct wal_options options = {.jobs = engine->options.jobs,
                                  .segment_bytes = engine->options.log_segment_bytes,
                                  .reused_count = REUSED_SEGMENT_COUNT,
                                  .on_synced = commit_on_synced,
                                  .on_progress = commit_on_log_progress,
                                  .context = engine};
    engine->durable_replay_position = engine->applied_position;

    enum status status = wal_replay(&replay, error);
    if (status == STATUS_OK) {
        engine->wal = wal_create(&options, &replay);
        status = engine->wal == NULL ? error_no_memory(error) : STATUS_OK;
    }
    buffer_free(&replay.segments);
    return status;
}

static enum status refuse_old_manifest(const char *witness, struct error *error) {
    return error_set(error, STATUS_CORRUPT,
                     "the file manifest is older than the rest of the folder, as %s shows; run "
                     "`stationdb check --data DIR --salvage` to take the later data back in, or to "
                     "go back to a backup, copy it into an empty folder",
                     witness);
}

/* A backup that was cut short has files that are later than its manifest, and is sound without. */
static enum status refuse_unaccounted(const struct engine *engine, const struct buffer *strays,
                                      uint64_t log_position, struct error *error) {
    const struct stray *stray = strays_find_unaccounted(engine, strays, log_position);
    return stray == NULL || engine->manifest.number == MANIFEST_UNNUMBERED
               ? STATUS_OK
               : refuse_old_manifest(file_family_path(&sstable_files, stray->number).text, error);
}

/* Leftovers go before the replay if that cannot change the verdict, since it may need their room.
 */
static enum status recover(struct engine *engine, struct error *error) {
    if (engine->manifest.later_number > engine->manifest.number) {
        return refuse_old_manifest(MANIFEST_COPY_PATH " or " MANIFEST_LOG_PATH, error);
    }

    struct buffer strays = {0};
    enum status status = strays_find(engine, true, &strays, error);
    if (status == STATUS_OK) {
        status = refuse_unaccounted(engine, &strays, UINT64_MAX, error);
    }
    if (status == STATUS_OK &&
        strays_find_unaccounted(engine, &strays, engine->applied_position) == NULL) {
        status = strays_clear(engine, &strays, error);
    }
    if (status == STATUS_OK) {
        status = recover_log(engine, error);
    }
    if (status == STATUS_OK) {
        status = refuse_unaccounted(engine, &strays, engine->applied_position, error);
    }
    if (status == STATUS_OK) {
        status = strays_clear(engine, &strays, error);
    }
    buffer_free(&strays);
    return status;
}

static size_t or_default(size_t value, size_t fallback) {
    return value != 0 ? value : fallback;
}

struct engine *engine_create(const struct engine_options *options) {
    struct engine *engine = calloc(1, sizeof(*engine));
    if (engine == NULL) {
        return NULL;
    }

    engine->options = *options;
    engine->owner = owner_this_thread();
    engine->options.block_bytes = or_default(options->block_bytes, DEFAULT_BLOCK_BYTES);
    engine->options.file_bytes = or_default(options->file_bytes, DEFAULT_FILE_BYTES);
    engine->options.log_segment_bytes =
        or_default(options->log_segment_bytes, DEFAULT_LOG_SEGMENT_BYTES);
    engine->options.manifest_log_bytes =
        or_default(options->manifest_log_bytes, DEFAULT_MANIFEST_LOG_BYTES);
    engine->folder.filesystem = options->filesystem;
    engine->commit.filling_ticket = 1;
    engine->cache = cache_create(options->budget);
    if (engine->cache == NULL) {
        free(engine);
        return NULL;
    }
    return engine;
}

enum status engine_open(const struct engine_options *options, struct engine **engine_out,
                        struct error *error) {
    struct engine *engine = engine_create(options);
    if (engine == NULL) {
        return error_no_memory(error);
    }

    enum status status = load_or_create_folder(engine, error);
    if (status == STATUS_OK) {
        status = recover(engine, error);
    }
    if (status == STATUS_OK) {
        status = epochs_close(engine, error);
    }
    if (status != STATUS_OK) {
        engine_close(engine);
        return status;
    }

    engine->is_running = true;
    disk_limit_enforce(engine);
    followers_resume(engine);
    wal_release(engine->wal, engine->durable_replay_position);
    if (engine->sequence > 0 || engine->generation > 0) {
        engine_wake(engine);
    }
    *engine_out = engine;
    return STATUS_OK;
}

void engine_close(struct engine *engine) {
    if (engine == NULL) {
        return;
    }

    ASSERT_OWNED(engine->owner);
    assert(!engine->is_running && engine->job_count == 0);
    while (engine->retired_files != NULL) {
        struct held_file *file = engine->retired_files;
        engine->retired_files = file->next_retired;
        held_file_release(file);
    }
    for (size_t index = 0; index < engine->table_count; index++) {
        table_free(&engine->tables[index]);
    }

    assert(engine->held_count == 0); /* No snapshot is left. */
    free(engine->tables);
    changes_forget(engine, UINT64_MAX);
    wal_destroy(engine->wal);
    cache_destroy(engine->cache);
    buffer_free(&engine->catalog);
    buffer_free(&engine->manifest.catalog);
    buffer_free(&engine->commit.filling);
    buffer_free(&engine->commit.syncing);
    buffer_free(&engine->commit.applying);
    free(engine);
}
