/*
 * The ways back. Each gives every table a new storage id in one change of the catalog, so a write
 * that was still under way is discarded with the old one, and the cost follows the number of tables
 * and files, not of rows.
 */
#include "cql_subset/test_controls/controls.h"
#include "engine/kept.h"

#include <stdlib.h>

/* Gives the storage id that replaces this one, or 0 when out of memory. */
typedef uint64_t storage_renewer(struct engine *engine, uint64_t storage_id);

static uint64_t start_empty(struct engine *engine, uint64_t storage_id) {
    (void)storage_id;
    return engine_new_storage_id(engine);
}

/* NULL when out of memory. */
static const struct keyspace *renew_keyspace(const struct keyspace *keyspace, struct engine *engine,
                                             storage_renewer *renew) {
    const struct table **tables = calloc(keyspace->table_count, sizeof(const struct table *));
    if (tables == NULL) {
        return NULL;
    }

    bool is_whole = true;
    for (size_t index = 0; is_whole && index < keyspace->table_count; index++) {
        struct table draft = table_draft(keyspace->tables[index]);
        draft.settings.storage_id = renew(engine, draft.settings.storage_id);
        tables[index] = draft.settings.storage_id == 0 ? NULL : table_create(&draft);
        is_whole = tables[index] != NULL;
    }

    struct keyspace draft = keyspace_draft(keyspace);
    draft.tables = tables;
    const struct keyspace *renewed = is_whole ? keyspace_create(&draft) : NULL;
    for (size_t index = 0; index < keyspace->table_count; index++) {
        table_release(tables[index]);
    }
    free(tables);
    return renewed;
}

/* It keeps its version, since drivers see no difference. NULL when out of memory. */
static const struct schema *renew_schema(const struct schema *original, struct engine *engine,
                                         storage_renewer *renew) {
    const struct schema *schema = schema_retain(original);
    for (size_t index = 0; index < original->keyspace_count; index++) {
        const struct keyspace *keyspace = original->keyspaces[index];
        if (keyspace->kind != KEYSPACE_USER || keyspace->table_count == 0) {
            continue;
        }

        const struct keyspace *renewed = renew_keyspace(keyspace, engine, renew);
        bool is_added = renewed != NULL && schema_add_keyspace(&schema, renewed);
        keyspace_release(renewed);
        if (!is_added) {
            schema_release(schema);
            return NULL;
        }
    }
    return schema;
}

/* Free the target also after a failure, which is for lack of memory. */
static bool savepoint_copy(struct savepoint *target, const struct savepoint *source,
                           struct engine *engine, storage_renewer *renew) {
    *target = (struct savepoint){.first_id = engine_new_storage_id(engine), .clock = source->clock};
    target->schema = renew_schema(source->schema, engine, renew);
    target->end_id = engine_new_storage_id(engine);
    return target->schema != NULL && faults_copy(&target->faults, &source->faults);
}

void savepoint_free(struct savepoint *savepoint, struct engine *engine) {
    kept_forget_copies(engine, savepoint->first_id, savepoint->end_id);
    schema_release(savepoint->schema);
    faults_clear(&savepoint->faults);
    *savepoint = (struct savepoint){0};
}

static enum status return_to(struct controls *controls, const struct savepoint *savepoint,
                             storage_renewer *renew, struct engine_request *request,
                             struct error *error) {
    struct catalog *catalog = controls->catalog;
    struct savepoint copy;
    enum status status = savepoint_copy(&copy, savepoint, catalog->engine, renew)
                             ? catalog_change(catalog, copy.schema, request, error)
                             : error_no_memory(error);
    if (status == STATUS_OK) {
        /* Only now may time go back: no row is left that has seen a later one. */
        controls_set_clock(controls, copy.clock);
        faults_clear(&controls->faults);
        controls->faults = copy.faults;
        copy.faults = (struct faults){0};
        statement_log_clear(&controls->log);
    }

    savepoint_free(&copy, catalog->engine);
    return status;
}

enum status controls_reset(struct controls *controls, struct engine_request *request,
                           struct error *error) {
    struct savepoint beginning = {.schema = controls->catalog->schema};
    return return_to(controls, &beginning, start_empty, request, error);
}

enum status controls_save(struct controls *controls, struct error *error) {
    struct engine *engine = controls->catalog->engine;
    struct savepoint present = {.schema = controls->catalog->schema,
                                .clock = movable_clock_setting(controls->clock),
                                .faults = controls->faults};
    struct savepoint copy;
    if (!savepoint_copy(&copy, &present, engine, kept_copy)) {
        savepoint_free(&copy, engine);
        return error_no_memory(error);
    }

    savepoint_free(&controls->savepoint, engine);
    controls->savepoint = copy;
    return STATUS_OK;
}

enum status controls_roll_back(struct controls *controls, struct engine_request *request,
                               struct error *error) {
    if (controls->savepoint.schema == NULL) {
        return error_set(error, STATUS_INVALID,
                         "There is no savepoint: send STATIONDB SAVEPOINT first, and again after a "
                         "restart");
    }
    return return_to(controls, &controls->savepoint, kept_copy, request, error);
}
