#include "tests/support/simulated_disk.h"

#include "base/byte_reader.h"
#include "tests/support/faults.h"

#include <assert.h>
#include <bsd/string.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    SECTOR_BYTES = 512
};

struct node {
    struct buffer contents;
    struct buffer synced;
    bool is_dirty; /* Otherwise the contents are durable, with any damage that a test did. */
};

struct name {
    char path[FILE_PATH_BYTES];
    struct node *node; /* NULL once removed. */
    struct node *synced_node;
};

struct open_file {
    struct file file;
    struct node *node;
    bool is_log;
};

static struct simulated_disk *disk_of(struct filesystem *filesystem) {
    return CONTAINER_OF(filesystem, struct simulated_disk, filesystem);
}

static struct node *node_of(struct file *file) {
    return CONTAINER_OF(file, struct open_file, file)->node;
}

static struct name *names_of(const struct simulated_disk *disk) {
    return BUFFER_ITEMS(&disk->names, struct name);
}

static size_t name_count(const struct simulated_disk *disk) {
    return BUFFER_COUNT(&disk->names, struct name);
}

static bool starts_with(const char *path, const char *prefix) {
    return strncmp(path, prefix, strlen(prefix)) == 0;
}

/* Keeps the names sorted. The result is valid until the next call. */
static struct name *find_or_add_name(struct simulated_disk *disk, const char *path) {
    size_t index = 0;
    while (index < name_count(disk) && strcmp(names_of(disk)[index].path, path) < 0) {
        index++;
    }
    if (index == name_count(disk) || strcmp(names_of(disk)[index].path, path) != 0) {
        buffer_extend(&disk->names, sizeof(struct name));
        struct name *name = &names_of(disk)[index];
        memmove(name + 1, name, (name_count(disk) - index - 1) * sizeof(*name));
        *name = (struct name){0};
        strlcpy(name->path, path, sizeof(name->path));
    }
    return &names_of(disk)[index];
}

static struct node *add_node(struct simulated_disk *disk) {
    struct node *node = calloc(1, sizeof(*node));
    assert(node != NULL);
    buffer_append(&disk->nodes, &node, sizeof(struct node *));
    return node;
}

/* A process that has lost its power runs on only to free its memory, and changes nothing more. */
static int start_change(struct simulated_disk *disk) {
    if (disk->changes_until_cut > 0 && --disk->changes_until_cut == 0) {
        disk->after_cut =
            disk->is_cut_a_kill ? simulated_disk_copy(disk) : simulated_disk_cut_power(disk);
    }
    if (disk->after_cut != NULL) {
        return EROFS;
    }
    return fault_strikes(&faults.disk) ? faults.disk_errno : 0;
}

static enum status check_change(struct simulated_disk *disk, const char *action, const char *path,
                                struct error *error) {
    int code = start_change(disk);
    return code == 0 ? STATUS_OK : error_from_errno(error, code, action, path);
}

static enum status check_read(const char *path, struct error *error) {
    return fault_strikes(&faults.disk) ? error_from_errno(error, EIO, "reading", path) : STATUS_OK;
}

static enum status open_file(struct filesystem *filesystem, const char *path, enum file_mode mode,
                             struct file **file_out, struct error *error) {
    ALLOCATIONS_MAY_FAIL(false);
    struct simulated_disk *disk = disk_of(filesystem);
    enum status status =
        mode == FILE_READ ? check_read(path, error) : check_change(disk, "opening", path, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct name *name = find_or_add_name(disk, path);
    if (name->node == NULL && mode == FILE_READ) {
        return error_from_errno(error, ENOENT, "opening", path);
    }
    if (name->node == NULL) {
        name->node = add_node(disk);
    }
    if (mode == FILE_CREATE) {
        buffer_clear(&name->node->contents);
        name->node->is_dirty = true;
    }

    struct open_file *open = malloc(sizeof(*open));
    assert(open != NULL);
    *open = (struct open_file){{filesystem, -1, ""}, name->node, mode == FILE_LOG};
    strlcpy(open->file.path, path, sizeof(open->file.path));
    *file_out = &open->file;
    return STATUS_OK;
}

static void close_file(struct file *file) {
    free(CONTAINER_OF(file, struct open_file, file));
}

static enum status file_size(struct file *file, uint64_t *size_out, struct error *error) {
    *size_out = node_of(file)->contents.length;
    return check_read(file->path, error);
}

static enum status read_file(struct file *file, uint64_t offset, void *target, size_t length,
                             struct error *error) {
    struct byte_reader reader = byte_reader_of(buffer_bytes(&node_of(file)->contents));
    byte_reader_take(&reader, offset);
    bytes_copy_to(target, byte_reader_take(&reader, length));
    disk_of(file->filesystem)->table_read_count += starts_with(file->path, "tables/");
    return reader.failed ? error_set(error, STATUS_CORRUPT, "%s ends early", file->path)
                         : check_read(file->path, error);
}

static void grow_with_zeros(struct buffer *contents, size_t length) {
    if (length > contents->length) {
        size_t extra_bytes = length - contents->length;
        memset(buffer_extend(contents, extra_bytes), 0, extra_bytes);
    }
}

static bool has_room(const struct simulated_disk *disk, const struct node *node, size_t end) {
    return disk->capacity_bytes == 0 || end <= node->contents.length ||
           simulated_disk_bytes(disk, "") + end - node->contents.length <= disk->capacity_bytes;
}

/* Space runs out at a page's edge. Any other failure may strike anywhere, even past the end. */
static size_t short_write_bytes(struct seeded *random, size_t length, int code) {
    size_t written_bytes = seeded_below(random, (unsigned)length + 1);
    if (code == ENOSPC) {
        return MIN(written_bytes, length - 1) / FILE_PAGE_BYTES * FILE_PAGE_BYTES;
    }
    return seeded_one_in(random, 4) ? length : written_bytes;
}

static enum status write_file(struct file *file, uint64_t offset, struct bytes data,
                              struct error *error) {
    ALLOCATIONS_MAY_FAIL(false);
    struct simulated_disk *disk = disk_of(file->filesystem);
    struct node *node = node_of(file);
    assert(!CONTAINER_OF(file, struct open_file, file)->is_log ||
           (offset | data.length | (uintptr_t)data.data) % disk->filesystem.sector_bytes == 0);
    int code = start_change(disk);
    if (code == 0 && !has_room(disk, node, offset + data.length)) {
        code = ENOSPC;
    }
    if (code != 0) {
        data.length = short_write_bytes(disk->random, data.length, code);
    }

    if (data.length > 0 && has_room(disk, node, offset + data.length)) {
        grow_with_zeros(&node->contents, offset + data.length);
        bytes_copy_to(node->contents.data + offset, data);
        node->is_dirty = true;
    }
    return code == 0 ? STATUS_OK : error_from_errno(error, code, "writing", file->path);
}

/* A large sector that was being written may be lost whole, with what was synced in it before. */
static void tear_large_sectors(const struct simulated_disk *disk, const struct node *node,
                               struct buffer *survivor) {
    size_t sector_bytes = disk->filesystem.sector_bytes;
    size_t end = MIN(survivor->length, node->contents.length);
    for (size_t start = 0; sector_bytes > FILE_PAGE_BYTES && start < end; start += sector_bytes) {
        size_t length = MIN(node->contents.length - start, sector_bytes);
        bool is_synced =
            start + length <= node->synced.length &&
            memcmp(node->contents.data + start, node->synced.data + start, length) == 0;
        if (!is_synced && seeded_one_in(disk->random, 4)) {
            memset(survivor->data + start, 0, MIN(length, end - start));
        }
    }
}

static void copy_surviving_bytes(const struct simulated_disk *disk, const struct node *node,
                                 struct buffer *survivor) {
    struct seeded *random = disk->random;
    buffer_assign(survivor, buffer_bytes(node->is_dirty ? &node->synced : &node->contents));
    if (!node->is_dirty) {
        return;
    }

    unsigned loss_in_four = seeded_below(random, 5);
    if (loss_in_four == 0) {
        survivor->length = MIN(survivor->length, node->contents.length);
    }
    for (size_t start = 0; start < node->contents.length; start += SECTOR_BYTES) {
        size_t length = MIN(node->contents.length - start, (size_t)SECTOR_BYTES);
        if (seeded_below(random, 4) >= loss_in_four) {
            grow_with_zeros(survivor, start + length);
            memcpy(survivor->data + start, node->contents.data + start, length);
        }
    }
    tear_large_sectors(disk, node, survivor);
}

static enum status start_sync(struct simulated_disk *disk, const char *path, struct error *error) {
    disk->sync_count++;
    if (disk->failing_sync_path != NULL && starts_with(path, disk->failing_sync_path)) {
        return error_from_errno(error, EIO, "syncing", path);
    }
    return check_change(disk, "syncing", path, error);
}

/* As on Linux, a failed sync gives up what it could not write, and the next one succeeds. */
static enum status sync_file(struct file *file, struct error *error) {
    ALLOCATIONS_MAY_FAIL(false);
    struct simulated_disk *disk = disk_of(file->filesystem);
    struct node *node = node_of(file);
    enum status status = start_sync(disk, file->path, error);
    if (status != STATUS_OK) {
        struct buffer survivor = {0};
        copy_surviving_bytes(disk, node, &survivor);
        buffer_free(&node->contents);
        node->contents = survivor;
    }

    buffer_assign(&node->synced, buffer_bytes(&node->contents));
    node->is_dirty = false;
    return status;
}

static enum status take_node(struct simulated_disk *disk, const char *action, const char *path,
                             struct node **node_out, struct error *error) {
    enum status status = check_change(disk, action, path, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct name *name = find_or_add_name(disk, path);
    *node_out = name->node;
    name->node = NULL;
    return *node_out == NULL ? error_from_errno(error, ENOENT, action, path) : STATUS_OK;
}

static enum status rename_file(struct filesystem *filesystem, const char *from, const char *to,
                               struct error *error) {
    ALLOCATIONS_MAY_FAIL(false);
    struct node *node = NULL;
    enum status status = take_node(disk_of(filesystem), "renaming", from, &node, error);
    if (status == STATUS_OK) {
        find_or_add_name(disk_of(filesystem), to)->node = node;
    }
    return status;
}

static enum status remove_file(struct filesystem *filesystem, const char *path,
                               struct error *error) {
    ALLOCATIONS_MAY_FAIL(false);
    struct node *node;
    return take_node(disk_of(filesystem), "removing", path, &node, error);
}

/* A folder is an empty file, whose name can be lost like any other. */
static enum status make_folder(struct filesystem *filesystem, const char *path,
                               struct error *error) {
    ALLOCATIONS_MAY_FAIL(false);
    struct simulated_disk *disk = disk_of(filesystem);
    if (find_or_add_name(disk, path)->node != NULL) {
        return STATUS_OK;
    }

    enum status status = check_change(disk, "making", path, error);
    if (status == STATUS_OK) {
        find_or_add_name(disk, path)->node = add_node(disk);
    }
    return status;
}

/* The name within the folder, or NULL if the path lies elsewhere. */
static const char *name_in(const char *path, const char *folder) {
    const char *slash = strchr(path, '/');
    if (slash == NULL) {
        return strcmp(folder, ".") == 0 ? path : NULL;
    }
    return starts_with(path, folder) ? slash + 1 : NULL;
}

static enum status sync_folder(struct filesystem *filesystem, const char *path,
                               struct error *error) {
    ALLOCATIONS_MAY_FAIL(false);
    struct simulated_disk *disk = disk_of(filesystem);
    enum status status = start_sync(disk, path, error);
    size_t kept = 0;
    for (size_t index = 0; index < name_count(disk); index++) {
        struct name name = names_of(disk)[index];
        if (status == STATUS_OK && name_in(name.path, path) != NULL) {
            name.synced_node = name.node;
        }
        if (name.node != NULL || name.synced_node != NULL) {
            names_of(disk)[kept++] = name;
        }
    }
    disk->names.length = kept * sizeof(struct name);
    return status;
}

static enum status list_folder(struct filesystem *filesystem, const char *path,
                               struct buffer *names, struct error *error) {
    const struct simulated_disk *disk = disk_of(filesystem);
    for (size_t index = 0; index < name_count(disk); index++) {
        const char *name = name_in(names_of(disk)[index].path, path);
        if (name != NULL && names_of(disk)[index].node != NULL) {
            buffer_append(names, name, strlen(name) + 1);
        }
    }
    return names->failed ? error_no_memory(error) : check_read(path, error);
}

struct simulated_disk *simulated_disk_create(struct seeded *random) {
    struct simulated_disk *disk = calloc(1, sizeof(*disk));
    assert(disk != NULL);
    disk->random = random;
    disk->filesystem = (struct filesystem){open_file,   close_file,  file_size,   read_file,
                                           write_file,  sync_file,   rename_file, remove_file,
                                           make_folder, sync_folder, list_folder, FILE_PAGE_BYTES};
    return disk;
}

void simulated_disk_destroy(struct simulated_disk *disk) {
    for (size_t index = 0; index < BUFFER_COUNT(&disk->nodes, struct node *); index++) {
        struct node *node = BUFFER_ITEMS(&disk->nodes, struct node *)[index];
        buffer_free(&node->contents);
        buffer_free(&node->synced);
        free(node);
    }
    buffer_free(&disk->nodes);
    buffer_free(&disk->names);
    free(disk);
}

static bool has_folder_of(struct simulated_disk *disk, const char *path) {
    char folder[FILE_PATH_BYTES];
    size_t length = strcspn(path, "/");
    strlcpy(folder, path, length + 1);
    return path[length] == '\0' || find_or_add_name(disk, folder)->node != NULL;
}

struct simulated_disk *simulated_disk_cut_power(const struct simulated_disk *disk) {
    struct simulated_disk *after = simulated_disk_create(disk->random);
    after->filesystem.sector_bytes = disk->filesystem.sector_bytes;
    for (size_t index = 0; index < name_count(disk); index++) {
        const struct name *name = &names_of(disk)[index];
        const struct node *node = seeded_one_in(disk->random, 2) ? name->node : name->synced_node;
        if (node == NULL || !has_folder_of(after, name->path)) {
            continue;
        }

        struct node *survivor = add_node(after);
        copy_surviving_bytes(disk, node, &survivor->contents);
        buffer_assign(&survivor->synced, buffer_bytes(&survivor->contents));
        struct name *copy = find_or_add_name(after, name->path);
        copy->node = copy->synced_node = survivor;
    }
    return after;
}

static struct node *copy_node(struct simulated_disk *target, const struct node *node) {
    struct node *copy = node == NULL ? NULL : add_node(target);
    if (copy != NULL) {
        buffer_assign(&copy->contents, buffer_bytes(&node->contents));
        buffer_assign(&copy->synced, buffer_bytes(&node->synced));
        copy->is_dirty = node->is_dirty;
    }
    return copy;
}

struct simulated_disk *simulated_disk_copy(const struct simulated_disk *disk) {
    struct simulated_disk *copy = simulated_disk_create(disk->random);
    copy->filesystem.sector_bytes = disk->filesystem.sector_bytes;
    for (size_t index = 0; index < name_count(disk); index++) {
        struct name name = names_of(disk)[index];
        bool is_synced = name.synced_node == name.node;
        name.node = copy_node(copy, name.node);
        name.synced_node = is_synced ? name.node : copy_node(copy, name.synced_node);
        buffer_append(&copy->names, &name, sizeof(name));
    }
    return copy;
}

struct buffer *simulated_disk_file(const struct simulated_disk *disk, const char *prefix,
                                   size_t index) {
    for (size_t position = 0; position < name_count(disk); position++) {
        const struct name *name = &names_of(disk)[position];
        if (name->node != NULL && starts_with(name->path, prefix) && index-- == 0) {
            return &name->node->contents;
        }
    }
    return NULL;
}

size_t simulated_disk_bytes(const struct simulated_disk *disk, const char *prefix) {
    size_t size_bytes = 0;
    for (size_t position = 0; position < name_count(disk); position++) {
        const struct name *name = &names_of(disk)[position];
        if (name->node != NULL && starts_with(name->path, prefix)) {
            size_bytes += name->node->contents.length;
        }
    }
    return size_bytes;
}
