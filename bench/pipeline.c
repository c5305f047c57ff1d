#include "bench/pipeline.h"

#include "base/arena.h"
#include "base/clock.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    QUEUE_BYTES = 256 << 10, /* More than this waits unmade, so large rows take little memory. */
    SILENCE_SECONDS = 60,
    MOST_REPEATS = 10,
    LONGEST_SLEEP_MICROSECONDS = 100000,
    /* At a fixed rate, waking for every request would take a core from the server. */
    SHORTEST_SLEEP_MICROSECONDS = 100,
};

struct slot {
    struct note note;
    bool is_in_flight;
    int repeat_count;
    struct buffer frame;
};

struct connection {
    struct client *client;
    struct slot *slots; /* By stream. */
    int16_t *free_streams;
    size_t free_count;
    size_t open_prepares;
};

struct pipeline {
    struct arena arena;
    struct connection *connections;
    struct pollfd *polls;
    size_t connection_count;
    size_t slot_count;
    size_t first_to_fill; /* Rotates, so that a light load still uses every connection. */
    size_t in_flight_count;
    size_t open_prepares;
    int64_t heard_microseconds;
};

struct moment moment_now(void) {
    struct clock *clock = clock_system();
    return (struct moment){clock->steady_microseconds(clock), clock->wall_microseconds(clock)};
}

/* If this fails, so will a connection, with a better message. */
static void allow_many_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static enum status add_connection(struct pipeline *pipeline, struct endpoint endpoint,
                                  struct error *error) {
    struct connection *connection = &pipeline->connections[pipeline->connection_count++];
    size_t count = pipeline->slot_count;
    connection->slots = arena_allocate_zeroed(&pipeline->arena, count, sizeof(struct slot));
    connection->free_streams = arena_allocate_zeroed(&pipeline->arena, count, sizeof(int16_t));
    if (connection->slots == NULL || connection->free_streams == NULL) {
        return error_no_memory(error);
    }

    for (size_t stream = 0; stream < count; stream++) {
        connection->free_streams[connection->free_count++] = (int16_t)stream;
    }
    return client_connect(endpoint, &connection->client, error);
}

enum status pipeline_connect(const struct pipeline_options *options, struct pipeline **pipeline_out,
                             struct error *error) {
    struct pipeline *pipeline = calloc(1, sizeof(*pipeline));
    if (pipeline == NULL) {
        return error_no_memory(error);
    }

    size_t count = (size_t)options->connection_count;
    pipeline->slot_count = (size_t)MIN(options->in_flight, CLIENT_MAX_STREAMS - 1);
    pipeline->connections =
        arena_allocate_zeroed(&pipeline->arena, count, sizeof(struct connection));
    pipeline->polls = arena_allocate_zeroed(&pipeline->arena, count, sizeof(struct pollfd));
    if (pipeline->connections == NULL || pipeline->polls == NULL) {
        arena_free(&pipeline->arena);
        free(pipeline);
        return error_no_memory(error);
    }

    allow_many_descriptors();
    enum status status = STATUS_OK;
    while (status == STATUS_OK && pipeline->connection_count < count) {
        status = add_connection(pipeline, options->endpoint, error);
    }
    if (status != STATUS_OK) {
        pipeline_close(pipeline);
        return status;
    }

    *pipeline_out = pipeline;
    return STATUS_OK;
}

void pipeline_close(struct pipeline *pipeline) {
    if (pipeline == NULL) {
        return;
    }

    for (size_t i = 0; i < pipeline->connection_count; i++) {
        struct connection *connection = &pipeline->connections[i];
        client_close(connection->client);
        for (size_t stream = 0; connection->slots != NULL && stream < pipeline->slot_count;
             stream++) {
            buffer_free(&connection->slots[stream].frame);
        }
    }
    arena_free(&pipeline->arena);
    free(pipeline);
}

struct client *pipeline_client(struct pipeline *pipeline) {
    return pipeline->connections[0].client;
}

size_t pipeline_unanswered_count(const struct pipeline *pipeline) {
    return pipeline->in_flight_count;
}

static bool has_room(const struct connection *connection) {
    return connection->free_count > 0 && client_unsent_bytes(connection->client) < QUEUE_BYTES;
}

/* Returns whether it made requests until the connection was full. */
static bool fill(struct pipeline *pipeline, struct connection *connection, struct traffic *traffic,
                 struct moment now) {
    bool had_room = has_room(connection);
    while (has_room(connection) && traffic->next_due(traffic, now) <= now.steady_microseconds) {
        int16_t stream = connection->free_streams[--connection->free_count];
        struct slot *slot = &connection->slots[stream];
        buffer_clear(&slot->frame);
        request_append(&slot->frame, stream, traffic->take(traffic, now, &slot->note));
        client_queue_frame(connection->client, &slot->frame);
        slot->repeat_count = 0;
        slot->is_in_flight = true;
        pipeline->in_flight_count++;
    }
    return had_room && !has_room(connection);
}

/* Keeps *now fresh, and sets *has_room_out if some connection could take another request. */
static enum status send_all(struct pipeline *pipeline, struct traffic *traffic, struct moment *now,
                            bool *has_room_out, struct error *error) {
    size_t count = pipeline->connection_count;
    pipeline->first_to_fill = (pipeline->first_to_fill + 1) % count;

    for (size_t step = 0; step < count; step++) {
        size_t i = (pipeline->first_to_fill + step) % count;
        struct connection *connection = &pipeline->connections[i];
        bool was_filled = fill(pipeline, connection, traffic, *now);
        enum status status = client_send(connection->client, error);
        if (status != STATUS_OK) {
            return status;
        }

        /* Or the time that this took would count as latency of the next connection's requests. */
        if (was_filled) {
            *now = moment_now();
        }

        short events = client_unsent_bytes(connection->client) > 0 ? POLLIN | POLLOUT : POLLIN;
        pipeline->polls[i] = (struct pollfd){client_descriptor(connection->client), events, 0};
        *has_room_out |= has_room(connection);
    }
    return STATUS_OK;
}

/*
 * The PREPARE goes right before the request, on a stream above the slots'. Were its answer awaited,
 * the other requests could push the statement out again meanwhile.
 */
static void prepare_and_repeat(struct pipeline *pipeline, struct connection *connection,
                               struct traffic *traffic, size_t stream) {
    struct slot *slot = &connection->slots[stream];
    struct request prepare =
        client_request(OPCODE_PREPARE, traffic->on_unprepared(traffic, &slot->note));
    size_t spare_count = CLIENT_MAX_STREAMS - pipeline->slot_count;
    client_queue(connection->client, (int16_t)(pipeline->slot_count + stream % spare_count),
                 &prepare);
    client_queue_frame(connection->client, &slot->frame);
    slot->repeat_count++;
    connection->open_prepares++;
    pipeline->open_prepares++;
}

static enum status receive(struct pipeline *pipeline, struct connection *connection,
                           struct traffic *traffic, struct error *error) {
    enum status status = client_receive(connection->client, error);
    struct moment now = moment_now();

    while (status == STATUS_OK) {
        int16_t stream = 0;
        struct response response;
        status = client_take_reply(connection->client, &stream, &response, error);
        if (status != STATUS_OK) {
            break;
        }
        pipeline->heard_microseconds = now.steady_microseconds;
        if ((size_t)stream >= pipeline->slot_count && connection->open_prepares > 0) {
            connection->open_prepares--;
            pipeline->open_prepares--;
            continue;
        }
        if ((size_t)stream >= pipeline->slot_count || !connection->slots[stream].is_in_flight) {
            return error_set(error, STATUS_CORRUPT, "the server answered unused stream %d", stream);
        }

        if (response.opcode == OPCODE_ERROR && response.code == CQL_UNPREPARED &&
            connection->slots[stream].repeat_count < MOST_REPEATS) {
            prepare_and_repeat(pipeline, connection, traffic, (size_t)stream);
            continue;
        }

        connection->slots[stream].is_in_flight = false;
        connection->free_streams[connection->free_count++] = stream;
        pipeline->in_flight_count--;
        traffic->on_reply(traffic, now, &connection->slots[stream].note, &response);
    }
    return status == STATUS_WOULD_BLOCK ? STATUS_OK : status;
}

static enum status receive_all(struct pipeline *pipeline, struct traffic *traffic,
                               struct error *error) {
    enum status status = STATUS_OK;
    for (size_t i = 0; i < pipeline->connection_count && status == STATUS_OK; i++) {
        if ((pipeline->polls[i].revents & ~POLLOUT) != 0) {
            status = receive(pipeline, &pipeline->connections[i], traffic, error);
        }
    }
    return status;
}

static void wait_for_sockets(struct pipeline *pipeline, int64_t microseconds) {
    if (microseconds <= 0) {
        microseconds = 0;
    } else if (microseconds < SHORTEST_SLEEP_MICROSECONDS) {
        microseconds = SHORTEST_SLEEP_MICROSECONDS;
    } else if (microseconds > LONGEST_SLEEP_MICROSECONDS) {
        microseconds = LONGEST_SLEEP_MICROSECONDS;
    }

    /* A failure leaves no socket marked as ready, and the next turn tries again. */
    struct timespec timeout = {.tv_nsec = microseconds * 1000};
    ppoll(pipeline->polls, pipeline->connection_count, &timeout, NULL);
}

static bool is_idle(const struct pipeline *pipeline) {
    return pipeline->in_flight_count == 0 && pipeline->open_prepares == 0;
}

enum status pipeline_run(struct pipeline *pipeline, struct traffic *traffic, struct error *error) {
    for (;;) {
        struct moment now = moment_now();
        if (is_idle(pipeline)) {
            pipeline->heard_microseconds = now.steady_microseconds;
        } else if (now.steady_microseconds - pipeline->heard_microseconds >
                   SILENCE_SECONDS * MICROSECONDS_PER_SECOND) {
            return error_set(error, STATUS_TIMEOUT,
                             "the server has answered nothing for %d seconds", SILENCE_SECONDS);
        }

        bool can_send = false;
        enum status status = send_all(pipeline, traffic, &now, &can_send, error);
        if (status != STATUS_OK) {
            return status;
        }

        int64_t due = traffic->next_due(traffic, now);
        if (due == TRAFFIC_OVER && is_idle(pipeline)) {
            return STATUS_OK;
        }

        wait_for_sockets(pipeline, (can_send ? due : TRAFFIC_OVER) - now.steady_microseconds);
        status = receive_all(pipeline, traffic, error);
        if (status != STATUS_OK) {
            return status;
        }
    }
}
