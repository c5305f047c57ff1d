/* Runs a SELECT on the loop thread if it is short and cached, and on a reader thread if not. */
#include "cql_subset/run/deferred.h"
#include "cql_subset/run/state.h"

#include <sys/param.h>

#define DEFAULT_TIMEOUT_MICROSECONDS (CQL_DEFAULT_READ_TIMEOUT_MILLISECONDS * INT64_C(1000))

/* An answer that is not paged may take a quarter of the budget, within these. */
enum {
    UNPAGED_LEAST_BYTES = 32 << 20,
    UNPAGED_MOST_BYTES = 256 << 20,
};

struct deferred_read {
    struct deferred deferred;
    struct job job;
    struct statement *statement;
    const struct wire_value *values;
    struct snapshot snapshot;
    struct answer_format format;
    int64_t deadline_microseconds;
};

static void run_read(struct job *job) {
    struct deferred_read *read = CONTAINER_OF(job, struct deferred_read, job);
    struct cql_later *later = &read->deferred.later;
    struct execution execution;
    later->failed = true;
    if (!deferred_begin_execution(&read->deferred, &execution)) {
        return;
    }

    execution.values = read->values;
    struct read_options options = {
        .now_seconds = execution.now_seconds,
        .clock = read->deferred.cql->options.clock,
        .turn_microseconds = MAX(1, read->deadline_microseconds -
                                        read->deferred.cql->options.clock->steady_microseconds(
                                            read->deferred.cql->options.clock))};
    struct bound_select select;
    later->failed = !select_bind(&execution, read->statement->select, &select) ||
                    select_run(&execution, &select, read->snapshot, &options, &read->format,
                               &later->body) != SELECT_ANSWERED;
    deferred_end_execution(&read->deferred, &execution);
}

static void finish_read(struct job *job) {
    struct deferred_read *read = CONTAINER_OF(job, struct deferred_read, job);
    snapshot_release(&read->snapshot);
    statement_release(read->statement);
    deferred_finish(&read->deferred);
}

static struct snapshot take_snapshot(struct cql *cql, const struct statement *statement) {
    return engine_snapshot(cql->options.engine,
                           statement->select->where.table->settings.storage_id);
}

static enum cql_outcome defer(struct cql *cql, struct cql_call *call,
                              const struct wire_value *values, struct statement *statement,
                              const struct answer_format *format) {
    struct deferred_read *read = deferred_create(cql, call, sizeof(*read));
    if (read == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    read->values = deferred_copy_values(&read->deferred, values, statement->marker_count);
    if (read->values == NULL) {
        deferred_discard(&read->deferred);
        (void)cql_no_memory(call->error);
        return CQL_OUTCOME_FAILED;
    }

    const struct cql_options *options = &cql->options;
    int64_t timeout = options->read_timeout_microseconds;
    read->deadline_microseconds = options->clock->steady_microseconds(options->clock) +
                                  (timeout > 0 ? timeout : DEFAULT_TIMEOUT_MICROSECONDS);
    read->statement = statement_retain(statement);
    read->snapshot = take_snapshot(cql, statement);
    read->format = *format;
    read->job = (struct job){.run = run_read, .finish = finish_read};

    enum cql_outcome outcome = deferred_start(&read->deferred, call);
    options->jobs->submit(options->jobs, JOB_LANE_READ, &read->job);
    return outcome;
}

static struct answer_format choose_format(const struct cql *cql, const struct request *request,
                                          const struct statement *statement,
                                          const struct prepared *prepared) {
    struct answer_format format = {
        .columns = &statement->columns[request->version - PROTOCOL_V3],
        .skip_metadata = request->parameters.skip_metadata,
        .unpaged_max_bytes = MIN(MAX(cql->options.budget->limit_bytes / 4, UNPAGED_LEAST_BYTES),
                                 UNPAGED_MOST_BYTES)};
    if (prepared == NULL) {
        return format;
    }

    struct bytes id = {statement->result_metadata_id, STATEMENT_ID_BYTES};
    if (request->version < PROTOCOL_V5) {
        format.skip_metadata &= !prepared->columns_have_changed;
    } else if (!bytes_equal(request->result_metadata_id, id)) {
        format.new_metadata_id = id;
    }
    return format;
}

static bool make_system_snapshot(struct cql *cql, const struct cql_call *call,
                                 struct execution *execution, const struct bound_select *select,
                                 struct snapshot *snapshot) {
    struct system_scope scope = {select->partition_count == 1 ? select->partitions : NULL,
                                 SLICE_ALL};
    if (select->slice_count > 0) {
        scope.slice =
            (struct slice){select->slices[0].start, select->slices[select->slice_count - 1].end};
    }
    return execution_check(
        execution, system_tables_snapshot(&cql->system, select->plan->where.table, call->session,
                                          scope, snapshot, &call->error->error));
}

enum cql_outcome run_select(struct cql *cql, struct cql_call *call, struct execution *execution,
                            struct statement *statement, const struct prepared *prepared) {
    struct bound_select select;
    if (!select_bind(execution, statement->select, &select)) {
        return CQL_OUTCOME_FAILED;
    }

    bool is_system = statement->select->where.table->is_system;
    struct read_options options = {.now_seconds = execution->now_seconds,
                                   .must_not_block = !is_system};
    struct answer_format format = choose_format(cql, call->request, statement, prepared);
    enum select_outcome outcome = SELECT_WOULD_BLOCK;
    if (is_system || !select_is_long(&select)) {
        struct snapshot snapshot = is_system ? (struct snapshot){0} : take_snapshot(cql, statement);
        outcome = is_system && !make_system_snapshot(cql, call, execution, &select, &snapshot)
                      ? SELECT_FAILED
                      : select_run(execution, &select, snapshot, &options, &format, call->out);
        snapshot_release(&snapshot);
    }

    if (outcome == SELECT_WOULD_BLOCK) {
        return defer(cql, call, execution->values, statement, &format);
    }
    return outcome == SELECT_ANSWERED ? CQL_OUTCOME_ANSWERED : CQL_OUTCOME_FAILED;
}
