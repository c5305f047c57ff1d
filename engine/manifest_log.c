/*
 * The log of the manifest's edits. Each is padded to whole sectors, so that a torn write cannot
 * harm the one before, and written twice, so that damage to the last is not taken for a torn write.
 *
 *   0        4         8          16       24       28
 *   +--------+---------+----------+--------+--------+-- .. --+-----+
 *   | "SDBE" | version | checksum | number | length |  edit  | pad |
 *   +--------+---------+----------+--------+--------+-- .. --+-----+
 *
 * The checksum is XXH3 of the number, the length and the edit, seeded with the folder's salt. After
 * a snapshot the log starts over at offset 0; what is left beyond has lower numbers, and is
 * ignored.
 */
#include "engine/manifest.h"

#include <stdlib.h>
#include <xxhash.h>

#define EDIT_MAGIC "SDBE"

enum {
    CHECKSUM_OFFSET = 8,
    NUMBER_OFFSET = 16,
    LENGTH_OFFSET = 24,
    HEADER_BYTES = 28,
    COPY_COUNT = 2,
};

static size_t padded_bytes(const struct filesystem *filesystem, size_t edit_bytes) {
    return roundup(HEADER_BYTES + edit_bytes, filesystem->sector_bytes);
}

static uint64_t checksum(const uint8_t *record, size_t edit_bytes, uint64_t salt) {
    return XXH3_64bits_withSeed(record + NUMBER_OFFSET, HEADER_BYTES - NUMBER_OFFSET + edit_bytes,
                                salt);
}

size_t manifest_log_room_bytes(const struct filesystem *filesystem, size_t edit_bytes) {
    return COPY_COUNT * padded_bytes(filesystem, edit_bytes);
}

static void encode(const struct manifest_edit *edit, uint8_t *pages, size_t size_bytes) {
    memset(pages, 0, size_bytes);
    file_signature_store(pages, EDIT_MAGIC);
    store_u64(pages + NUMBER_OFFSET, edit->number);
    store_u32(pages + LENGTH_OFFSET, (uint32_t)edit->contents.length);
    bytes_copy_to(pages + HEADER_BYTES, edit->contents);
    store_u64(pages + CHECKSUM_OFFSET, checksum(pages, edit->contents.length, edit->salt));
    memcpy(pages + size_bytes, pages, size_bytes);
}

static enum status make_durable(struct file *file, bool must_sync_name, struct error *error) {
    enum status status = file->filesystem->sync(file, error);
    if (status == STATUS_OK && must_sync_name) {
        status = file->filesystem->sync_folder(file->filesystem, ".", error);
    }
    return status == STATUS_OK ? STATUS_OK : STATUS_IO_ERROR;
}

enum status manifest_log_append(struct filesystem *filesystem, const struct manifest_edit *edit,
                                struct error *error) {
    size_t size_bytes = manifest_log_room_bytes(filesystem, edit->contents.length);
    uint8_t *pages = aligned_alloc(filesystem->sector_bytes, size_bytes);
    if (pages == NULL) {
        return error_no_memory(error);
    }
    encode(edit, pages, size_bytes / COPY_COUNT);

    struct file *file = NULL;
    enum status status = filesystem->open(filesystem, MANIFEST_LOG_PATH, FILE_LOG, &file, error);
    if (status == STATUS_OK) {
        status = filesystem->write(file, edit->offset, (struct bytes){pages, size_bytes}, error);
    }
    if (status == STATUS_OK) {
        status = make_durable(file, edit->must_sync_name, error);
    }
    file_close(file);
    free(pages);
    return status;
}

/* False unless a sound one starts there. */
static bool decode(struct bytes log, struct manifest_edit *edit) {
    struct byte_reader source = byte_reader_of(log);
    byte_reader_take(&source, edit->offset + CHECKSUM_OFFSET);
    uint64_t expected = byte_reader_take_u64(&source);
    edit->number = byte_reader_take_u64(&source);
    edit->contents = byte_reader_take(&source, byte_reader_take_u32(&source));
    return !source.failed && memcmp(log.data + edit->offset, EDIT_MAGIC, FILE_MAGIC_BYTES) == 0 &&
           expected == checksum(log.data + edit->offset, edit->contents.length, edit->salt);
}

static enum status apply(struct engine *engine, const struct manifest_edit *edit,
                         struct error *error) {
    struct manifest_state *manifest = &engine->manifest;
    if (edit->number > manifest->number + 1 || manifest->number == MANIFEST_UNNUMBERED) {
        manifest->later_number = MAX(manifest->later_number, edit->number);
        return STATUS_OK;
    }

    if (edit->number == manifest->number + 1) {
        struct byte_reader source = byte_reader_of(edit->contents);
        if (!manifest_take_edit(engine, &source)) {
            return error_no_memory(error);
        }
        if (source.failed) {
            return error_set(error, STATUS_CORRUPT,
                             "an edit in " MANIFEST_LOG_PATH " is malformed");
        }
        manifest->number++;

        /* The edit may have been written on a disk with smaller sectors. */
        const struct filesystem *filesystem = engine->options.filesystem;
        manifest->log_bytes = roundup(edit->offset, filesystem->sector_bytes) +
                              manifest_log_room_bytes(filesystem, edit->contents.length);
    }
    return STATUS_OK;
}

/* What a killed process wrote may still be only in the page cache. */
static enum status read_durably(struct filesystem *filesystem, struct buffer *log,
                                struct error *error) {
    struct file *file = NULL;
    enum status status = filesystem->open(filesystem, MANIFEST_LOG_PATH, FILE_READ, &file, error);
    if (status == STATUS_OK) {
        status = filesystem->sync(file, error);
        file_close(file);
    }
    return status == STATUS_OK ? file_read_whole(filesystem, MANIFEST_LOG_PATH, log, error)
                               : status;
}

enum status manifest_log_replay(struct engine *engine, struct error *error) {
    struct buffer log = {0};
    enum status status = read_durably(engine->options.filesystem, &log, error);
    for (size_t offset = 0; status == STATUS_OK && offset < log.length; offset += FILE_PAGE_BYTES) {
        struct manifest_edit edit = {.salt = engine->salt, .offset = offset};
        status = decode(buffer_bytes(&log), &edit) ? apply(engine, &edit, error) : STATUS_OK;
    }
    engine->manifest.has_log = status == STATUS_OK;

    /* Growing it would fill up its last sector, and a torn write could take the edits in that. */
    engine->manifest.should_end_log = log.length % engine->options.filesystem->sector_bytes != 0;
    buffer_free(&log);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}
