/* Runs writes straight into the engine's log buffer, unless they must read first. */
#include "cql_subset/run/state.h"

void cql_describe_write_failure(struct cql_error *target, enum status status,
                                const struct error *error) {
    if (error != &target->error) {
        target->error = *error;
    }

    if (status == STATUS_INVALID || status == STATUS_NO_MEMORY) {
        cql_error_from_status(target, status);
    } else {
        cql_error_set_code(target, CQL_WRITE_FAILURE);
    }
}

static enum cql_outcome end_write(struct cql *cql, struct cql_call *call,
                                  const struct writer *writer, bool succeeded) {
    if (!succeeded) {
        engine_abandon_write(cql->options.engine);
        return CQL_OUTCOME_FAILED;
    }
    if (writer->written_bytes == 0) {
        result_append_void(call->out);
        return CQL_OUTCOME_ANSWERED;
    }

    enum status status = engine_end_write(cql->options.engine, &call->ticket, &call->error->error);
    if (status != STATUS_OK) {
        cql_describe_write_failure(call->error, status, &call->error->error);
        return CQL_OUTCOME_FAILED;
    }
    return CQL_OUTCOME_COMMITTING;
}

enum cql_outcome run_batch(struct cql *cql, struct cql_call *call, struct execution *execution,
                           const struct batch *batch) {
    if (!batch_check_consistency(batch, execution->parameters, call->error)) {
        return CQL_OUTCOME_FAILED;
    }
    if (batch->reads_first || cql->has_long_numbers) {
        return transaction_start(cql, call, execution, batch);
    }

    struct writer writer = {cql->write_limits, .engine = cql->options.engine};
    bool succeeded = batch_run(execution, batch, NULL, &writer);
    writer_free(&writer);
    return end_write(cql, call, &writer, succeeded);
}

static enum cql_outcome run_plain_write(struct cql *cql, struct cql_call *call,
                                        struct execution *execution,
                                        const struct write_plan *plan) {
    struct writer writer = {cql->write_limits, .engine = cql->options.engine,
                            .storage_id = plan->where.table->settings.storage_id};
    bool succeeded = batch_check_lone_consistency(
                         plan->where.table, execution->parameters->consistency, call->error) &&
                     write_run(execution, plan, batch_default_timestamp(execution), &writer) &&
                     batch_check_replicas(execution, &writer);
    return end_write(cql, call, &writer, succeeded);
}

enum cql_outcome run_writes(struct cql *cql, struct cql_call *call, struct execution *execution,
                            const struct statement *statement) {
    if (statement->batch.is_lone && !statement->batch.reads_first && !cql->has_long_numbers) {
        return run_plain_write(cql, call, execution, statement->batch.entries->plan);
    }

    struct batch batch = statement->batch;
    batch.entries = execution_allocate(execution, batch.count, sizeof(*batch.entries));
    if (batch.entries == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    for (size_t index = 0; index < batch.count; index++) {
        batch.entries[index] = statement->batch.entries[index];
        batch.entries[index].values = execution->values;
    }
    return run_batch(cql, call, execution, &batch);
}
