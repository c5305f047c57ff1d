/* Logs each request, and gives it the failure or the delay that a test has asked for. */
#include "cql_subset/run/deferred.h"
#include "cql_subset/run/state.h"

/* Stands between the caller and a request that has a fault, or whose outcome is not yet known. */
struct watched_request {
    struct deferred deferred;
    uint64_t number; /* In the log. */
    struct verdict verdict;
    struct cql_error injected_error;

    /* What it waits for, unless that is the request's own later answer. */
    struct job job;
    uint64_t ticket;
    TAILQ_ENTRY(watched_request) link;
};

static struct logged_outcome outcome_of(bool failed, const struct cql_error *error) {
    return (struct logged_outcome){.name = failed ? statement_log_error_name(error->code) : "ok"};
}

void cql_clear_statement_log(struct cql *cql) {
    if (cql->controls != NULL) {
        statement_log_clear(&cql->controls->log);
    }
}

bool cql_is_down(const struct cql *cql) {
    return cql->controls != NULL && faults_is_down(&cql->controls->faults, cql->options.clock);
}

/* Answers that come later */

/* `later` holds what really happened. A real failure is never hidden behind an injected one. */
static void finish(struct watched_request *watched) {
    struct cql_later *later = &watched->deferred.later;
    bool is_injected = watched->verdict.fails && !later->failed;
    if (is_injected) {
        later->failed = true;
        later->error = watched->injected_error;
        later->disconnects = watched->verdict.failure.disconnects;
    }
    later->delay_microseconds = watched->verdict.delay_microseconds;

    struct logged_outcome outcome = later->disconnects
                                        ? (struct logged_outcome){.name = "disconnect"}
                                        : outcome_of(later->failed, &later->error);
    outcome.is_injected = is_injected;
    statement_log_settle(&watched->deferred.cql->controls->log, watched->number, outcome);
    deferred_finish(&watched->deferred);
}

static void take_answer(struct cql_later *inner) {
    struct watched_request *watched = inner->context;
    struct cql_later *later = &watched->deferred.later;
    later->failed = inner->failed;
    if (inner->failed) {
        later->error = inner->error;
    }

    later->body = inner->body;
    later->warnings = inner->warnings;
    inner->body = (struct buffer){0};
    inner->warnings = (struct warnings){0};
    finish(watched);
}

static void run_nothing(struct job *job) {
    (void)job;
}

static void finish_job(struct job *job) {
    finish(CONTAINER_OF(job, struct watched_request, job));
}

/* An empty job, because no answer may be delivered inside cql_run. */
static void finish_soon(struct watched_request *watched) {
    struct jobs *jobs = watched->deferred.cql->options.jobs;
    watched->job = (struct job){.run = run_nothing, .finish = finish_job};
    jobs->submit(jobs, JOB_LANE_READ, &watched->job);
}

void cql_controls_on_commit(struct cql *cql, uint64_t ticket, enum status status,
                            const struct error *error) {
    struct controls *controls = cql->controls;
    if (controls == NULL) {
        return;
    }

    struct cql_error failure;
    if (status != STATUS_OK) {
        cql_describe_write_failure(&failure, status, error);
        statement_log_fail_commit(&controls->log, ticket, failure.code);
    }

    struct watched_request *next = TAILQ_FIRST(&cql->watched_commits);
    while (next != NULL && next->ticket <= ticket) {
        struct watched_request *watched = next;
        next = TAILQ_NEXT(watched, link);
        TAILQ_REMOVE(&cql->watched_commits, watched, link);
        if (status != STATUS_OK) {
            watched->deferred.later.failed = true;
            watched->deferred.later.error = failure;
        }
        finish(watched);
    }
}

/* Makes any outcome of the call a later one. What it has answered starts at `answer_offset`. */
static enum cql_outcome take_over(struct watched_request *watched, struct cql_call *call,
                                  enum cql_outcome outcome, size_t answer_offset) {
    struct cql_later *later = &watched->deferred.later;
    if (outcome == CQL_OUTCOME_LATER) {
        call->later->done = take_answer;
        call->later->context = watched;
        later->held_bytes = call->later->held_bytes;
        return deferred_start(&watched->deferred, call);
    }

    deferred_take_answer(&watched->deferred, call, outcome == CQL_OUTCOME_FAILED, answer_offset);
    if (outcome == CQL_OUTCOME_COMMITTING) {
        result_append_void(&later->body);
        watched->ticket = call->ticket;
        TAILQ_INSERT_TAIL(&watched->deferred.cql->watched_commits, watched, link);
        return deferred_start(&watched->deferred, call);
    }

    finish_soon(watched);
    return deferred_start(&watched->deferred, call);
}

/* Seeing a request */

static struct sighted_statement sight_statement(const struct statement *statement,
                                                struct bytes text, const struct wire_value *values,
                                                bool is_prepared) {
    return (struct sighted_statement){.select = statement->select,
                                      .writes =
                                          statement_writes(statement) ? &statement->batch : NULL,
                                      .text = text,
                                      .markers = statement->markers,
                                      .marker_count = statement->marker_count,
                                      .values = values,
                                      .is_prepared = is_prepared};
}

static bool sight_batch(struct cql *cql, const struct cql_call *call, const struct batch *batch,
                        struct sighted_statement *statements) {
    for (size_t index = 0; index < batch->count; index++) {
        const struct batch_statement *sent = &call->request->statements[index];
        statements[index] = sight_statement(batch->entries[index].statement, sent->text_or_id,
                                            batch->entries[index].values, sent->is_prepared);
        if (sent->is_prepared) {
            const struct prepared *prepared =
                prepared_cache_find(&cql->prepared, sent->text_or_id, call->error);
            if (prepared == NULL) {
                return false;
            }
            statements[index].text = prepared->text;
        }
    }
    return true;
}

static bool sight(struct cql *cql, const struct cql_call *call, struct execution *execution,
                  struct bound_request request, struct sighting *sighting) {
    size_t count = request.batch != NULL ? request.batch->count : 1;
    struct sighted_statement *statements =
        execution_allocate(execution, count, sizeof(*statements));
    *sighting = (struct sighting){statements, count, request.batch, &call->request->parameters};
    if (statements == NULL) {
        return false;
    }
    if (request.batch != NULL) {
        return sight_batch(cql, call, request.batch, statements);
    }

    const struct prepared *prepared = request.prepared;
    *statements =
        sight_statement(request.statement, prepared != NULL ? prepared->text : call->request->text,
                        execution->values, prepared != NULL);
    sighting->writes = statements->writes;
    return true;
}

/* The others are how drivers set up a connection, and how a test ends a fault. */
static bool is_of_application(struct bound_request request) {
    if (request.batch != NULL) {
        return request.batch->count > 0;
    }

    const struct statement *statement = request.statement;
    return statement->kind == STATEMENT_SELECT || statement->kind == STATEMENT_DDL ||
           statement_writes(statement);
}

/* The caller reads it once for many requests, and one of those may have moved it. */
static void read_clock_again(struct cql *cql, struct cql_call *call, struct execution *execution) {
    call->wall_microseconds = cql->options.clock->wall_microseconds(cql->options.clock);
    execution->wall_microseconds = call->wall_microseconds;
    if (!execution->parameters->has_now) {
        execution->now_seconds = call->wall_microseconds / MICROSECONDS_PER_SECOND;
    }
}

/* Running it */

static enum cql_outcome run_unharmed(struct cql *cql, struct cql_call *call,
                                     struct execution *execution, struct bound_request request,
                                     uint64_t number) {
    enum cql_outcome outcome = run_bound(cql, call, execution, request);
    if (outcome != CQL_OUTCOME_LATER) {
        struct logged_outcome logged = outcome_of(outcome == CQL_OUTCOME_FAILED, call->error);
        logged.ticket = outcome == CQL_OUTCOME_COMMITTING ? call->ticket : 0;
        statement_log_settle(&cql->controls->log, number, logged);
        return outcome;
    }

    /* It has begun, so without memory it only stays "running" in the log. */
    struct watched_request *watched = deferred_create(cql, call, sizeof(*watched));
    if (watched == NULL) {
        return outcome;
    }
    watched->number = number;
    return take_over(watched, call, outcome, 0);
}

enum cql_outcome run_watched(struct cql *cql, struct cql_call *call, struct execution *execution,
                             struct bound_request request) {
    read_clock_again(cql, call, execution);
    if (!is_of_application(request)) {
        return run_bound(cql, call, execution, request);
    }

    struct sighting sighting;
    if (!sight(cql, call, execution, request, &sighting)) {
        return CQL_OUTCOME_FAILED;
    }

    struct verdict verdict = faults_judge(&cql->controls->faults, cql->options.clock, &sighting);
    bool has_fault = verdict.fails || verdict.delay_microseconds > 0;
    if (!has_fault && sighted_reads_system_table(sighting.statements)) {
        return run_bound(cql, call, execution, request);
    }

    uint64_t number =
        statement_log_add(&cql->controls->log, &sighting, &verdict, call->wall_microseconds);
    if (number == 0) {
        (void)cql_no_memory(call->error);
        return CQL_OUTCOME_FAILED;
    }
    if (!has_fault) {
        return run_unharmed(cql, call, execution, request, number);
    }

    struct watched_request *watched = deferred_create(cql, call, sizeof(*watched));
    if (watched == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    watched->number = number;
    watched->verdict = verdict;
    if (verdict.fails) {
        failure_describe(&verdict.failure, &sighting, &watched->injected_error);
    }

    size_t answer_offset = call->out->length;
    bool runs = !verdict.fails || verdict.failure.is_applied;
    enum cql_outcome outcome =
        runs ? run_bound(cql, call, execution, request) : CQL_OUTCOME_ANSWERED;
    return take_over(watched, call, outcome, answer_offset);
}
