/* Reads synced groups back while the log is being written. It blocks; any thread may call it. */
#ifndef WAL_EXPORT_H
#define WAL_EXPORT_H

#include "wal/group.h"

struct wal_export {
    struct filesystem *filesystem;
    uint64_t position;     /* The end of a group. It moves past each that is exported to its end. */
    uint64_t end_position; /* The end of a synced group. */
    uint64_t skipped_bytes; /* Of the first group. */
    size_t most_bytes;      /* Of the target. */

    struct buffer target; /* Packed groups are appended, and the last may be cut off. */
    uint64_t free_bytes;  /* Of the log's disk, if a segment was opened. */
};

/*
 * STATUS_NOT_FOUND if the groups are no longer there. Checksums are left to the receiver, who must
 * test them: a segment that is reused meanwhile gives other bytes.
 */
enum status wal_export(struct wal_export *export, struct error *error);

#endif
