#include "cql_subset/run/state.h"

#include <stdlib.h>

#define DEFAULT_TIMEOUT_MICROSECONDS (CQL_DEFAULT_READ_TIMEOUT_MILLISECONDS * INT64_C(1000))

static void finish_turn(struct job *job);

static int64_t now_microseconds(const struct long_read *read) {
    struct clock *clock = read->deferred.cql->options.clock;
    return clock->steady_microseconds(clock);
}

static struct snapshot take_snapshot(struct long_read *read) {
    const struct table *table = read->statement->select->where.table;
    deferred_rest_on_table(&read->deferred, table);
    return engine_snapshot(read->deferred.cql->options.engine, table->settings.storage_id);
}

/* Turns */

static enum job_lane choose_lane(const struct read_part *part) {
    const struct long_read *read = part->read;
    if (read->is_large) {
        return JOB_LANE_LARGE_READ;
    }
    return part == &read->first && !part->has_begun && !read->is_scan ? JOB_LANE_READ
                                                                      : JOB_LANE_SCAN;
}

static void submit(struct read_part *part) {
    struct long_read *read = part->read;
    struct cql *cql = read->deferred.cql;
    struct jobs *jobs = cql->options.jobs;
    part->lane = choose_lane(part);
    part->may_split = !read->is_large && !read->stays_alone &&
                      cql->reads.scan_count + 1 < jobs->scan_thread_count;
    part->may_finish = part->next == NULL;
    part->is_running = true;
    read->running_count++;
    cql->reads.scan_count += part->lane == JOB_LANE_SCAN;

    part->job = (struct job){.run = read_turn_run, .finish = finish_turn};
    jobs->submit(jobs, part->lane, &part->job);
}

static void begin(struct long_read *read) {
    read->first.snapshot = take_snapshot(read);
    submit(&read->first);
}

/* An old snapshot keeps memtables that are flushed already, and writes may be waiting for those. */
static void renew_snapshot(struct read_part *part) {
    if (engine_has_room(part->read->deferred.cql->options.engine) ||
        !select_walk_may_change_snapshot(&part->walk)) {
        return;
    }

    struct snapshot snapshot = take_snapshot(part->read);
    if (snapshot.sources != NULL) {
        snapshot_release(&part->snapshot);
        part->snapshot = snapshot;
    }
}

static bool is_past_its_end(const struct long_read *read) {
    return (read->outlet != NULL && read->outlet->has_left) ||
           now_microseconds(read) > read->deadline_microseconds;
}

static void fail_with_timeout(struct long_read *read) {
    struct cql_error *error = &read->deferred.later.error;
    cql_error_format(error, CQL_READ_TIMEOUT,
                     "Operation timed out - received only 0 responses. Restrict the query to "
                     "fewer partitions or rows, or split it by token range");
    error->consistency = read->deferred.parameters.consistency;
    read->first.outcome = WALK_FAILED;
}

/* Helpers */

static void free_helper(struct read_part *part) {
    struct read_helper *helper = CONTAINER_OF(part, struct read_helper, part);
    read_turn_forget(part);
    snapshot_release(&part->snapshot);
    reply_memory_release(&part->read->deferred.cql->reads.memory, &part->hold);
    buffer_free(&helper->body);
    buffer_free(&helper->warnings.strings);
    free(helper);
}

static void drop_helpers(struct long_read *read) {
    while (read->first.next != NULL) {
        struct read_part *helper = read->first.next;
        read->first.next = helper->next;
        helper->is_dropped = true;
        if (!helper->is_running) {
            free_helper(helper);
        }
    }
}

/* Returns false if the part has given keys away that nobody can take. */
static bool add_helper(struct read_part *part) {
    struct read_helper *helper = calloc(1, sizeof(*helper));
    if (helper == NULL) {
        return false;
    }

    helper->part = (struct read_part){.read = part->read,
                                      .next = part->next,
                                      .snapshot = snapshot_retain(part->snapshot),
                                      .course = part->course,
                                      .execution = part->execution};
    part->course = (struct course){0};
    part->next = &helper->part;
    submit(&helper->part);
    return true;
}

/* For a first part that is done with its own keys. Returns false while it has more to wait for. */
static bool join_helpers(struct long_read *read) {
    struct read_part *first = &read->first;
    while (!read->is_finished) {
        struct read_part *helper = first->next;
        if (helper->is_running) {
            return false;
        }
        if (helper->outcome != WALK_DONE || !select_walk_can_join(&first->walk, &helper->walk)) {
            drop_helpers(read);
            read->stays_alone = true;
            select_walk_go_on_alone(&first->walk);
            submit(first);
            return false;
        }
        if (!read_turn_join(read, helper)) {
            first->outcome = WALK_FAILED;
            return true;
        }

        first->next = helper->next;
        free_helper(helper);
    }
    return true;
}

/* Waiting */

static void enqueue(struct cql_read_queue *queue, struct long_read *read) {
    read->waiting_since_microseconds = now_microseconds(read);
    read->next_waiting = NULL;
    *(queue->first == NULL ? &queue->first : &queue->last->next_waiting) = read;
    queue->last = read;
}

/* A wait for memory does not count toward the deadline. */
static void wake_first(struct cql_read_queue *queue) {
    struct long_read *read = queue->first;
    queue->first = read->next_waiting;
    read->deadline_microseconds += now_microseconds(read) - read->waiting_since_microseconds;
    begin(read);
}

static void wake(struct long_reads *reads, struct cql_outlet *outlet) {
    while (outlet != NULL && outlet->waiting.first != NULL &&
           !reply_memory_outlet_is_clogged(outlet)) {
        wake_first(&outlet->waiting);
    }
    while (reads->awaiting_clients.first != NULL && !reply_memory_is_clogged(&reads->memory)) {
        wake_first(&reads->awaiting_clients);
    }
    if (reads->awaiting_privilege.first != NULL &&
        reply_memory_claim_privilege(&reads->memory,
                                     &reads->awaiting_privilege.first->first.hold)) {
        wake_first(&reads->awaiting_privilege);
    }
}

void cql_note_unsent(struct cql *cql, struct cql_outlet *outlet, size_t unsent_bytes) {
    if (unsent_bytes != outlet->noted_bytes) {
        reply_memory_add_unsent(&cql->reads.memory, outlet,
                                (ptrdiff_t)(unsent_bytes - outlet->noted_bytes));
        outlet->noted_bytes = unsent_bytes;
        wake(&cql->reads, outlet);
    }
}

bool cql_is_crowded(const struct cql *cql) {
    return cql->reads.request_bytes > budget_share_bytes(cql->options.budget, BUDGET_CONNECTIONS);
}

static void start_anew(struct long_read *read) {
    struct long_reads *reads = &read->deferred.cql->reads;
    buffer_free(&read->deferred.later.body);
    warnings_clear(&read->deferred.later.warnings);
    if (read->first.outcome == WALK_WOULD_BLOCK) {
        read->is_large = true;
        begin(read);
    } else if (!read->first.is_clogged) {
        enqueue(&reads->awaiting_privilege, read);
    } else {
        enqueue(reply_memory_outlet_is_clogged(read->outlet) ? &read->outlet->waiting
                                                             : &reads->awaiting_clients,
                read);
    }
}

/* The end */

static void deliver(struct long_read *read) {
    struct reply_memory *memory = &read->deferred.cql->reads.memory;
    struct cql_outlet *outlet = read->outlet;
    ptrdiff_t size_bytes = read->is_finished ? (ptrdiff_t)read->deferred.later.body.length : 0;
    read->deferred.later.failed = !read->is_finished;
    read->deferred.cql->reads.request_bytes -= read->request_bytes;
    statement_release(read->statement);
    deferred_finish(&read->deferred);

    /* Only now, when the caller has noted these bytes as its own. */
    reply_memory_add_unsent(memory, outlet, -size_bytes);
}

static void conclude(struct long_read *read) {
    struct long_reads *reads = &read->deferred.cql->reads;
    struct cql_outlet *outlet = read->outlet;
    read_turn_forget(&read->first);
    snapshot_release(&read->first.snapshot);
    reply_memory_release(&reads->memory, &read->first.hold);

    if (read->first.outcome > WALK_FAILED) {
        start_anew(read);
    } else {
        deliver(read);
    }
    wake(reads, outlet);
}

static void go_on(struct read_part *part) {
    struct long_read *read = part->read;
    if (is_past_its_end(read)) {
        part->outcome = WALK_FAILED;
        if (part == &read->first) {
            fail_with_timeout(read);
        }
    } else if (part->has_split && !add_helper(part)) {
        part->outcome = WALK_FAILED;
        (void)cql_no_memory(part->execution.error);
    } else {
        renew_snapshot(part);
        submit(part);
    }
}

static void finish_turn(struct job *job) {
    struct read_part *part = CONTAINER_OF(job, struct read_part, job);
    struct long_read *read = part->read;
    read->deferred.cql->reads.scan_count -= part->lane == JOB_LANE_SCAN;
    read->running_count--;
    part->is_running = false;
    if (part->is_dropped) {
        free_helper(part);
    } else if (part->outcome == WALK_PAUSED) {
        go_on(part);
    }

    if (read->first.is_running || (read->first.outcome == WALK_DONE && !join_helpers(read))) {
        return;
    }

    /* A helper's turn borrows from the first part. */
    drop_helpers(read);
    if (read->running_count == 0) {
        conclude(read);
    }
}

enum cql_outcome long_read_start(struct cql *cql, struct cql_call *call,
                                 struct statement *statement, const struct wire_value *values,
                                 const struct answer_format *format, bool is_scan) {
    struct long_read *read = deferred_create(cql, call, sizeof(*read));
    if (read == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    read->values = deferred_copy_values(&read->deferred, values, statement->marker_count);
    if (read->values == NULL) {
        deferred_discard(&read->deferred);
        (void)cql_no_memory(call->error);
        return CQL_OUTCOME_FAILED;
    }

    int64_t timeout = cql->options.read_timeout_microseconds;
    read->deadline_microseconds =
        now_microseconds(read) + (timeout > 0 ? timeout : DEFAULT_TIMEOUT_MICROSECONDS);
    read->statement = statement_retain(statement);
    read->format = *format;
    read->outlet = call->outlet;
    read->is_scan = is_scan;
    read->is_large = cql->has_long_numbers;
    read->first.read = read;

    deferred_charge_statement(&read->deferred, call, statement);
    enum cql_outcome outcome = deferred_start(&read->deferred, call);
    if (call->request->body_bytes > LONG_READ_SMALL_REQUEST_BYTES) {
        read->request_bytes = read->deferred.charged_bytes;
        cql->reads.request_bytes += read->request_bytes;
    }
    begin(read);
    return outcome;
}
