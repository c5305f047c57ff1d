#include "engine/state.h"

#include <stdlib.h>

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

/* By last token, and then the one with the most partitions first. */
static int compare_summaries(const void *left, const void *right) {
    const struct sstable_summary *first = *(const struct sstable_summary *const *)left;
    const struct sstable_summary *second = *(const struct sstable_summary *const *)right;
    if (first->last_token != second->last_token) {
        return first->last_token < second->last_token ? -1 : 1;
    }
    return (first->partition_count < second->partition_count) -
           (first->partition_count > second->partition_count);
}

/*
 * A series has its partitions in file after file. Files that end with the same partition probably
 * share the others too, so only the largest of them counts.
 */
static bool add_files(const struct source_list *sources, struct table_size *size) {
    const struct sstable_summary **sorted = calloc(sources->file_count + 1, sizeof(void *));
    if (sorted == NULL) {
        return false;
    }

    for (size_t index = 0; index < sources->file_count; index++) {
        sorted[index] = &sources->files[index].summary;
    }
    qsort(sorted, sources->file_count, sizeof(void *), compare_summaries);

    for (size_t index = 0; index < sources->file_count; index++) {
        size->row_bytes += (uint64_t)sorted[index]->row_bytes;
        if (index == 0 || sorted[index]->last_token != sorted[index - 1]->last_token) {
            size->partition_count += (uint64_t)sorted[index]->partition_count;
        }
    }
    free(sorted);
    return true;
}

bool engine_estimate_size(const struct engine *engine, uint64_t storage_id,
                          struct table_size *size_out) {
    *size_out = (struct table_size){0};
    const struct stored_table *table = engine_find_table(engine, storage_id);
    if (table == NULL) {
        return true;
    }

    const struct source_list *sources = &table->sources->list;
    if (!add_files(sources, size_out)) {
        return false;
    }

    for (size_t index = 0; index < sources->memtable_count; index++) {
        const struct memtable *memtable = sources->memtables[index]->memtable;
        size_out->partition_count =
            MAX(size_out->partition_count, memtable_partition_count(memtable));
        size_out->row_bytes += memtable_row_bytes(memtable);
    }
    return true;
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
                                 .dropped_bytes = engine_dropped_bytes(engine),
                                 .disk_limit_bytes = engine->options.disk_limit_bytes,
                                 .backup_count = engine->backup_count,
                                 .trouble = describe_trouble(engine)};
}
