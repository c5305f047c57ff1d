#include "engine/state.h"

static bool is_first_of_window(const struct source_list *sources, size_t index) {
    int64_t window = plan_window(sources->settings, sources->files[index].summary.arrival_seconds);
    while (index-- > 0) {
        if (plan_window(sources->settings, sources->files[index].summary.arrival_seconds) ==
            window) {
            return false;
        }
    }
    return true;
}

struct table_usage engine_table_usage(const struct engine *engine, uint64_t storage_id) {
    const struct stored_table *table = engine_find_table(engine, storage_id);
    if (table == NULL) {
        return (struct table_usage){0};
    }

    const struct source_list *sources = &table->sources->list;
    struct table_usage usage = {.file_count = sources->file_count,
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
        usage.window_count += is_first_of_window(sources, index);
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
