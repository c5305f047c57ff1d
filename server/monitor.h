/*
 * Counts and times statements, for the metrics and the log of slow queries. For the loop thread.
 * A statement's time runs from when the server took up its batch of frames to when its answer was
 * ready to send.
 */
#ifndef SERVER_MONITOR_H
#define SERVER_MONITOR_H

#include "cql_subset/cql.h"

enum {
    DURATION_BOUND_COUNT = 14
};

extern const int64_t duration_bounds_microseconds[DURATION_BOUND_COUNT];

struct durations {
    uint64_t counts[DURATION_BOUND_COUNT + 1]; /* Up to each bound and above the one before. */
    uint64_t total_microseconds;
};

/* Set the first three, and leave the rest zero. */
struct monitor {
    struct clock *clock;
    int64_t slow_microseconds; /* 0 logs nothing. */
    bool keeps_durations;

    int64_t batch_microseconds; /* By the steady clock. */
    struct durations writes;    /* Those that need no read. */
    struct durations queries;   /* All other statements. */
    uint64_t refused_count;     /* Errors that are the statement's fault. */
    uint64_t failed_count;      /* Those that are the server's. */
    uint64_t slow_count;
    uint64_t slow_count_at_tick;
};

static inline int64_t monitor_now(const struct monitor *monitor) {
    return monitor->clock->steady_microseconds(monitor->clock);
}

void durations_add(struct durations *durations, int64_t microseconds);

void monitor_note_error(struct monitor *monitor, const struct cql_error *error);

/* An answer that came later is ready. */
void monitor_note_later(struct monitor *monitor, const struct cql_later *later,
                        const struct cql_address *client);

/* A group of writes has ended. They share one sync, so they share one line of the log. */
void monitor_note_commit(struct monitor *monitor, size_t write_count, int64_t longest_microseconds);

/* Call about once a second. */
void monitor_tick(struct monitor *monitor);

#endif
