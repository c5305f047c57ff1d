#include "cql_subset/test_controls/controls.h"

#include "base/movable_clock.h"

#include <assert.h>
#include <stdlib.h>

enum status controls_open(struct movable_clock *clock, struct ticker *ticker,
                          struct system_tables *system, struct controls **controls_out,
                          struct error *error) {
    struct controls *controls = calloc(1, sizeof(*controls));
    if (controls == NULL) {
        return error_no_memory(error);
    }

    controls->clock = clock;
    controls->ticker = ticker;
    statement_log_start(&controls->log);
    system->fill_statements = statement_log_fill;
    system->statement_log = &controls->log;
    ticker->timestamp_clock = clock->real;
    *controls_out = controls;
    return STATUS_OK;
}

void controls_close(struct controls *controls) {
    if (controls != NULL) {
        faults_clear(&controls->faults);
        statement_log_clear(&controls->log);
        free(controls);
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

bool controls_apply(struct controls *controls, const struct control *control,
                    const char *session_keyspace, const struct catalog *catalog,
                    struct cql_error *error) {
    switch (control->kind) {
    case CONTROL_ADVANCE_CLOCK:
        return advance_clock(controls->clock, control->microseconds, error);
    case CONTROL_FAIL:
    case CONTROL_DELAY:
        return faults_add(&controls->faults, control, session_keyspace, catalog, error);
    case CONTROL_CLEAR_FAULTS:
        faults_clear(&controls->faults);
        return true;
    default:
        assert(control->kind == CONTROL_CLEAR_STATEMENTS);
        statement_log_clear(&controls->log);
        return true;
    }
}

/* Resetting */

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

enum status controls_reset(struct controls *controls, struct catalog *catalog,
                           struct engine_request *request, struct error *error) {
    enum status status = empty_tables(catalog, request, error);
    if (status != STATUS_OK) {
        return status;
    }

    /* Only now may time go back: no row is left that has seen a later one. */
    movable_clock_reset(controls->clock);
    controls->ticker->next_tick = 0;
    faults_clear(&controls->faults);
    statement_log_clear(&controls->log);
    return STATUS_OK;
}
