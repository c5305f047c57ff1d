/*
 * Hands the commit log and the changes of the schema, in one order, to backups that follow them.
 * Only what is durable goes out, and it is read back from the disk, so writes do nothing for it.
 * The log is kept for a follower within limits; past them it must take a new base (backup.h).
 *
 * An answer:
 *
 *   0         1          9          17
 *   +---------+----------+----------+-- .. --+
 *   | verdict | epoch id | complete |  body  |
 *   +---------+----------+----------+-- .. --+
 *
 * `complete` is a time, in microseconds since 1970, up to which the follower now has every write
 * that was acknowledged. It is 0 if more is waiting.
 *
 * The thread rules are those of engine.h.
 */
#ifndef ENGINE_FEED_H
#define ENGINE_FEED_H

#include "engine/engine.h"
#include "engine/history.h"

enum {
    FEED_CHUNK_BYTES = 1024 * 1024,
    FEED_LEASE_SECONDS = 600, /* The log is no longer kept for a follower that is silent so long, */
    FEED_MOST_HELD_SEGMENTS = 32, /* or that alone needs more of it than this. */
};

enum feed_verdict {
    FEED_WRITES,  /* The body is packed groups (wal/group.h), of which the last may be cut off. */
    FEED_CHANGES, /* Changes of the schema, each as a signed varint time and sized contents. */
    FEED_GAP,     /* What follows the mark is gone, or is more than the log can tell. */
    FEED_FORK,    /* This database has never been in that state. */
};

struct feed_question {
    uint64_t follower_id;     /* Not 0. */
    struct history_mark mark; /* What the follower has stored. */
    uint64_t skipped_bytes;   /* What it has of the next group, from answers that were cut off. */
    int64_t stored_microseconds; /* The latest moment that it could restore, or 0. */
};

/* Set `request.done`. The answer is valid only during that call. */
struct feed_request {
    struct engine_request request;
    struct bytes answer;
};

enum status feed_read(struct engine *engine, struct feed_question question,
                      struct feed_request *request, struct error *error);

/*
 * Call before a change that brings in rows or takes them away other than by the log or by dropping
 * a table, in the same turn. Followers get all up to here, and must then take a new base.
 */
void engine_force_new_base(struct engine *engine);

#endif
