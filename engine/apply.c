#include "engine/state.h"

static bool start_memtable(struct engine *engine, struct table *table, int64_t arrival_seconds) {
    struct held_memtable *memtable = held_memtable_create(engine, arrival_seconds);
    struct source_set *sources = source_set_copy(table->sources, &table->sources->settings);
    bool is_started = memtable != NULL && sources != NULL;
    if (is_started) {
        memtable->start_position = engine->applied_position;
        memtable->first_sequence = engine->sequence;
        source_set_add_memtable(sources, memtable);
        table_replace_sources(table, sources);
        table->active = memtable;
        engine->active_bytes += memtable_size_bytes(memtable->source.memtable);
    } else {
        source_set_release(sources);
    }
    held_memtable_release(memtable);
    return is_started;
}

/*
 * A memtable holds one window. It is frozen only before the group's first row for its table, so a
 * group is never split between two, and a flushed position is always the end of one.
 */
static bool prepare_memtable(struct engine *engine, struct table *table,
                             const struct wal_group *group) {
    const struct table_settings *settings = &table->sources->settings;
    struct held_memtable *active = table->active;
    if (active != NULL && (plan_window(settings, active->source.arrival_seconds) !=
                               plan_window(settings, group->arrival_seconds) ||
                           memtable_is_cluttered(active->source.memtable) ||
                           engine->sequence - active->first_sequence >= MEMTABLE_MAX_SEQUENCES)) {
        table_freeze(engine, table);
        engine_wake(engine);
    }
    if (table->active == NULL && !start_memtable(engine, table, group->arrival_seconds)) {
        return false;
    }

    table->active->last_sequence = engine->sequence + 1;
    table->active->last_arrival_seconds = group->arrival_seconds;
    return true;
}

enum status engine_apply(struct engine *engine, const struct wal_group *group,
                         struct error *error) {
    uint64_t sequence = engine->sequence + 1;
    struct byte_reader writes = byte_reader_of(group->writes);
    while (writes.remaining_bytes > 0) {
        struct mutation mutation = mutation_take(&writes);
        struct table *table = engine_find_table(engine, mutation.storage_id);
        if (table == NULL || group->end_position <= table->flushed_position) {
            continue;
        }
        if ((table->active == NULL || table->active->last_sequence != sequence) &&
            !prepare_memtable(engine, table, group)) {
            return error_no_memory(error);
        }

        struct memtable *memtable = table->active->source.memtable;
        size_t before_bytes = memtable_size_bytes(memtable);
        enum status status =
            memtable_add(memtable, mutation.partition_key, mutation.row, sequence, error);
        engine->active_bytes += memtable_size_bytes(memtable) - before_bytes;
        if (status != STATUS_OK) {
            return status;
        }
    }

    engine->sequence = sequence;
    engine->applied_position = group->end_position;
    return STATUS_OK;
}
