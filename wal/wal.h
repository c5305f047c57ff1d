/*
 * The commit log's writer: one group at a time, written and synced. Segments are made ready ahead
 * of need and reused, since overwriting a file syncs faster than growing one.
 *
 * Everything here belongs to the loop thread, and nothing blocks.
 */
#ifndef WAL_WAL_H
#define WAL_WAL_H

#include "base/jobs.h"
#include "wal/replay.h"

struct wal;

struct wal_options {
    struct jobs *jobs;
    size_t segment_bytes;
    size_t reused_count; /* How many free segments to keep. */

    /*
     * The group is durable, or its write failed; `error` is NULL on success. After a failure the
     * next group takes its place, unless `is_fatal`: then the log's end is unknown.
     */
    void (*on_synced)(void *context, struct wal_group group, enum status status, bool is_fatal,
                      const struct error *error);
    /* A background step has ended. `error` is NULL unless a needed segment could not be made. */
    void (*on_progress)(void *context, enum status status, const struct error *error);
    void *context;
};

/* Carries on after a replay, in a new segment. NULL when out of memory. */
struct wal *wal_create(const struct wal_options *options, const struct wal_replay *replay);

/* Accepts NULL. No job of the log's may be running. */
void wal_destroy(struct wal *wal);

/* Whether a group can be written now. If a segment is missing, this starts to make one. */
bool wal_prepare(struct wal *wal);

/* Needs wal_prepare. `writes` is borrowed until `on_synced`. False when out of memory. */
bool wal_write(struct wal *wal, struct bytes writes, int64_t arrival_microseconds);

/* Nothing before the position will be replayed again, so its segments are free. */
void wal_release(struct wal *wal, uint64_t position);

/* Keeps the groups from the position on, released or not, in place of any earlier hold. */
void wal_hold(struct wal *wal, uint64_t position);

/* Gives back the disk and memory that an idle log does not need. */
void wal_rest(struct wal *wal);

/* The same, and the segment that was made ahead of need too. */
void wal_shrink(struct wal *wal);

/* The bytes of groups from the position on. */
uint64_t wal_bytes_since(const struct wal *wal, uint64_t position);

/* What the log takes on disk, roughly. */
uint64_t wal_size_bytes(const struct wal *wal);

bool wal_has_jobs(const struct wal *wal);

#endif
