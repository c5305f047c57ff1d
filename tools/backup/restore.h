/* Makes a data folder of one moment in a backup folder. */
#ifndef TOOLS_BACKUP_RESTORE_H
#define TOOLS_BACKUP_RESTORE_H

#include "base/status.h"

#include <stddef.h>
#include <stdint.h>

enum {
    RESTORE_LATEST = -1
};

struct restore_options {
    const char *backup_path;
    const char *target_path;    /* Must be missing or empty. */
    int64_t microseconds;       /* Or RESTORE_LATEST. */
    uint64_t generation_number; /* To start from. 0 for the newest that holds the moment. */
};

struct restore_totals {
    uint64_t generation_number;
    int64_t microseconds;
    uint64_t file_count;
    uint64_t file_bytes;
    uint64_t group_count;
    uint64_t change_count;
};

/* Tests every checksum of what it reads, and changes nothing in the backup, which may be in use. */
enum status backup_restore(const struct restore_options *options, struct restore_totals *totals_out,
                           struct error *error);

/*
 * Call before a server or a salvage opens a folder. If that is a backup which was never served, its
 * top becomes its latest moment, log included. The generations stay as they are. It refuses the
 * target of a restore that has not finished.
 */
enum status backup_prepare_to_serve(const char *path, size_t memory_bytes, struct error *error);

#endif
