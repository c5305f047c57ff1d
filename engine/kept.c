#include "engine/kept.h"

#include "engine/feed.h"
#include "engine/state.h"

#include <stdlib.h>

/* NULL when out of memory. */
static struct source_set *share_files(const struct source_set *original, uint64_t storage_id) {
    struct table_settings settings = original->settings;
    settings.storage_id = storage_id;
    struct source_set *sources =
        source_set_create(original->engine, &settings, 0, original->list.file_count);
    for (size_t index = 0; sources != NULL && index < original->list.file_count; index++) {
        const struct file_source *file = &original->list.files[index];
        source_set_add_file(sources,
                            &(struct file_source){.table = file->table, .summary = file->summary});
    }
    return sources;
}

uint64_t kept_copy(struct engine *engine, uint64_t storage_id) {
    ASSERT_OWNED(engine->owner);
    struct stored_table *tables =
        reallocarray(engine->tables, engine->table_count + 1, sizeof(*tables));
    if (tables == NULL) {
        return 0;
    }
    engine->tables = tables;

    const struct stored_table *original = engine_find_table(engine, storage_id);
    assert(original != NULL);
    uint64_t copy_id = engine_new_storage_id(engine);
    struct source_set *sources = share_files(original->sources, copy_id);
    if (sources == NULL) {
        return 0;
    }

    tables[engine->table_count++] =
        (struct stored_table){.storage_id = copy_id,
                              .standing = TABLE_COPY,
                              .sources = sources,
                              .flushed_position = original->flushed_position};
    return copy_id;
}

void kept_forget(struct engine *engine, uint64_t first_id, uint64_t end_id) {
    ASSERT_OWNED(engine->owner);
    size_t count = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *table = &engine->tables[index];
        if (table->standing != TABLE_IN_SCHEMA && table->storage_id >= first_id &&
            table->storage_id < end_id) {
            table_free(table);
        } else {
            engine->tables[count++] = *table;
        }
    }
    engine->table_count = count;
}

void kept_bring_back(struct engine *engine, struct stored_table *table) {
    engine_force_new_base(engine);
    uint64_t generation = table_note_change(engine, table);
    for (size_t index = 0; index < table->sources->list.file_count; index++) {
        struct file_source *file = &table->sources->list.files[index];
        file->changed_generation = generation;
        checkpoint_revive_file(file);
    }
    table->standing = TABLE_IN_SCHEMA;
    table->needs_planning = true;
}
