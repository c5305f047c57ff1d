/* Reads the commit log back, at start-up. */
#ifndef WAL_REPLAY_H
#define WAL_REPLAY_H

#include "wal/group.h"

struct wal_segment {
    uint64_t number;
    uint64_t end_offset; /* Of its last valid group; 0 if nothing in it is needed. */
};

struct wal_damage {
    uint64_t position;
    /* The arrival of the sound groups on either side, or 0 where there is none. */
    int64_t earlier_seconds;
    int64_t later_seconds;
    bool is_tail; /* Nothing follows, so it may be only a write that a crash cut short. */
};

struct wal_replay {
    struct filesystem *filesystem;
    uint64_t salt;
    enum status (*apply)(void *context, const struct wal_group *group, struct error *error);
    /* If set, it hears of damage, and the replay goes on with the next group that is sound. */
    enum status (*on_damage)(void *context, const struct wal_damage *damage, struct error *error);
    void *context;

    uint64_t position;      /* Where to start, and afterwards where the log ends. */
    struct buffer segments; /* The result, which the caller frees: struct wal_segment, ascending. */
};

/*
 * Syncs and applies every group from the position on. A torn tail is left out with a warning.
 * Damage to anything that was synced is STATUS_CORRUPT, with the file and the offset.
 */
enum status wal_replay(struct wal_replay *replay, struct error *error);

#endif
