/*
 * Kept tables: out of the schema, but with their rows. No merge changes one. To bring one back,
 * list its storage id in engine_change_schema, which reads and writes none of its files.
 *
 * A table becomes a kept one by being dropped, or starts as one by being copied. The thread rules
 * are those of engine.h.
 */
#ifndef ENGINE_KEPT_H
#define ENGINE_KEPT_H

#include "engine/engine.h"

/*
 * A dropped table outlasts a crash, with its unflushed rows, and its TTLs run on. It goes after
 * `keep_dropped_seconds`, or sooner, oldest first, when room is short or there are more than this.
 */
enum {
    KEPT_MOST_DROPPED_COUNT = 5000
};

/* 0 if no dropped table is kept. */
int64_t kept_seconds(const struct engine *engine);

/*
 * If a change of the schema leaves the table out, it is kept, and the note is stored with it,
 * unread. An empty note takes that back. False when out of memory.
 */
bool kept_mark(struct engine *engine, uint64_t storage_id, struct bytes note);

struct dropped_table {
    uint64_t storage_id;
    int64_t dropped_seconds;
    uint64_t size_bytes; /* In files and memtables. */
    struct bytes note;   /* Borrowed for this turn. */
};

/* Start with all zeros, and each call puts the next in its place. False after the last. */
bool kept_next_dropped(const struct engine *engine, struct dropped_table *dropped);

/*
 * Keeps what the table's files hold now as a new table that shares them, and gives its storage id,
 * or 0 when out of memory. Expiry spares a copy, and a restart ends it. A file belongs to one
 * stored table, so the change that brings a copy back must drop every other that shares with it.
 */
uint64_t kept_copy(struct engine *engine, uint64_t storage_id);

/* Ends the copies whose ids are from `first_id` up to `end_id`, which is left out. */
void kept_forget_copies(struct engine *engine, uint64_t first_id, uint64_t end_id);

#endif
