#include "server/delays.h"

#include "base/log.h"
#include "server/connection.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    HELD_MAX_BYTES = 64 << 20
};

struct held_reply {
    TAILQ_ENTRY(held_reply) link;
    struct connection *connection;
    int64_t due_microseconds;
    size_t length;
    uint8_t frame[];
};

/* Made at the first delay. */
struct delays {
    struct server *server;
    struct watch timer;
    TAILQ_HEAD(held_replies, held_reply) replies; /* By when they are due. */
    size_t held_bytes;
    bool has_complained;
};

static int64_t now_microseconds(const struct server *server) {
    return server->clock->steady_microseconds(server->clock);
}

/* Setting the timer also takes back its last ring. */
static void set_timer(struct delays *delays) {
    struct itimerspec setting = {0};
    const struct held_reply *first = TAILQ_FIRST(&delays->replies);
    if (first != NULL) {
        int64_t wait = first->due_microseconds - now_microseconds(delays->server);
        wait = wait > 0 ? wait : 1; /* Zero would stop it. */
        setting.it_value = (struct timespec){wait / MICROSECONDS_PER_SECOND,
                                             wait % MICROSECONDS_PER_SECOND * 1000};
    }
    timerfd_settime(delays->timer.descriptor, 0, &setting, NULL);
}

static void deliver(const struct held_reply *reply) {
    struct connection *connection = reply->connection;
    connection->held_answer_count--;
    connection_enqueue(connection, QUEUE_OUTPUT);
    if (reply->length == 0) {
        connection_end(connection, PHASE_BROKEN);
    } else if (connection->phase != PHASE_CLOSED) {
        buffer_append(connection->replies, reply->frame, reply->length);
    }
}

static void deliver_until(struct delays *delays, int64_t microseconds) {
    struct held_reply *next = TAILQ_FIRST(&delays->replies);
    while (next != NULL && next->due_microseconds <= microseconds) {
        struct held_reply *reply = next;
        next = TAILQ_NEXT(reply, link);
        TAILQ_REMOVE(&delays->replies, reply, link);
        delays->held_bytes -= sizeof(*reply) + reply->length;
        deliver(reply);
        free(reply);
    }
}

static void on_timer(struct watch *watch, unsigned events) {
    (void)events;
    struct delays *delays = CONTAINER_OF(watch, struct delays, timer);
    deliver_until(delays, now_microseconds(delays->server));
    set_timer(delays);
}

void delays_end(struct server *server) {
    struct delays *delays = server->delays;
    if (delays == NULL) {
        return;
    }

    deliver_until(delays, INT64_MAX);
    if (delays->timer.descriptor >= 0) {
        loop_watch(server->loop, &delays->timer, 0);
        close(delays->timer.descriptor);
    }
    free(delays);
    server->delays = NULL;
}

static bool start(struct server *server) {
    struct delays *delays = calloc(1, sizeof(*delays));
    if (delays == NULL) {
        return false;
    }

    server->delays = delays;
    delays->server = server;
    delays->timer = (struct watch){timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), on_timer, 0};
    TAILQ_INIT(&delays->replies);
    if (delays->timer.descriptor < 0 || !loop_watch(server->loop, &delays->timer, WATCH_READ)) {
        delays_end(server);
        return false;
    }
    return true;
}

/* From the back, where it belongs unless delays differ. */
static void insert(struct delays *delays, struct held_reply *reply) {
    struct held_reply *earlier = TAILQ_LAST(&delays->replies, held_replies);
    while (earlier != NULL && earlier->due_microseconds > reply->due_microseconds) {
        earlier = TAILQ_PREV(earlier, held_replies, link);
    }

    if (earlier != NULL) {
        TAILQ_INSERT_AFTER(&delays->replies, earlier, reply, link);
    } else {
        TAILQ_INSERT_HEAD(&delays->replies, reply, link);
        set_timer(delays);
    }
}

bool delays_hold(struct connection *connection, size_t start_offset, int64_t delay_microseconds) {
    struct server *server = connection->server;
    struct buffer *replies = connection->replies;
    if (server->must_stop || replies->failed || (server->delays == NULL && !start(server))) {
        return false;
    }

    struct delays *delays = server->delays;
    size_t length = replies->length - start_offset;
    size_t size_bytes = sizeof(struct held_reply) + length;
    struct held_reply *reply =
        delays->held_bytes + size_bytes > HELD_MAX_BYTES ? NULL : malloc(size_bytes);
    if (reply == NULL) {
        if (!delays->has_complained) {
            log_warning("some answers are not delayed, since at most %d MiB of them can wait",
                        HELD_MAX_BYTES >> 20);
        }
        delays->has_complained = true;
        return false;
    }

    *reply = (struct held_reply){.connection = connection,
                                 .due_microseconds = now_microseconds(server) + delay_microseconds,
                                 .length = length};
    if (length > 0) {
        memcpy(reply->frame, replies->data + start_offset, length);
    }
    replies->length = start_offset;
    delays->held_bytes += size_bytes;
    insert(delays, reply);

    /* Like an acknowledgement, it keeps the connection alive and uses none of its allowance. */
    connection->held_answer_count++;
    return true;
}
