#include "engine/kept.h"

#include "base/log.h"
#include "engine/feed.h"
#include "engine/merge_job.h"

#include <stdlib.h>

void kept_bring_back(struct engine *engine, struct stored_table *table) {
    engine_force_new_base(engine);
    uint64_t generation = table_note_change(engine, table);
    for (size_t index = 0; index < table->sources->list.file_count; index++) {
        struct file_source *file = &table->sources->list.files[index];
        file->changed_generation = generation;
        checkpoint_revive_file(file);
    }
    buffer_free(&table->note);
    table->standing = TABLE_IN_SCHEMA;
    table->returned_generation = generation;
    table->needs_planning = true;
}

/* Closes the gaps that freed tables have left. */
static void remove_freed(struct engine *engine) {
    size_t count = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        if (engine->tables[index].sources != NULL) {
            engine->tables[count++] = engine->tables[index];
        }
    }
    engine->table_count = count;
}

/* Dropped tables */

int64_t kept_seconds(const struct engine *engine) {
    return engine->options.keep_dropped_seconds;
}

bool kept_mark(struct engine *engine, uint64_t storage_id, struct bytes note) {
    struct stored_table *table = engine_find_table(engine, storage_id);
    assert(table != NULL && table->standing == TABLE_IN_SCHEMA);
    buffer_free(&table->note);
    buffer_append_bytes(&table->note, note);
    return !table->note.failed;
}

/* Its plan stays, since a step that has ended already is installed by it. */
void kept_take_in(struct engine *engine, struct stored_table *table) {
    if (engine->compaction != NULL && engine->compaction->storage_id == table->storage_id) {
        merge_job_cancel(engine->compaction);
    }
    table_freeze(engine, table);
    table_note_change(engine, table);
    table->standing = TABLE_DROPPED;
    table->dropped_seconds = clock_wall_seconds(engine->options.clock);
}

static uint64_t size_of(const struct stored_table *table) {
    const struct source_list *sources = &table->sources->list;
    uint64_t size_bytes = table_file_bytes(table);
    for (size_t index = 0; index < sources->memtable_count; index++) {
        size_bytes += memtable_size_bytes(sources->memtables[index]->memtable);
    }
    return size_bytes;
}

bool kept_next_dropped(const struct engine *engine, struct dropped_table *dropped) {
    const struct stored_table *last = engine_find_table(engine, dropped->storage_id);
    for (size_t index = last == NULL ? 0 : (size_t)(last - engine->tables) + 1;
         index < engine->table_count; index++) {
        const struct stored_table *table = &engine->tables[index];
        if (table->standing == TABLE_DROPPED) {
            *dropped = (struct dropped_table){table->storage_id, table->dropped_seconds,
                                              size_of(table), buffer_bytes(&table->note)};
            return true;
        }
    }
    return false;
}

/* Call remove_freed next. */
static void forget(struct engine *engine, struct stored_table *table) {
    table_drop(engine, table);
    *table = (struct stored_table){0};
    engine->listing_generation = ++engine->generation;
}

static struct stored_table *find_oldest(const struct engine *engine, bool needs_rows) {
    struct stored_table *oldest = NULL;
    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *table = &engine->tables[index];
        if (table->standing == TABLE_DROPPED &&
            (oldest == NULL || table->dropped_seconds < oldest->dropped_seconds) &&
            (!needs_rows || size_of(table) > 0)) {
            oldest = table;
        }
    }
    return oldest;
}

bool kept_free_disk(struct engine *engine, uint64_t wanted_bytes) {
    size_t count = 0;
    for (uint64_t freed_bytes = 0; freed_bytes < wanted_bytes; count++) {
        struct stored_table *oldest = find_oldest(engine, true);
        if (oldest == NULL) {
            break;
        }
        freed_bytes += size_of(oldest);
        forget(engine, oldest);
    }

    if (count > 0) {
        remove_freed(engine);
        engine_wake(engine);
        log_warning("room is short, so %zu dropped or truncated table%s can no longer be undropped",
                    count, count == 1 ? "" : "s");
    }
    return count > 0;
}

void kept_tick(struct engine *engine) {
    int64_t now_seconds = clock_guard_seconds(engine);
    size_t count = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *table = &engine->tables[index];
        if (table->standing != TABLE_DROPPED) {
            continue;
        }

        if (kept_seconds(engine) == 0 ||
            table->dropped_seconds <= now_seconds - kept_seconds(engine)) {
            forget(engine, table);
        } else {
            table_freeze(engine, table); /* For writes that were under way at the drop. */
            count++;
        }
    }

    if (count > KEPT_MOST_DROPPED_COUNT) {
        log_warning("only %d dropped or truncated tables are kept, so the oldest %zu can no longer "
                    "be undropped",
                    KEPT_MOST_DROPPED_COUNT, count - KEPT_MOST_DROPPED_COUNT);
    }
    for (; count > KEPT_MOST_DROPPED_COUNT; count--) {
        forget(engine, find_oldest(engine, false));
    }
    remove_freed(engine);
}

/* Copies */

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

void kept_forget_copies(struct engine *engine, uint64_t first_id, uint64_t end_id) {
    ASSERT_OWNED(engine->owner);
    for (size_t index = 0; index < engine->table_count; index++) {
        struct stored_table *table = &engine->tables[index];
        if (table->standing == TABLE_COPY && table->storage_id >= first_id &&
            table->storage_id < end_id) {
            table_free(table);
            *table = (struct stored_table){0};
        }
    }
    remove_freed(engine);
}
