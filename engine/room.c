/*
 * Large writes and merges of large rows need several times their size for a moment. They take it
 * from the memtables' share, and start only once flushes have made that room. Small writes go on
 * meanwhile, in what is left.
 */
#include "engine/merge_job.h"

enum {
    LEAST_MEMTABLES_DIVISOR = 16,
    MODEST_CLAIMS_DIVISOR = 16,

    /* A write is held twice over. A merge holds a cell of two inputs, and three more copies. */
    WRITE_EIGHTHS = 3,
    CELL_DIVISOR = 6,
    /* What any budget carries. Its copies fit the slack that a process has beside the budget. */
    SLACK_BYTES = 2 * 1024 * 1024,
};

struct write_limits engine_write_limits(const struct budget *budget) {
    size_t write_bytes = MAX(budget->limit_bytes / 8 * WRITE_EIGHTHS, (size_t)SLACK_BYTES);
    return (struct write_limits){MIN(write_bytes, (size_t)ENGINE_WRITE_MAX_BYTES),
                                 budget->limit_bytes / CELL_DIVISOR + SLACK_BYTES};
}

static size_t excess_of_merge(const struct engine *engine, size_t size_bytes) {
    return size_bytes - MIN(size_bytes, budget_share_bytes(engine->options.budget, BUDGET_WORK));
}

static size_t merging_bytes(const struct engine *engine) {
    const struct merge_job *merge = engine->compaction;
    return merge == NULL ? 0 : excess_of_merge(engine, merge->reserved_bytes);
}

static size_t writing_bytes(const struct engine *engine) {
    return engine->room.claimed_bytes + engine->room.log_bytes;
}

static size_t held_bytes(const struct engine *engine) {
    return merging_bytes(engine) + writing_bytes(engine);
}

static size_t lendable_bytes(const struct engine *engine) {
    const struct budget *budget = engine->options.budget;
    return budget_share_bytes(budget, BUDGET_MEMTABLES) -
           budget->limit_bytes / LEAST_MEMTABLES_DIVISOR;
}

size_t room_for_memtables(const struct engine *engine) {
    const struct room_state *room = &engine->room;
    size_t lent_bytes = held_bytes(engine) + room->awaited_bytes + room->merge_awaited_bytes;
    return budget_share_bytes(engine->options.budget, BUDGET_MEMTABLES) -
           MIN(lent_bytes, lendable_bytes(engine));
}

static bool fits_beside(const struct engine *engine, size_t size_bytes, size_t other_bytes) {
    return other_bytes == 0 || size_bytes + other_bytes <= lendable_bytes(engine);
}

static bool have_memtables_made_room(const struct engine *engine) {
    return budget_used_bytes(engine->options.budget, BUDGET_MEMTABLES) <=
           room_for_memtables(engine);
}

/* A merge may run for seconds, and all writes wait with a claim. So it leaves modest claims room.
 */
bool room_is_awaited(const struct engine *engine) {
    const struct room_state *room = &engine->room;
    if (room->awaited_bytes == 0) {
        return false;
    }

    size_t modest_bytes = engine->options.budget->limit_bytes / MODEST_CLAIMS_DIVISOR;
    size_t merge_bytes = MIN(merging_bytes(engine), lendable_bytes(engine) - modest_bytes);
    return !fits_beside(engine, room->awaited_bytes,
                        writing_bytes(engine) + merge_bytes + room->merge_awaited_bytes);
}

bool engine_claim_memory(struct engine *engine, size_t size_bytes) {
    engine->room.awaited_bytes = size_bytes;
    if (!engine_has_room(engine)) {
        engine_wake(engine);
        return false;
    }

    engine->room.awaited_bytes = 0;
    engine->room.claimed_bytes += size_bytes;
    budget_take(engine->options.budget, BUDGET_WORK, size_bytes);
    engine_fit_cache(engine);
    return true;
}

void engine_return_memory(struct engine *engine, size_t size_bytes) {
    assert(size_bytes <= engine->room.claimed_bytes);
    engine->room.claimed_bytes -= size_bytes;
    budget_return(engine->options.budget, BUDGET_WORK, size_bytes);
    if (engine->room.merge_awaited_bytes > 0) {
        engine_wake(engine);
    }
}

static size_t count_large(const struct buffer *group) {
    return group->length > LARGE_GROUP_BYTES ? GROUP_COPY_COUNT * group->length : 0;
}

void room_note_log(struct engine *engine) {
    const struct commit_state *commit = &engine->commit;
    budget_return(engine->options.budget, BUDGET_WORK, engine->room.log_bytes);
    engine->room.log_bytes =
        count_large(&commit->filling) + (commit->is_syncing ? count_large(&commit->syncing) : 0);
    budget_take(engine->options.budget, BUDGET_WORK, engine->room.log_bytes);
}

/* Merges and claims take turns: neither joins the wait ahead of one that is there. */
bool room_admits_merge(struct engine *engine, size_t size_bytes) {
    struct room_state *room = &engine->room;
    size_t excess_bytes = excess_of_merge(engine, size_bytes);
    if (excess_bytes > 0 && room->merge_awaited_bytes == 0 && room->awaited_bytes > 0) {
        return false;
    }

    /* Memtables that cannot be flushed make no room, and the merge may be what frees the disk. */
    room->merge_awaited_bytes = excess_bytes;
    bool is_admitted =
        excess_bytes == 0 || engine->flush_failure.status != STATUS_OK ||
        (fits_beside(engine, excess_bytes, held_bytes(engine)) && have_memtables_made_room(engine));
    room->merge_awaited_bytes = is_admitted ? 0 : excess_bytes;
    return is_admitted;
}

void room_tick(struct engine *engine) {
    if (engine_has_room(engine)) {
        engine->room.awaited_bytes = 0;
    }
}
