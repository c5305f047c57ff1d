/*
 * The operator's cap on the table files. Reaching it counts as a full disk, so the write path tests
 * nothing more, and writes resume as they do when a disk has room again.
 */
#include "base/log.h"
#include "engine/state.h"

enum {
    /* Less of the log than this is not worth a flush of its own. */
    LEAST_FLUSHED_BYTES = 256 * 1024
};

uint64_t engine_file_bytes(const struct engine *engine) {
    uint64_t total_bytes = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        const struct stored_table *table = &engine->tables[index];
        total_bytes += table_is_stored(table) ? table_file_bytes(table) : 0;
    }
    return total_bytes;
}

uint64_t engine_dropped_bytes(const struct engine *engine) {
    uint64_t total_bytes = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        const struct stored_table *table = &engine->tables[index];
        total_bytes += table->standing == TABLE_DROPPED ? table_file_bytes(table) : 0;
    }
    return total_bytes;
}

static void refuse_writes(struct engine *engine) {
    engine->full_disk.status =
        error_set(&engine->full_disk.error, STATUS_NO_SPACE,
                  "the table files have reached --disk-limit, %ju MiB, so writes are refused until "
                  "data expires, a table is truncated or the limit is raised",
                  (uintmax_t)(engine->options.disk_limit_bytes >> 20));
    log_error("%s", engine->full_disk.error.message);
}

bool disk_limit_enforce(struct engine *engine) {
    uint64_t limit_bytes = engine->options.disk_limit_bytes;
    if (limit_bytes == 0) {
        return false;
    }

    uint64_t file_bytes = engine_file_bytes(engine);
    while (file_bytes >= limit_bytes && kept_free_disk(engine, file_bytes - limit_bytes + 1)) {
        file_bytes = engine_file_bytes(engine);
    }
    if (file_bytes >= limit_bytes) {
        if (engine->full_disk.status == STATUS_OK) {
            refuse_writes(engine);
        }
        return true;
    }

    /* Only a flush tells what the memtables take as files, so they shrink as the room does. */
    uint64_t unflushed_bytes = wal_bytes_since(engine->wal, engine_replay_position(engine));
    if (engine->flush == NULL &&
        unflushed_bytes > MAX(limit_bytes - file_bytes, LEAST_FLUSHED_BYTES)) {
        engine_freeze_all(engine);
    }
    return false;
}
