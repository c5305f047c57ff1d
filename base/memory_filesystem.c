#include "base/memory_filesystem.h"

#include <bsd/string.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

/* As on a disk, a file that is removed while it is open lasts until it is closed. */
struct node {
    LIST_ENTRY(node) link;
    size_t references; /* One for its name, and one for each time that it is open. */
    struct buffer contents;
    char path[FILE_PATH_BYTES];
};

struct open_node {
    struct file file;
    struct node *node;
};

/* Folders are only the prefixes of paths. */
struct memory_folder {
    struct filesystem filesystem;
    pthread_mutex_t lock; /* Covers every node. */
    LIST_HEAD(, node) nodes;
};

static struct memory_folder *lock(struct filesystem *filesystem) {
    struct memory_folder *folder = CONTAINER_OF(filesystem, struct memory_folder, filesystem);
    pthread_mutex_lock(&folder->lock);
    return folder;
}

static void unlock(struct memory_folder *folder) {
    pthread_mutex_unlock(&folder->lock);
}

static struct node *node_of(struct file *file) {
    return CONTAINER_OF(file, struct open_node, file)->node;
}

static struct node *find_node(const struct memory_folder *folder, const char *path) {
    struct node *node = LIST_FIRST(&folder->nodes);
    while (node != NULL && strcmp(node->path, path) != 0) {
        node = LIST_NEXT(node, link);
    }
    return node;
}

static struct node *add_node(struct memory_folder *folder, const char *path) {
    struct node *node = calloc(1, sizeof(*node));
    if (node != NULL) {
        node->references = 1;
        strlcpy(node->path, path, sizeof(node->path));
        LIST_INSERT_HEAD(&folder->nodes, node, link);
    }
    return node;
}

static void release_node(struct node *node) {
    if (--node->references == 0) {
        buffer_free(&node->contents);
        free(node);
    }
}

static void unlink_node(struct node *node) {
    LIST_REMOVE(node, link);
    release_node(node);
}

static enum status open_file(struct filesystem *filesystem, const char *path, enum file_mode mode,
                             struct file **file_out, struct error *error) {
    struct open_node *opened = malloc(sizeof(*opened));
    if (opened == NULL) {
        return error_no_memory(error);
    }

    struct memory_folder *folder = lock(filesystem);
    struct node *node = find_node(folder, path);
    if (node == NULL && mode != FILE_READ) {
        node = add_node(folder, path);
    } else if (node != NULL && mode == FILE_CREATE) {
        buffer_free(&node->contents);
    }
    if (node != NULL) {
        node->references++;
    }
    unlock(folder);

    if (node == NULL) {
        free(opened);
        return error_from_errno(error, mode == FILE_READ ? ENOENT : ENOMEM, "opening", path);
    }

    *opened = (struct open_node){{.filesystem = filesystem, .descriptor = -1}, node};
    strlcpy(opened->file.path, path, sizeof(opened->file.path));
    *file_out = &opened->file;
    return STATUS_OK;
}

static void close_file(struct file *file) {
    struct memory_folder *folder = lock(file->filesystem);
    release_node(node_of(file));
    unlock(folder);
    free(CONTAINER_OF(file, struct open_node, file));
}

static enum status file_size(struct file *file, uint64_t *size_out, struct error *error) {
    (void)error;
    struct memory_folder *folder = lock(file->filesystem);
    *size_out = node_of(file)->contents.length;
    unlock(folder);
    return STATUS_OK;
}

static enum status read_file(struct file *file, uint64_t offset, void *target, size_t length,
                             struct error *error) {
    struct memory_folder *folder = lock(file->filesystem);
    struct bytes contents = buffer_bytes(&node_of(file)->contents);
    bool is_within = offset <= contents.length && length <= contents.length - offset;
    if (is_within && length > 0) {
        memcpy(target, contents.data + offset, length);
    }
    unlock(folder);

    return is_within ? STATUS_OK
                     : error_set(error, STATUS_CORRUPT, "%s ends early, at byte %zu", file->path,
                                 contents.length);
}

static bool store(struct buffer *contents, size_t offset, struct bytes data) {
    size_t old_length = contents->length;
    size_t end = offset + data.length;
    if (end > old_length && buffer_extend(contents, end - old_length) == NULL) {
        contents->failed = false; /* A buffer that fails to grow keeps what it held. */
        return false;
    }

    if (offset > old_length) {
        memset(contents->data + old_length, 0, offset - old_length);
    }
    memcpy(contents->data + offset, data.data, data.length);
    return true;
}

static enum status write_file(struct file *file, uint64_t offset, struct bytes data,
                              struct error *error) {
    struct memory_folder *folder = lock(file->filesystem);
    bool is_stored = data.length == 0 || store(&node_of(file)->contents, offset, data);
    unlock(folder);
    return is_stored ? STATUS_OK : error_from_errno(error, ENOSPC, "writing", file->path);
}

static enum status sync_file(struct file *file, struct error *error) {
    (void)file;
    (void)error;
    return STATUS_OK;
}

static enum status rename_file(struct filesystem *filesystem, const char *from, const char *to,
                               struct error *error) {
    struct memory_folder *folder = lock(filesystem);
    struct node *node = find_node(folder, from);
    struct node *replaced = find_node(folder, to);
    if (node != NULL && node != replaced) {
        strlcpy(node->path, to, sizeof(node->path));
        if (replaced != NULL) {
            unlink_node(replaced);
        }
    }
    unlock(folder);
    return node != NULL ? STATUS_OK : error_from_errno(error, ENOENT, "renaming", from);
}

static enum status remove_file(struct filesystem *filesystem, const char *path,
                               struct error *error) {
    struct memory_folder *folder = lock(filesystem);
    struct node *node = find_node(folder, path);
    bool exists = node != NULL;
    if (exists) {
        unlink_node(node);
    }
    unlock(folder);
    return exists ? STATUS_OK : error_from_errno(error, ENOENT, "removing", path);
}

static enum status accept_folder(struct filesystem *filesystem, const char *path,
                                 struct error *error) {
    (void)filesystem;
    (void)path;
    (void)error;
    return STATUS_OK;
}

/* NULL unless the file lies directly in the folder. */
static const char *name_within(const char *path, const char *folder_path) {
    const char *slash = strrchr(path, '/');
    struct bytes parent = slash == NULL
                              ? bytes_of_text(".")
                              : (struct bytes){(const uint8_t *)path, (size_t)(slash - path)};
    if (!bytes_equal(parent, bytes_of_text(folder_path))) {
        return NULL;
    }
    return slash == NULL ? path : slash + 1;
}

static enum status list_folder(struct filesystem *filesystem, const char *path,
                               struct buffer *names, struct error *error) {
    struct memory_folder *folder = lock(filesystem);
    struct node *node;
    LIST_FOREACH(node, &folder->nodes, link) {
        const char *name = name_within(node->path, path);
        if (name != NULL) {
            buffer_append(names, name, strlen(name) + 1);
        }
    }
    unlock(folder);
    return names->failed ? error_no_memory(error) : STATUS_OK;
}

enum status memory_filesystem_create(struct filesystem **filesystem_out, struct error *error) {
    struct memory_folder *folder = malloc(sizeof(*folder));
    if (folder == NULL) {
        return error_no_memory(error);
    }

    *folder = (struct memory_folder){.filesystem = {.open = open_file,
                                                    .close = close_file,
                                                    .size = file_size,
                                                    .read = read_file,
                                                    .write = write_file,
                                                    .sync = sync_file,
                                                    .rename = rename_file,
                                                    .remove = remove_file,
                                                    .make_folder = accept_folder,
                                                    .sync_folder = accept_folder,
                                                    .list = list_folder,
                                                    .sector_bytes = FILE_PAGE_BYTES},
                                     .lock = PTHREAD_MUTEX_INITIALIZER};
    *filesystem_out = &folder->filesystem;
    return STATUS_OK;
}

void memory_filesystem_destroy(struct filesystem *filesystem) {
    if (filesystem == NULL) {
        return;
    }

    struct memory_folder *folder = CONTAINER_OF(filesystem, struct memory_folder, filesystem);
    struct node *next = LIST_FIRST(&folder->nodes);
    while (next != NULL) {
        struct node *node = next;
        next = LIST_NEXT(node, link);
        release_node(node);
    }
    pthread_mutex_destroy(&folder->lock);
    free(folder);
}
