/*
 * Group commit. Writes are encoded into one buffer while the one before it syncs. The order for
 * each group is: log, fdatasync, apply, acknowledge.
 */
#include "engine/state.h"

enum {
    KEPT_BUFFER_BYTES = 2 * LARGE_GROUP_BYTES
};

static bool needs_flush_first(const struct engine *engine) {
    return engine->is_log_full ||
           budget_used_bytes(engine->options.budget, BUDGET_MEMTABLES) > room_for_memtables(engine);
}

static const struct trouble *reason_to_refuse(const struct engine *engine) {
    if (engine->failure.status != STATUS_OK) {
        return &engine->failure;
    }
    if (engine->full_disk.status != STATUS_OK) {
        return &engine->full_disk;
    }
    if (engine->flush_failure.status != STATUS_OK && needs_flush_first(engine)) {
        return &engine->flush_failure;
    }
    return NULL;
}

/* A write that will be refused need not wait for that. */
bool engine_has_room(const struct engine *engine) {
    return (engine->commit.filling.length < FULL_GROUP_BYTES && !needs_flush_first(engine) &&
            !room_is_awaited(engine)) ||
           reason_to_refuse(engine) != NULL;
}

static bool is_write_too_large(const struct commit_state *commit) {
    return commit->filling.length - commit->write_start > ENGINE_WRITE_MAX_BYTES ||
           commit->filling.length > GROUP_MAX_BYTES;
}

size_t engine_write_row(struct engine *engine, uint64_t storage_id, struct bytes partition_key,
                        const struct row *row) {
    ASSERT_OWNED(engine->owner);
    assert(row_is_in_order(row));
    if (row->cell_count > 0 && !is_write_too_large(&engine->commit)) {
        mutation_append(&engine->commit.filling, storage_id, partition_key, row);
    }
    return engine->commit.filling.length - engine->commit.write_start;
}

static void swap_buffers(struct buffer *left, struct buffer *right) {
    struct buffer spare = *left;
    *left = *right;
    *right = spare;
}

void engine_write_mutations(struct engine *engine, struct buffer *mutations) {
    ASSERT_OWNED(engine->owner);
    struct buffer *filling = &engine->commit.filling;
    if (filling->length == 0 && mutations->length > filling->capacity) {
        swap_buffers(filling, mutations);
    } else {
        buffer_append_bytes(filling, buffer_bytes(mutations));
    }
}

void engine_abandon_write(struct engine *engine) {
    struct buffer *filling = &engine->commit.filling;
    filling->length = engine->commit.write_start;
    if (filling->length == 0) {
        buffer_shrink(filling, KEPT_BUFFER_BYTES);
    }
    filling->failed = false;
}

enum status engine_end_write(struct engine *engine, uint64_t *ticket_out, struct error *error) {
    struct commit_state *commit = &engine->commit;
    const struct trouble *trouble = reason_to_refuse(engine);
    enum status status = STATUS_OK;
    if (trouble != NULL) {
        *error = trouble->error;
        status = trouble->status;
    } else if (commit->filling.failed) {
        status = error_no_memory(error);
    } else if (is_write_too_large(commit)) {
        status = error_set(error, STATUS_INVALID,
                           "the write is larger than the limit of %d bytes; split it up",
                           ENGINE_WRITE_MAX_BYTES);
    }
    if (status != STATUS_OK) {
        engine_abandon_write(engine);
        return status;
    }

    commit->write_start = commit->filling.length;
    commit->has_writes = true;
    *ticket_out = commit->filling_ticket;
    if (commit->write_start > LARGE_GROUP_BYTES) {
        room_note_log(engine);
    }
    return STATUS_OK;
}

/* Returns the ticket of the writes that were in the buffer. */
static uint64_t start_new_group(struct commit_state *commit) {
    buffer_shrink(&commit->filling, KEPT_BUFFER_BYTES);
    commit->write_start = 0;
    commit->has_writes = false;
    return commit->filling_ticket++;
}

void engine_commit(struct engine *engine) {
    struct commit_state *commit = &engine->commit;
    assert(commit->write_start == commit->filling.length); /* A write is never split. */
    if (!commit->has_writes || commit->is_syncing || engine->failure.status != STATUS_OK ||
        engine->log_failure.status != STATUS_OK) {
        return;
    }
    /* A write to a table that a crash would forget must not be acknowledged. */
    if (engine->durable_generation < engine->schema_generation || !wal_prepare(engine->wal)) {
        return;
    }

    if (!wal_write(engine->wal, buffer_bytes(&commit->filling),
                   engine->options.clock->wall_microseconds(engine->options.clock))) {
        engine->log_failure.status = error_no_memory(&engine->log_failure.error);
        engine_wake(engine);
        return;
    }
    swap_buffers(&commit->filling, &commit->syncing);
    start_new_group(commit);
    commit->is_syncing = true;
    commit->idle_tick_count = 0;
}

void commit_refuse_if_hopeless(struct engine *engine) {
    struct commit_state *commit = &engine->commit;
    if (commit->is_syncing) {
        return;
    }

    const struct trouble *trouble =
        engine->failure.status != STATUS_OK ? &engine->failure : &engine->log_failure;
    if (trouble->status == STATUS_OK && engine->checkpoint.is_postponed &&
        engine->durable_generation < engine->schema_generation) {
        trouble = &engine->full_disk;
    }
    if (trouble->status != STATUS_OK && commit->has_writes) {
        engine->options.on_commit(engine->options.context, start_new_group(commit), trouble->status,
                                  &trouble->error);
        room_note_log(engine);
    }
    engine->log_failure.status = STATUS_OK;
}

static void note_log_failure(struct engine *engine, enum status status, bool is_fatal,
                             const struct error *error) {
    if (is_fatal) {
        engine_fail(engine, status, error);
    } else if (status == STATUS_NO_SPACE) {
        reserve_note_full_disk(engine, error);
    }
}

void commit_on_synced(void *context, struct wal_group group, enum status status, bool is_fatal,
                      const struct error *error) {
    struct engine *engine = context;
    struct commit_state *commit = &engine->commit;
    uint64_t ticket = commit->filling_ticket - 1;
    assert(commit->is_syncing);
    swap_buffers(&commit->syncing, &commit->applying);
    commit->is_syncing = false;
    commit->sync_count++;

    struct error apply_error;
    if (status == STATUS_OK) {
        /* The disk gets the next group first, so that it works while this one is applied. */
        engine_commit(engine);
        status = engine->failure.status;
        error = &engine->failure.error;
    }
    if (status == STATUS_OK) {
        status = engine_apply(engine, &group, &apply_error);
        is_fatal = true;
        error = &apply_error;
    }
    if (status != STATUS_OK) {
        note_log_failure(engine, status, is_fatal, error);
        error = is_fatal ? &engine->failure.error : error;
    }

    buffer_shrink(&commit->applying, KEPT_BUFFER_BYTES);
    room_note_log(engine);
    engine->options.on_commit(engine->options.context, ticket, status,
                              status == STATUS_OK ? NULL : error);
    engine_fit_cache(engine);
    if (flush_is_under_pressure(engine) || status != STATUS_OK || engine->requests != NULL ||
        engine->checkpoint.is_postponed || engine->room.merge_awaited_bytes > 0) {
        engine_advance(engine);
    }
}

void commit_on_log_progress(void *context, enum status status, const struct error *error) {
    struct engine *engine = context;
    if (status != STATUS_OK) {
        note_log_failure(engine, status, false, error);
        trouble_set(&engine->log_failure, status, error);
    }
    engine_advance(engine);
}
