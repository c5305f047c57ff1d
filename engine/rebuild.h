/*
 * Reads what a backup took from a server, and makes a data folder of it again. It works on an
 * engine that never runs, and blocks. Of the options, `jobs` and `on_commit` are not used.
 */
#ifndef ENGINE_REBUILD_H
#define ENGINE_REBUILD_H

#include "engine/engine.h"
#include "engine/history.h"
#include "sstable/summary.h"
#include "wal/group.h"

/* What a manifest says. Start from all zeros, and free the summaries. */
struct base_facts {
    bool is_untouched; /* It is a backup's, and not one that a server or a salvage stored. */
    uint64_t salt;     /* The same in all backups of one database. */
    int64_t microseconds;

    /* The files make up that moment only with the log from the start to the end. */
    struct history_mark start;
    struct history_mark end;
    struct history history;
    struct buffer summaries; /* Of struct sstable_summary. */
};

enum status rebuild_describe(struct bytes manifest, struct base_facts *facts, struct error *error);

/* Tests every checksum of the table file that lies at `path`. STATUS_CORRUPT for any damage. */
enum status rebuild_verify_file(struct filesystem *filesystem, const char *path,
                                const struct sstable_summary *summary, struct error *error);

/* The folder must hold the manifest's table files and no others. End it with engine_close. */
enum status rebuild_begin(const struct engine_options *options, struct bytes manifest,
                          struct engine **engine_out, struct error *error);

/* These take what follows the base's start, in the order of the feed. */
enum status rebuild_apply_group(struct engine *engine, const struct wal_group *group,
                                struct error *error);
enum status rebuild_apply_change(struct engine *engine, struct bytes change, struct error *error);

/* Flushes, and stores the manifest: the one step that makes it a data folder. */
enum status rebuild_finish(struct engine *engine, struct error *error);

#endif
