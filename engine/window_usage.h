/* What each time window of a table holds, and why dead data is still in it. For the loop thread. */
#ifndef ENGINE_WINDOW_USAGE_H
#define ENGINE_WINDOW_USAGE_H

#include "engine/engine.h"

/* Why expired or deleted data is still on disk. A later one is more worth telling. */
enum lingering {
    LINGERING_NONE,
    LINGERING_UNFLUSHED,
    LINGERING_AMONG_LIVE_DATA,
    LINGERING_FEW_DELETED,
    LINGERING_DUE,
    LINGERING_GRACE,
    LINGERING_HIDES_MEMTABLE,
    LINGERING_HIDES_FILE,
    LINGERING_MERGE_FAILED,
    LINGERING_CLOCK_LEAP,
    LINGERING_ENGINE_FAILED,
};

struct window_usage {
    int64_t start_seconds; /* 0 for the one window of a table without time windows. */
    uint64_t memtable_bytes;
    uint64_t file_count;
    uint64_t file_bytes;
    int64_t expiry_seconds; /* When all of it is due to be gone, or EXPIRY_NEVER. */
    enum lingering lingering;
};

/* Fills an empty buffer with a window_usage for each window, in no particular order. */
void engine_window_usage(const struct engine *engine, uint64_t storage_id, struct buffer *windows);

/* A phrase for the operator. NULL for LINGERING_NONE. */
const char *lingering_text(enum lingering lingering);

#endif
