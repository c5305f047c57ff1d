/* How much of the log is kept for followers, which must never cost the server its disk. */
#include "base/log.h"
#include "engine/changes.h"
#include "engine/feed.h"

enum {
    ROOM_DIVISOR = 8,       /* They may hold this part of the free disk, and of --disk-limit. */
    UNMEASURED_SEGMENTS = 4 /* Until the free disk is known. */
};

static int64_t steady_seconds(const struct engine *engine) {
    struct clock *clock = engine->options.clock;
    return clock->steady_microseconds(clock) / MICROSECONDS_PER_SECOND;
}

static void hold_log(struct engine *engine) {
    const struct history *history = &engine->history;
    uint64_t position = UINT64_MAX;
    uint64_t change_count = UINT64_MAX;
    for (size_t index = 0; index < history->follower_count; index++) {
        position = MIN(position, history->followers[index].position);
        change_count = MIN(change_count, history->followers[index].change_count);
    }
    wal_hold(engine->wal, position);
    changes_forget(engine, change_count);
}

void followers_resume(struct engine *engine) {
    for (size_t index = 0; index < engine->history.follower_count; index++) {
        engine->history.followers[index].seen_seconds = steady_seconds(engine);
    }
    hold_log(engine);
}

/* Its own entry, or a free one, or that of the follower which has been silent longest. */
static struct log_follower *find_entry(struct history *history, uint64_t id) {
    struct log_follower *oldest = history->followers;
    for (size_t index = 0; index < history->follower_count; index++) {
        struct log_follower *follower = &history->followers[index];
        if (follower->id == id) {
            return follower;
        }
        oldest = follower->seen_seconds < oldest->seen_seconds ? follower : oldest;
    }
    return history->follower_count < HISTORY_MOST_FOLLOWERS
               ? &history->followers[history->follower_count++]
               : oldest;
}

void followers_hold(struct engine *engine, uint64_t id, struct history_mark mark) {
    *find_entry(&engine->history, id) =
        (struct log_follower){id, mark.position, mark.change_count, steady_seconds(engine)};
    hold_log(engine);
}

void followers_hold_base(struct engine *engine, uint64_t id) {
    struct history_mark mark = {0, engine_replay_position(engine), engine->history.change_count};
    for (size_t index = 0; index < engine->history.follower_count; index++) {
        const struct log_follower *follower = &engine->history.followers[index];
        if (follower->id == id) {
            mark.position = MIN(mark.position, follower->position);
            mark.change_count = MIN(mark.change_count, follower->change_count);
        }
    }
    followers_hold(engine, id, mark);
}

static uint64_t most_held_bytes(const struct engine *engine) {
    const struct engine_options *options = &engine->options;
    uint64_t room_bytes = engine->feed.free_bytes == 0
                              ? UNMEASURED_SEGMENTS * options->log_segment_bytes
                              : engine->feed.free_bytes / ROOM_DIVISOR;
    if (options->disk_limit_bytes > 0) {
        room_bytes = MIN(room_bytes, options->disk_limit_bytes / ROOM_DIVISOR);
    }
    return MIN(room_bytes, FEED_MOST_HELD_SEGMENTS * options->log_segment_bytes);
}

/* NULL if the log can be kept for it. */
static const char *reason_to_let_go(const struct engine *engine,
                                    const struct log_follower *follower) {
    if (steady_seconds(engine) > follower->seen_seconds + FEED_LEASE_SECONDS) {
        return "has been silent too long";
    }
    if (follower->position >= engine->durable_replay_position) {
        return NULL;
    }
    if (engine->full_disk.status != STATUS_OK) {
        return "is behind, and the disk is full";
    }

    uint64_t held_bytes = wal_bytes_since(engine->wal, follower->position) -
                          wal_bytes_since(engine->wal, engine->durable_replay_position);
    return held_bytes > most_held_bytes(engine) ? "is too far behind" : NULL;
}

void followers_enforce_limits(struct engine *engine) {
    struct history *history = &engine->history;
    for (size_t index = history->follower_count; index-- > 0;) {
        const char *reason = reason_to_let_go(engine, &history->followers[index]);
        if (reason != NULL) {
            log_warning("a backup that follows the commit log %s, so the log is no longer kept "
                        "for it; it will catch up from the table files",
                        reason);
            history->followers[index] = history->followers[--history->follower_count];
            hold_log(engine);
        }
    }
}
