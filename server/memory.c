#include "server/memory.h"

#include "base/log.h"

enum {
    LONG_FRAME_FRACTION = 8, /* Of the allowance. */
    LARGEST_KEPT_BYTES = 4 * ALLOWANCE_BYTES,
    SLOW_BYTES_PER_TICK = 32 << 10,
    MOST_SLOW_TICKS = 4,
};

/* Reservations */

static bool reserve(struct connection *connection, size_t frame_bytes) {
    struct connection_memory *memory = &connection->server->memory;
    if (memory->reserved_bytes + frame_bytes <= memory->share_bytes / 2) {
        memory->reserved_bytes += frame_bytes;
    } else if (memory->overdrawer == NULL) {
        memory->overdrawer = connection;
    } else {
        return false;
    }

    connection->reserved_bytes = frame_bytes;
    budget_take(&connection->server->budget, BUDGET_CONNECTIONS, frame_bytes);
    if (buffer_reserve(&connection->frames, frame_bytes - connection->frames.length) == NULL) {
        connection_end(connection, PHASE_BROKEN);
    }
    return true;
}

void memory_expect_frame(struct connection *connection, size_t frame_bytes) {
    bool is_long = frame_bytes > memory_allowance_bytes(connection->server) / LONG_FRAME_FRACTION;
    if (is_long && connection->reserved_bytes == 0 && !reserve(connection, frame_bytes)) {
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

/* Memory goes straight to those that waited longest, before a newcomer can ask for it. */
static void grant_reservations(struct server *server) {
    for (size_t count = server->queue_lengths[QUEUE_RESERVATION]; count > 0; count--) {
        struct connection *connection = connection_take_next(server, QUEUE_RESERVATION);
        struct frame_header header = frame_header_load(connection->frames.data);
        if (reserve(connection, FRAME_HEADER_BYTES + (size_t)header.body_bytes)) {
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
    return memory_is_scarce(server) ||
           (connection->reserved_bytes > 0 && server->queue_lengths[QUEUE_RESERVATION] > 0);
}

void memory_tick(struct server *server) {
    size_t ended_count = 0;
    FOR_EACH_CONNECTION(connection, server) {
        if (connection->moved_bytes == 0) {
            free_buffers(connection, 0, 0);
        }

        connection->slow_tick_count = is_slow(connection) ? connection->slow_tick_count + 1 : 0;
        connection->moved_bytes = 0;
        if (connection->slow_tick_count >= MOST_SLOW_TICKS && is_in_the_way(connection)) {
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
