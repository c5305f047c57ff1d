#include "engine/originals.h"

#include <stdio.h>
#include <sys/param.h>

static enum status choose_name(struct filesystem *filesystem, const char *path,
                               char target[FILE_PATH_BYTES], struct error *error) {
    const char *slash = strrchr(path, '/');
    const char *name = slash == NULL ? path : slash + 1;
    snprintf(target, FILE_PATH_BYTES, CHECK_ORIGINALS_FOLDER "/%s", name);

    enum status status = filesystem->make_folder(filesystem, CHECK_ORIGINALS_FOLDER, error);
    for (unsigned number = 2; status == STATUS_OK; number++) {
        struct file *earlier = NULL;
        status = filesystem->open(filesystem, target, FILE_READ, &earlier, error);
        if (status == STATUS_NOT_FOUND) {
            return STATUS_OK;
        }
        file_close(earlier);
        snprintf(target, FILE_PATH_BYTES, CHECK_ORIGINALS_FOLDER "/%s.%u", name, number);
    }
    return status;
}

static enum status copy_pages(struct file *source, struct file *target, struct error *error) {
    struct filesystem *filesystem = source->filesystem;
    uint64_t size_bytes = 0;
    enum status status = filesystem->size(source, &size_bytes, error);
    for (uint64_t offset = 0; status == STATUS_OK && offset < size_bytes;
         offset += FILE_PAGE_BYTES) {
        uint8_t page[FILE_PAGE_BYTES];
        size_t length = MIN(size_bytes - offset, sizeof(page));
        if (filesystem->read(source, offset, page, length, error) != STATUS_OK) {
            memset(page, 0, length);
        }
        status = filesystem->write(target, offset, (struct bytes){page, length}, error);
    }
    return status == STATUS_OK ? filesystem->sync(target, error) : status;
}

static enum status sync_names(struct filesystem *filesystem, struct error *error) {
    enum status status = filesystem->sync_folder(filesystem, CHECK_ORIGINALS_FOLDER, error);
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, ".", error) : status;
}

enum status originals_move(struct filesystem *filesystem, const char *path, struct error *error) {
    char name[FILE_PATH_BYTES];
    enum status status = choose_name(filesystem, path, name, error);
    if (status == STATUS_OK) {
        status = filesystem->rename(filesystem, path, name, error);
    }
    return status == STATUS_OK ? sync_names(filesystem, error) : status;
}

enum status originals_keep(struct filesystem *filesystem, const char *path, struct error *error) {
    struct file *source;
    enum status status = filesystem->open(filesystem, path, FILE_READ, &source, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }

    struct file *target = NULL;
    char name[FILE_PATH_BYTES];
    status = choose_name(filesystem, path, name, error);
    if (status == STATUS_OK) {
        status = filesystem->open(filesystem, name, FILE_CREATE, &target, error);
    }
    if (status == STATUS_OK) {
        status = copy_pages(source, target, error);
    }
    if (status == STATUS_OK) {
        status = sync_names(filesystem, error);
    }
    file_close(source);
    file_close(target);
    return status;
}
