#include "cli/users_file.h"

#include "server/users.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The new file gets the owner and mode of the old, so that the server can still read it. */
static bool fill(int descriptor, const char *old_path, struct bytes text) {
    struct stat old;
    if (stat(old_path, &old) != 0 || fchown(descriptor, old.st_uid, old.st_gid) != 0 ||
        fchmod(descriptor, old.st_mode & ACCESSPERMS) != 0) {
        return false;
    }

    errno = ENOSPC; /* The reason for a short write, which sets none. */
    return write(descriptor, text.data, text.length) == (ssize_t)text.length &&
           fsync(descriptor) == 0;
}

/* Cuts `path` down to the folder's. */
static bool sync_folder_of(char *path) {
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return false;
    }

    bool succeeded = fsync(folder) == 0;
    close(folder);
    return succeeded;
}

enum status users_file_replace(const char *path, struct bytes text, struct error *error) {
    if (text.length > USERS_FILE_MAX_BYTES) {
        return error_set(error, STATUS_INVALID, "%s would be larger than 1 MiB", path);
    }

    char target[PATH_MAX];
    if (realpath(path, target) == NULL) {
        return error_from_errno(error, errno, "finding", path);
    }

    char temporary[PATH_MAX + sizeof(".XXXXXX")];
    snprintf(temporary, sizeof(temporary), "%s.XXXXXX", target);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0) {
        return error_from_errno(error, errno, "making a file beside", target);
    }

    enum status status = STATUS_OK;
    if (!fill(descriptor, target, text) || rename(temporary, target) != 0 ||
        !sync_folder_of(target)) {
        status = error_from_errno(error, errno, "writing", path);
        unlink(temporary);
    }
    close(descriptor);
    return status;
}

/* Whoever held the lock may have replaced the file, and then the new one must be locked. */
enum status users_file_lock(const char *path, bool may_make, int *descriptor_out,
                            struct error *error) {
    for (;;) {
        int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | (may_make ? O_CREAT : 0),
                              S_IRUSR | S_IWUSR);
        if (descriptor < 0) {
            return error_from_errno(error, errno, "opening the users file", path);
        }

        /* A folder is left for the reader to refuse: a server holds its data folder's lock. */
        struct stat locked;
        struct stat named;
        if (fstat(descriptor, &locked) != 0 ||
            (S_ISREG(locked.st_mode) && flock(descriptor, LOCK_EX) != 0)) {
            enum status status = error_from_errno(error, errno, "locking", path);
            close(descriptor);
            return status;
        }
        if (stat(path, &named) == 0 && named.st_ino == locked.st_ino) {
            *descriptor_out = descriptor;
            return STATUS_OK;
        }
        close(descriptor);
    }
}
