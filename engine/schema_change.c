#include "engine/changes.h"

#include <assert.h>
#include <stdlib.h>

struct bytes engine_catalog(const struct engine *engine) {
    return buffer_bytes(&engine->catalog);
}

uint64_t engine_schema_generation(const struct engine *engine) {
    return engine->schema_generation;
}

bool engine_is_durable(const struct engine *engine, uint64_t schema_generation) {
    return schema_generation <= engine->durable_generation;
}

uint64_t engine_new_storage_id(struct engine *engine) {
    return engine->next_storage_id++;
}

static int compare_tables(const void *left, const void *right) {
    uint64_t left_id = ((const struct stored_table *)left)->storage_id;
    uint64_t right_id = ((const struct stored_table *)right)->storage_id;
    return (left_id > right_id) - (left_id < right_id);
}

static bool are_settings_equal(const struct table_settings *left,
                               const struct table_settings *right) {
    bool are_equal = left->window_seconds == right->window_seconds &&
                     left->gc_grace_seconds == right->gc_grace_seconds &&
                     left->drop_count == right->drop_count &&
                     bytes_equal(left->hints, right->hints);
    for (size_t index = 0; are_equal && index < left->drop_count; index++) {
        are_equal =
            left->drops[index].column_id == right->drops[index].column_id &&
            left->drops[index].timestamp == right->drops[index].timestamp &&
            left->drops[index].last_lost_timestamp == right->drops[index].last_lost_timestamp;
    }
    return are_equal;
}

/* A new reference, or NULL. */
static struct source_set *sources_for(struct engine *engine,
                                      const struct table_settings *settings) {
    assert(settings->storage_id < engine->next_storage_id);
    const struct stored_table *table = engine_find_table(engine, settings->storage_id);
    if (table == NULL) {
        return source_set_create(engine, settings, 0, 0);
    }
    if (!are_settings_equal(&table->sources->settings, settings)) {
        return source_set_copy(table->sources, settings);
    }

    table->sources->reference_count++;
    return table->sources;
}

/*
 * Cannot fail. Each of `tables` has only its id, its sources and its generation so far, and there
 * is room for the old ones after them.
 */
static void install_tables(struct engine *engine, struct stored_table *tables, size_t count) {
    qsort(tables, count, sizeof(*tables), compare_tables);
    size_t total_count = count;
    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *old = &engine->tables[index];
        struct stored_table *listed = bsearch(old, tables, count, sizeof(*tables), compare_tables);
        if (listed != NULL) {
            old->changed_generation = old->sources == listed->sources ? old->changed_generation
                                                                      : listed->changed_generation;
            source_set_release(old->sources);
            old->sources = listed->sources;
            *listed = *old;
        } else if (old->standing != TABLE_IN_SCHEMA) {
            tables[total_count++] = *old;
        } else if (old->note.length > 0) {
            kept_take_in(engine, old);
            tables[total_count++] = *old;
        } else {
            table_drop(engine, old);
        }
    }

    /* After the drops, which have retired the files that a copy shares. */
    for (size_t index = 0; index < count; index++) {
        if (tables[index].standing != TABLE_IN_SCHEMA) {
            kept_bring_back(engine, &tables[index]);
        }
    }
    checkpoint_drop_revived(engine);

    qsort(tables, total_count, sizeof(*tables), compare_tables);
    free(engine->tables);
    engine->tables = tables;
    engine->table_count = total_count;
}

enum status engine_change_schema(struct engine *engine, struct bytes catalog,
                                 const struct table_settings *tables, size_t table_count,
                                 struct engine_request *request, struct error *error) {
    ASSERT_OWNED(engine->owner);
    if (engine->failure.status != STATUS_OK) {
        *error = engine->failure.error;
        return engine->failure.status;
    }

    struct buffer catalog_copy = {0};
    buffer_assign(&catalog_copy, catalog);
    struct stored_table *new_tables =
        calloc(table_count + engine->table_count + 1, sizeof(*new_tables));
    bool has_memory = new_tables != NULL && !catalog_copy.failed;
    for (size_t index = 0; has_memory && index < table_count; index++) {
        new_tables[index].storage_id = tables[index].storage_id;
        new_tables[index].changed_generation = engine->generation + 1;
        new_tables[index].sources = sources_for(engine, &tables[index]);
        has_memory = new_tables[index].sources != NULL;
    }

    if (!has_memory) {
        for (size_t index = 0; new_tables != NULL && index < table_count; index++) {
            table_free(&new_tables[index]);
        }
        free(new_tables);
        buffer_free(&catalog_copy);
        return error_no_memory(error);
    }

    struct buffer old_catalog = engine->catalog;
    engine->catalog = catalog_copy;
    install_tables(engine, new_tables, table_count);
    engine->schema_generation = ++engine->generation;
    changes_note(engine, buffer_bytes(&old_catalog));
    buffer_free(&old_catalog);

    /* An engine that does not run is being rebuilt from a backup, and is stored at the end. */
    if (engine->is_running) {
        requests_await_checkpoint(engine, request);
    }
    return STATUS_OK;
}

bool engine_restate_settings(struct engine *engine, const struct table_settings *settings) {
    struct stored_table *table = engine_find_table(engine, settings->storage_id);
    if (table == NULL || table->standing != TABLE_IN_SCHEMA) {
        return false;
    }

    struct table_settings restated = table->sources->settings;
    restated.hints = settings->hints;
    struct source_set *sources = sources_for(engine, &restated);
    if (sources != NULL && sources != table->sources) {
        table->changed_generation = engine->generation + 1;
        table_replace_sources(table, sources);
    } else {
        source_set_release(sources);
    }
    return true;
}
