/*
 * The engine's state, and what its parts call in each other. Private to this folder.
 *
 * Only the loop thread changes it. A change takes effect in memory first, and a checkpoint then
 * stores it in the manifest. Whatever a crash must not see early waits for that:
 * unlinking a file, reusing a log segment, answering a request, committing after a schema change.
 */
#ifndef ENGINE_STATE_H
#define ENGINE_STATE_H

#include "base/owner.h"
#include "compaction/plan.h"
#include "engine/engine.h"
#include "engine/history.h"
#include "engine/source_set.h"
#include "wal/wal.h"

/* Any but the first is that of a kept table. See kept.h. */
enum table_standing {
    TABLE_IN_SCHEMA,
    TABLE_DROPPED,
    TABLE_COPY, /* No manifest lists it, so its files may be retired or obsolete. */
};

struct stored_table {
    uint64_t storage_id;
    enum table_standing standing;
    struct source_set *sources;
    struct held_memtable *active; /* The newest memtable, or NULL if that is frozen. */
    uint64_t flushed_position;    /* Its writes up to there are in files. */
    uint64_t changed_generation;  /* When what the manifest says of it last changed. */

    struct buffer note; /* From kept_mark. A dropped table has one. */
    int64_t dropped_seconds;
    uint64_t returned_generation; /* When it was last brought back. */

    struct plan merge; /* The one under way, if it has files. */
    bool needs_planning;
    uint64_t flushed_bytes;
    uint64_t compacted_bytes;
};

static inline bool table_is_stored(const struct stored_table *table) {
    return table->standing != TABLE_COPY;
}

/* A condition that lasts, with its explanation. All zeros is none. */
struct trouble {
    enum status status;
    struct error error;
};

enum {
    /* Bounds how long the loop spends on one group, and so the latency of the writes behind it. */
    FULL_GROUP_BYTES = 1024 * 1024,
    LARGE_GROUP_BYTES = 2 * FULL_GROUP_BYTES,
    /* A group is held as written, as compressed and in memtables, which a flush copies. */
    GROUP_COPY_COUNT = 3,
};

struct commit_state {
    struct buffer filling;
    struct buffer syncing;
    struct buffer applying;
    size_t write_start; /* Where the unfinished write begins in `filling`. */
    uint64_t filling_ticket;
    bool has_writes; /* Perhaps without rows, which still have to be reported. */
    bool is_syncing;
    uint64_t sync_count;
    unsigned idle_tick_count;
};

/* What takes memory from the memtables' share, besides a large merge. */
struct room_state {
    size_t claimed_bytes;
    size_t log_bytes;           /* What large groups take until they are flushed. */
    size_t awaited_bytes;       /* By a claim that was refused. */
    size_t merge_awaited_bytes; /* By a merge that has yet to start. */
};

/* What the folder holds of the manifest. */
struct manifest_state {
    uint64_t number;       /* Of the last snapshot or edit. */
    uint64_t later_number; /* Above that if a start found signs of a later one. */
    size_t snapshot_bytes;
    size_t log_bytes;
    bool has_log;
    bool is_log_named; /* Durably. */
    bool should_end_log;
    struct buffer catalog;
};

struct checkpoint_state {
    struct job job;
    bool is_running;
    bool is_postponed;      /* Until the next tick, for lack of disk, memory or descriptors. */
    unsigned failure_count; /* In a row. */
    struct buffer snapshot; /* Empty unless one is due. */
    struct buffer edit;     /* Empty if only a snapshot will do. */
    struct buffer catalog;  /* Without memory unless it changed. */
    bool ends_log;          /* The snapshot is to stand alone. */
    bool has_borrowed_room;
    bool stored_snapshot;
    uint64_t generation;
    uint64_t replay_position;
    struct trouble outcome;
    int64_t started_microseconds;
};

struct reserve_state {
    struct job job;
    bool is_running;
    bool is_held;
    bool must_prove_room;
    bool has_met_full_disk; /* Since dropped tables last made way for that. */
    size_t snapshot_bytes;
    size_t manifest_bytes; /* What the smaller file should hold. The manifest's lane owns it. */
    enum status status;
};

/* Measures the free disk, while dropped tables take some. */
struct disk_gauge {
    struct job job;
    bool is_running;
    uint64_t free_bytes;
};

struct clock_guard {
    int64_t wall_seconds; /* The last time that was believed. */
    int64_t steady_seconds;
    int64_t doubted_until_seconds; /* By the steady clock; 0 when there is no doubt. */
};

struct feed_state {
    uint64_t epoch_generation; /* When the open epoch began. */
    struct buffer changes;     /* Of the schema: the latest ones, while there are followers. */
    size_t change_bytes;
    size_t reading_count;
    uint64_t free_bytes; /* Of the disk, when a follower last read from it. 0 before that. */
    uint64_t gap_count;
};

struct backup;
struct merge_job;

struct engine {
    struct engine_options options;
    struct owner owner;
    struct sstable_folder folder;
    struct cache *cache;
    struct wal *wal;
    bool is_running; /* From the end of engine_open to the end of a stop: jobs may start. */
    bool is_stopping;
    size_t job_count;
    size_t held_count; /* Of source sets. */

    /* Stored in the manifest. */
    uint64_t salt;
    uint64_t next_storage_id;
    uint64_t next_file_number;
    struct history history;
    struct buffer catalog;
    struct stored_table *tables; /* Ascending by storage id. They move as some come or go. */
    size_t table_count;

    uint64_t sequence; /* Of the last group applied. */
    uint64_t applied_position;
    size_t active_bytes;
    bool is_log_full;
    struct commit_state commit;
    struct room_state room;

    uint64_t generation; /* Counts changes. */
    uint64_t schema_generation;
    uint64_t listing_generation; /* When a dropped table last went. */
    uint64_t durable_generation;
    uint64_t durable_replay_position;
    struct held_file *retired_files;
    size_t closing_file_count;
    struct manifest_state manifest;
    struct checkpoint_state checkpoint;

    struct merge_job *flush;
    struct merge_job *compaction;
    bool is_flush_postponed;
    size_t next_compacted_table;

    struct engine_request *requests;
    struct engine_request *last_request; /* While there are any. */
    struct backup *backups;
    size_t backup_count;
    uint64_t last_backup_id;
    struct feed_state feed;
    struct job wake;
    bool is_waking;
    struct job trim;
    bool is_trimming;
    struct job page_fetch;
    bool is_fetching_pages;
    struct reserve_state reserve;
    struct disk_gauge gauge;
    struct clock_guard clock_guard;

    struct trouble failure;            /* Final: nothing more is acknowledged, flushed or merged. */
    struct trouble full_disk;          /* Writes are refused until there is room again. */
    struct trouble flush_failure;      /* Writes that would have to wait for a flush are refused. */
    struct trouble log_failure;        /* Refuses the writes in the log buffer, once. */
    struct trouble compaction_failure; /* Of a forced merge: the `compact` command ends with it. */
};

static inline void trouble_set(struct trouble *trouble, enum status status,
                               const struct error *error) {
    trouble->status = status;
    trouble->error = *error;
}

/* open.c */

/* An engine that has read nothing yet and does not run, or NULL. engine_close ends it. */
struct engine *engine_create(const struct engine_options *options);

/* A copy of the data folder may lack its empty folders. */
enum status engine_make_folders(struct filesystem *filesystem, struct error *error);

/* recovery.c */

enum status recovery_check_group(const struct wal_group *group, struct error *error);

/* Checks and applies it, and flushes on this thread if memory is short. `context` is the engine. */
enum status recovery_apply_group(void *context, const struct wal_group *group, struct error *error);

/* table.c */

/* NULL if there is none. */
struct stored_table *engine_find_table(const struct engine *engine, uint64_t storage_id);

/* Takes over the caller's reference. */
void table_replace_sources(struct stored_table *table, struct source_set *sources);

/* Makes a checkpoint due for the table, and returns the generation to mark its changed files with.
 */
uint64_t table_note_change(struct engine *engine, struct stored_table *table);

/* Queues the active memtable, if any, for a flush. Only between groups, or before its first row. */
void table_freeze(struct engine *engine, struct stored_table *table);

void engine_freeze_all(struct engine *engine);

/* Lets go of a table's memory. Its files stay on disk. */
void table_free(struct stored_table *table);

/* The same, but ends its jobs and retires its files. The caller takes it out of the tables. */
void table_drop(struct engine *engine, struct stored_table *table);

uint64_t table_file_bytes(const struct stored_table *table);

/* Where a replay would have to start. */
uint64_t engine_replay_position(const struct engine *engine);

/* kept.c */

/* Keeps a marked table that has left the schema. */
void kept_take_in(struct engine *engine, struct stored_table *table);

/* These end dropped tables, so the others move. False if none was left that takes any room. */
bool kept_free_disk(struct engine *engine, uint64_t wanted_bytes);
void kept_tick(struct engine *engine);

/* Puts it in the schema. Call checkpoint_drop_revived before anything else is retired. */
void kept_bring_back(struct engine *engine, struct stored_table *table);

/* progress.c */

void engine_start_job(struct engine *engine, enum job_lane lane, struct job *job);

/* The last step of every job's `finish`: answers requests, and starts what has become due. */
void engine_end_job(struct engine *engine);

/* The same, for what is not one of the engine's jobs but also runs outside any caller's call. */
void engine_advance(struct engine *engine);

/* Has engine_advance called soon. */
void engine_wake(struct engine *engine);

void engine_fail(struct engine *engine, enum status status, const struct error *error);

/* resident.c */

/* Shrinks the cache to what the other uses leave it, and keeps some pages ready for memtables. */
void engine_fit_cache(struct engine *engine);

void resident_trim(struct engine *engine);
void resident_tick(struct engine *engine);

/* requests.c */

void requests_await_checkpoint(struct engine *engine, struct engine_request *request);
void requests_advance(struct engine *engine);

/* The request's callback may close the engine. */
void requests_end_stop_if_done(struct engine *engine);

/* backup.c */

/* Captures and answers those that have become ready, and ends those that were abandoned. */
void backups_advance(struct engine *engine);

/* Some backup now holds that moment. */
void backups_note_stored(struct engine *engine, int64_t microseconds);

/* epochs.c */

/* The history, with an open epoch brought up to the present. */
struct history epochs_present(const struct engine *engine);

/* Begins an epoch, unless one is open. */
void epochs_open(struct engine *engine);

/* After the replay: ends the epoch that the last server left open. */
enum status epochs_close(struct engine *engine, struct error *error);

/* followers.c */

/* Keeps the log for those that the manifest lists. */
void followers_resume(struct engine *engine);

/* Keeps the log from the mark on, or from where a base taken now would need it. */
void followers_hold(struct engine *engine, uint64_t id, struct history_mark mark);
void followers_hold_base(struct engine *engine, uint64_t id);

void followers_enforce_limits(struct engine *engine);

/* commit.c */

void commit_on_synced(void *context, struct wal_group group, enum status status, bool is_fatal,
                      const struct error *error);
void commit_on_log_progress(void *context, enum status status, const struct error *error);

/* Reports the buffered writes as failed, if they can never be committed. */
void commit_refuse_if_hopeless(struct engine *engine);

/* room.c */

/* How much the memtables may take now. */
size_t room_for_memtables(const struct engine *engine);

/* Whether a claim waits for others to end. */
bool room_is_awaited(const struct engine *engine);

/* Call when a large group has entered or left the log buffers. */
void room_note_log(struct engine *engine);

/* Whether a merge that reserves so much may start. If not, room is made for it. */
bool room_admits_merge(struct engine *engine, size_t size_bytes);

/* Forgets a claim that has had its chance, since its client may be gone. */
void room_tick(struct engine *engine);

/* apply.c */

/* Puts a durable group into the memtables, and makes it visible. */
enum status engine_apply(struct engine *engine, const struct wal_group *group, struct error *error);

/* flush.c */

bool flush_is_under_pressure(const struct engine *engine);

/* Freezes memtables as the budget and the log's size demand. */
void flush_relieve_pressure(struct engine *engine);
void flush_start_if_due(struct engine *engine);

/* For recovery: flushes every frozen memtable on this thread, as far as that works. */
void flush_now(struct engine *engine);

/* compact.c */

void compact_start_if_due(struct engine *engine);
void compact_force(struct engine *engine);
bool compact_is_forced_work_left(struct engine *engine);
void compact_stop_forcing(struct engine *engine);
void compact_drop_expired_files(struct engine *engine, struct stored_table *table);

/* checkpoint.c */

/* Unlinks the file once a manifest without it is durable and its readers are done. */
void checkpoint_retire_file(struct engine *engine, struct stored_table *table,
                            const struct file_source *file);

/* Undoes that for a file that a copy has held. The second call follows any number of the first. */
void checkpoint_revive_file(const struct file_source *file);
void checkpoint_drop_revived(struct engine *engine);

/* Makes a checkpoint due if one would free some of the log. */
void checkpoint_note_log_progress(struct engine *engine);

/* For an idle engine: a small manifest then goes back to being one file. */
void checkpoint_tidy(struct engine *engine);

void checkpoint_start_if_due(struct engine *engine);

/* reserve.c */

/* Refuses writes, and gives back the space that was set aside so that expiry can go on. */
void reserve_note_full_disk(struct engine *engine, const struct error *error);

/* For the manifest's lane. Lends it its room, and takes back what there is, or enough for that
 * size. */
void reserve_lend_to_manifest(struct engine *engine);
void reserve_take_from_manifest(struct engine *engine, size_t snapshot_bytes);

/* Whether a snapshot of that size has outgrown the room. */
bool reserve_is_outgrown(const struct engine *engine, size_t snapshot_bytes);

/* Gives up dropped tables if the disk has been found full. */
void reserve_free_dropped(struct engine *engine);

void reserve_tick(struct engine *engine);

/* disk_gauge.c */

/* Gives up dropped tables before the disk is full. */
void disk_gauge_tick(struct engine *engine);

/* disk_limit.c */

uint64_t engine_file_bytes(const struct engine *engine);
uint64_t engine_dropped_bytes(const struct engine *engine);

/* Refuses writes if the limit is reached, and returns whether it is. Flushes early as it nears. */
bool disk_limit_enforce(struct engine *engine);

/* clock_guard.c */

void clock_guard_start(struct engine *engine, int64_t stored_wall_seconds);

/* The time that decides what may be reclaimed: the wall clock's, unless that is in doubt. */
int64_t clock_guard_seconds(struct engine *engine);

void clock_guard_trust(struct engine *engine);

#endif
