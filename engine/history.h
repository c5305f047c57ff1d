/*
 * What lets a backup tell whether a database is the continuation of what it holds. Log positions
 * and file numbers cannot, since a restored copy gives them out again.
 *
 * An epoch lasts from the first backup after a start until the server ends, and has a random id.
 * The manifest lists the last few and how far each got, which a copy inherits only up to the
 * copying.
 */
#ifndef ENGINE_HISTORY_H
#define ENGINE_HISTORY_H

#include "base/buffer.h"
#include "base/byte_reader.h"

enum {
    HISTORY_MOST_EPOCHS = 32,
    HISTORY_MOST_FOLLOWERS = 8,
};

/* A state of the database: the log up to a position, and so many changes of the schema. */
struct history_mark {
    uint64_t epoch_id; /* 0 for a backup by release 0.1.0. */
    uint64_t position;
    uint64_t change_count;
};

struct epoch {
    struct history_mark end;
    uint64_t next_file_number;
};

struct log_follower {
    uint64_t id;
    uint64_t position;     /* The log is kept from here on. */
    uint64_t change_count; /* Not stored, like the next. */
    int64_t seen_seconds;  /* By the steady clock. */
};

struct history {
    struct epoch epochs[HISTORY_MOST_EPOCHS]; /* Oldest first. */
    size_t epoch_count;
    bool is_open; /* The last epoch goes on. */

    uint64_t change_count;
    uint64_t change_position;    /* Of the last change. */
    int64_t change_microseconds; /* 0 if it brought in what the log lacks. */

    int64_t backed_up_microseconds; /* The latest moment in any backup, or 0. */
    struct log_follower followers[HISTORY_MOST_FOLLOWERS];
    size_t follower_count;
};

void history_append(struct buffer *target, const struct history *history);

/* A malformed one fails the source. */
void history_take(struct byte_reader *source, struct history *history);

/* Where the last epoch ends. All zeros if there is none. */
struct history_mark history_end(const struct history *history);

/* Whether the database has been in that state. */
bool history_contains(const struct history *history, struct history_mark mark);

/* For two marks of one history. */
static inline bool history_has_reached(struct history_mark mark, struct history_mark goal) {
    return mark.position >= goal.position && mark.change_count >= goal.change_count;
}

#endif
