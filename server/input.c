#include "server/input.h"

#include "protocol/handshake.h"
#include "protocol/segment.h"
#include "server/dispatch.h"
#include "server/memory.h"
#include "server/output.h"
#include "server/statement.h"

#include <errno.h>

enum {
    /* This much is sent at once, while it is in the cache, and the client can start on it. */
    EAGER_SEND_BYTES = 32 << 10
};

static bool takes_frames(const struct connection *connection) {
    return connection->phase == PHASE_OPEN && connection->stall == STALL_NONE;
}

static struct bytes bytes_after(struct bytes source, size_t count) {
    return (struct bytes){source.data + count, source.length - count};
}

/* Makes `rest` all of `kept`. It is either the tail of `kept`, or `kept` is empty. */
static void keep(struct connection *connection, struct buffer *kept, struct bytes rest) {
    if (kept->length > 0) {
        memmove(kept->data, rest.data, rest.length == kept->length ? 0 : rest.length);
        kept->length = rest.length;
    } else if (rest.length > 0) {
        buffer_append_bytes(kept, rest);
        if (kept->failed) {
            connection_end(connection, PHASE_BROKEN);
        }
    }
}

static void stall_in(struct connection *connection, enum queue queue) {
    connection->stall = STALL_QUEUED;
    connection_enqueue(connection, queue);
}

/* Frames */

/* Sets a write aside, so that the reads behind it can go on. False if it must stay and stall. */
static bool park(struct connection *connection, struct bytes frame) {
    struct buffer *parked = &connection->parked;
    if (parked->length + frame.length > memory_allowance_bytes(connection->server) / 2 ||
        buffer_reserve(parked, frame.length) == NULL) {
        stall_in(connection, QUEUE_ROOM);
        return false;
    }

    buffer_append_bytes(parked, frame);
    connection_enqueue(connection, QUEUE_ROOM);
    return true;
}

/* Returns how many bytes of `source`, which is not empty, it used. */
static size_t take_frame(struct connection *connection, struct bytes source) {
    if (connection->skipped_bytes > 0) {
        size_t count =
            source.length < connection->skipped_bytes ? source.length : connection->skipped_bytes;
        connection->skipped_bytes -= count;
        return count;
    }
    if (!memory_allows_reply(connection)) {
        connection->stall = STALL_REPLIES;
        return 0;
    }

    if (connection->version == 0 && handshake_header_bytes(source.data[0]) < FRAME_HEADER_BYTES) {
        return dispatch_old_header(connection, source);
    }
    if (source.length < FRAME_HEADER_BYTES) {
        return 0;
    }

    struct frame_header header = frame_header_load(source.data);
    bool is_statement = dispatch_is_statement(connection, header);
    if (!is_statement && !dispatch_check_header(connection, header)) {
        connection->skipped_bytes = header.body_bytes;
        return FRAME_HEADER_BYTES;
    }

    struct bytes frame = {source.data, FRAME_HEADER_BYTES + (size_t)header.body_bytes};
    if (source.length < frame.length) {
        return 0;
    }

    if (!is_statement) {
        dispatch_control(connection, header, bytes_after(frame, FRAME_HEADER_BYTES));
    } else if (!statement_run(connection, frame, connection->parked.length == 0) &&
               !park(connection, frame)) {
        return 0;
    }
    return frame.length;
}

/* Returns what is left when it cannot go on, or when what follows is in segments. */
static struct bytes take_whole_frames(struct connection *connection, struct bytes source) {
    bool was_segmented = connection->is_segmented;
    if (memory_is_throttled(connection->server)) {
        stall_in(connection, QUEUE_THROTTLE);
    }

    while (source.length > 0 && takes_frames(connection) &&
           connection->is_segmented == was_segmented) {
        size_t used_bytes = take_frame(connection, source);
        if (used_bytes == 0) {
            break;
        }
        source = bytes_after(source, used_bytes);
    }
    return source;
}

/* `source` is all of `connection->frames`, or that is empty. */
static void take_frames(struct connection *connection, struct bytes source) {
    bool was_segmented = connection->is_segmented;
    struct bytes rest = take_whole_frames(connection, source);

    struct buffer spent = {0};
    if (connection->reserved_bytes > 0 && rest.length < source.length) {
        memory_release_frame(connection);
        spent = connection->frames;
        connection->frames = (struct buffer){0};
    }

    if (connection->is_segmented == was_segmented) {
        keep(connection, &connection->frames, rest);
    } else {
        keep(connection, &connection->segments, rest);
        connection->frames.length = 0;
        connection_resume(connection);
    }
    if (spent.data != NULL) {
        buffer_free(&spent);
    }

    if (takes_frames(connection) && connection->frames.length >= FRAME_HEADER_BYTES) {
        struct frame_header header = frame_header_load(connection->frames.data);
        memory_expect_frame(connection, FRAME_HEADER_BYTES + (size_t)header.body_bytes);
    }
}

/* Segments */

static void take_payload(struct connection *connection, struct bytes payload) {
    if (connection->frames.length == 0) {
        take_frames(connection, payload);
        return;
    }

    buffer_append_bytes(&connection->frames, payload);
    if (connection->frames.failed) {
        connection_end(connection, PHASE_BROKEN);
    } else {
        take_frames(connection, buffer_bytes(&connection->frames));
    }
}

/* `source` is all of `connection->segments`, or that is empty. */
static void take_segments(struct connection *connection, struct bytes source) {
    bool is_lz4 = connection->compression == COMPRESSION_LZ4;
    while (takes_frames(connection)) {
        struct segment segment;
        enum segment_outcome outcome =
            segment_decode(source, is_lz4, connection->server->segment_area, &segment);
        if (outcome == SEGMENT_PARTIAL) {
            break;
        }
        if (outcome == SEGMENT_DAMAGED) {
            dispatch_damaged_segment(connection);
            break;
        }

        take_payload(connection, segment.payload);
        source = bytes_after(source, segment.wire_bytes);
    }
    keep(connection, &connection->segments, source);
}

/* Sockets */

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
        take_frames(connection, buffer_bytes(&connection->frames));
    }
    if (connection->segments.length > 0) {
        take_segments(connection, buffer_bytes(&connection->segments));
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
        take_frames(connection, buffer_bytes(&connection->frames));
        return;
    }

    struct buffer *carried = carried_bytes(connection);
    struct bytes source = {transfer->data - carried->length, carried->length + length};
    bytes_copy_to(transfer->data - carried->length, buffer_bytes(carried));
    carried->length = 0;
    if (connection->is_segmented) {
        take_segments(connection, source);
    } else {
        take_frames(connection, source);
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
        if (connection->is_readable && takes_frames(connection) && !connection->must_resume) {
            add_receive(&batch, connection);
        }
        connection->is_readable = false;
    }

    receive(server, &batch);
    return served_count;
}

/* Writes that wait */

static void run_parked(struct connection *connection) {
    struct bytes rest = buffer_bytes(&connection->parked);
    while (rest.length > 0) {
        size_t length = FRAME_HEADER_BYTES + (size_t)frame_header_load(rest.data).body_bytes;
        if (!statement_run(connection, (struct bytes){rest.data, length}, true)) {
            break;
        }
        rest = bytes_after(rest, length);
    }
    keep(connection, &connection->parked, rest);
}

void input_admit_writes(struct server *server) {
    for (size_t count = server->queue_lengths[QUEUE_ROOM];
         count > 0 && engine_has_room(server->engine); count--) {
        struct connection *connection = connection_take_next(server, QUEUE_ROOM);
        read_clock(server);
        run_parked(connection);
        if (connection->parked.length > 0) {
            connection_enqueue(connection, QUEUE_ROOM);
        } else {
            connection->stall = STALL_NONE;
        }
        take_kept(connection);
    }
}
