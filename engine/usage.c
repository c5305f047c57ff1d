#include "engine/state.h"

/* 0 when out of memory. */
static size_t count_windows(const struct source_list *sources) {
    struct buffer windows = {0};
    for (size_t index = 0; index < sources->file_count; index++) {
        int64_t window =
            plan_window(sources->settings, sources->files[index].summary.arrival_seconds);
        buffer_append(&windows, &window, sizeof(window));
    }
    file_family_sort(&windows);

    const uint64_t *sorted = BUFFER_ITEMS(&windows, uint64_t);
    size_t count = 0;
    for (size_t index = 0; !windows.failed && index < sources->file_count; index++) {
        count += index == 0 || sorted[index] != sorted[index - 1];
    }
    buffer_free(&windows);
    return count;
}

struct table_usage engine_table_usage(const struct engine *engine, uint64_t storage_id) {
    const struct stored_table *table = engine_find_table(engine, storage_id);
    if (table == NULL) {
        return (struct table_usage){0};
    }

    const struct source_list *sources = &table->sources->list;
    struct table_usage usage = {.file_count = sources->file_count,
                                .window_count = count_windows(sources),
                                .next_expiry_seconds = EXPIRY_NEVER,
                                .flushed_bytes = table->flushed_bytes,
                                .compacted_bytes = table->compacted_bytes};
    for (size_t index = 0; index < sources->memtable_count; index++) {
        usage.memtable_bytes += memtable_size_bytes(sources->memtables[index]->memtable);
    }
    for (size_t index = 0; index < sources->file_count; index++) {
        const struct sstable_summary *summary = &sources->files[index].summary;
        int64_t end_seconds =
            summary_removable_seconds(summary, sources->settings->gc_grace_seconds);
        usage.file_bytes += (uint64_t)summary->file_bytes;
        usage.old_format_bytes +=
            summary->flags & SUMMARY_FORMAT_1 ? (uint64_t)summary->file_bytes : 0;
        usage.row_count += (uint64_t)summary->row_count;
        usage.row_bytes += (uint64_t)summary->row_bytes;
        usage.next_expiry_seconds = MIN(usage.next_expiry_seconds, end_seconds);
    }
    return usage;
}

static const char *describe_trouble(const struct engine *engine) {
    const struct trouble *troubles[] = {&engine->failure, &engine->full_disk,
                                        &engine->flush_failure};
    for (size_t index = 0; index < ARRAY_LENGTH(troubles); index++) {
        if (troubles[index]->status != STATUS_OK) {
            return troubles[index]->error.message;
        }
    }
    return NULL;
}

struct engine_usage engine_usage(const struct engine *engine) {
    return (struct engine_usage){.log_bytes = wal_size_bytes(engine->wal),
                                 .log_sync_count = engine->commit.sync_count,
                                 .memtable_bytes =
                                     budget_used_bytes(engine->options.budget, BUDGET_MEMTABLES),
                                 .cache_bytes = cache_size_bytes(engine->cache),
                                 .file_bytes = engine_file_bytes(engine),
                                 .disk_limit_bytes = engine->options.disk_limit_bytes,
                                 .backup_count = engine->backup_count,
                                 .trouble = describe_trouble(engine)};
}
