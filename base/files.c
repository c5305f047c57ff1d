#include "base/files.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct file_path file_family_path(const struct file_family *family, uint64_t number) {
    struct file_path path;
    snprintf(path.text, sizeof(path.text), "%s/%010" PRIu64 "%s", family->folder, number,
             family->suffix);
    return path;
}

static int compare_numbers(const void *left, const void *right) {
    uint64_t left_number = *(const uint64_t *)left;
    uint64_t right_number = *(const uint64_t *)right;
    return (left_number > right_number) - (left_number < right_number);
}

void file_family_sort(struct buffer *numbers) {
    if (numbers->length > 0) {
        qsort(numbers->data, BUFFER_COUNT(numbers, uint64_t), sizeof(uint64_t), compare_numbers);
    }
}

enum status file_family_list(const struct file_family *family, struct filesystem *filesystem,
                             struct buffer *numbers, struct error *error) {
    struct buffer names = {0};
    enum status status = filesystem->list(filesystem, family->folder, &names, error);

    for (size_t offset = 0; status == STATUS_OK && offset < names.length;) {
        const char *name = (const char *)names.data + offset;
        uint64_t number = strtoull(name, NULL, 10);
        struct file_path path = file_family_path(family, number);
        if (strcmp(path.text + strlen(family->folder) + 1, name) == 0) {
            buffer_append(numbers, &number, sizeof(number));
        }
        offset += strlen(name) + 1;
    }
    buffer_free(&names);

    file_family_sort(numbers);
    return numbers->failed ? error_no_memory(error) : status;
}

size_t file_family_find(const struct buffer *numbers, uint64_t number) {
    const uint64_t *items = BUFFER_ITEMS(numbers, const uint64_t);
    const uint64_t *found = items == NULL ? NULL
                                          : bsearch(&number, items, BUFFER_COUNT(numbers, uint64_t),
                                                    sizeof(number), compare_numbers);
    return found == NULL ? SIZE_MAX : (size_t)(found - items);
}

enum status file_read_whole(struct filesystem *filesystem, const char *path,
                            struct buffer *contents, struct error *error) {
    struct file *file;
    enum status status = filesystem->open(filesystem, path, FILE_READ, &file, error);
    if (status != STATUS_OK) {
        return status;
    }

    uint64_t size_bytes;
    status = filesystem->size(file, &size_bytes, error);
    if (status == STATUS_OK) {
        buffer_clear(contents);
        uint8_t *target = buffer_extend(contents, size_bytes);
        status = target == NULL ? error_no_memory(error)
                                : filesystem->read(file, 0, target, size_bytes, error);
    }
    file_close(file);
    return status;
}

enum status file_write_whole(struct filesystem *filesystem, const char *path, struct bytes contents,
                             struct error *error) {
    struct file *file;
    enum status status = filesystem->open(filesystem, path, FILE_CREATE, &file, error);
    if (status != STATUS_OK) {
        return status;
    }

    status = filesystem->write(file, 0, contents, error);
    if (status == STATUS_OK) {
        status = filesystem->sync(file, error);
    }
    file_close(file);
    return status;
}

void file_discard(struct filesystem *filesystem, const char *path) {
    struct error error;
    enum status status = filesystem->remove(filesystem, path, &error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        log_warning("%s", error.message);
    }
}

void file_signature_store(uint8_t *target, const char *magic) {
    memcpy(target, magic, FILE_MAGIC_BYTES);
    store_u32(target + FILE_MAGIC_BYTES, FILE_FORMAT_VERSION);
}

enum status file_signature_check(struct byte_reader *reader, const char *magic,
                                 struct error *error) {
    struct bytes found = byte_reader_take(reader, FILE_MAGIC_BYTES);
    uint32_t version = byte_reader_take_u32(reader);
    if (reader->failed || !bytes_equal(found, bytes_of_text(magic))) {
        return error_set(error, STATUS_CORRUPT, "it does not start with \"%s\"", magic);
    }
    if (version == 0) { /* No release wrote it, but a torn write leaves it. */
        return error_set(error, STATUS_CORRUPT, "it has no format version");
    }
    if (version > FILE_FORMAT_VERSION) {
        return error_set(error, STATUS_INVALID,
                         "it has format version %" PRIu32
                         ", but this stationdb reads up to version %d; "
                         "use the release that wrote it, or a newer one",
                         version, FILE_FORMAT_VERSION);
    }
    return STATUS_OK;
}
