/* Keeps many requests in flight on many connections, from one thread. */
#ifndef BENCH_PIPELINE_H
#define BENCH_PIPELINE_H

#include "client/client.h"

struct pipeline;

struct pipeline_options {
    struct endpoint endpoint;
    int64_t connection_count;
    int64_t in_flight; /* At most, on each connection. */
};

/* One look at the clocks serves many requests. */
struct moment {
    int64_t steady_microseconds;
    int64_t wall_microseconds;
};

/* What the traffic keeps about a request until its reply. */
struct note {
    int64_t start_microseconds;
    uint64_t number;
    size_t statement;
    bool is_read;
};

#define TRAFFIC_OVER INT64_MAX

struct traffic {
    /* The steady time from which the next request may go, or TRAFFIC_OVER. */
    int64_t (*next_due)(struct traffic *traffic, struct moment now);
    /* The request that is due, valid until the next call. */
    const struct request *(*take)(struct traffic *traffic, struct moment now, struct note *note);
    void (*on_reply)(struct traffic *traffic, struct moment now, const struct note *note,
                     struct response *response);
    /* The text of a statement that the server has forgotten. Its request is then sent again. */
    struct bytes (*on_unprepared)(struct traffic *traffic, const struct note *note);
};

/* The caller owns *pipeline_out. */
enum status pipeline_connect(const struct pipeline_options *options, struct pipeline **pipeline_out,
                             struct error *error);

/* Accepts NULL. */
void pipeline_close(struct pipeline *pipeline);

/* One of the connections, for setting up between runs. */
struct client *pipeline_client(struct pipeline *pipeline);

/*
 * Returns when the traffic is over and answered. Fails, for good, if a connection does or the
 * server stays silent for a minute.
 */
enum status pipeline_run(struct pipeline *pipeline, struct traffic *traffic, struct error *error);

/* The requests that a failed run left without a reply. */
size_t pipeline_unanswered_count(const struct pipeline *pipeline);

struct moment moment_now(void);

#endif
