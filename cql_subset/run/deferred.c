#include "cql_subset/run/deferred.h"

#include "cql_subset/run/state.h"

#include <stdlib.h>

void *deferred_create(struct cql *cql, const struct cql_call *call, size_t size_bytes) {
    struct deferred *deferred = calloc(1, size_bytes);
    if (deferred == NULL) {
        (void)cql_no_memory(call->error);
        return NULL;
    }

    deferred->cql = cql;
    deferred->protocol_version = call->request->version;
    deferred->charged_bytes = size_bytes;
    deferred->objection = cql->objection;

    struct query_parameters *parameters = &deferred->parameters;
    *parameters = call->request->parameters;
    parameters->values = (struct bound_values){0};
    parameters->keyspace = (struct bytes){0};
    if (!parameters->has_paging_state) {
        return deferred;
    }

    parameters->paging_state.data = arena_copy(&deferred->arena, parameters->paging_state);
    if (parameters->paging_state.data == NULL) {
        deferred_discard(deferred);
        (void)cql_no_memory(call->error);
        return NULL;
    }
    return deferred;
}

const struct wire_value *deferred_copy_values(struct deferred *deferred,
                                              const struct wire_value *values, size_t count) {
    struct wire_value *copies = arena_allocate_zeroed(&deferred->arena, count, sizeof(*copies));
    for (size_t index = 0; copies != NULL && index < count; index++) {
        copies[index].length = values[index].length;
        copies[index].data = arena_copy(&deferred->arena, wire_value_bytes(values[index]));
        if (copies[index].data == NULL) {
            return NULL;
        }
    }
    return copies;
}

void deferred_charge_statement(struct deferred *deferred, const struct cql_call *call,
                               const struct statement *statement) {
    if (call->request->opcode == OPCODE_QUERY) {
        deferred->charged_bytes += statement->arena.total_bytes;
    }
}

enum cql_outcome deferred_start(struct deferred *deferred, struct cql_call *call) {
    deferred->cql->busy_count++;
    deferred->charged_bytes += deferred->arena.total_bytes;
    budget_take(deferred->cql->options.budget, BUDGET_CONNECTIONS, deferred->charged_bytes);
    deferred->later.held_bytes += deferred->charged_bytes;
    call->later = &deferred->later;
    return CQL_OUTCOME_LATER;
}

void deferred_take_answer(struct deferred *deferred, struct cql_call *call, bool has_failed,
                          size_t answer_offset) {
    struct cql_later *later = &deferred->later;
    later->warnings = *call->warnings;
    *call->warnings = (struct warnings){0};

    later->failed = has_failed || call->out->failed;
    if (has_failed) {
        later->error = *call->error;
    } else if (call->out->failed) {
        (void)cql_no_memory(&later->error);
    } else {
        buffer_append(&later->body, call->out->data + answer_offset,
                      call->out->length - answer_offset);
        deferred->charged_bytes += later->body.capacity;
    }
}

void deferred_rest_on_schema(struct deferred *deferred) {
    deferred->schema_generation = engine_schema_generation(deferred->cql->options.engine);
}

const struct table *deferred_rest_on_table(struct deferred *deferred, const struct table *table) {
    const struct catalog *catalog = &deferred->cql->catalog;
    const struct table *current = schema_find_table(catalog->schema, table->keyspace, table->name);
    bool is_same = current != NULL && memcmp(current->id, table->id, sizeof(table->id)) == 0;
    if (!is_same || !catalog_is_table_stored(catalog, current)) {
        deferred_rest_on_schema(deferred);
    }
    return is_same ? current : NULL;
}

static void deliver(struct deferred *deferred) {
    deferred->cql->busy_count--;
    budget_return(deferred->cql->options.budget, BUDGET_CONNECTIONS, deferred->charged_bytes);
    deferred->later.done(&deferred->later);
    deferred_discard(deferred);
}

static void deliver_after_schema(struct engine_request *request, enum status status,
                                 const struct error *error) {
    struct deferred *deferred = CONTAINER_OF(request, struct deferred, schema_request);
    if (status != STATUS_OK) {
        deferred->later.failed = true;
        cql_error_format(&deferred->later.error, CQL_SERVER_ERROR,
                         "The answer depends on a change of the schema that is not stored: %s",
                         error->message);
    }
    deliver(deferred);
}

void deferred_finish(struct deferred *deferred) {
    ASSERT_OWNED(deferred->cql->owner);
    assert(deferred->cql->busy_count > 0);
    struct engine *engine = deferred->cql->options.engine;
    if (engine_is_durable(engine, deferred->schema_generation)) {
        deliver(deferred);
    } else {
        deferred->schema_request.done = deliver_after_schema;
        engine_await_schema(engine, deferred->schema_generation, &deferred->schema_request);
    }
}

void deferred_discard(struct deferred *deferred) {
    buffer_free(&deferred->later.body);
    buffer_free(&deferred->later.warnings.strings);
    arena_free(&deferred->arena);
    free(deferred);
}

struct workspace *deferred_borrow_workspace(struct cql *cql) {
    pthread_mutex_lock(&cql->idle_lock);
    struct workspace *workspace = cql->idle_workspaces;
    if (workspace != NULL) {
        cql->idle_workspaces = workspace->next;
    }
    pthread_mutex_unlock(&cql->idle_lock);
    return workspace != NULL ? workspace : workspace_create();
}

void deferred_return_workspace(struct cql *cql, struct workspace *workspace) {
    workspace_reset(workspace);
    pthread_mutex_lock(&cql->idle_lock);
    workspace->next = cql->idle_workspaces;
    cql->idle_workspaces = workspace;
    pthread_mutex_unlock(&cql->idle_lock);
}

struct execution deferred_execution(struct deferred *deferred, struct workspace *workspace) {
    struct clock *clock = deferred->cql->options.clock;
    struct execution execution = execution_of(
        workspace, &deferred->cql->ticker, &deferred->parameters, clock->wall_microseconds(clock));
    execution.error = &deferred->later.error;
    execution.warnings = &deferred->later.warnings;
    execution.is_strict = deferred->cql->options.is_strict;
    if (deferred->objection != NULL && execution.warnings->count == 0) {
        (void)execution_tolerate(&execution, CQL_INVALID, "%s", deferred->objection);
    }
    return execution;
}

bool deferred_begin_execution(struct deferred *deferred, struct execution *execution) {
    struct workspace *workspace = deferred_borrow_workspace(deferred->cql);
    if (workspace == NULL) {
        return cql_no_memory(&deferred->later.error);
    }
    *execution = deferred_execution(deferred, workspace);
    return true;
}

void deferred_end_execution(struct deferred *deferred, struct execution *execution) {
    deferred_return_workspace(deferred->cql, execution->workspace);
}
