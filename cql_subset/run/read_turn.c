#include "cql_subset/run/state.h"

#include <sys/param.h>

enum {
    /* Short work waits for turns of the first kind, and other scans for those of the second. */
    READ_TURN_MICROSECONDS = 1000,
    SCAN_TURN_MICROSECONDS = 3000,
    LEAST_GROWTH_BYTES = 64 << 10,
    /* A large row is held as stored, as a value, and in the answer. */
    LARGE_TURN_MOST_BYTES = 128 << 20,
};

static struct cql *cql_of(const struct read_part *part) {
    return part->read->deferred.cql;
}

static bool is_first(const struct read_part *part) {
    return part == &part->read->first;
}

/* Call it again with the same workspace to end the use. */
static void swap_arenas(struct read_part *part, struct workspace *workspace) {
    struct arena arena = workspace->arena;
    workspace->arena = part->arena;
    part->arena = arena;
    part->execution.workspace = workspace;
    part->execution.arena = &workspace->arena;
}

static bool hold(struct read_part *part, size_t extra_bytes, bool wants_privilege) {
    struct reply_memory *memory = &cql_of(part)->reads.memory;
    size_t size_bytes = select_walk_held_bytes(&part->walk) + extra_bytes;
    return reply_memory_hold(memory, &part->hold, size_bytes) ||
           (wants_privilege && is_first(part) &&
            reply_memory_claim_privilege(memory, &part->hold) &&
            reply_memory_hold(memory, &part->hold, size_bytes));
}

static bool grow(struct walk_room *room) {
    struct read_part *part = CONTAINER_OF(room, struct read_part, room);
    size_t size_bytes = answer_bytes(&part->walk.answer);
    size_t extra_bytes = MAX(size_bytes / 4, (size_t)LEAST_GROWTH_BYTES);
    if (!hold(part, extra_bytes, part->read->select.page_rows == 0)) {
        return false;
    }
    room->answer_bytes = size_bytes + extra_bytes;
    return true;
}

static bool begin_first(struct long_read *read, struct workspace *workspace) {
    struct deferred *deferred = &read->deferred;
    struct execution *execution = &read->first.execution;
    *execution = deferred_execution(deferred, workspace);
    execution->values = read->values;
    return select_bind(execution, read->statement->select, &read->select) &&
           select_walk_begin(&read->first.walk, execution, &read->select, &read->format,
                             &deferred->later.body);
}

/* It has a copy of the first part's execution. */
static bool begin_helper(struct read_helper *helper) {
    struct read_part *part = &helper->part;
    part->execution.error = &helper->error;
    part->execution.warnings = &helper->warnings;
    if (!select_walk_begin(&part->walk, &part->execution, &part->read->select, &part->read->format,
                           &helper->body)) {
        return false;
    }
    select_walk_become_helper(&part->walk, &part->course);
    return true;
}

static bool begin(struct read_part *part, struct workspace *workspace) {
    part->has_begun = true;
    part->room = (struct walk_room){REPLY_SMALL_BYTES, .grow = grow};
    return is_first(part) ? begin_first(part->read, workspace)
                          : begin_helper(CONTAINER_OF(part, struct read_helper, part));
}

static bool finish(struct long_read *read) {
    read->is_finished = select_walk_finish(&read->first.walk);
    if (read->is_finished) {
        reply_memory_add_unsent(&read->deferred.cql->reads.memory, read->outlet,
                                (ptrdiff_t)read->deferred.later.body.length);
    }
    return read->is_finished;
}

static struct read_options choose_options(const struct read_part *part) {
    const struct cql_options *options = &cql_of(part)->options;
    int64_t turn_microseconds =
        part->lane == JOB_LANE_READ ? READ_TURN_MICROSECONDS : SCAN_TURN_MICROSECONDS;
    return (struct read_options){.is_modest = part->lane != JOB_LANE_LARGE_READ,
                                 .takes_no_runs = options->reads_row_by_row,
                                 .clock = options->clock,
                                 .turn_microseconds =
                                     options->pauses_often ? 0 : turn_microseconds};
}

static size_t longest_row_bytes(const struct read_part *part) {
    const struct reply_memory *memory = &cql_of(part)->reads.memory;
    if (part->lane == JOB_LANE_LARGE_READ) {
        return SIZE_MAX;
    }
    return reply_memory_is_clogged(memory) ? REPLY_SMALL_BYTES
                                           : reader_modest_bytes(memory->budget);
}

static enum walk_outcome walk_on(struct read_part *part) {
    struct read_options options = choose_options(part);
    part->room.row_bytes = longest_row_bytes(part);
    enum walk_outcome outcome =
        select_walk_take_turn(&part->walk, part->snapshot, options, &part->room);
    if (outcome == WALK_DONE && is_first(part) && (part->may_finish || part->walk.is_over)) {
        return finish(part->read) ? WALK_DONE : WALK_FAILED;
    }
    if (outcome <= WALK_PAUSED && !hold(part, 0, true)) {
        return WALK_LACKS_ROOM;
    }

    part->has_split = outcome == WALK_PAUSED && part->may_split &&
                      select_walk_split(&part->walk, part->snapshot, options, &part->course);
    return outcome;
}

static enum walk_outcome take_turn(struct read_part *part) {
    struct workspace *workspace = deferred_borrow_workspace(cql_of(part));
    if (workspace == NULL) {
        if (is_first(part)) {
            (void)cql_no_memory(&part->read->deferred.later.error);
        }
        return WALK_FAILED;
    }

    swap_arenas(part, workspace);
    enum walk_outcome outcome =
        part->has_begun || begin(part, workspace) ? walk_on(part) : WALK_FAILED;
    swap_arenas(part, workspace);
    deferred_return_workspace(cql_of(part), workspace);
    return outcome;
}

/* The cache makes way for it. */
static enum walk_outcome take_large_turn(struct read_part *part) {
    const struct cql_options *options = &cql_of(part)->options;
    size_t size_bytes = MIN(options->budget->limit_bytes / 2, (size_t)LARGE_TURN_MOST_BYTES);
    budget_take(options->budget, BUDGET_WORK, size_bytes);
    engine_make_room(options->engine);
    enum walk_outcome outcome = take_turn(part);
    budget_return(options->budget, BUDGET_WORK, size_bytes);
    return outcome;
}

/* One that has begun goes on, with short rows only, since it would lose its work. */
static bool is_clogged(const struct read_part *part) {
    bool is_new = is_first(part) && !part->has_begun;
    return (is_new && reply_memory_outlet_is_clogged(part->read->outlet)) ||
           ((is_new || part->lane == JOB_LANE_LARGE_READ) &&
            reply_memory_is_clogged(&cql_of(part)->reads.memory));
}

void read_turn_run(struct job *job) {
    struct read_part *part = CONTAINER_OF(job, struct read_part, job);
    part->has_split = false;
    part->is_clogged = is_clogged(part);
    if (part->is_clogged) {
        part->outcome = WALK_LACKS_ROOM;
    } else {
        part->outcome = part->lane == JOB_LANE_LARGE_READ ? take_large_turn(part) : take_turn(part);
    }
}

bool read_turn_join(struct long_read *read, struct read_part *helper) {
    struct workspace *workspace = read->deferred.cql->workspace;
    swap_arenas(&read->first, workspace);
    bool succeeded = select_walk_join(&read->first.walk, &helper->walk) &&
                     (helper->next != NULL || finish(read));
    swap_arenas(&read->first, workspace);
    workspace_reset(workspace);
    return succeeded;
}

void read_turn_forget(struct read_part *part) {
    select_walk_free(&part->walk);
    part->walk = (struct select_walk){0};
    course_free(&part->course);
    arena_free(&part->arena);
    part->has_begun = false;
}
