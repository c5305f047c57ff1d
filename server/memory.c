#include "server/memory.h"

#include "base/log.h"
#include "protocol/segment.h"

#include <sys/param.h>

enum {
    LONG_FRAME_FRACTION = 8, /* Of the allowance. */
    LEAST_STEP_BYTES = 4 * SEGMENT_MAX_PAYLOAD_BYTES,
    LARGEST_KEPT_BYTES = 4 * ALLOWANCE_BYTES,
    SLOW_BYTES_PER_TICK = 32 << 10,
    MOST_SLOW_TICKS = 4,
    MOST_SLOW_OVERDRAWER_TICKS = 2, /* Only one can overdraw, so others wait for all of this. */
};

/* Reservations */

static size_t kept_frame_bytes(const struct connection *connection) {
    return FRAME_HEADER_BYTES + (size_t)frame_header_load(connection->frames.data).body_bytes;
}

static void set_reservation(struct connection *connection, size_t reserved_bytes) {
    budget_take(&connection->server->budget, BUDGET_CONNECTIONS,
                reserved_bytes - connection->reserved_bytes);
    connection->reserved_bytes = reserved_bytes;

    /* An append grows a buffer that it would just fill. */
    if (!buffer_fit(&connection->frames, reserved_bytes + 1)) {
        connection_end(connection, PHASE_BROKEN);
    }
}

/* Frames that must ask again get only half the room, or they could keep all shorter ones out. */
static bool reserve_step(struct connection *connection) {
    struct connection_memory *memory = &connection->server->memory;
    size_t frame_bytes = kept_frame_bytes(connection);
    size_t wanted_bytes = MIN(connection->frames.length * 3 / 2 + LEAST_STEP_BYTES, frame_bytes);
    size_t total_bytes = memory->reserved_bytes - connection->reserved_bytes + wanted_bytes;
    if (total_bytes > memory->share_bytes / (wanted_bytes == frame_bytes ? 2 : 4)) {
        return false;
    }

    memory->reserved_bytes = total_bytes;
    set_reservation(connection, wanted_bytes);
    return true;
}

static void overdraw(struct connection *connection) {
    struct connection_memory *memory = &connection->server->memory;
    memory->overdrawer = connection;
    memory->reserved_bytes -= connection->reserved_bytes;
    set_reservation(connection, kept_frame_bytes(connection));
}

static bool reserve(struct connection *connection) {
    struct server *server = connection->server;
    if (connection->reserved_bytes == 0 && !(connection->queues & 1U << QUEUE_RESERVATION)) {
        connection->frame_number = ++server->memory.frame_count;
    }
    if (reserve_step(connection)) {
        return true;
    }

    bool may_overdraw =
        server->memory.overdrawer == NULL && server->queue_lengths[QUEUE_RESERVATION] == 0;
    if (may_overdraw) {
        overdraw(connection);
    }
    return may_overdraw;
}

/* A segment is appended whole, so a reservation keeps room for one. */
static bool needs_reservation(const struct connection *connection) {
    size_t kept_bytes = connection->frames.length;
    if (connection->reserved_bytes == 0) {
        return kept_bytes > memory_allowance_bytes(connection->server) / LONG_FRAME_FRACTION;
    }
    return connection->reserved_bytes <
           MIN(kept_bytes + SEGMENT_MAX_PAYLOAD_BYTES, kept_frame_bytes(connection));
}

void memory_expect_frame(struct connection *connection) {
    if (needs_reservation(connection) && !reserve(connection)) {
        connection_stall_in(connection, QUEUE_RESERVATION);
    } else {
        connection_dequeue(connection, QUEUE_RESERVATION);
    }
}

void memory_release_frame(struct connection *connection) {
    struct connection_memory *memory = &connection->server->memory;
    if (memory->overdrawer == connection) {
        memory->overdrawer = NULL;
    } else {
        memory->reserved_bytes -= connection->reserved_bytes;
    }

    budget_return(&connection->server->budget, BUDGET_CONNECTIONS, connection->reserved_bytes);
    connection->reserved_bytes = 0;
    memory->has_released = true;
}

/*
 * The frame that began first, as a rule. But whether a waiting sender is stuck shows only once it
 * is read again, and senders get stuck together. So after a stuck one the frame that began last has
 * its turn, rather than wait for each of the others to be found out.
 */
static struct connection *choose_overdrawer(struct server *server) {
    bool takes_last = server->memory.was_overdrawer_stuck;
    server->memory.was_overdrawer_stuck = false;

    struct connection *chosen = NULL;
    struct connection *each = NULL;
    TAILQ_FOREACH(each, &server->queues[QUEUE_RESERVATION], links[QUEUE_RESERVATION]) {
        if (chosen == NULL || (each->frame_number > chosen->frame_number) == takes_last) {
            chosen = each;
        }
    }
    return chosen;
}

static void grant_reservations(struct server *server) {
    struct connection *chosen =
        server->memory.overdrawer == NULL ? choose_overdrawer(server) : NULL;
    if (chosen != NULL) {
        connection_dequeue(chosen, QUEUE_RESERVATION);
        overdraw(chosen);
        connection_resume(chosen);
    }

    for (size_t count = server->queue_lengths[QUEUE_RESERVATION]; count > 0; count--) {
        struct connection *connection = connection_take_next(server, QUEUE_RESERVATION);
        if (reserve_step(connection)) {
            connection_resume(connection);
        } else {
            connection_enqueue(connection, QUEUE_RESERVATION);
        }
    }
}

void memory_wake(struct server *server) {
    if (server->memory.has_released) {
        server->memory.has_released = false;
        grant_reservations(server);
    }

    while (server->queue_lengths[QUEUE_THROTTLE] > 0 && !memory_is_throttled(server)) {
        connection_resume(connection_take_next(server, QUEUE_THROTTLE));
    }
    while (server->queue_lengths[QUEUE_CROWD] > 0 && !cql_is_crowded(server->cql)) {
        connection_resume(connection_take_next(server, QUEUE_CROWD));
    }
}

/* Buffers */

void memory_account(struct connection *connection) {
    struct server *server = connection->server;
    size_t unsent_bytes = connection_unsent_bytes(connection);
    server->memory.unsent_bytes += unsent_bytes - connection->charged_unsent_bytes;
    connection->charged_unsent_bytes = unsent_bytes;
    cql_note_unsent(server->cql, &connection->outlet, unsent_bytes);

    size_t buffer_bytes = connection->segments.capacity + connection->parked.capacity +
                          connection->unsealed.capacity + connection->output.capacity +
                          (connection->reserved_bytes > 0 ? 0 : connection->frames.capacity);
    if (buffer_bytes != connection->charged_buffer_bytes) {
        budget_return(&server->budget, BUDGET_CONNECTIONS, connection->charged_buffer_bytes);
        budget_take(&server->budget, BUDGET_CONNECTIONS, buffer_bytes);
        server->memory.buffer_bytes += buffer_bytes - connection->charged_buffer_bytes;
        connection->charged_buffer_bytes = buffer_bytes;
    }
}

/* Frees each buffer that has more capacity than `kept_bytes` and at most `length` in it. */
static void free_buffers(struct connection *connection, size_t kept_bytes, size_t length) {
    struct buffer *buffers[] = {&connection->segments, &connection->frames, &connection->parked,
                                &connection->unsealed, &connection->output};
    for (size_t i = 0; i < ARRAY_LENGTH(buffers); i++) {
        if (buffers[i]->capacity > kept_bytes && buffers[i]->length <= length) {
            buffer_free(buffers[i]);
        }
    }
    memory_account(connection);
}

void memory_settle(struct connection *connection) {
    const struct connection_memory *memory = &connection->server->memory;
    bool is_plentiful = memory->buffer_bytes < memory->share_bytes / 2;
    free_buffers(connection, is_plentiful ? LARGEST_KEPT_BYTES : 0, 0);
}

void memory_release_all(struct connection *connection) {
    if (connection->reserved_bytes > 0) {
        memory_release_frame(connection);
    }
    connection->sent_bytes = 0;
    free_buffers(connection, 0, SIZE_MAX);
}

/* Slow clients */

/* Whether it holds memory until the client's next move, and the client is hardly moving. */
static bool is_slow(const struct connection *connection) {
    size_t partial_bytes = connection->frames.length + connection->segments.length;
    bool awaits_input = connection->stall == STALL_NONE &&
                        (connection->reserved_bytes > 0 || partial_bytes > SCARCE_ALLOWANCE_BYTES);
    return (connection->is_send_blocked || awaits_input) &&
           connection->moved_bytes < SLOW_BYTES_PER_TICK;
}

static bool is_in_the_way(const struct connection *connection) {
    const struct server *server = connection->server;
    bool is_awaited =
        connection->reserved_bytes > 0 && server->queue_lengths[QUEUE_RESERVATION] > 0;
    if (is_awaited && server->memory.overdrawer == connection) {
        return connection->slow_tick_count >= MOST_SLOW_OVERDRAWER_TICKS;
    }
    return connection->slow_tick_count >= MOST_SLOW_TICKS &&
           (is_awaited || memory_is_scarce(server));
}

void memory_tick(struct server *server) {
    size_t ended_count = 0;
    FOR_EACH_CONNECTION(connection, server) {
        if (connection->moved_bytes == 0) {
            free_buffers(connection, 0, 0);
        }

        connection->slow_tick_count = is_slow(connection) ? connection->slow_tick_count + 1 : 0;
        connection->moved_bytes = 0;
        if (is_in_the_way(connection)) {
            server->memory.was_overdrawer_stuck |= server->memory.overdrawer == connection;
            connection_end(connection, PHASE_BROKEN);
            ended_count++;
        }
    }

    if (ended_count > 0) {
        log_warning("closing %zu connections whose clients stopped reading or sending, because "
                    "others need their memory",
                    ended_count);
    }
}
