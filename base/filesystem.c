#include "base/filesystem.h"

#include "base/folder_lock.h"

#include <assert.h>
#include <bsd/string.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    PRIVATE_FILE = 0600,
    PRIVATE_FOLDER = 0700
};

struct real_folder {
    struct filesystem filesystem;
    int descriptor;
    struct folder_lock lock;
};

static_assert(FILESYSTEM_DESCRIPTOR_COUNT == 1 + FOLDER_LOCK_FILE_COUNT, "all are counted");

static int folder_descriptor(struct filesystem *filesystem) {
    return CONTAINER_OF(filesystem, struct real_folder, filesystem)->descriptor;
}

static enum status check(int result, const char *action, const char *path, struct error *error) {
    return result < 0 ? error_from_errno(error, errno, action, path) : STATUS_OK;
}

/* A lack of descriptors passes, as one of memory does, and says nothing against the disk. */
static enum status open_failure(int code, const char *path, struct error *error) {
    enum status status = error_from_errno(error, code, "opening", path);
    return code == EMFILE || code == ENFILE ? STATUS_NO_MEMORY : status;
}

/*
 * Log pages are never read back while the server runs, so they bypass the page cache. A file
 * system that cannot do that refuses the flag, and is served through the cache.
 */
static void bypass_page_cache(int descriptor) {
    (void)fcntl(descriptor, F_SETFL, O_DIRECT);
}

/* A file system may take the flag and then refuse the writes, for an alignment it never told. */
bool file_may_write_again(struct file *file, int code) {
    if (code != EINVAL) {
        return code == EINTR;
    }

    int flags = fcntl(file->descriptor, F_GETFL);
    return flags >= 0 && (flags & O_DIRECT) != 0 &&
           fcntl(file->descriptor, F_SETFL, flags & ~O_DIRECT) == 0;
}

static enum status open_file(struct filesystem *filesystem, const char *path, enum file_mode mode,
                             struct file **file_out, struct error *error) {
    static const int flags[] = {[FILE_READ] = O_RDONLY,
                                [FILE_CREATE] = O_WRONLY | O_CREAT | O_TRUNC,
                                [FILE_LOG] = O_WRONLY | O_CREAT};
    int descriptor =
        openat(folder_descriptor(filesystem), path, flags[mode] | O_CLOEXEC, PRIVATE_FILE);
    if (descriptor < 0) {
        return open_failure(errno, path, error);
    }

    struct file *file = malloc(sizeof(*file));
    if (file == NULL) {
        close(descriptor);
        return error_no_memory(error);
    }

    if (mode == FILE_LOG) {
        bypass_page_cache(descriptor);
    }
    file->filesystem = filesystem;
    file->descriptor = descriptor;
    strlcpy(file->path, path, sizeof(file->path));
    *file_out = file;
    return STATUS_OK;
}

static void close_file(struct file *file) {
    close(file->descriptor);
    free(file);
}

static enum status file_size(struct file *file, uint64_t *size_out, struct error *error) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) < 0) {
        return error_from_errno(error, errno, "measuring", file->path);
    }

    *size_out = (uint64_t)facts.st_size;
    return STATUS_OK;
}

static enum status read_file(struct file *file, uint64_t offset, void *target, size_t length,
                             struct error *error) {
    for (size_t done = 0; done < length;) {
        ssize_t count =
            pread(file->descriptor, (char *)target + done, length - done, (off_t)(offset + done));
        if (count == 0) {
            return error_set(error, STATUS_CORRUPT, "%s ends early, at byte %ju", file->path,
                             (uintmax_t)(offset + done));
        }
        if (count < 0 && errno != EINTR) {
            return error_from_errno(error, errno, "reading", file->path);
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return STATUS_OK;
}

static enum status write_file(struct file *file, uint64_t offset, struct bytes data,
                              struct error *error) {
    for (size_t done = 0; done < data.length;) {
        ssize_t count =
            pwrite(file->descriptor, data.data + done, data.length - done, (off_t)(offset + done));
        int code = errno;
        if (count < 0 && !file_may_write_again(file, code)) {
            return error_from_errno(error, code, "writing", file->path);
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return STATUS_OK;
}

static enum status sync_file(struct file *file, struct error *error) {
    return check(fdatasync(file->descriptor), "syncing", file->path, error);
}

static enum status rename_file(struct filesystem *filesystem, const char *from, const char *to,
                               struct error *error) {
    int folder = folder_descriptor(filesystem);
    return check(renameat(folder, from, folder, to), "renaming", from, error);
}

static enum status remove_file(struct filesystem *filesystem, const char *path,
                               struct error *error) {
    return check(unlinkat(folder_descriptor(filesystem), path, 0), "removing", path, error);
}

static enum status make_folder(struct filesystem *filesystem, const char *path,
                               struct error *error) {
    int result = mkdirat(folder_descriptor(filesystem), path, PRIVATE_FOLDER);
    return result < 0 && errno == EEXIST ? STATUS_OK : check(result, "making", path, error);
}

static enum status sync_names(int descriptor, const char *name, struct error *error) {
    if (fsync(descriptor) == 0) {
        return STATUS_OK;
    }
    if (errno != EINVAL && errno != EOPNOTSUPP && errno != ENOSYS) {
        return error_from_errno(error, errno, "syncing", name);
    }
    return error_set(error, STATUS_IO_ERROR,
                     "syncing %s: this file system cannot sync a folder, so a crash could lose "
                     "whole files; choose a folder on a local disk, not one that a virtual machine "
                     "shares with its host, or for tests run `stationdb serve --ephemeral`",
                     name);
}

static enum status sync_folder_at(int parent, const char *path, struct error *error) {
    int descriptor = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        return open_failure(errno, path, error);
    }

    enum status status = sync_names(descriptor, path, error);
    close(descriptor);
    return status;
}

static enum status sync_folder(struct filesystem *filesystem, const char *path,
                               struct error *error) {
    int folder = folder_descriptor(filesystem);
    /* The manifest's folder needs no new descriptor, so it syncs even when they have run out. */
    return strcmp(path, ".") == 0 ? sync_names(folder, "the data folder", error)
                                  : sync_folder_at(folder, path, error);
}

static enum status list_folder(struct filesystem *filesystem, const char *path,
                               struct buffer *names, struct error *error) {
    struct dirent **entries;
    int count = scandirat(folder_descriptor(filesystem), path, &entries, NULL, NULL);
    if (count < 0) {
        return error_from_errno(error, errno, "listing", path);
    }

    for (int index = 0; index < count; index++) {
        const char *name = entries[index]->d_name;
        if (name[0] != '.') {
            buffer_append(names, name, strlen(name) + 1);
        }
        free(entries[index]);
    }
    free(entries);
    return names->failed ? error_no_memory(error) : STATUS_OK;
}

/* Makes each missing folder of the path, and makes its name durable. */
static enum status make_path(const char *path, struct error *error) {
    char copy[PATH_MAX];
    if (access(path, F_OK) == 0) {
        return STATUS_OK;
    }
    if (errno != ENOENT || strlcpy(copy, path, sizeof(copy)) >= sizeof(copy)) {
        return error_from_errno(error, errno, "opening the data folder", path);
    }

    const char *parent = dirname(copy);
    enum status status = strcmp(parent, path) == 0 ? STATUS_OK : make_path(parent, error);
    if (status == STATUS_OK && mkdir(path, PRIVATE_FOLDER) < 0 && errno != EEXIST) {
        status = error_from_errno(error, errno, "making the folder", path);
    }
    return status == STATUS_OK ? sync_folder_at(AT_FDCWD, parent, error) : status;
}

/*
 * A file system's block is never smaller than its disk's sector, and is written whole. One that
 * reports more than any disk has is telling the size of its records or transfers.
 */
static size_t find_sector_bytes(int descriptor) {
    struct statvfs facts;
    size_t block_bytes = fstatvfs(descriptor, &facts) == 0 ? facts.f_frsize : 0;
    return powerof2(block_bytes) && block_bytes <= FILE_MOST_SECTOR_BYTES
               ? MAX(block_bytes, FILE_PAGE_BYTES)
               : FILE_PAGE_BYTES;
}

static enum status lock_folder(struct real_folder *folder, const char *path, bool is_exclusive,
                               struct error *error) {
    enum status status = folder_lock_take(folder->descriptor, is_exclusive, &folder->lock, error);
    if (status == STATUS_BUSY) {
        return error_set(error, status,
                         "the data folder %s is in use by another server, a backup or a check; "
                         "stop that one, or choose another folder with --data",
                         path);
    }
    return status == STATUS_OK ? status
                               : error_wrap(error, status, "opening the data folder %s", path);
}

enum locking {
    LOCKING_NONE,
    LOCKING_SHARED,
    LOCKING_EXCLUSIVE
};

static enum status open_folder(const char *path, enum locking locking,
                               struct filesystem **filesystem_out, struct error *error) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        return error_from_errno(error, errno, "opening the data folder", path);
    }

    struct real_folder *folder = malloc(sizeof(*folder));
    if (folder == NULL) {
        close(descriptor);
        return error_no_memory(error);
    }

    folder->descriptor = descriptor;
    folder->filesystem = (struct filesystem){.open = open_file,
                                             .close = close_file,
                                             .size = file_size,
                                             .read = read_file,
                                             .write = write_file,
                                             .sync = sync_file,
                                             .rename = rename_file,
                                             .remove = remove_file,
                                             .make_folder = make_folder,
                                             .sync_folder = sync_folder,
                                             .list = list_folder,
                                             .sector_bytes = find_sector_bytes(descriptor)};
    memset(folder->lock.descriptors, -1, sizeof(folder->lock.descriptors));
    enum status status = locking == LOCKING_NONE
                             ? STATUS_OK
                             : lock_folder(folder, path, locking == LOCKING_EXCLUSIVE, error);
    if (status != STATUS_OK) {
        filesystem_close_folder(&folder->filesystem);
        return status;
    }

    *filesystem_out = &folder->filesystem;
    return STATUS_OK;
}

enum status filesystem_open_folder(const char *path, struct filesystem **filesystem_out,
                                   struct error *error) {
    enum status status = make_path(path, error);
    return status == STATUS_OK ? open_folder(path, LOCKING_EXCLUSIVE, filesystem_out, error)
                               : status;
}

static enum status skip_file_sync(struct file *file, struct error *error) {
    (void)file, (void)error;
    return STATUS_OK;
}

static enum status skip_folder_sync(struct filesystem *filesystem, const char *path,
                                    struct error *error) {
    return check(faccessat(folder_descriptor(filesystem), path, F_OK, 0), "opening", path, error);
}

/* Nothing rests on what a reader saw, and read-only media such as squashfs refuse every sync. */
enum status filesystem_inspect_folder(const char *path, struct filesystem **filesystem_out,
                                      struct error *error) {
    enum status status = open_folder(path, LOCKING_SHARED, filesystem_out, error);
    if (status == STATUS_OK) {
        (*filesystem_out)->sync = skip_file_sync;
        (*filesystem_out)->sync_folder = skip_folder_sync;
    }
    return status;
}

enum status filesystem_watch_folder(const char *path, struct filesystem **filesystem_out,
                                    struct error *error) {
    return open_folder(path, LOCKING_NONE, filesystem_out, error);
}

uint64_t file_free_bytes(const struct file *file) {
    struct statvfs facts;
    return file->descriptor >= 0 && fstatvfs(file->descriptor, &facts) == 0 && facts.f_blocks > 0
               ? (uint64_t)facts.f_bavail * facts.f_frsize
               : UINT64_MAX;
}

void filesystem_close_folder(struct filesystem *filesystem) {
    if (filesystem != NULL) {
        struct real_folder *folder = CONTAINER_OF(filesystem, struct real_folder, filesystem);
        folder_lock_release(&folder->lock);
        close(folder->descriptor);
        free(folder);
    }
}
