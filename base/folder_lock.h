/*
 * Keeps other processes out of a folder, with three locks, since no one of them reaches everybody.
 *
 * - An flock on the folder itself. It is all that release 0.1.0 takes, and never leaves the mount.
 * - A record lock on `.lock`. NFS carries it, and it also meets a process on the NFS server itself.
 * - An flock on `.flock`, for FUSE file systems that pass on only that kind. It has a file of its
 *   own, because network file systems turn it into a record lock, which could collide with ours.
 *
 * The files are empty, and stay: a process could be about to lock one that is being removed.
 */
#ifndef BASE_FOLDER_LOCK_H
#define BASE_FOLDER_LOCK_H

#include "base/status.h"

#include <stdbool.h>

enum {
    FOLDER_LOCK_FILE_COUNT = 2
};

struct folder_lock {
    int descriptors[FOLDER_LOCK_FILE_COUNT]; /* -1 for one that is not held. */
};

/*
 * STATUS_BUSY if another process is in the way. A lock that is not exclusive writes nothing.
 * Release the lock after a failure too. The lock on the folder itself ends when `folder` is closed.
 */
enum status folder_lock_take(int folder, bool is_exclusive, struct folder_lock *lock_out,
                             struct error *error);

void folder_lock_release(struct folder_lock *lock);

#endif
