#include "engine/manifest.h"

#include <limits.h>
#include <stdlib.h>
#include <xxhash.h>

#define MANIFEST_MAGIC "SDBM"
#define NEXT_MANIFEST_PATH "manifest.next"

/* Mending takes time by the square of the size: about half a minute for this much. */
enum {
    MOST_MENDED_BYTES = 256 * 1024
};

static void append_table(struct buffer *target, const struct stored_table *table) {
    const struct source_list *sources = &table->sources->list;
    const struct table_settings *settings = sources->settings;
    buffer_append_varint(target, table->storage_id);
    buffer_append_varint(target, (uint64_t)settings->window_seconds);
    buffer_append_varint(target, (uint64_t)settings->gc_grace_seconds);
    buffer_append_u64(target, table->flushed_position);

    buffer_append_varint(target, settings->dropped_column_count);
    for (size_t index = 0; index < settings->dropped_column_count; index++) {
        buffer_append_varint(target, settings->dropped_column_ids[index]);
    }

    buffer_append_varint(target, sources->file_count);
    for (size_t index = 0; index < sources->file_count; index++) {
        summary_append(target, &sources->files[index].summary);
    }
}

void manifest_encode(const struct engine *engine, uint64_t replay_position, struct buffer *target) {
    uint8_t signature[FILE_SIGNATURE_BYTES];
    file_signature_store(signature, MANIFEST_MAGIC);
    buffer_clear(target);
    buffer_append(target, signature, sizeof(signature));

    buffer_append_u64(target, engine->salt);
    buffer_append_u64(target, engine->next_storage_id);
    buffer_append_u64(target, engine->next_file_number);
    buffer_append_u64(target, replay_position);
    buffer_append_u64(target, (uint64_t)engine->clock_guard.wall_seconds);
    buffer_append_sized(target, buffer_bytes(&engine->catalog));

    buffer_append_varint(target, engine->table_count);
    for (size_t index = 0; index < engine->table_count; index++) {
        append_table(target, &engine->tables[index]);
    }
    buffer_append_u64(target, XXH3_64bits(target->data, target->length));
}

enum status manifest_store(struct filesystem *filesystem, struct bytes contents,
                           struct error *error) {
    enum status status = file_write_whole(filesystem, NEXT_MANIFEST_PATH, contents, error);
    if (status == STATUS_OK) {
        status = filesystem->rename(filesystem, NEXT_MANIFEST_PATH, MANIFEST_PATH, error);
    }
    if (status != STATUS_OK) {
        return status;
    }
    return filesystem->sync_folder(filesystem, ".", error) == STATUS_OK ? STATUS_OK
                                                                        : STATUS_IO_ERROR;
}

enum status manifest_store_now(const struct engine *engine, struct error *error) {
    struct buffer contents = {0};
    manifest_encode(engine, engine_replay_position(engine), &contents);
    enum status status = contents.failed ? error_no_memory(error)
                                         : manifest_store(engine->options.filesystem,
                                                          buffer_bytes(&contents), error);
    buffer_free(&contents);
    return status;
}

static bool has_sound_checksum(struct bytes contents) {
    size_t checked_bytes = contents.length - sizeof(uint64_t);
    return contents.length >= sizeof(uint64_t) &&
           load_u64(contents.data + checked_bytes) == XXH3_64bits(contents.data, checked_bytes);
}

bool manifest_mend(struct buffer *contents, size_t *offset_out) {
    if (contents->length > MOST_MENDED_BYTES || has_sound_checksum(buffer_bytes(contents))) {
        return false;
    }

    for (size_t bit = 0; bit < contents->length * CHAR_BIT; bit++) {
        *offset_out = bit / CHAR_BIT;
        contents->data[*offset_out] ^= 1U << bit % CHAR_BIT;
        if (has_sound_checksum(buffer_bytes(contents))) {
            return true;
        }
        contents->data[*offset_out] ^= 1U << bit % CHAR_BIT;
    }
    return false;
}

static bool take_files(struct engine *engine, struct byte_reader *source,
                       struct source_set *sources, size_t count) {
    for (size_t index = 0; index < count && !source->failed; index++) {
        struct file_source file = {0};
        summary_take(source, &file.summary);
        if (!summary_is_sound(&file.summary) ||
            (uint64_t)file.summary.number >= engine->next_file_number) {
            byte_reader_fail(source);
        }

        struct held_file *held = held_file_create(engine, (uint64_t)file.summary.number);
        if (held == NULL) {
            return false;
        }
        file.table = &held->table;
        source_set_add_file(sources, &file);
        held_file_release(held);
    }
    return true;
}

/* False when out of memory. */
static bool take_table(struct engine *engine, struct byte_reader *source,
                       struct stored_table *table) {
    struct table_settings settings;
    settings.storage_id = table->storage_id = byte_reader_take_varint(source);
    settings.window_seconds = (int64_t)byte_reader_take_varint(source);
    settings.gc_grace_seconds = (int64_t)byte_reader_take_varint(source);
    table->flushed_position = byte_reader_take_u64(source);
    if (table->storage_id >= engine->next_storage_id ||
        (table > engine->tables && table->storage_id <= table[-1].storage_id) ||
        settings.window_seconds < 0 || settings.gc_grace_seconds < 0) {
        byte_reader_fail(source);
    }

    struct buffer dropped = {0};
    settings.dropped_column_count = byte_reader_take_count(source);
    for (size_t index = 0; index < settings.dropped_column_count; index++) {
        uint32_t column_id = (uint32_t)byte_reader_take_varint(source);
        buffer_append(&dropped, &column_id, sizeof(column_id));
    }
    settings.dropped_column_ids = BUFFER_ITEMS(&dropped, const uint32_t);

    size_t file_count = byte_reader_take_count(source);
    table->sources = dropped.failed ? NULL : source_set_create(engine, &settings, 0, file_count);
    buffer_free(&dropped);
    return table->sources != NULL && take_files(engine, source, table->sources, file_count);
}

/* Merges name their inputs by number, and unlink them afterwards, so a file has one owner. */
static enum status refuse_repeated_files(const struct engine *engine, struct error *error) {
    struct buffer numbers = {0};
    for (size_t position = 0; position < engine->table_count; position++) {
        const struct source_list *sources = &engine->tables[position].sources->list;
        for (size_t index = 0; index < sources->file_count; index++) {
            buffer_append(&numbers, &sources->files[index].table->number, sizeof(uint64_t));
        }
    }
    file_family_sort(&numbers);

    enum status status = numbers.failed ? error_no_memory(error) : STATUS_OK;
    const uint64_t *sorted = BUFFER_ITEMS(&numbers, const uint64_t);
    for (size_t index = 1; status == STATUS_OK && index < BUFFER_COUNT(&numbers, uint64_t);
         index++) {
        if (sorted[index] == sorted[index - 1]) {
            status = error_set(error, STATUS_CORRUPT, "it is malformed: it lists %s twice",
                               file_family_path(&sstable_files, sorted[index]).text);
        }
    }
    buffer_free(&numbers);
    return status;
}

static enum status take_state(struct engine *engine, struct byte_reader *source,
                              int64_t *wall_seconds_out, struct error *error) {
    engine->salt = byte_reader_take_u64(source);
    engine->next_storage_id = byte_reader_take_u64(source);
    engine->next_file_number = byte_reader_take_u64(source);
    engine->applied_position = byte_reader_take_u64(source);
    *wall_seconds_out = (int64_t)byte_reader_take_u64(source);
    buffer_assign(&engine->catalog, byte_reader_take_sized(source));

    size_t table_count = byte_reader_take_count(source);
    engine->table_count = 0;
    engine->tables = calloc(table_count + 1, sizeof(*engine->tables));
    bool has_memory = engine->tables != NULL && !engine->catalog.failed;
    while (has_memory && engine->table_count < table_count && !source->failed) {
        has_memory = take_table(engine, source, &engine->tables[engine->table_count++]);
    }

    if (!has_memory) {
        return error_no_memory(error);
    }
    return source->failed ? error_set(error, STATUS_CORRUPT, "it is malformed")
                          : refuse_repeated_files(engine, error);
}

static enum status decode(struct engine *engine, struct bytes contents, int64_t *wall_seconds_out,
                          struct error *error) {
    size_t checked_bytes = contents.length - MIN(contents.length, sizeof(uint64_t));
    struct byte_reader source = byte_reader_of((struct bytes){contents.data, checked_bytes});
    enum status status = file_signature_check(&source, MANIFEST_MAGIC, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (!has_sound_checksum(contents)) {
        return error_set(error, STATUS_CORRUPT,
                         "checksum mismatch; restore a backup (`stationdb check --salvage` can "
                         "mend no more than one flipped bit in this file)");
    }
    return take_state(engine, &source, wall_seconds_out, error);
}

enum status manifest_decode(struct engine *engine, struct bytes contents, int64_t *wall_seconds_out,
                            struct error *error) {
    enum status status = decode(engine, contents, wall_seconds_out, error);
    return status == STATUS_OK ? status
                               : error_wrap(error, status, "reading the file " MANIFEST_PATH);
}

enum status manifest_load(struct engine *engine, int64_t *wall_seconds_out, struct error *error) {
    struct buffer contents = {0};
    enum status status =
        file_read_whole(engine->options.filesystem, MANIFEST_PATH, &contents, error);
    if (status == STATUS_OK) {
        status = manifest_decode(engine, buffer_bytes(&contents), wall_seconds_out, error);
    }
    buffer_free(&contents);
    return status;
}
