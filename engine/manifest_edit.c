/*
 * An edit of the manifest. Integers are varints, and each list starts with its length.
 *
 *   next storage id, next file number, replay position, wall time
 *   the history (history.c), the changes that followers lack (changes.c)
 *   1 if the schema or the set of tables changed, else 0; [the catalog as a patch (base/patch.h),
 *       a list of every table's storage id, ascending, each less the one before]
 *   a list of the tables that changed:
 *       storage id, window, grace, a list of drops (column id, signed timestamp), sized hints
 *       a sized note, empty unless it is dropped and kept; [the signed time of its drop]
 *       flushed position, a list of the numbers of files that went
 *       a list of the summaries of files that came or changed (sstable/summary.c)
 *
 * A change of the schema, as a backup's log holds it:
 *
 *   next storage id, the catalog as a patch
 *   a list of its tables: storage id, window, grace, a list of drops, sized hints
 *
 * Format 1 had only a snapshot, with this after its salt:
 *
 *   u64 next storage id, u64 next file number, u64 replay position, u64 wall time, sized catalog
 *   a list of the tables: storage id, window, grace, u64 flushed position, a list of the ids of
 *       dropped columns, a list of summaries
 */
#include "base/patch.h"
#include "engine/changes.h"
#include "engine/manifest.h"

#include <stdlib.h>

/* Writing */

static void append_settings(struct buffer *target, const struct table_settings *settings) {
    buffer_append_varint(target, settings->storage_id);
    buffer_append_varint(target, (uint64_t)settings->window_seconds);
    buffer_append_varint(target, (uint64_t)settings->gc_grace_seconds);
    buffer_append_varint(target, settings->drop_count);
    for (size_t index = 0; index < settings->drop_count; index++) {
        buffer_append_varint(target, settings->drops[index].column_id);
        buffer_append_signed(target, settings->drops[index].timestamp);
        buffer_append_signed(target, settings->drops[index].last_lost_timestamp);
    }
    buffer_append_sized(target, settings->hints);
}

static void append_standing(struct buffer *target, const struct stored_table *table) {
    bool is_dropped = table->standing == TABLE_DROPPED;
    buffer_append_sized(target, is_dropped ? buffer_bytes(&table->note) : (struct bytes){0});
    if (is_dropped) {
        buffer_append_signed(target, table->dropped_seconds);
    }
}

/* The retired files are exactly those whose going is not durable yet. */
static void append_retired(struct buffer *target, const struct held_file *retired,
                           uint64_t storage_id) {
    size_t count = 0;
    for (const struct held_file *file = retired; file != NULL; file = file->next_retired) {
        count += file->retired_storage_id == storage_id;
    }
    buffer_append_varint(target, count);
    for (const struct held_file *file = retired; file != NULL; file = file->next_retired) {
        if (file->retired_storage_id == storage_id) {
            buffer_append_varint(target, file->table.number);
        }
    }
}

static void append_files(struct buffer *target, const struct source_list *sources,
                         uint64_t least_generation) {
    size_t count = 0;
    for (size_t index = 0; index < sources->file_count; index++) {
        count += sources->files[index].changed_generation >= least_generation;
    }
    buffer_append_varint(target, count);
    for (size_t index = 0; index < sources->file_count; index++) {
        if (sources->files[index].changed_generation >= least_generation) {
            summary_append(target, &sources->files[index].summary);
        }
    }
}

static void append_schema(struct buffer *target, const struct engine *engine,
                          struct bytes old_catalog) {
    patch_append(target, old_catalog, buffer_bytes(&engine->catalog));
    size_t count = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        count += table_is_stored(&engine->tables[index]);
    }

    buffer_append_varint(target, count);
    uint64_t earlier_id = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        const struct stored_table *table = &engine->tables[index];
        if (table_is_stored(table)) {
            buffer_append_varint(target, table->storage_id - earlier_id);
            earlier_id = table->storage_id;
        }
    }
}

static bool is_in_edit(const struct stored_table *table, uint64_t least_generation) {
    return table_is_stored(table) && table->changed_generation >= least_generation;
}

void manifest_append_edit(const struct engine *engine, uint64_t replay_position, bool is_whole,
                          struct buffer *target) {
    uint64_t least_generation = is_whole ? 0 : engine->durable_generation + 1;
    buffer_append_varint(target, engine->next_storage_id);
    buffer_append_varint(target, engine->next_file_number);
    buffer_append_varint(target, replay_position);
    buffer_append_varint(target, (uint64_t)engine->clock_guard.wall_seconds);
    struct history history = epochs_present(engine);
    history_append(target, &history);
    changes_append(target, engine);

    bool lists_tables =
        MAX(engine->schema_generation, engine->listing_generation) >= least_generation;
    buffer_append_varint(target, lists_tables);
    if (lists_tables) {
        append_schema(target, engine,
                      is_whole ? (struct bytes){0} : buffer_bytes(&engine->manifest.catalog));
    }

    size_t count = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        count += is_in_edit(&engine->tables[index], least_generation);
    }
    buffer_append_varint(target, count);
    for (size_t index = 0; index < engine->table_count; index++) {
        const struct stored_table *table = &engine->tables[index];
        if (is_in_edit(table, least_generation)) {
            append_settings(target, &table->sources->settings);
            append_standing(target, table);
            buffer_append_varint(target, table->flushed_position);
            append_retired(target, is_whole ? NULL : engine->retired_files, table->storage_id);
            append_files(target, &table->sources->list, least_generation);
        }
    }
}

void manifest_append_change(const struct engine *engine, struct bytes old_catalog,
                            struct buffer *target) {
    buffer_append_varint(target, engine->next_storage_id);
    patch_append(target, old_catalog, buffer_bytes(&engine->catalog));

    size_t count = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        count += engine->tables[index].standing == TABLE_IN_SCHEMA;
    }
    buffer_append_varint(target, count);
    for (size_t index = 0; index < engine->table_count; index++) {
        if (engine->tables[index].standing == TABLE_IN_SCHEMA) {
            append_settings(target, &engine->tables[index].sources->settings);
        }
    }
}

/* Reading. Each step gives false when out of memory. */

static void require(struct byte_reader *source, bool condition) {
    if (!condition) {
        byte_reader_fail(source);
    }
}

static void remove_file(struct source_set *sources, size_t searched_count, uint64_t number) {
    for (size_t index = 0; index < MIN(searched_count, sources->list.file_count); index++) {
        if (sources->list.files[index].table->number == number) {
            source_set_remove_file(sources, index);
            return;
        }
    }
}

/* Gives the table a set with these settings, which has room for its files and that many more. */
static bool renew_sources(struct engine *engine, struct stored_table *table,
                          const struct table_settings *settings, size_t added_count) {
    size_t old_count = table->sources == NULL ? 0 : table->sources->list.file_count;
    struct source_set *sources = source_set_create(engine, settings, 0, old_count + added_count);
    if (sources == NULL) {
        return false;
    }

    for (size_t index = 0; index < old_count; index++) {
        source_set_add_file(sources, &table->sources->list.files[index]);
    }
    table_replace_sources(table, sources);
    return true;
}

static bool take_files(struct engine *engine, struct byte_reader *source,
                       struct source_set *sources, size_t count,
                       void (*take)(struct byte_reader *, struct sstable_summary *)) {
    size_t old_count = sources->list.file_count;
    for (size_t index = 0; index < count && !source->failed; index++) {
        struct sstable_summary summary;
        take(source, &summary);
        require(source, summary_is_sound(&summary) && summary.first_token <= summary.last_token &&
                            (uint64_t)summary.number < engine->next_file_number);
        remove_file(sources, old_count, (uint64_t)summary.number);
        if (!source_set_adopt_file(sources, &summary)) {
            return false;
        }
    }
    return true;
}

static struct table_settings take_times(struct byte_reader *source, const struct engine *engine) {
    struct table_settings settings = {.storage_id = byte_reader_take_varint(source)};
    settings.window_seconds = (int64_t)byte_reader_take_varint(source);
    settings.gc_grace_seconds = (int64_t)byte_reader_take_varint(source);
    require(source, settings.storage_id < engine->next_storage_id && settings.window_seconds >= 0 &&
                        settings.gc_grace_seconds >= 0);
    return settings;
}

/* The caller frees the result, which the settings borrow. NULL when out of memory. */
static struct column_drop *take_drops(struct byte_reader *source, bool have_timestamps,
                                      struct table_settings *settings) {
    settings->drop_count = byte_reader_take_count(source);
    struct column_drop *drops = calloc(settings->drop_count + 1, sizeof(*drops));
    for (size_t index = 0; drops != NULL && index < settings->drop_count; index++) {
        drops[index].column_id = (uint32_t)byte_reader_take_varint(source);
        drops[index].timestamp =
            have_timestamps ? byte_reader_take_signed(source) : DROPPED_FOR_GOOD;
        drops[index].last_lost_timestamp =
            have_timestamps ? byte_reader_take_signed(source) : DROPPED_FOR_GOOD;
    }
    settings->drops = drops;
    return drops;
}

static bool take_standing(struct byte_reader *source, struct stored_table *table) {
    struct bytes note = byte_reader_take_sized(source);
    table->standing = note.length > 0 ? TABLE_DROPPED : TABLE_IN_SCHEMA;
    table->dropped_seconds = note.length > 0 ? byte_reader_take_signed(source) : 0;
    buffer_assign(&table->note, note);
    return !table->note.failed;
}

static bool take_table(struct engine *engine, struct byte_reader *source) {
    struct table_settings settings = take_times(source, engine);
    struct stored_table *table = engine_find_table(engine, settings.storage_id);
    require(source, table != NULL);
    if (source->failed) {
        return true;
    }

    struct column_drop *drops = take_drops(source, true, &settings);
    settings.hints = byte_reader_take_sized(source);
    bool has_memory = take_standing(source, table);
    table->flushed_position = byte_reader_take_varint(source);
    for (size_t count = byte_reader_take_count(source); count > 0; count--) {
        uint64_t number = byte_reader_take_varint(source);
        if (table->sources != NULL) {
            remove_file(table->sources, SIZE_MAX, number);
        }
    }

    size_t count = byte_reader_take_count(source);
    has_memory = has_memory && drops != NULL && renew_sources(engine, table, &settings, count);
    free(drops);
    return has_memory && take_files(engine, source, table->sources, count, summary_take);
}

/* Tables that are new have no sources until their own part of the edit. */
static bool take_schema(struct engine *engine, struct byte_reader *source) {
    patch_apply(source, &engine->catalog);
    size_t count = byte_reader_take_count(source);
    struct stored_table *tables = calloc(count + 1, sizeof(*tables));
    if (tables == NULL) {
        return false;
    }

    uint64_t id = 0;
    for (size_t index = 0; index < count; index++) {
        uint64_t step = byte_reader_take_varint(source);
        require(source, (step > 0 || index == 0) && !__builtin_add_overflow(id, step, &id));
        struct stored_table *old = engine_find_table(engine, id);
        tables[index] = old == NULL ? (struct stored_table){.storage_id = id} : *old;
        if (old != NULL) {
            *old = (struct stored_table){.storage_id = id};
        }
    }

    for (size_t index = 0; index < engine->table_count; index++) {
        table_free(&engine->tables[index]);
    }
    free(engine->tables);
    engine->tables = tables;
    engine->table_count = count;
    return !engine->catalog.failed;
}

bool manifest_take_edit(struct engine *engine, struct byte_reader *source) {
    engine->next_storage_id = byte_reader_take_varint(source);
    engine->next_file_number = byte_reader_take_varint(source);
    engine->applied_position = byte_reader_take_varint(source);
    clock_guard_start(engine, (int64_t)byte_reader_take_varint(source));
    history_take(source, &engine->history);
    changes_take(source, engine);

    bool has_memory = byte_reader_take_varint(source) == 0 || take_schema(engine, source);
    for (size_t count = byte_reader_take_count(source); count > 0 && has_memory && !source->failed;
         count--) {
        has_memory = take_table(engine, source);
    }
    for (size_t index = 0; index < engine->table_count; index++) {
        require(source, engine->tables[index].sources != NULL);
    }
    return has_memory;
}

enum status manifest_apply_change(struct engine *engine, struct bytes change, struct error *error) {
    struct byte_reader source = byte_reader_of(change);
    uint64_t next_storage_id = byte_reader_take_varint(&source);
    engine->next_storage_id = MAX(engine->next_storage_id, next_storage_id);
    struct buffer catalog = {0};
    buffer_assign(&catalog, buffer_bytes(&engine->catalog));
    bool has_memory = !catalog.failed;
    patch_apply(&source, &catalog);

    size_t count = byte_reader_take_count(&source);
    struct table_settings *tables = calloc(count + 1, sizeof(*tables));
    has_memory = has_memory && !catalog.failed && tables != NULL;
    for (size_t index = 0; has_memory && index < count; index++) {
        tables[index] = take_times(&source, engine);
        has_memory = take_drops(&source, true, &tables[index]) != NULL;
        tables[index].hints = byte_reader_take_sized(&source);
        require(&source, index == 0 || tables[index].storage_id > tables[index - 1].storage_id);
    }

    enum status status = has_memory ? STATUS_OK : error_no_memory(error);
    if (status == STATUS_OK) {
        status =
            source.failed
                ? error_set(error, STATUS_CORRUPT, "a change of the schema is malformed")
                : engine_change_schema(engine, buffer_bytes(&catalog), tables, count, NULL, error);
    }

    for (size_t index = 0; tables != NULL && index < count; index++) {
        free((void *)tables[index].drops);
    }
    free(tables);
    buffer_free(&catalog);
    return status;
}

static bool take_format1_table(struct engine *engine, struct byte_reader *source,
                               struct stored_table *table) {
    struct table_settings settings = take_times(source, engine);
    table->storage_id = settings.storage_id;
    table->flushed_position = byte_reader_take_u64(source);
    require(source, table == engine->tables || table->storage_id > table[-1].storage_id);

    struct column_drop *drops = take_drops(source, false, &settings);
    size_t count = byte_reader_take_count(source);
    bool has_memory = drops != NULL && renew_sources(engine, table, &settings, count);
    free(drops);
    return has_memory && take_files(engine, source, table->sources, count, summary_take_format1);
}

bool manifest_take_format1(struct engine *engine, struct byte_reader *source) {
    engine->next_storage_id = byte_reader_take_u64(source);
    engine->next_file_number = byte_reader_take_u64(source);
    engine->applied_position = byte_reader_take_u64(source);
    clock_guard_start(engine, (int64_t)byte_reader_take_u64(source));
    buffer_assign(&engine->catalog, byte_reader_take_sized(source));

    size_t count = byte_reader_take_count(source);
    engine->tables = calloc(count + 1, sizeof(*engine->tables));
    bool has_memory = engine->tables != NULL && !engine->catalog.failed;
    while (has_memory && engine->table_count < count && !source->failed) {
        has_memory = take_format1_table(engine, source, &engine->tables[engine->table_count++]);
    }
    return has_memory;
}
