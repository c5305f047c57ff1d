#include "server/input.h"

#include "protocol/segment.h"
#include "server/framing.h"
#include "server/memory.h"
#include "server/output.h"

#include <errno.h>

enum {
    /* This much is sent at once, while it is in the cache, and the client can start on it. */
    EAGER_SEND_BYTES = 32 << 10
};

static void read_clock(struct server *server) {
    server->wall_microseconds = server->clock->wall_microseconds(server->clock);
}

static void end_serving(struct connection *connection) {
    if (connection_unsent_bytes(connection) >= EAGER_SEND_BYTES) {
        output_send(&connection, 1);
    }
    memory_account(connection);
    connection_enqueue(connection, QUEUE_OUTPUT);
}

static void take_kept(struct connection *connection) {
    connection->must_resume = false;
    read_clock(connection->server);
    if (connection->frames.length > 0) {
        framing_take_frames(connection, buffer_bytes(&connection->frames));
    }
    if (connection->segments.length > 0) {
        framing_take_segments(connection, buffer_bytes(&connection->segments));
    }
    end_serving(connection);
}

/* A reserved frame is received in its place. All else goes through the shared area. */
static bool receives_in_place(const struct connection *connection) {
    return connection->reserved_bytes > 0 && !connection->is_segmented;
}

/* The start of a frame or segment, which goes just before the bytes received next. */
static struct buffer *carried_bytes(struct connection *connection) {
    return connection->is_segmented ? &connection->segments : &connection->frames;
}

static void take_received(struct connection *connection, const struct transfer *transfer) {
    size_t length = (size_t)transfer->result;
    connection->moved_bytes += length;
    read_clock(connection->server);
    if (receives_in_place(connection)) {
        connection->frames.length += length;
        framing_take_frames(connection, buffer_bytes(&connection->frames));
        return;
    }

    struct buffer *carried = carried_bytes(connection);
    struct bytes source = {transfer->data - carried->length, carried->length + length};
    bytes_copy_to(transfer->data - carried->length, buffer_bytes(carried));
    carried->length = 0;
    if (connection->is_segmented) {
        framing_take_segments(connection, source);
    } else {
        framing_take_frames(connection, source);
    }
}

struct receive_batch {
    struct connection *connections[LOOP_MAX_TRANSFERS];
    struct transfer transfers[LOOP_MAX_TRANSFERS];
    size_t count;
    size_t read_bytes; /* For each. */
    size_t used_area_bytes;
};

static void add_receive(struct receive_batch *batch, struct connection *connection) {
    struct transfer *transfer = &batch->transfers[batch->count];
    batch->connections[batch->count++] = connection;
    transfer->descriptor = connection->watch.descriptor;
    if (receives_in_place(connection)) {
        transfer->data = connection->frames.data + connection->frames.length;
        transfer->length = connection->reserved_bytes - connection->frames.length;
        return;
    }

    batch->used_area_bytes += carried_bytes(connection)->length;
    transfer->data = connection->server->receive_area + batch->used_area_bytes;
    transfer->length = RECEIVE_AREA_BYTES - batch->used_area_bytes;
    if (transfer->length > batch->read_bytes) {
        transfer->length = batch->read_bytes;
    }
    batch->used_area_bytes += transfer->length;
}

/* A connection that takes frames carries less than a long frame, or less than a segment. */
static bool has_room_for_another(const struct receive_batch *batch) {
    return batch->count < LOOP_MAX_TRANSFERS &&
           RECEIVE_AREA_BYTES - batch->used_area_bytes >= 2 * (size_t)SEGMENT_MAX_PAYLOAD_BYTES;
}

static size_t read_bytes_for_each(const struct server *server) {
    size_t count = server->queue_lengths[QUEUE_INPUT];
    size_t even_bytes =
        RECEIVE_AREA_BYTES / (count < LOOP_MAX_TRANSFERS ? count : LOOP_MAX_TRANSFERS);
    size_t allowed_bytes = memory_allowance_bytes(server) / 2;
    return even_bytes < allowed_bytes ? even_bytes : allowed_bytes;
}

static void receive(struct server *server, struct receive_batch *batch) {
    connection_transfer(server, batch->connections, TRANSFER_RECEIVE, batch->transfers,
                        batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        struct connection *connection = batch->connections[i];
        long result = batch->transfers[i].result;
        if (result > 0) {
            take_received(connection, &batch->transfers[i]);
        } else if (result != -EAGAIN && result != -EINTR) {
            connection->outlet.has_left = true;
            connection_end(connection, result == 0 ? PHASE_DRAINING : PHASE_BROKEN);
        }
        end_serving(connection);
    }
}

size_t input_serve_batch(struct server *server) {
    size_t waiting_count = server->queue_lengths[QUEUE_INPUT];
    if (waiting_count == 0) {
        return 0;
    }

    struct receive_batch batch;
    batch.count = 0;
    batch.read_bytes = read_bytes_for_each(server);
    batch.used_area_bytes = 0;

    size_t served_count = 0;
    for (; served_count < waiting_count && has_room_for_another(&batch); served_count++) {
        struct connection *connection = connection_take_next(server, QUEUE_INPUT);
        if (connection->must_resume) {
            take_kept(connection);
        }
        if (connection->is_readable && connection_takes_frames(connection) &&
            !connection->must_resume) {
            add_receive(&batch, connection);
        }
        connection->is_readable = false;
    }

    receive(server, &batch);
    return served_count;
}

void input_admit_writes(struct server *server) {
    for (size_t count = server->queue_lengths[QUEUE_ROOM];
         count > 0 && engine_has_room(server->engine); count--) {
        struct connection *connection = connection_take_next(server, QUEUE_ROOM);
        read_clock(server);
        framing_run_parked(connection);
        if (connection->parked.length > 0) {
            connection_enqueue(connection, QUEUE_ROOM);
        } else {
            connection->stall = STALL_NONE;
        }
        take_kept(connection);
    }
}
