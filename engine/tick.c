/* What the engine does because time has passed, so that it also happens with no traffic. */
#include "engine/state.h"

enum {
    IDLE_TICK_COUNT = 4,
    QUIET_TABLE_SECONDS = 2,
    /* Less than this, in a memtable or in the log, is not worth a file. */
    NEGLIGIBLE_BYTES = 256 * 1024,
};

/* Its window has closed, or writes have stopped and the last TTL in it has run out. */
static bool has_run_its_course(const struct stored_table *table, int64_t now_seconds) {
    const struct table_settings *settings = &table->sources->settings;
    const struct memtable_source *source = &table->active->source;
    const struct liveness *liveness = memtable_liveness(source->memtable);
    if (plan_window(settings, source->arrival_seconds) != plan_window(settings, now_seconds)) {
        return true;
    }
    return liveness->first_expiry_seconds <= now_seconds &&
           liveness->last_expiry_seconds <= now_seconds &&
           table->active->last_arrival_seconds + QUIET_TABLE_SECONDS <= now_seconds &&
           memtable_size_bytes(source->memtable) > NEGLIGIBLE_BYTES;
}

static void tick_tables(struct engine *engine) {
    int64_t now_seconds = clock_wall_seconds(engine->options.clock);
    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *table = &engine->tables[index];
        if (table->active != NULL && (has_run_its_course(table, now_seconds) ||
                                      memtable_is_cluttered(table->active->source.memtable))) {
            table_freeze(engine, table);
        }
        compact_drop_expired_files(engine, table);
        table->needs_planning = true;
    }
}

static void shrink_while_idle(struct engine *engine) {
    /* A few small memtables must not keep a long log of rows that are flushed or dropped. */
    uint64_t log_bytes = wal_bytes_since(engine->wal, engine->durable_replay_position);
    if (log_bytes > engine->active_bytes + NEGLIGIBLE_BYTES) {
        engine_freeze_all(engine);
    }
    checkpoint_note_log_progress(engine);
    checkpoint_tidy(engine);
    wal_rest(engine->wal);

    if (engine->commit.idle_tick_count == IDLE_TICK_COUNT) {
        buffer_free(&engine->commit.filling);
        buffer_free(&engine->commit.syncing);
        buffer_free(&engine->commit.applying);
        resident_trim(engine);
    }
}

void engine_tick(struct engine *engine) {
    struct commit_state *commit = &engine->commit;
    if (engine->is_stopping || engine->failure.status != STATUS_OK) {
        return;
    }

    engine->is_flush_postponed = false;
    engine->checkpoint.is_postponed = false;
    room_tick(engine);
    kept_tick(engine);
    disk_gauge_tick(engine);
    tick_tables(engine);
    if (!commit->has_writes && !commit->is_syncing &&
        ++commit->idle_tick_count >= IDLE_TICK_COUNT) {
        shrink_while_idle(engine);
    }
    resident_tick(engine);

    checkpoint_start_if_due(engine);
    reserve_tick(engine);
    engine_wake(engine);
}
