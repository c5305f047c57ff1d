/*
 * Holds all tables as they were at one moment, as a manifest and its files, while a client copies
 * them. Writes, merges and expiry go on; only the unlinking of those files waits.
 *
 * The thread rules are those of engine.h.
 */
#ifndef ENGINE_BACKUP_H
#define ENGINE_BACKUP_H

#include "engine/engine.h"
#include "sstable/summary.h"

enum {
    BACKUP_MANIFEST_NUMBER = 0, /* No table file has it. */
    BACKUP_CHUNK_BYTES = 1024 * 1024,
    BACKUP_MAX_COUNT = 8,
    /* A backup that is not read for this long ends, since its client may have died. */
    BACKUP_LEASE_SECONDS = 120,
    /* Or for this long, if a new one needs its place. */
    BACKUP_CROWDED_LEASE_SECONDS = 10,
};

struct backup_file {
    uint64_t number;
    uint64_t size_bytes;
    /* Tells apart the files that two copies of one data folder gave the same number. */
    uint64_t fingerprint;
};

/* Of the statistics that never change, the write times among them. */
uint64_t backup_fingerprint(const struct sstable_summary *summary);

/* Set the first two fields. The others are its results, which are valid only during `done`. */
struct backup_request {
    struct engine_request request;
    uint64_t follower_id; /* For backup_begin. 0 unless the client follows the log (feed.h). */

    uint64_t id; /* From backup_begin, like the next two. The manifest is the first file. */
    const struct backup_file *files;
    size_t file_count;

    struct bytes chunk; /* From backup_read. */
};

/*
 * The backup holds every write committed so far, and no later one unless the schema changes. A
 * follower's forces no flush, and so needs a stretch of the log too, which its manifest names.
 */
enum status backup_begin(struct engine *engine, struct backup_request *request,
                         struct error *error);

struct backup_place {
    uint64_t id;
    uint64_t file_number;
    uint64_t offset;
};

/* Reads a chunk, or what is left of the file. A backup serves one read at a time. */
enum status backup_read(struct engine *engine, struct backup_place place,
                        struct backup_request *request, struct error *error);

/*
 * Accepts an id that has ended already. The backup counts as stored if its manifest was read,
 * unless it is abandoned: release 0.1.0 reads that last, and ends its failures like its successes.
 */
void backup_end(struct engine *engine, uint64_t id, bool is_abandoned);

struct backup_usage {
    int64_t backed_up_microseconds; /* The latest moment that a backup holds, or 0. */
    uint64_t follower_count;        /* For which the log is kept. */
    uint64_t gap_count;             /* Since the start. */
};

struct backup_usage backup_usage(const struct engine *engine);

#endif
