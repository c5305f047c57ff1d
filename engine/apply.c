#include "engine/state.h"

enum {
    BATCH_ROW_COUNT = 32
};

static bool start_memtable(struct engine *engine, struct stored_table *table,
                           int64_t arrival_seconds) {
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
static bool prepare_memtable(struct engine *engine, struct stored_table *table,
                             const struct wal_group *group) {
    const struct table_settings *settings = &table->sources->settings;
    struct held_memtable *active = table->active;
    if (active != NULL && (plan_window(settings, active->source.arrival_seconds) !=
                               plan_window(settings, group_arrival_seconds(group)) ||
                           memtable_is_cluttered(active->source.memtable) ||
                           engine->sequence - active->first_sequence >= MEMTABLE_MAX_SEQUENCES)) {
        table_freeze(engine, table);
        engine_wake(engine);
    }
    if (table->active == NULL && !start_memtable(engine, table, group_arrival_seconds(group))) {
        return false;
    }

    table->active->last_sequence = engine->sequence + 1;
    table->active->last_arrival_seconds = group_arrival_seconds(group);
    return true;
}

/* Rows whose cache misses overlap. */
struct row_batch {
    size_t count;
    struct {
        struct memtable *memtable;
        struct partition_key key;
        struct bytes row;
    } rows[BATCH_ROW_COUNT];
};

/* Leaves out the rows that their table no longer needs. False when out of memory. */
static bool take_batch(struct engine *engine, const struct wal_group *group,
                       struct byte_reader *writes, struct row_batch *batch) {
    batch->count = 0;
    while (writes->remaining_bytes > 0 && batch->count < BATCH_ROW_COUNT) {
        struct mutation mutation = mutation_take(writes);
        struct stored_table *table = engine_find_table(engine, mutation.storage_id);
        if (table == NULL || group->end_position <= table->flushed_position) {
            continue;
        }
        if ((table->active == NULL || table->active->last_sequence != engine->sequence + 1) &&
            !prepare_memtable(engine, table, group)) {
            return false;
        }

        batch->rows[batch->count].memtable = table->active->source.memtable;
        batch->rows[batch->count].key = partition_key_of(mutation.partition_key);
        batch->rows[batch->count++].row = mutation.row;
    }
    return true;
}

static enum status add_batch(struct engine *engine, const struct row_batch *batch,
                             struct error *error) {
    for (enum memtable_hop hop = 0; hop < MEMTABLE_HOP_COUNT; hop++) {
        for (size_t index = 0; index < batch->count; index++) {
            memtable_prefetch(batch->rows[index].memtable, batch->rows[index].key.token, hop);
        }
    }

    enum status status = STATUS_OK;
    for (size_t index = 0; index < batch->count && status == STATUS_OK; index++) {
        struct memtable *memtable = batch->rows[index].memtable;
        size_t before_bytes = memtable_size_bytes(memtable);
        status = memtable_add(memtable, batch->rows[index].key, batch->rows[index].row,
                              engine->sequence + 1, error);
        engine->active_bytes += memtable_size_bytes(memtable) - before_bytes;
    }
    return status;
}

enum status engine_apply(struct engine *engine, const struct wal_group *group,
                         struct error *error) {
    assert(group->position >= engine->applied_position && group->end_position > group->position);
    struct byte_reader writes = byte_reader_of(group->writes);
    while (writes.remaining_bytes > 0) {
        struct row_batch batch;
        enum status status = take_batch(engine, group, &writes, &batch)
                                 ? add_batch(engine, &batch, error)
                                 : error_no_memory(error);
        if (status != STATUS_OK) {
            return status;
        }
    }

    engine->sequence++;
    engine->applied_position = group->end_position;
    return STATUS_OK;
}
