#include "base/folder_lock.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* These return -1 and set errno, and never wait. */

static int take_flock(int descriptor, bool is_exclusive) {
    return flock(descriptor, (is_exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB);
}

static int take_record_lock(int descriptor, bool is_exclusive) {
    struct flock whole_file = {.l_type = is_exclusive ? F_WRLCK : F_RDLCK};
    return fcntl(descriptor, F_OFD_SETLK, &whole_file);
}

static const struct lock_file {
    const char *name;
    int (*take)(int descriptor, bool is_exclusive);
} lock_files[FOLDER_LOCK_FILE_COUNT] = {{".lock", take_record_lock}, {".flock", take_flock}};

static enum status judge_failure(int code, const char *name, struct error *error) {
    enum status status = error_from_errno(error, code, "locking", name);
    if (code == ENOLCK || code == ENOSYS || code == EOPNOTSUPP) {
        log_warning("%s; make sure that no other machine or mount uses this folder",
                    error->message);
        return STATUS_OK;
    }
    return code == EWOULDBLOCK || code == EACCES ? STATUS_BUSY : status;
}

static enum status open_and_lock(int folder, const struct lock_file *file, bool is_exclusive,
                                 int *descriptor_out, struct error *error) {
    int flags = (is_exclusive ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC;
    *descriptor_out = openat(folder, file->name, flags, S_IRUSR | S_IWUSR);
    if (*descriptor_out < 0) {
        return !is_exclusive && errno == ENOENT
                   ? STATUS_OK
                   : error_from_errno(error, errno, "opening", file->name);
    }
    return file->take(*descriptor_out, is_exclusive) == 0 ? STATUS_OK
                                                          : judge_failure(errno, file->name, error);
}

static bool has_other_names(int descriptor) {
    struct stat facts;
    return fstat(descriptor, &facts) == 0 && facts.st_nlink > 1;
}

/* A folder copied with `cp -al` shares the file, so it gets a new one, or it would lock both. */
static enum status take_file(int folder, const struct lock_file *file, bool is_exclusive,
                             int *descriptor_out, struct error *error) {
    enum status status = open_and_lock(folder, file, is_exclusive, descriptor_out, error);
    if (status != STATUS_OK || !is_exclusive || !has_other_names(*descriptor_out)) {
        return status;
    }

    int shared = *descriptor_out;
    *descriptor_out = -1;
    status = unlinkat(folder, file->name, 0) == 0
                 ? open_and_lock(folder, file, is_exclusive, descriptor_out, error)
                 : error_from_errno(error, errno, "removing", file->name);
    close(shared);
    return status;
}

enum status folder_lock_take(int folder, bool is_exclusive, struct folder_lock *lock_out,
                             struct error *error) {
    enum status status = take_flock(folder, is_exclusive) == 0
                             ? STATUS_OK
                             : judge_failure(errno, "the folder", error);
    for (int index = 0; index < FOLDER_LOCK_FILE_COUNT; index++) {
        int *descriptor = &lock_out->descriptors[index];
        *descriptor = -1;
        if (status == STATUS_OK) {
            status = take_file(folder, &lock_files[index], is_exclusive, descriptor, error);
        }
    }
    return status;
}

void folder_lock_release(struct folder_lock *lock) {
    for (int index = 0; index < FOLDER_LOCK_FILE_COUNT; index++) {
        if (lock->descriptors[index] >= 0) {
            close(lock->descriptors[index]);
        }
    }
}
