/*
 * The event loop: descriptors, background jobs, a tick and the stop signals, on io_uring or epoll.
 * Every call and every callback belongs to the thread that created the loop. Callbacks run only
 * inside loop_turn.
 */
#ifndef IO_LOOP_H
#define IO_LOOP_H

#include "base/jobs.h"

struct loop;

enum loop_backend {
    LOOP_AUTO, /* io_uring where the kernel allows it, or else epoll. */
    LOOP_URING,
    LOOP_EPOLL,
};

struct loop_options {
    enum loop_backend backend;
    /* Optional. About once a second. */
    void (*on_tick)(void *context);
    /* Optional. SIGTERM or SIGINT came. With it the calling thread blocks both, for good. */
    void (*on_stop_signal)(void *context);
    void *context;
};

/* The caller owns *loop_out. */
enum status loop_create(const struct loop_options *options, struct loop **loop_out,
                        struct error *error);

/* Accepts NULL. First takes turns until every job has finished, without ticks or signals. */
void loop_destroy(struct loop *loop);

/* "io_uring" or "epoll". */
const char *loop_backend_name(const struct loop *loop);

/* Lives as long as the loop. Jobs of the read lane start together, at the next turn. */
struct jobs *loop_jobs(struct loop *loop);

/* Runs the callbacks that are due. With `may_sleep` it first waits for one, or a little less. */
void loop_turn(struct loop *loop, bool may_sleep);

/* Descriptors */

enum {
    WATCH_READ = 1,
    WATCH_WRITE = 2,
};

/* Embed it in the descriptor's owner. Set the first two fields and leave `wanted` zero. */
struct watch {
    int descriptor;
    /* Called at each turn while some wanted event holds. An error or a hang-up counts as both. */
    void (*on_ready)(struct watch *watch, unsigned events);
    unsigned wanted;
};

/*
 * Replaces the wanted events. False if memory ran out, which cannot happen when `events` is 0.
 * The watch is borrowed, and its descriptor must stay open, until it wants none.
 */
bool loop_watch(struct loop *loop, struct watch *watch, unsigned events);

enum {
    LOOP_MAX_TRANSFERS = 64
};

enum transfer_direction {
    TRANSFER_RECEIVE,
    TRANSFER_SEND,
};

struct transfer {
    int descriptor; /* A socket. */
    uint8_t *data;
    size_t length;
    long result; /* The bytes moved, or a negated errno such as -EAGAIN. */
};

/*
 * Moves what each socket can take or give right now: one system call for all of them on io_uring.
 * The kernel keeps no buffer afterwards, so a socket that waits costs no memory.
 */
void loop_transfer(struct loop *loop, enum transfer_direction direction, struct transfer *transfers,
                   size_t count);

#endif
