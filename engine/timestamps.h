/* How high a write's timestamp must be to replace what is stored. Any thread may call these. */
#ifndef ENGINE_TIMESTAMPS_H
#define ENGINE_TIMESTAMPS_H

#include "engine/snapshot.h"

/* No cell or deletion of the table has a higher one. It reads no row. */
int64_t timestamps_bound(struct snapshot snapshot);

struct written_place {
    struct bytes partition_key;
    bool has_statics;
    struct slice slice; /* All zeros for no rows. */
};

/*
 * The highest among the place's cells, dead ones too, and the deletions that reach it. It is
 * TIMESTAMP_NONE if there are none. It may use the disk.
 */
enum status timestamps_find_highest(struct snapshot snapshot, const struct written_place *place,
                                    int64_t *timestamp_out, struct error *error);

#endif
