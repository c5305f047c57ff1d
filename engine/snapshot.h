/*
 * A table as it was at one moment. Taken and released on the loop thread, without malloc; in
 * between, any thread may read it. It outlives a drop of its table.
 */
#ifndef ENGINE_SNAPSHOT_H
#define ENGINE_SNAPSHOT_H

#include "engine/engine.h"

struct source_set;

struct snapshot {
    struct source_set *sources; /* NULL reads as an empty table. */
    uint64_t sequence;
};

/* Holds every write whose commit has been reported. Empty for an unknown table. */
struct snapshot engine_snapshot(struct engine *engine, uint64_t storage_id);

/* Another hold on the same moment. */
struct snapshot snapshot_retain(struct snapshot snapshot);

void snapshot_release(struct snapshot *snapshot);

/*
 * A table that lives only in memory, for rows made on demand: add them in any order, then read the
 * snapshot like any other. Start from an all-zero snapshot, and release it even after a failure.
 */
enum status snapshot_add_scratch_row(struct snapshot *snapshot, struct bytes partition_key,
                                     const struct row *row, struct error *error);

#endif
