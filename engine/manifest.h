/*
 * The manifest: everything that must be known before any other file is read. Private to this
 * folder.
 *
 * It is a snapshot and a log of the edits since, so that a flush costs what it changed. Snapshots
 * and edits are numbered in one sequence. A snapshot is replaced whole, by rename, so it has no
 * torn tail and any damage is certain. A copy of it is kept beside it, for a salvage.
 *
 *   snapshot   "SDBM", u32 version, u64 salt, u64 number, an edit of nothing, u64 XXH3 of all
 * before
 *
 * manifest_edit.c draws an edit, and manifest_log.c its place in the log.
 */
#ifndef ENGINE_MANIFEST_H
#define ENGINE_MANIFEST_H

#include "engine/state.h"

#define MANIFEST_PATH "manifest"
#define MANIFEST_COPY_PATH "manifest.copy"
#define MANIFEST_LOG_PATH "manifest.log"

enum {
    /* Of a backup's snapshot, and of one in format 1. No edit ever follows it. */
    MANIFEST_UNNUMBERED = 0
};

/* manifest.c */

/* Replaces the contents of `target`, which fails when memory runs out. */
void manifest_encode(const struct engine *engine, uint64_t replay_position, uint64_t number,
                     struct buffer *target);

/*
 * Makes the contents the folder's durable snapshot. Any thread may call it. After STATUS_NO_SPACE
 * or STATUS_NO_MEMORY the old one stands; after another failure nobody knows which does.
 */
enum status manifest_store(struct filesystem *filesystem, struct bytes contents,
                           struct error *error);

/* Both of those, for an engine that does not run. */
enum status manifest_store_now(struct engine *engine, struct error *error);

/* If flipping one bit back puts a wrong checksum right, does so, and says in which byte. */
bool manifest_mend(struct buffer *contents, size_t *offset_out);

/* False unless the contents are a sound snapshot. */
bool manifest_read_number(struct bytes contents, uint64_t *number_out);

/* Fills a new engine, with the replay position as `applied_position`, and applies the edits. */
enum status manifest_decode(struct engine *engine, struct bytes contents, struct error *error);

/* The same without the edits, so that it reads no file. */
enum status manifest_decode_snapshot(struct engine *engine, struct bytes contents,
                                     struct error *error);

/* The same as manifest_decode, from the folder's file. STATUS_NOT_FOUND if there is none. */
enum status manifest_load(struct engine *engine, struct error *error);

/* manifest_edit.c */

/* What changed after the durable generation, or with `is_whole` everything. */
void manifest_append_edit(const struct engine *engine, uint64_t replay_position, bool is_whole,
                          struct buffer *target);

/* A malformed one fails the source. False when out of memory. */
bool manifest_take_edit(struct engine *engine, struct byte_reader *source);
bool manifest_take_format1(struct engine *engine, struct byte_reader *source);

/* The schema in force, without any files, for a backup that has the old catalog. */
void manifest_append_change(const struct engine *engine, struct bytes old_catalog,
                            struct buffer *target);

/* For an engine that does not run. */
enum status manifest_apply_change(struct engine *engine, struct bytes change, struct error *error);

/* manifest_log.c */

struct manifest_edit {
    uint64_t salt;
    uint64_t number;
    uint64_t offset;
    struct bytes contents;
    bool must_sync_name; /* The log may be a new file. */
};

size_t manifest_log_room_bytes(const struct filesystem *filesystem, size_t edit_bytes);

/* Makes the edit durable. Threads and failures are as for manifest_store. */
enum status manifest_log_append(struct filesystem *filesystem, const struct manifest_edit *edit,
                                struct error *error);

/* Applies the edits that follow the engine's snapshot, and notes any that lie past a gap. */
enum status manifest_log_replay(struct engine *engine, struct error *error);

#endif
