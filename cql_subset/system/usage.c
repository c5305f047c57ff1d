/* The tables of system_views that `stationdb status` reads. */
#include "base/version.h"
#include "cql_subset/schema/dropped.h"
#include "cql_subset/system/rows.h"
#include "engine/backup.h"
#include "engine/window_usage.h"
#include "row/liveness.h"

/* Leaves it null for EXPIRY_NEVER. */
static void set_time(struct system_rows *rows, const char *column_name, int64_t seconds) {
    if (seconds != EXPIRY_NEVER) {
        system_rows_set_number(rows, column_name, liveness_clamp((__int128)seconds * 1000));
    }
}

void system_usage_fill_server(struct system_rows *rows) {
    const struct system_tables *system = rows->system;
    struct engine_usage usage = engine_usage(system->catalog->engine);
    int64_t uptime_microseconds =
        system->clock->steady_microseconds(system->clock) - system->start_steady_microseconds;

    system_rows_set_text(rows, "key", "local");
    system_rows_set_number(rows, "log_bytes", (int64_t)usage.log_bytes);
    system_rows_set_number(rows, "log_sync_count", (int64_t)usage.log_sync_count);
    system_rows_set_number(rows, "memtable_bytes", (int64_t)usage.memtable_bytes);
    system_rows_set_number(rows, "cache_bytes", (int64_t)usage.cache_bytes);
    system_rows_set_number(rows, "memory_budget_bytes", (int64_t)system->budget->limit_bytes);
    system_rows_set_number(rows, "uptime_seconds", uptime_microseconds / MICROSECONDS_PER_SECOND);
    system_rows_set_text(rows, "version", STATIONDB_VERSION);
    set_time(rows, "clock", clock_wall_seconds(system->clock));
    system_rows_set_number(rows, "file_bytes", (int64_t)usage.file_bytes);
    system_rows_set_number(rows, "dropped_bytes", (int64_t)usage.dropped_bytes);
    system_rows_set_number(rows, "backup_count", (int64_t)usage.backup_count);
    int64_t backed_up_microseconds = backup_usage(system->catalog->engine).backed_up_microseconds;
    if (backed_up_microseconds > 0) {
        system_rows_set_number(rows, "backed_up_at", backed_up_microseconds / 1000);
    }
    if (usage.disk_limit_bytes > 0) {
        system_rows_set_number(rows, "disk_limit_bytes", (int64_t)usage.disk_limit_bytes);
    }
    if (usage.trouble != NULL) {
        system_rows_set_text(rows, "trouble", usage.trouble);
    }
    if (system->io_backend != NULL) {
        system_rows_set_text(rows, "io_backend", system->io_backend);
    }
    system_rows_end(rows);
}

static void add_table_usage(struct system_rows *rows, const struct table *table) {
    struct table_usage usage =
        engine_table_usage(rows->system->catalog->engine, table->settings.storage_id);

    system_rows_set_text(rows, "keyspace_name", table->keyspace);
    system_rows_set_text(rows, "table_name", table->name);
    system_rows_set_number(rows, "memtable_bytes", (int64_t)usage.memtable_bytes);
    system_rows_set_number(rows, "file_count", (int64_t)usage.file_count);
    system_rows_set_number(rows, "file_bytes", (int64_t)usage.file_bytes);
    system_rows_set_number(rows, "window_count", (int64_t)usage.window_count);
    system_rows_set_number(rows, "flushed_bytes", (int64_t)usage.flushed_bytes);
    system_rows_set_number(rows, "compacted_bytes", (int64_t)usage.compacted_bytes);
    system_rows_set_number(rows, "old_format_bytes", (int64_t)usage.old_format_bytes);
    set_time(rows, "next_expiry", usage.next_expiry_seconds);
    if (table->settings.window_seconds > 0) {
        system_rows_set_number(rows, "window_seconds", table->settings.window_seconds);
    }
    system_rows_end(rows);
}

static void add_windows(struct system_rows *rows, const struct table *table) {
    struct buffer windows = {0};
    engine_window_usage(rows->system->catalog->engine, table->settings.storage_id, &windows);
    for (size_t index = 0; index < BUFFER_COUNT(&windows, struct window_usage); index++) {
        const struct window_usage *window = &BUFFER_ITEMS(&windows, struct window_usage)[index];
        system_rows_set_text(rows, "keyspace_name", table->keyspace);
        system_rows_set_text(rows, "table_name", table->name);
        set_time(rows, "window_start", window->start_seconds);
        system_rows_set_number(rows, "memtable_bytes", (int64_t)window->memtable_bytes);
        system_rows_set_number(rows, "file_count", (int64_t)window->file_count);
        system_rows_set_number(rows, "file_bytes", (int64_t)window->file_bytes);
        set_time(rows, "expiry", window->expiry_seconds);
        if (window->lingering != LINGERING_NONE) {
            system_rows_set_text(rows, "lingering", lingering_text(window->lingering));
        }
        system_rows_end(rows);
    }

    if (windows.failed) {
        rows->status = error_no_memory(rows->error);
    }
    buffer_free(&windows);
}

void system_usage_fill_tables(struct system_rows *rows) {
    system_rows_for_each_user_table(rows, add_table_usage);
}

void system_usage_fill_windows(struct system_rows *rows) {
    system_rows_for_each_user_table(rows, add_windows);
}

static void add_removal(struct system_rows *rows, const struct removal *removal) {
    const struct catalog *catalog = rows->system->catalog;
    const struct table *table = removal->table;
    const struct table *stored = schema_find_table(catalog->stored, table->keyspace, table->name);
    if (stored != NULL && stored->settings.storage_id == table->settings.storage_id) {
        return; /* A crash could still undo its drop. */
    }

    int64_t dropped_seconds = removal->dropped.dropped_seconds;
    system_rows_set_text(rows, "keyspace_name", table->keyspace);
    system_rows_set_text(rows, "table_name", table->name);
    system_rows_set_number(rows, "id", (int64_t)removal->id);
    system_rows_set_text(rows, "statement", removal_kind_name(removal->kind));
    set_time(rows, "dropped_at", dropped_seconds);
    set_time(rows, "kept_until",
             liveness_clamp((__int128)dropped_seconds + kept_seconds(catalog->engine)));
    system_rows_set_number(rows, "size_bytes", (int64_t)removal->dropped.size_bytes);
    if (rows->session->role == CQL_ROLE_ADMIN) {
        system_rows_set(rows, "sender", removal->sender);
    }
    system_rows_end(rows);
}

void system_usage_fill_dropped(struct system_rows *rows) {
    struct buffer removals = {0};
    rows->status = removals_list(rows->system->catalog->engine, &removals, rows->error);
    for (size_t index = 0; index < BUFFER_COUNT(&removals, struct removal); index++) {
        add_removal(rows, &BUFFER_ITEMS(&removals, struct removal)[index]);
    }
    removals_free(&removals);
}
