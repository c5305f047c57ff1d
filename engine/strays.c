#include "engine/strays.h"

#include "base/log.h"
#include "engine/originals.h"

#include <stdlib.h>

static size_t stray_count(const struct buffer *strays) {
    return BUFFER_COUNT(strays, struct stray);
}

static const struct stray *stray_at(const struct buffer *strays, size_t index) {
    return &BUFFER_ITEMS(strays, struct stray)[index];
}

/* Returns whether the table lists a file that is gone. */
static bool mark_listed_files(const struct stored_table *table, const struct buffer *numbers,
                              bool logs_missing, bool *is_listed) {
    const struct source_list *sources = &table->sources->list;
    bool lacks_file = false;
    for (size_t index = 0; index < sources->file_count; index++) {
        uint64_t number = sources->files[index].table->number;
        size_t position = file_family_find(numbers, number);
        lacks_file |= position == SIZE_MAX;
        if (position != SIZE_MAX) {
            is_listed[position] = true;
        } else if (logs_missing) {
            log_error("%s is missing, and reads that need it will fail; " SALVAGE_ADVICE,
                      file_family_path(&sstable_files, number).text);
        }
    }
    return lacks_file;
}

static enum status add_stray(struct engine *engine, uint64_t number, const bool *lacks_file,
                             struct buffer *strays, struct error *error) {
    struct stray stray = {.number = number};
    enum status status =
        sstable_identify(engine->options.filesystem, number, &stray.identity, error);
    const struct stored_table *table = engine_find_table(engine, stray.identity.storage_id);
    stray.may_replace_missing = table != NULL && lacks_file[table - engine->tables];
    engine->next_file_number = MAX(engine->next_file_number, number + 1);

    buffer_append(strays, &stray, sizeof(stray));
    return strays->failed ? error_no_memory(error) : status;
}

enum status strays_find(struct engine *engine, bool logs_missing, struct buffer *strays,
                        struct error *error) {
    struct buffer numbers = {0};
    enum status status =
        file_family_list(&sstable_files, engine->options.filesystem, &numbers, error);
    size_t count = BUFFER_COUNT(&numbers, uint64_t);
    bool *is_listed = calloc(count + engine->table_count + 1, sizeof(*is_listed));
    if (is_listed == NULL) {
        buffer_free(&numbers);
        return error_no_memory(error);
    }

    bool *lacks_file = is_listed + count;
    for (size_t index = 0; status == STATUS_OK && index < engine->table_count; index++) {
        lacks_file[index] =
            mark_listed_files(&engine->tables[index], &numbers, logs_missing, is_listed);
    }
    for (size_t index = 0; status == STATUS_OK && index < count; index++) {
        if (!is_listed[index]) {
            status = add_stray(engine, BUFFER_ITEMS(&numbers, uint64_t)[index], lacks_file, strays,
                               error);
        }
    }
    free(is_listed);
    buffer_free(&numbers);
    return status == STATUS_NOT_FOUND && count == 0 ? STATUS_OK : status;
}

static bool is_unaccounted(const struct engine *engine, const struct stray *stray,
                           uint64_t log_position) {
    const struct sstable_identity *identity = &stray->identity;
    if (identity->state != SSTABLE_WHOLE) {
        return false;
    }

    const struct stored_table *table = engine_find_table(engine, identity->storage_id);
    if (table == NULL) {
        return identity->storage_id >= engine->next_storage_id;
    }
    return stray->may_replace_missing ||
           (uint64_t)identity->summary.log_position > MAX(log_position, table->flushed_position);
}

const struct stray *strays_find_unaccounted(const struct engine *engine,
                                            const struct buffer *strays, uint64_t log_position) {
    for (size_t index = 0; index < stray_count(strays); index++) {
        if (is_unaccounted(engine, stray_at(strays, index), log_position)) {
            return stray_at(strays, index);
        }
    }
    return NULL;
}

static enum status move_aside(struct engine *engine, const struct stray *stray,
                              struct error *error) {
    struct file_path path = file_family_path(&sstable_files, stray->number);
    log_warning("the manifest does not list %s, so it is moved to " CHECK_ORIGINALS_FOLDER
                "/; if no data is missing, delete it there",
                path.text);
    return originals_move(engine->options.filesystem, path.text, error);
}

enum status strays_clear(struct engine *engine, struct buffer *strays, struct error *error) {
    enum status status = STATUS_OK;
    for (size_t index = 0; index < stray_count(strays) && status == STATUS_OK; index++) {
        const struct stray *stray = stray_at(strays, index);
        if (stray->identity.state == SSTABLE_OF_FORMAT_1 ||
            is_unaccounted(engine, stray, engine->applied_position)) {
            status = move_aside(engine, stray, error);
        } else {
            file_discard(engine->options.filesystem,
                         file_family_path(&sstable_files, stray->number).text);
        }
    }
    buffer_clear(strays);
    return status;
}

/* Its run may have lost files or gained others, so it becomes one of its own. */
static bool adopt(struct engine *engine, struct stored_table *table,
                  struct sstable_summary summary) {
    struct source_set *sources = source_set_copy(table->sources, &table->sources->settings);
    summary.run_number = summary.number;
    if (sources == NULL || !source_set_adopt_file(sources, &summary)) {
        source_set_release(sources);
        return false;
    }

    table_replace_sources(table, sources);
    engine->applied_position = MAX(engine->applied_position, (uint64_t)summary.log_position);
    return true;
}

enum status strays_adopt(struct engine *engine, const struct buffer *strays, struct error *error) {
    enum status status = STATUS_OK;
    for (size_t index = 0; index < stray_count(strays) && status == STATUS_OK; index++) {
        const struct stray *stray = stray_at(strays, index);
        struct stored_table *table = engine_find_table(engine, stray->identity.storage_id);
        if (stray->identity.state != SSTABLE_WHOLE || table == NULL) {
            status = move_aside(engine, stray, error);
        } else if (!adopt(engine, table, stray->identity.summary)) {
            status = error_no_memory(error);
        }
    }
    return status;
}
