#include "server/statement.h"

#include "server/delays.h"
#include "server/dispatch.h"
#include "server/held_writes.h"
#include "server/init_file.h"
#include "server/memory.h"
#include "server/output.h"

#include <assert.h>

_Static_assert(sizeof(struct reply_address) <= sizeof(((struct cql_later *)NULL)->tags),
               "a reply's address must fit the tags");

static void answer_error(struct connection *connection, int16_t stream,
                         const struct cql_error *error, const struct warnings *warnings) {
    monitor_note_error(&connection->server->monitor, error);
    size_t start = output_error(connection, connection->version, stream, error);
    frame_add_warnings(connection->replies, start, warnings);
}

/* Answers that come later */

static void append_later(struct connection *connection, struct cql_later *later) {
    struct reply_address address;
    memcpy(&address, later->tags, sizeof(address));
    if (later->failed) {
        answer_error(connection, address.stream, &later->error, &later->warnings);
        return;
    }

    size_t start = output_begin(connection, address.stream, OPCODE_RESULT);
    buffer_append_taking(connection->replies, &later->body);
    output_end_result(connection, start, &address, &later->warnings);
}

static void answer_later(struct cql_later *later) {
    struct connection *connection = later->context;
    monitor_note_later(&connection->server->monitor, later, &connection->session.client);
    assert(connection->later_count > 0);
    connection->later_count--;
    connection->later_bytes -= later->held_bytes;
    connection->server->memory.later_bytes -= later->held_bytes;
    connection_enqueue(connection, QUEUE_OUTPUT);
    if (connection->phase == PHASE_CLOSED) {
        return;
    }

    size_t start = connection->replies->length;
    if (!later->disconnects) {
        append_later(connection, later);
    }

    bool is_held =
        later->delay_microseconds > 0 && delays_hold(connection, start, later->delay_microseconds);
    if (later->disconnects && !is_held) {
        connection_end(connection, PHASE_BROKEN);
    }
    memory_account(connection);
}

static void await_later(struct connection *connection, struct cql_later *later,
                        const struct reply_address *address) {
    later->done = answer_later;
    later->context = connection;
    later->start_microseconds = connection->server->monitor.batch_microseconds;
    memcpy(later->tags, address, sizeof(*address));
    connection->later_count++;
    connection->later_bytes += later->held_bytes;
    connection->server->memory.later_bytes += later->held_bytes;
}

/* Commits */

void statement_on_commit(void *context, uint64_t ticket, enum status status,
                         const struct error *error) {
    struct server *server = context;
    held_writes_answer(server, ticket, status, error);
    if (server->cql != NULL) {
        cql_on_commit(server->cql, ticket, status, error);
        cql_controls_on_commit(server->cql, ticket, status, error);
    }
    if (server->init_run != NULL) {
        init_file_on_commit(server->init_run, ticket, status, error);
    }
}

/* Running */

/* The one that asked for it gets its answer first. */
static void close_drivers_if_down(struct connection *asker) {
    struct server *server = asker->server;
    if (!server->has_test_controls || !cql_is_down(server->cql)) {
        return;
    }

    FOR_EACH_CONNECTION(connection, server) {
        if (connection->is_of_driver) {
            connection_end(connection, connection == asker ? PHASE_DRAINING : PHASE_BROKEN);
        }
    }
}

static bool decode(struct connection *connection, struct bytes frame, struct request *request) {
    struct server *server = connection->server;
    struct frame_header header = frame_header_load(frame.data);
    struct bytes body = {frame.data + FRAME_HEADER_BYTES, header.body_bytes};
    if (!held_writes_reserve(server)) {
        return cql_no_memory(&server->error);
    }

    return (!(header.flags & FRAME_COMPRESSED) ||
            dispatch_expand_body(connection, header, &body)) &&
           request_decode(header, body, &server->request_storage, request, &server->error);
}

bool statement_run(struct connection *connection, struct bytes frame, bool may_write) {
    struct server *server = connection->server;
    struct buffer *out = connection->replies;
    struct frame_header header = frame_header_load(frame.data);
    warnings_clear(&server->warnings);

    size_t start = output_begin(connection, header.stream, OPCODE_RESULT);
    if (out->failed) {
        connection_end(connection, PHASE_BROKEN);
        return true;
    }

    struct request request;
    struct cql_call call = {
        .outlet = &connection->outlet,
        .session = &connection->session,
        .request = &request,
        .wall_microseconds = server->wall_microseconds,
        .may_write = may_write && engine_has_room(server->engine),
        .out = out,
        .warnings = &server->warnings,
        .error = &server->error,
    };
    enum cql_outcome outcome =
        decode(connection, frame, &request) ? cql_run(server->cql, &call) : CQL_OUTCOME_FAILED;
    if (outcome == CQL_OUTCOME_ANSWERED && out->failed) {
        (void)cql_no_memory(&server->error);
        outcome = CQL_OUTCOME_FAILED;
    }

    struct reply_address address = {.stream = header.stream};
    bool has_run = outcome != CQL_OUTCOME_NO_ROOM && outcome != CQL_OUTCOME_CROWDED;
    if ((header.flags & FRAME_TRACING) && outcome != CQL_OUTCOME_FAILED && has_run) {
        address.is_traced = true;
        cql_trace(server->cql, &call, address.tracing_id);
    }

    close_drivers_if_down(connection);
    if (outcome == CQL_OUTCOME_ANSWERED) {
        output_end_result(connection, start, &address, &server->warnings);
        struct monitor *monitor = &server->monitor;
        if (monitor->keeps_durations) {
            durations_add(&monitor->queries, monitor_now(monitor) - monitor->batch_microseconds);
        }
        return true;
    }

    /* A buffer that fails to grow keeps what it held, so the earlier replies are sound. */
    out->length = start;
    out->failed = false;
    if (outcome == CQL_OUTCOME_COMMITTING) {
        held_writes_add(connection, call.ticket, &address);
    } else if (outcome == CQL_OUTCOME_LATER) {
        await_later(connection, call.later, &address);
    } else if (outcome == CQL_OUTCOME_FAILED) {
        answer_error(connection, header.stream, &server->error, &server->warnings);
    } else if (outcome == CQL_OUTCOME_CROWDED) {
        connection_stall_in(connection, QUEUE_CROWD);
    } else if (call.may_write) {
        /* The engine is making room for this large write, which others must not take. */
        connection_enqueue_first(connection, QUEUE_ROOM);
    }
    return has_run;
}

void statement_free_scratch(struct server *server, size_t kept_bytes) {
    struct request_storage *storage = &server->request_storage;
    if (storage->values.capacity + storage->names.capacity + storage->statements.capacity >
        kept_bytes) {
        request_storage_free(storage);
    }
    if (server->expanded_body.capacity > kept_bytes) {
        buffer_free(&server->expanded_body);
    }
    if (server->warnings.strings.capacity > kept_bytes) {
        buffer_free(&server->warnings.strings);
    }
    if (server->held_writes.capacity > kept_bytes && server->held_writes.length == 0) {
        buffer_free(&server->held_writes);
    }
}
