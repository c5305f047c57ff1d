#include "cql_subset/test_controls/controls.h"

#include "base/movable_clock.h"
#include "cql_subset/run/deferred.h"

#include <stdlib.h>

enum status controls_open(struct cql *cql, struct error *error) {
    struct controls *controls = calloc(1, sizeof(*controls));
    if (controls == NULL) {
        return error_no_memory(error);
    }

    statement_log_start(&controls->log);
    TAILQ_INIT(&controls->committing);
    cql->controls = controls;
    cql->system.statement_log = &controls->log;
    cql->ticker.timestamp_clock = cql->options.test_clock->real;
    return STATUS_OK;
}

void controls_close(struct cql *cql) {
    if (cql->controls != NULL) {
        faults_clear(&cql->controls->faults);
        statement_log_clear(&cql->controls->log);
        free(cql->controls);
    }
}

void cql_clear_statement_log(struct cql *cql) {
    if (cql->controls != NULL) {
        statement_log_clear(&cql->controls->log);
    }
}

static bool advance_clock(struct movable_clock *clock, int64_t microseconds,
                          struct cql_error *error) {
    if (clock->lead_microseconds + microseconds > CONTROL_MAX_LEAD_MICROSECONDS) {
        return cql_invalid(error,
                           "The clock may be at most %dd ahead: STATIONDB RESET puts it back",
                           CONTROL_MAX_LEAD_DAYS);
    }

    movable_clock_advance(clock, microseconds);
    return true;
}

/* Resetting */

struct deferred_reset {
    struct deferred deferred;
    struct engine_request request;
};

/* A copy in which each table has a new storage id, as after TRUNCATE. NULL when out of memory. */
static const struct keyspace *empty_keyspace(const struct keyspace *keyspace,
                                             struct engine *engine) {
    const struct table **tables = calloc(keyspace->table_count, sizeof(const struct table *));
    if (tables == NULL) {
        return NULL;
    }

    bool is_whole = true;
    for (size_t index = 0; index < keyspace->table_count; index++) {
        struct table draft = table_draft(keyspace->tables[index]);
        draft.settings.storage_id = engine_new_storage_id(engine);
        tables[index] = table_create(&draft);
        is_whole &= tables[index] != NULL;
    }

    struct keyspace draft = keyspace_draft(keyspace);
    draft.tables = tables;
    const struct keyspace *emptied = is_whole ? keyspace_create(&draft) : NULL;
    for (size_t index = 0; index < keyspace->table_count; index++) {
        table_release(tables[index]);
    }
    free(tables);
    return emptied;
}

/* One change of the catalog, of the same schema version, so drivers have nothing to reload. */
static enum status empty_tables(struct catalog *catalog, struct engine_request *request,
                                struct error *error) {
    const struct schema *schema = schema_retain(catalog->schema);
    bool is_whole = true;
    for (size_t index = 0; is_whole && index < catalog->schema->keyspace_count; index++) {
        const struct keyspace *keyspace = catalog->schema->keyspaces[index];
        if (keyspace->kind == KEYSPACE_USER && keyspace->table_count > 0) {
            const struct keyspace *emptied = empty_keyspace(keyspace, catalog->engine);
            is_whole = emptied != NULL && schema_add_keyspace(&schema, emptied);
            keyspace_release(emptied);
        }
    }

    enum status status =
        is_whole ? catalog_change(catalog, schema, request, error) : error_no_memory(error);
    schema_release(schema);
    return status;
}

static void finish_reset(struct engine_request *request, enum status status,
                         const struct error *error) {
    struct deferred *deferred = &CONTAINER_OF(request, struct deferred_reset, request)->deferred;
    deferred->later.failed = status != STATUS_OK;
    if (deferred->later.failed) {
        deferred->later.error.error = *error;
        cql_error_from_status(&deferred->later.error, status);
    } else {
        result_append_void(&deferred->later.body);
    }
    deferred_finish(deferred);
}

static enum cql_outcome reset(struct cql *cql, struct cql_call *call) {
    struct deferred_reset *reset = deferred_create(cql, call, sizeof(*reset));
    if (reset == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    reset->request.done = finish_reset;
    enum status status = empty_tables(&cql->catalog, &reset->request, &call->error->error);
    if (status != STATUS_OK) {
        cql_error_from_status(call->error, status);
        deferred_discard(&reset->deferred);
        return CQL_OUTCOME_FAILED;
    }

    /* Only now may time go back: no row is left that has seen a later one. */
    movable_clock_reset(cql->options.test_clock);
    cql->ticker.next_tick = 0;
    faults_clear(&cql->controls->faults);
    statement_log_clear(&cql->controls->log);
    return deferred_start(&reset->deferred, call);
}

enum cql_outcome controls_run(struct cql *cql, struct cql_call *call, struct statement *statement) {
    if (cql->controls == NULL) {
        cql_error_format(call->error, CQL_INVALID,
                         "This server's test controls are off: " CONTROLS_HINT);
        return CQL_OUTCOME_FAILED;
    }

    const struct control *control = statement->syntax->control;
    bool succeeded = true;
    switch (control->kind) {
    case CONTROL_RESET:
        return reset(cql, call);
    case CONTROL_ADVANCE_CLOCK:
        succeeded = advance_clock(cql->options.test_clock, control->microseconds, call->error);
        break;
    case CONTROL_FAIL:
    case CONTROL_DELAY:
        succeeded = faults_add(&cql->controls->faults, statement, &cql->catalog, call->error);
        break;
    case CONTROL_CLEAR_FAULTS:
        faults_clear(&cql->controls->faults);
        break;
    case CONTROL_CLEAR_STATEMENTS:
        statement_log_clear(&cql->controls->log);
        break;
    }

    if (!succeeded) {
        return CQL_OUTCOME_FAILED;
    }
    result_append_void(call->out);
    return CQL_OUTCOME_ANSWERED;
}
