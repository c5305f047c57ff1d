#include "server/dispatch.h"

#include "protocol/handshake.h"
#include "server/connection.h"
#include "server/login.h"
#include "server/output.h"

#include <stdlib.h>

#include <sys/param.h>

enum {
    CONTROL_MAX_BODY_BYTES = 64 << 10,
    KEPT_STARTUP_MAX_BYTES = 2048,
    REQUEST_OPCODES = STATEMENT_OPCODES | 1 << OPCODE_STARTUP | 1 << OPCODE_CREDENTIALS |
                      1 << OPCODE_OPTIONS | 1 << OPCODE_REGISTER | 1 << OPCODE_AUTH_RESPONSE,
};

#define refuse(error, ...) cql_fail((error), CQL_PROTOCOL_ERROR, __VA_ARGS__)

static bool is_supported(uint8_t version) {
    return version >= PROTOCOL_V3 && version <= PROTOCOL_V5;
}

static bool check_length(size_t length, size_t limit, struct cql_error *error) {
    return length <= limit ||
           cql_invalid(error,
                       "Request is too big: length %zu exceeds maximum allowed length %zu. Send "
                       "less at a time",
                       length, limit);
}

/* Failing these, the bytes are probably not frames at all, or the client has lost its place. */
static bool check_framing(struct frame_header header, struct cql_error *error) {
    bool is_response =
        opcode_name(header.opcode) != NULL && !(REQUEST_OPCODES >> header.opcode & 1);
    if (is_response || (header.version & FRAME_RESPONSE_BIT)) {
        return refuse(error, "Wrong protocol direction (expected REQUEST, got RESPONSE)");
    }
    return header.body_bytes <= INT32_MAX ||
           refuse(error, "Invalid frame length %d", (int32_t)header.body_bytes);
}

static bool check_started(const struct connection *connection, struct frame_header header,
                          struct cql_error *error) {
    return connection->version != 0 || opcode_name(header.opcode) == NULL ||
           header.opcode == OPCODE_STARTUP || header.opcode == OPCODE_OPTIONS ||
           refuse(error, "Unexpected message %s, expecting STARTUP or OPTIONS",
                  opcode_name(header.opcode));
}

static bool check_logged_in(const struct connection *connection, struct frame_header header,
                            struct cql_error *error) {
    return connection->statement_version == connection->version ||
           header.opcode == OPCODE_AUTH_RESPONSE || header.opcode == OPCODE_OPTIONS ||
           refuse(error, "Unexpected message %s, expecting SASL_RESPONSE: log in first",
                  opcode_name(header.opcode) != NULL ? opcode_name(header.opcode) : "type");
}

static size_t body_limit_bytes(struct frame_header header) {
    return (STATEMENT_OPCODES >> header.opcode & 1) ? FRAME_MAX_BODY_BYTES : CONTROL_MAX_BODY_BYTES;
}

static bool check_request(const struct connection *connection, struct frame_header header,
                          struct cql_error *error) {
    if (connection->version != 0 && header.version != connection->version) {
        return refuse(error,
                      "Invalid message version. Got %u/v%u but previous messages on this "
                      "connection had version %u/v%u",
                      header.version, header.version, connection->version, connection->version);
    }
    if (opcode_name(header.opcode) == NULL) {
        return refuse(error, "Unknown opcode %u", header.opcode);
    }

    return check_length(header.body_bytes, body_limit_bytes(header), error);
}

bool dispatch_check_header(struct connection *connection, struct frame_header header) {
    uint8_t asked_version = header.version & (uint8_t)~FRAME_RESPONSE_BIT;
    if (connection->version == 0 && !is_supported(asked_version)) {
        handshake_append_version_refusal(connection->replies, asked_version);
        /* Such as HTTP or TLS, whose sender would otherwise wait for good. */
        if (header.body_bytes > CONTROL_MAX_BODY_BYTES) {
            connection_end(connection, PHASE_DRAINING);
        }
        return false;
    }

    struct cql_error *error = &connection->server->error;
    if (!check_framing(header, error) || !check_started(connection, header, error) ||
        !check_logged_in(connection, header, error)) {
        connection_end(connection, PHASE_DRAINING);
    } else if (check_request(connection, header, error)) {
        return true;
    }

    output_error(connection, connection->version != 0 ? connection->version : asked_version,
                 header.stream, error);
    return false;
}

size_t dispatch_old_header(struct connection *connection, struct bytes source) {
    struct byte_reader reader = byte_reader_of(source);
    uint8_t version = byte_reader_take_u8(&reader);
    byte_reader_take(&reader, 3); /* Flags, stream and opcode. */
    uint32_t body_bytes = byte_reader_take_u32(&reader);
    if (reader.failed) {
        return 0;
    }

    handshake_append_version_refusal(connection->replies, version);
    connection->skipped_bytes = body_bytes;
    return handshake_header_bytes(version);
}

void dispatch_damaged_segment(struct connection *connection) {
    struct cql_error *error = &connection->server->error;
    cql_error_format(error, CQL_PROTOCOL_ERROR,
                     "CRC mismatch or bad compression in a segment: reconnect and send it again");
    output_error(connection, connection->version, 0, error);
    connection_end(connection, PHASE_DRAINING);
}

bool dispatch_expand_body(struct connection *connection, struct frame_header header,
                          struct bytes *body) {
    if (!(header.flags & FRAME_COMPRESSED) || connection->compression == COMPRESSION_NONE ||
        connection->is_segmented) {
        return true;
    }

    struct server *server = connection->server;
    size_t length = 0;
    if (!compression_original_bytes(connection->compression, *body, &length)) {
        return refuse(&server->error, "The compressed body does not start with its length");
    }
    if (!check_length(length, body_limit_bytes(header), &server->error)) {
        return false;
    }

    uint8_t *target = buffer_reserve(&server->expanded_body, length);
    if (target == NULL) {
        return cql_no_memory(&server->error);
    }
    if (!compression_expand(connection->compression, *body, target, length)) {
        return refuse(&server->error, "Cannot decompress the body with the algorithm of STARTUP");
    }

    *body = (struct bytes){target, length};
    return true;
}

static void answer_ready(struct connection *connection, int16_t stream) {
    frame_end(connection->replies, output_begin(connection, stream, OPCODE_READY));
}

static bool is_name_of_driver(struct bytes name) {
    struct bytes own = bytes_of_text("stationdb");
    return name.length > 0 &&
           !bytes_equal(own, (struct bytes){name.data, MIN(name.length, own.length)});
}

/* It is only shown, so it may be left out. */
static void keep_startup_body(struct connection *connection, struct bytes body) {
    connection->startup_body = body.length <= KEPT_STARTUP_MAX_BYTES ? malloc(body.length) : NULL;
    if (connection->startup_body != NULL) {
        bytes_copy_to(connection->startup_body, body);
        connection->startup_bytes = (uint16_t)body.length;
    }
}

static bool start_up(struct connection *connection, struct frame_header header, struct bytes body) {
    struct cql_error *error = &connection->server->error;
    if (connection->version != 0) {
        return refuse(error, "Unexpected message STARTUP, the connection is already initialized");
    }

    struct bytes driver_name;
    if (!handshake_decode_startup(header.version, body, &connection->compression, &driver_name,
                                  error)) {
        return false;
    }

    connection->is_of_driver = is_name_of_driver(driver_name);
    if (connection->is_of_driver && cql_is_down(connection->server->cql)) {
        connection_end(connection, PHASE_BROKEN);
        return true;
    }

    keep_startup_body(connection, body);
    connection->version = header.version;
    if (connection->server->logins == NULL) {
        connection->statement_version = header.version;
        answer_ready(connection, header.stream);
    } else {
        size_t start = output_begin(connection, header.stream, OPCODE_AUTHENTICATE);
        handshake_append_authenticate(connection->replies);
        frame_end(connection->replies, start);
    }

    connection->is_segmented = header.version >= PROTOCOL_V5;
    if (connection->is_segmented || connection->compression != COMPRESSION_NONE) {
        connection->replies = &connection->unsealed;
    }
    return true;
}

static bool register_events(struct connection *connection, struct frame_header header,
                            struct bytes body) {
    bool wants_schema_changes = false;
    if (!dispatch_expand_body(connection, header, &body) ||
        !handshake_decode_register(body, &wants_schema_changes, &connection->server->error)) {
        return false;
    }

    connection->wants_schema_changes |= wants_schema_changes;
    answer_ready(connection, header.stream);
    return true;
}

static bool log_in(struct connection *connection, struct frame_header header, struct bytes body) {
    if (connection->statement_version != 0 || connection->attempt != NULL) {
        return refuse(&connection->server->error, "Unsupported message %s: %s",
                      opcode_name(header.opcode),
                      connection->server->logins == NULL ? "this server asked for no login"
                                                         : "this connection has logged in");
    }
    return dispatch_expand_body(connection, header, &body) &&
           login_attempt(connection, header.stream, body);
}

static bool answer_control(struct connection *connection, struct frame_header header,
                           struct bytes body) {
    struct buffer *out = connection->replies;
    switch (header.opcode) {
    case OPCODE_OPTIONS: {
        size_t start =
            frame_begin(out, header.version | FRAME_RESPONSE_BIT, header.stream, OPCODE_SUPPORTED);
        handshake_append_supported(out);
        frame_end(out, start);
        return true;
    }
    case OPCODE_STARTUP:
        return start_up(connection, header, body);
    case OPCODE_REGISTER:
        return register_events(connection, header, body);
    default:
        return log_in(connection, header, body);
    }
}

void dispatch_control(struct connection *connection, struct frame_header header,
                      struct bytes body) {
    if (!answer_control(connection, header, body)) {
        output_error(connection, header.version, header.stream, &connection->server->error);
    }
}

void dispatch_schema_change(void *context, const struct schema_change *change) {
    struct server *server = context;
    FOR_EACH_CONNECTION(connection, server) {
        if (!connection->wants_schema_changes || connection->phase != PHASE_OPEN) {
            continue;
        }

        size_t start = output_begin(connection, FRAME_EVENT_STREAM, OPCODE_EVENT);
        event_append_schema_change(connection->replies, change);
        frame_end(connection->replies, start);
        connection_enqueue(connection, QUEUE_OUTPUT);
    }
}
