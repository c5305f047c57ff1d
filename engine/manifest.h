/*
 * The manifest: everything that must be known before any other file is read. Private to this
 * folder. It is replaced whole, by rename, so it has no torn tail and any damage is certain.
 *
 *   "SDBM", u32 version
 *   u64 salt, u64 next storage id, u64 next file number, u64 replay position, i64 wall time
 *   sized catalog
 *   varint table count, and for each, ascending by id:
 *       varint storage id, varint window, varint grace, u64 flushed position
 *       varint count of dropped columns, a varint for each
 *       varint file count, a summary for each (sstable/summary.c)
 *   u64 XXH3 of all before it
 */
#ifndef ENGINE_MANIFEST_H
#define ENGINE_MANIFEST_H

#include "engine/state.h"

#define MANIFEST_PATH "manifest"

/* Replaces the contents of `target`, which fails when memory runs out. */
void manifest_encode(const struct engine *engine, uint64_t replay_position, struct buffer *target);

/*
 * Makes the contents the folder's durable manifest. Any thread may call it. After STATUS_NO_SPACE
 * or STATUS_NO_MEMORY the old manifest stands; after another failure nobody knows which does.
 */
enum status manifest_store(struct filesystem *filesystem, struct bytes contents,
                           struct error *error);

/* Both of those, for an engine that does not run. */
enum status manifest_store_now(const struct engine *engine, struct error *error);

/* If flipping one bit back puts a wrong checksum right, does so, and says in which byte. */
bool manifest_mend(struct buffer *contents, size_t *offset_out);

/* Fills a new engine, with the replay position as `applied_position`. */
enum status manifest_decode(struct engine *engine, struct bytes contents, int64_t *wall_seconds_out,
                            struct error *error);

/* The same from the folder's file. STATUS_NOT_FOUND if there is none. */
enum status manifest_load(struct engine *engine, int64_t *wall_seconds_out, struct error *error);

#endif
