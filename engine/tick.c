/* What the engine does because time has passed, so that it also happens with no traffic. */
#include "engine/state.h"

#include "base/huge_pages.h"

#include <malloc.h>
#include <sys/param.h>

enum {
    IDLE_TICK_COUNT = 4,
    QUIET_TABLE_SECONDS = 2,
    /* Less than this, in a memtable or in the log, is not worth a file. */
    NEGLIGIBLE_BYTES = 256 * 1024,
    TRIM_BYTES = 8 * 1024 * 1024,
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

static void run_trim(struct job *job) {
    (void)job;
    malloc_trim(0);
}

static void finish_trim(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, trim);
    engine->is_trimming = false;
    engine_end_job(engine);
}

/* Freed memory stays resident in malloc's holes unless it is handed back. */
static void trim_memory(struct engine *engine) {
    if (!engine->is_trimming) {
        engine->is_trimming = true;
        engine->trim = (struct job){run_trim, finish_trim, NULL};
        engine_start_job(engine, JOB_LANE_CLEANUP, &engine->trim);
    }
}

/* Spare pages stand in for memtables, so they get only what those leave of their share. */
static size_t spare_room_bytes(const struct budget *budget) {
    size_t share_bytes = budget_share_bytes(budget, BUDGET_MEMTABLES);
    size_t free_bytes = share_bytes - MIN(share_bytes, budget_used_bytes(budget, BUDGET_MEMTABLES));
    return MIN(free_bytes, budget_unused_bytes(budget));
}

static void fit_memory(struct engine *engine, size_t most_spare_bytes) {
    size_t room_bytes = spare_room_bytes(engine->options.budget);
    huge_pages_trim(MIN(most_spare_bytes, room_bytes));
    cache_fit_budget(engine->cache);
    if (!engine->is_trimming && cache_take_yielded_bytes(engine->cache, TRIM_BYTES)) {
        trim_memory(engine);
    }
}

void engine_fit_cache(struct engine *engine) {
    fit_memory(engine, SIZE_MAX);
}

void engine_make_room(struct engine *engine) {
    huge_pages_trim(0);
    cache_fit_budget(engine->cache);
    if (cache_take_yielded_bytes(engine->cache, TRIM_BYTES)) {
        malloc_trim(0);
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
        trim_memory(engine);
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
    /* Slow writes would leave spare pages unused for long, when the cache could have them. */
    fit_memory(engine, commit->idle_tick_count > 1 ? 0 : huge_pages_spare_bytes() / 8 * 7);

    checkpoint_start_if_due(engine);
    reserve_tick(engine);
    engine_wake(engine);
}
