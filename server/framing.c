#include "server/framing.h"

#include "protocol/handshake.h"
#include "protocol/segment.h"
#include "server/dispatch.h"
#include "server/memory.h"
#include "server/statement.h"

#include <assert.h>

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

/* Frames */

/* Sets a write aside, so that the reads behind it can go on. False if it must stay and stall. */
static bool park(struct connection *connection, struct bytes frame) {
    struct buffer *parked = &connection->parked;
    if (parked->length + frame.length > memory_allowance_bytes(connection->server) / 2 ||
        buffer_reserve(parked, frame.length) == NULL) {
        connection_stall_in(connection, QUEUE_ROOM);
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
               (connection->stall != STALL_NONE || !park(connection, frame))) {
        return 0;
    }
    return frame.length;
}

/* Returns what is left when it cannot go on, or when what follows is in segments. */
static struct bytes take_whole_frames(struct connection *connection, struct bytes source) {
    bool was_segmented = connection->is_segmented;
    if (memory_is_throttled(connection->server)) {
        connection_stall_in(connection, QUEUE_THROTTLE);
    }

    while (source.length > 0 && connection_takes_frames(connection) &&
           connection->is_segmented == was_segmented) {
        size_t used_bytes = take_frame(connection, source);
        if (used_bytes == 0) {
            break;
        }
        source = bytes_after(source, used_bytes);
    }
    return source;
}

void framing_take_frames(struct connection *connection, struct bytes source) {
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

    if (connection_takes_frames(connection) && connection->frames.length >= FRAME_HEADER_BYTES) {
        memory_expect_frame(connection);
    }
}

/* Segments */

static void take_payload(struct connection *connection, struct bytes payload) {
    if (connection->frames.length == 0) {
        framing_take_frames(connection, payload);
        return;
    }

    buffer_append_bytes(&connection->frames, payload);
    if (connection->frames.failed) {
        connection_end(connection, PHASE_BROKEN);
    } else {
        assert(connection->frames.data != NULL);
        framing_take_frames(connection, buffer_bytes(&connection->frames));
    }
}

void framing_take_segments(struct connection *connection, struct bytes source) {
    bool is_lz4 = connection->compression == COMPRESSION_LZ4;
    while (connection_takes_frames(connection)) {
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

/* Writes that wait */

void framing_run_parked(struct connection *connection) {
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
