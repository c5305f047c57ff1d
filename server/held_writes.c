#include "server/held_writes.h"

#include "server/connection.h"

#include <assert.h>
#include <stdlib.h>

enum {
    VOID_FRAME_BYTES = FRAME_HEADER_BYTES + sizeof(uint32_t)
};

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

bool held_writes_reserve(struct server *server) {
    return buffer_reserve(&server->held_writes, sizeof(struct held_write)) != NULL;
}

void held_writes_add(struct connection *connection, uint64_t ticket,
                     const struct reply_address *address) {
    struct server *server = connection->server;
    bool has_extras = address->is_traced || server->warnings.count > 0;
    struct held_write *writes = BUFFER_ITEMS(&server->held_writes, struct held_write);
    size_t count = BUFFER_COUNT(&server->held_writes, struct held_write);
    assert(server->held_writes.capacity >= (count + 1) * sizeof(*writes));
    assert(count == 0 || writes[count - 1].ticket <= ticket);
    writes[count] =
        (struct held_write){connection, ticket, has_extras ? take_extras(server, address) : NULL,
                            (uint32_t)server->monitor.batch_microseconds, address->stream};
    server->held_writes.length += sizeof(struct held_write);
    connection->held_answer_count++;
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
        output_end_result(connection, start, &write->extras->address, &write->extras->warnings);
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

void held_writes_answer(struct server *server, uint64_t ticket, enum status status,
                        const struct error *error) {
    struct cql_error failure;
    if (status != STATUS_OK) {
        cql_describe_write_failure(&failure, status, error);
    }

    struct held_write *writes = BUFFER_ITEMS(&server->held_writes, struct held_write);
    size_t count = BUFFER_COUNT(&server->held_writes, struct held_write);
    size_t done_count = 0;
    for (; done_count < count && writes[done_count].ticket <= ticket; done_count++) {
        struct held_write *write = &writes[done_count];
        assert(write->ticket == ticket); /* Or it would get the outcome of another commit. */
        assert(write->connection->held_answer_count > 0);
        write->connection->held_answer_count--;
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
}
