#include "tools/backup/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    COPY_BYTES = 1024 * 1024
};

enum status tree_open(struct tree *tree, const char *path, bool writes, struct error *error) {
    tree->descriptor = -1;
    enum status status =
        (writes ? filesystem_open_folder : filesystem_watch_folder)(path, &tree->filesystem, error);
    if (status != STATUS_OK) {
        return status;
    }

    tree->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return tree->descriptor < 0 ? error_from_errno(error, errno, "opening", path) : STATUS_OK;
}

void tree_close(struct tree *tree) {
    if (tree->filesystem != NULL && tree->descriptor >= 0) {
        close(tree->descriptor);
    }
    filesystem_close_folder(tree->filesystem);
    tree->filesystem = NULL;
}

struct file_path tree_path(const char *format, ...) {
    struct file_path path;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path.text, sizeof(path.text), format, arguments);
    va_end(arguments);

    /* A path that is cut short could name another file, and the empty one names none. */
    if (length >= (int)sizeof(path.text)) {
        path.text[0] = 0;
    }
    return path;
}

bool tree_has(const struct tree *tree, const char *path, struct stat *facts_out) {
    struct stat facts;
    return fstatat(tree->descriptor, path, facts_out != NULL ? facts_out : &facts, 0) == 0;
}

enum status tree_is_empty(const struct tree *tree, bool *is_empty_out, struct error *error) {
    struct buffer names = {0};
    enum status status = tree->filesystem->list(tree->filesystem, ".", &names, error);
    *is_empty_out = true;
    for (size_t offset = 0; status == STATUS_OK && offset < names.length;) {
        const char *name = (const char *)names.data + offset;
        *is_empty_out &= strcmp(name, "lost+found") == 0 || strcmp(name, TREE_PARTIAL_PATH) == 0;
        offset += strlen(name) + 1;
    }
    buffer_free(&names);
    return status;
}

enum status tree_make_folder(const struct tree *tree, const char *parent, const char *path,
                             struct error *error) {
    struct filesystem *filesystem = tree->filesystem;
    enum status status = filesystem->make_folder(filesystem, path, error);
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, parent, error) : status;
}

/* What a killed run left there may be a link to a file that must not be written over. */
static void clear_partial(const struct tree *tree) {
    file_discard(tree->filesystem, TREE_PARTIAL_PATH);
}

static enum status install_partial(const struct tree *tree, enum status status, const char *path,
                                   struct error *error) {
    if (status == STATUS_OK) {
        status = tree->filesystem->rename(tree->filesystem, TREE_PARTIAL_PATH, path, error);
    }
    if (status != STATUS_OK) {
        clear_partial(tree);
    }
    return status;
}

enum status tree_store(const struct tree *tree, const char *parent, const char *path,
                       struct bytes contents, struct error *error) {
    struct filesystem *filesystem = tree->filesystem;
    clear_partial(tree);
    enum status status = file_write_whole(filesystem, TREE_PARTIAL_PATH, contents, error);
    status = install_partial(tree, status, path, error);
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, parent, error) : status;
}

enum status tree_link(const struct tree *tree, const char *from, const char *to,
                      struct error *error) {
    struct stat source;
    struct stat target;
    bool replaces = tree_has(tree, to, &target);
    if (replaces && tree_has(tree, from, &source) && source.st_ino == target.st_ino) {
        return STATUS_OK;
    }
    if (replaces) {
        clear_partial(tree);
    }

    if (linkat(tree->descriptor, from, tree->descriptor, replaces ? TREE_PARTIAL_PATH : to, 0) ==
        0) {
        return replaces ? install_partial(tree, STATUS_OK, to, error) : STATUS_OK;
    }

    int code = errno;
    enum status status = error_from_errno(error, code, "linking", from);
    bool is_unable =
        code == EPERM || code == EOPNOTSUPP || code == ENOSYS || code == EXDEV || code == EMLINK;
    return is_unable ? STATUS_INVALID : status;
}

static enum status copy_contents(struct file *from, struct file *to, struct error *error) {
    struct buffer stretch = {0};
    uint64_t size_bytes = 0;
    enum status status = buffer_reserve(&stretch, COPY_BYTES) == NULL
                             ? error_no_memory(error)
                             : from->filesystem->size(from, &size_bytes, error);
    for (uint64_t offset = 0; status == STATUS_OK && offset < size_bytes; offset += COPY_BYTES) {
        stretch.length = MIN(size_bytes - offset, (uint64_t)COPY_BYTES);
        status = from->filesystem->read(from, offset, stretch.data, stretch.length, error);
        if (status == STATUS_OK) {
            status = to->filesystem->write(to, offset, buffer_bytes(&stretch), error);
        }
    }
    buffer_free(&stretch);
    return status == STATUS_OK ? to->filesystem->sync(to, error) : status;
}

enum status tree_copy(const struct tree *source, const char *from, const struct tree *target,
                      const char *to, struct error *error) {
    struct file *original = NULL;
    struct file *copy = NULL;
    clear_partial(target);
    enum status status =
        source->filesystem->open(source->filesystem, from, FILE_READ, &original, error);
    if (status == STATUS_OK) {
        status = target->filesystem->open(target->filesystem, TREE_PARTIAL_PATH, FILE_CREATE, &copy,
                                          error);
    }
    if (status == STATUS_OK) {
        status = copy_contents(original, copy, error);
    }

    file_close(original);
    file_close(copy);
    return install_partial(target, status, to, error);
}

enum status tree_link_or_copy(const struct tree *tree, const char *from, const char *to,
                              struct error *error) {
    enum status status = tree_link(tree, from, to, error);
    return status == STATUS_INVALID ? tree_copy(tree, from, tree, to, error) : status;
}

enum status tree_remove(const struct tree *tree, const char *path, struct error *error) {
    if (unlinkat(tree->descriptor, path, 0) == 0 || errno == ENOENT) {
        return STATUS_OK;
    }
    if (errno != EISDIR) {
        return error_from_errno(error, errno, "removing", path);
    }

    struct buffer names = {0};
    enum status status = tree->filesystem->list(tree->filesystem, path, &names, error);
    for (size_t offset = 0; status == STATUS_OK && offset < names.length;) {
        const char *name = (const char *)names.data + offset;
        status = tree_remove(tree, tree_path("%s/%s", path, name).text, error);
        offset += strlen(name) + 1;
    }
    buffer_free(&names);

    /* A folder stays if somebody has put a file of their own there, such as .DS_Store. */
    if (status == STATUS_OK && unlinkat(tree->descriptor, path, AT_REMOVEDIR) != 0 &&
        errno != ENOTEMPTY) {
        return error_from_errno(error, errno, "removing", path);
    }
    return status;
}
