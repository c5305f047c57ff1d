#include "server/output.h"

#include "protocol/segment.h"
#include "server/connection.h"

#include <assert.h>
#include <errno.h>

void output_end_result(struct connection *connection, size_t start,
                       const struct reply_address *address, const struct warnings *warnings) {
    struct buffer *out = connection->replies;
    frame_end(out, start);
    if (warnings->count > 0) {
        frame_add_warnings(out, start, warnings);
    }
    if (address->is_traced) {
        frame_add_tracing_id(out, start, address->tracing_id);
    }
}

size_t output_error(struct connection *connection, uint8_t version, int16_t stream,
                    const struct cql_error *error) {
    struct buffer *out = connection->replies;
    size_t start = frame_begin(out, version | FRAME_RESPONSE_BIT, stream, OPCODE_ERROR);
    cql_error_append(out, version, error);
    frame_end(out, start);
    return start;
}

static void seal(struct connection *connection) {
    struct byte_reader frames = byte_reader_of(buffer_bytes(&connection->unsealed));
    if (connection->is_segmented) {
        segment_append_frames(&connection->output, connection->compression == COMPRESSION_LZ4,
                              byte_reader_take(&frames, frames.remaining_bytes));
    }

    while (frames.remaining_bytes > 0) {
        size_t length = FRAME_HEADER_BYTES + (size_t)frame_header_load(frames.next).body_bytes;
        compression_append_frame(&connection->output, connection->compression,
                                 byte_reader_take(&frames, length));
    }
    connection->unsealed.length = 0;
}

/* Whether there is something to send now. A reply lost for want of memory ends the connection. */
static bool prepare_to_send(struct connection *connection) {
    if (connection->unsealed.length > 0 && !connection->unsealed.failed) {
        seal(connection);
    }
    if (connection->unsealed.failed || connection->output.failed) {
        connection_end(connection, PHASE_BROKEN);
    }
    return connection->phase <= PHASE_DRAINING && !connection->is_send_blocked &&
           connection->output.length > connection->sent_bytes;
}

static void note_sent(struct connection *connection, long result) {
    if (result < 0 && result != -EAGAIN && result != -EINTR) {
        connection_end(connection, PHASE_BROKEN);
        return;
    }

    size_t length = result < 0 ? 0 : (size_t)result;
    connection->moved_bytes += length;
    connection->sent_bytes += length;
    assert(connection->sent_bytes <= connection->output.length);

    /* Moving the rest only once it is the shorter part keeps the copying linear. */
    struct buffer *output = &connection->output;
    size_t unsent_bytes = output->length - connection->sent_bytes;
    connection->is_send_blocked = unsent_bytes > 0;
    if (unsent_bytes <= connection->sent_bytes) {
        memcpy(output->data, output->data + connection->sent_bytes, unsent_bytes);
        output->length = unsent_bytes;
        connection->sent_bytes = 0;
    }
}

void output_send(struct connection *const *connections, size_t count) {
    struct connection *senders[LOOP_MAX_TRANSFERS];
    struct transfer transfers[LOOP_MAX_TRANSFERS];
    size_t sender_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct connection *connection = connections[i];
        if (prepare_to_send(connection)) {
            senders[sender_count] = connection;
            transfers[sender_count++] = (struct transfer){
                .descriptor = connection->watch.descriptor,
                .data = connection->output.data + connection->sent_bytes,
                .length = connection->output.length - connection->sent_bytes,
            };
        }
    }
    if (sender_count == 0) {
        return;
    }

    connection_transfer(senders[0]->server, senders, TRANSFER_SEND, transfers, sender_count);
    for (size_t i = 0; i < sender_count; i++) {
        note_sent(senders[i], transfers[i].result);
    }
}

void output_flush(struct server *server) {
    while (server->queue_lengths[QUEUE_OUTPUT] > 0) {
        struct connection *batch[LOOP_MAX_TRANSFERS];
        size_t count = 0;
        while (count < LOOP_MAX_TRANSFERS && server->queue_lengths[QUEUE_OUTPUT] > 0) {
            batch[count++] = connection_take_next(server, QUEUE_OUTPUT);
        }

        output_send(batch, count);
        for (size_t i = 0; i < count; i++) {
            connection_settle(batch[i]);
        }
    }
}
