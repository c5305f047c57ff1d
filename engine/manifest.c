#include "engine/manifest.h"

#include <limits.h>
#include <xxhash.h>

#define MANIFEST_MAGIC "SDBM"
#define NEXT_MANIFEST_PATH "manifest.next"

/* Mending takes time by the square of the size: about half a minute for this much. */
enum {
    MOST_MENDED_BYTES = 256 * 1024
};

void manifest_encode(const struct engine *engine, uint64_t replay_position, uint64_t number,
                     struct buffer *target) {
    uint8_t signature[FILE_SIGNATURE_BYTES];
    file_signature_store(signature, MANIFEST_MAGIC);
    buffer_clear(target);
    buffer_append(target, signature, sizeof(signature));
    buffer_append_u64(target, engine->salt);
    buffer_append_u64(target, number);
    manifest_append_edit(engine, replay_position, true, target);
    buffer_append_u64(target, XXH3_64bits(target->data, target->length));
}

/* No promise rests on the copy, so it is not synced, and one that is torn is ignored. */
static void store_copy(struct filesystem *filesystem, struct bytes contents) {
    struct file *file = NULL;
    struct error ignored;
    if (filesystem->open(filesystem, MANIFEST_COPY_PATH, FILE_CREATE, &file, &ignored) ==
        STATUS_OK) {
        filesystem->write(file, 0, contents, &ignored);
        file_close(file);
    }
}

enum status manifest_store(struct filesystem *filesystem, struct bytes contents,
                           struct error *error) {
    enum status status = file_write_whole(filesystem, NEXT_MANIFEST_PATH, contents, error);
    if (status == STATUS_OK) {
        status = filesystem->rename(filesystem, NEXT_MANIFEST_PATH, MANIFEST_PATH, error);
    }
    if (status != STATUS_OK) {
        file_discard(filesystem, NEXT_MANIFEST_PATH);
        return status;
    }
    if (filesystem->sync_folder(filesystem, ".", error) != STATUS_OK) {
        return STATUS_IO_ERROR;
    }

    store_copy(filesystem, contents);
    return STATUS_OK;
}

enum status manifest_store_now(struct engine *engine, struct error *error) {
    struct manifest_state *manifest = &engine->manifest;
    struct buffer contents = {0};
    manifest->number = MAX(manifest->number, manifest->later_number) + 1;
    manifest_encode(engine, engine_replay_position(engine), manifest->number, &contents);
    manifest->snapshot_bytes = contents.length;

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

static bool is_of_format1(struct bytes contents) {
    return load_u32(contents.data + FILE_MAGIC_BYTES) == 1;
}

bool manifest_read_number(struct bytes contents, uint64_t *number_out) {
    struct byte_reader source = byte_reader_of(contents);
    byte_reader_take(&source, FILE_SIGNATURE_BYTES + sizeof(uint64_t));
    uint64_t number = byte_reader_take_u64(&source);
    bool is_sound = !source.failed && has_sound_checksum(contents);
    *number_out = is_sound && !is_of_format1(contents) ? number : MANIFEST_UNNUMBERED;
    return is_sound;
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

static enum status take_snapshot(struct engine *engine, struct bytes contents,
                                 struct error *error) {
    size_t checked_bytes = contents.length - MIN(contents.length, sizeof(uint64_t));
    struct byte_reader source = byte_reader_of((struct bytes){contents.data, checked_bytes});
    enum status status = file_signature_check(&source, MANIFEST_MAGIC, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (!manifest_read_number(contents, &engine->manifest.number)) {
        return error_set(error, STATUS_CORRUPT, "checksum mismatch; " SALVAGE_ADVICE);
    }

    engine->manifest.snapshot_bytes = contents.length;
    engine->salt = byte_reader_take_u64(&source);
    byte_reader_take(&source, is_of_format1(contents) ? 0 : sizeof(uint64_t));
    if (!(is_of_format1(contents) ? manifest_take_format1 : manifest_take_edit)(engine, &source)) {
        return error_no_memory(error);
    }
    return source.failed ? error_set(error, STATUS_CORRUPT, "it is malformed") : STATUS_OK;
}

enum status manifest_decode_snapshot(struct engine *engine, struct bytes contents,
                                     struct error *error) {
    enum status status = take_snapshot(engine, contents, error);
    return status == STATUS_OK ? refuse_repeated_files(engine, error) : status;
}

enum status manifest_decode(struct engine *engine, struct bytes contents, struct error *error) {
    enum status status = take_snapshot(engine, contents, error);
    if (status == STATUS_OK) {
        status = manifest_log_replay(engine, error);
    }
    if (status == STATUS_OK) {
        status = refuse_repeated_files(engine, error);
    }
    if (status != STATUS_OK) {
        return error_wrap(error, status, "reading the file " MANIFEST_PATH);
    }

    buffer_assign(&engine->manifest.catalog, buffer_bytes(&engine->catalog));
    return engine->manifest.catalog.failed ? error_no_memory(error) : STATUS_OK;
}

/* The copy is written after the snapshot is durable, so it is never the later one by a crash. */
static void note_copy(struct engine *engine, struct buffer *contents) {
    struct error ignored;
    uint64_t number = 0;
    if (file_read_whole(engine->options.filesystem, MANIFEST_COPY_PATH, contents, &ignored) ==
            STATUS_OK &&
        manifest_read_number(buffer_bytes(contents), &number)) {
        engine->manifest.later_number = MAX(engine->manifest.later_number, number);
    }
}

enum status manifest_load(struct engine *engine, struct error *error) {
    struct buffer contents = {0};
    enum status status =
        file_read_whole(engine->options.filesystem, MANIFEST_PATH, &contents, error);
    if (status == STATUS_OK) {
        status = manifest_decode(engine, buffer_bytes(&contents), error);
    }
    if (status == STATUS_OK) {
        note_copy(engine, &contents);
    }
    buffer_free(&contents);
    return status;
}
