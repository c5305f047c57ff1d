#include "server/statement.h"

#include "server/delays.h"
#include "server/dispatch.h"
#include "server/init_file.h"
#include "server/memory.h"
#include "server/output.h"

#include <stdlib.h>

enum {
    VOID_FRAME_BYTES = FRAME_HEADER_BYTES + sizeof(uint32_t)
};

/* Where an answer goes. It fits the tags of a cql_later. */
struct reply_address {
    int16_t stream;
    bool is_traced;
    uint8_t tracing_id[FRAME_TRACING_ID_BYTES];
};

_Static_assert(sizeof(struct reply_address) <= sizeof(((struct cql_later *)NULL)->tags),
               "a reply's address must fit the tags");

/* What few acknowledgements have, and the others do not pay for. */
struct write_extras {
    struct reply_address address;
    struct warnings warnings;
};

struct held_write {
    struct connection *connection;
    uint64_t ticket;
    struct write_extras *extras; /* Owned, or NULL. */
    uint32_t start_microseconds; /* The low bits, which wrap after an hour. */
    int16_t stream;
};

static void end_result(struct connection *connection, size_t start,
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

static void answer_error(struct connection *connection, int16_t stream,
                         const struct cql_error *error, const struct warnings *warnings) {
    monitor_note_error(&connection->server->monitor, error);
    size_t start = output_error(connection, connection->version, stream, error);
    frame_add_warnings(connection->replies, start, warnings);
}

/* Answers that come later */

static void append_later(struct connection *connection, const struct cql_later *later) {
    struct reply_address address;
    memcpy(&address, later->tags, sizeof(address));
    if (later->failed) {
        answer_error(connection, address.stream, &later->error, &later->warnings);
        return;
    }

    size_t start = output_begin(connection, address.stream, OPCODE_RESULT);
    buffer_append_bytes(connection->replies, buffer_bytes(&later->body));
    connection->replies->failed |= later->body.failed;
    end_result(connection, start, &address, &later->warnings);
    memory_note_later_reply(connection, later->body.length);
}

static void answer_later(struct cql_later *later) {
    struct connection *connection = later->context;
    monitor_note_later(&connection->server->monitor, later, &connection->session.client);
    connection->later_count--;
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
}

static void await_later(struct connection *connection, struct cql_later *later,
                        const struct reply_address *address) {
    later->done = answer_later;
    later->context = connection;
    later->start_microseconds = connection->server->monitor.batch_microseconds;
    memcpy(later->tags, address, sizeof(*address));
    connection->later_count++;
}

/* Writes */

/* The write stands whatever happens here, so without memory it only loses its extras. */
static struct write_extras *take_extras(struct server *server,
                                        const struct reply_address *address) {
    struct write_extras *extras = malloc(sizeof(*extras));
    if (extras != NULL) {
        *extras = (struct write_extras){*address, server->warnings};
        server->warnings = (struct warnings){0};
    }
    return extras;
}

/* There is room in `held_writes`. */
static void hold_write(struct connection *connection, uint64_t ticket,
                       const struct reply_address *address) {
    struct server *server = connection->server;
    bool has_extras = address->is_traced || server->warnings.count > 0;
    struct held_write *writes = BUFFER_ITEMS(&server->held_writes, struct held_write);
    writes[BUFFER_COUNT(&server->held_writes, struct held_write)] =
        (struct held_write){connection, ticket, has_extras ? take_extras(server, address) : NULL,
                            (uint32_t)server->monitor.batch_microseconds, address->stream};
    server->held_writes.length += sizeof(struct held_write);
    connection->held_write_count++;
}

/* `failure` is NULL if the write is durable. */
static void acknowledge(const struct held_write *write, const struct cql_error *failure) {
    struct connection *connection = write->connection;
    if (failure != NULL) {
        monitor_note_error(&connection->server->monitor, failure);
        output_error(connection, connection->version, write->stream, failure);
        return;
    }

    size_t start = connection->replies->length;
    uint8_t *frame = buffer_extend(connection->replies, VOID_FRAME_BYTES);
    if (frame == NULL) {
        return;
    }

    frame_header_store(frame, (struct frame_header){connection->version | FRAME_RESPONSE_BIT, 0,
                                                    write->stream, OPCODE_RESULT,
                                                    VOID_FRAME_BYTES - FRAME_HEADER_BYTES});
    store_u32(frame + FRAME_HEADER_BYTES, RESULT_VOID);
    if (write->extras != NULL) {
        end_result(connection, start, &write->extras->address, &write->extras->warnings);
    }
}

/* The first write has waited longest. */
static void time_writes(struct monitor *monitor, const struct held_write *writes, size_t count) {
    uint32_t now_microseconds = (uint32_t)monitor_now(monitor);
    monitor_note_commit(monitor, count, now_microseconds - writes->start_microseconds);
    for (size_t index = 0; monitor->keeps_durations && index < count; index++) {
        durations_add(&monitor->writes, now_microseconds - writes[index].start_microseconds);
    }
}

void statement_on_commit(void *context, uint64_t ticket, enum status status,
                         const struct error *error) {
    struct server *server = context;
    struct cql_error failure;
    if (status != STATUS_OK) {
        cql_describe_write_failure(&failure, status, error);
    }

    struct held_write *writes = BUFFER_ITEMS(&server->held_writes, struct held_write);
    size_t count = BUFFER_COUNT(&server->held_writes, struct held_write);
    size_t done_count = 0;
    for (; done_count < count && writes[done_count].ticket <= ticket; done_count++) {
        struct held_write *write = &writes[done_count];
        write->connection->held_write_count--;
        connection_enqueue(write->connection, QUEUE_OUTPUT);
        if (write->connection->phase != PHASE_CLOSED) {
            acknowledge(write, status == STATUS_OK ? NULL : &failure);
        }
        if (write->extras != NULL) {
            buffer_free(&write->extras->warnings.strings);
            free(write->extras);
        }
    }

    if (done_count > 0) {
        time_writes(&server->monitor, writes, done_count);
        server->held_writes.length -= done_count * sizeof(*writes);
        memmove(writes, writes + done_count, server->held_writes.length);
    }
    if (server->cql != NULL) {
        cql_on_commit(server->cql, ticket, status, error);
        cql_controls_on_commit(server->cql, ticket, status, error);
    }
    if (server->init_run != NULL) {
        init_file_on_commit(server->init_run, ticket, status, error);
    }
}

/* Running */

static bool decode(struct connection *connection, struct bytes frame, struct request *request) {
    struct server *server = connection->server;
    struct frame_header header = frame_header_load(frame.data);
    struct bytes body = {frame.data + FRAME_HEADER_BYTES, header.body_bytes};
    if (buffer_reserve(&server->held_writes, sizeof(struct held_write)) == NULL) {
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
    if ((header.flags & FRAME_TRACING) && outcome != CQL_OUTCOME_FAILED &&
        outcome != CQL_OUTCOME_NO_ROOM) {
        address.is_traced = true;
        cql_trace(server->cql, &call, address.tracing_id);
    }

    if (outcome == CQL_OUTCOME_ANSWERED) {
        end_result(connection, start, &address, &server->warnings);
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
        hold_write(connection, call.ticket, &address);
    } else if (outcome == CQL_OUTCOME_LATER) {
        await_later(connection, call.later, &address);
    } else if (outcome == CQL_OUTCOME_FAILED) {
        answer_error(connection, header.stream, &server->error, &server->warnings);
    }
    return outcome != CQL_OUTCOME_NO_ROOM;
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
