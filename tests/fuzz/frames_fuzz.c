/*
 * Sends the input to the server's own connection code, over a socket pair. Afterwards the
 * connection must have ended and have given all its memory back.
 *
 * The first byte picks a STARTUP to send first, or none. After one of v5 the input travels in sound
 * segments, since mutations would never get past their checksums. The second byte is the size of
 * the pieces, with 0 for no cuts.
 */
#include "protocol/handshake.h"
#include "protocol/segment.h"
#include "server/connection.h"
#include "server/dispatch.h"
#include "server/input.h"
#include "server/memory.h"
#include "server/output.h"
#include "server/statement.h"
#include "tests/support/database.h"

#include <assert.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_IDLE_TURNS = 10000
};

static const struct greeting {
    uint8_t version;
    const char *compression;
    bool seals;
} greetings[] = {
    {0, NULL, false},
    {PROTOCOL_V3, NULL, false},
    {PROTOCOL_V4, NULL, false},
    {PROTOCOL_V4, "lz4", false},
    {PROTOCOL_V4, "snappy", false},
    {PROTOCOL_V5, NULL, true},
    {PROTOCOL_V5, "lz4", true},
    {PROTOCOL_V5, "lz4", false},
};

static void append_startup(struct buffer *out, const struct greeting *greeting) {
    size_t start = frame_begin(out, greeting->version, 0, OPCODE_STARTUP);
    buffer_append_u16(out, greeting->compression != NULL ? 2 : 1);
    wire_append_text(out, "CQL_VERSION");
    wire_append_text(out, "3.0.0");
    if (greeting->compression != NULL) {
        wire_append_text(out, "COMPRESSION");
        wire_append_text(out, greeting->compression);
    }
    frame_end(out, start);
}

/* Segments are made of whole frames, so what follows the last whole one goes as it is. */
static void append_sealed(struct buffer *out, bool is_lz4, struct bytes input) {
    size_t whole_bytes = 0;
    while (input.length - whole_bytes >= FRAME_HEADER_BYTES) {
        size_t body_bytes = frame_header_load(input.data + whole_bytes).body_bytes;
        if (body_bytes > input.length - whole_bytes - FRAME_HEADER_BYTES) {
            break;
        }
        whole_bytes += FRAME_HEADER_BYTES + body_bytes;
    }

    segment_append_frames(out, is_lz4, (struct bytes){input.data, whole_bytes});
    buffer_append(out, input.data + whole_bytes, input.length - whole_bytes);
}

static void set_up_server(struct server *server, struct database *database) {
    static struct loop *loop;
    static uint8_t receive_area[RECEIVE_AREA_BYTES];
    static uint8_t segment_area[SEGMENT_MAX_PAYLOAD_BYTES];
    if (loop == NULL) {
        struct error error;
        enum status status =
            loop_create(&(struct loop_options){.backend = LOOP_EPOLL}, &loop, &error);
        assert(status == STATUS_OK);
    }

    *server = (struct server){.budget.limit_bytes = 16 << 20,
                              .clock = &database->simulation.clock,
                              .loop = loop,
                              .monitor.clock = &database->simulation.clock,
                              .engine = database->simulation.engine,
                              .cql = database->cql,
                              .receive_area = receive_area,
                              .segment_area = segment_area};
    server->memory.share_bytes = budget_share_bytes(&server->budget, BUDGET_CONNECTIONS);
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        TAILQ_INIT(&server->queues[queue]);
    }

    database->on_commit = statement_on_commit;
    database->on_schema_change = dispatch_schema_change;
    database->context = server;
}

static void take_turn(struct server *server, struct database *database, int client) {
    output_flush(server);
    loop_turn(server->loop, false);
    input_admit_writes(server);
    input_serve_batch(server);
    simulation_settle(&database->simulation);
    output_flush(server);
    memory_wake(server);

    static uint8_t replies[1 << 16];
    while (recv(client, replies, sizeof(replies), 0) > 0) {
    }
}

static void converse(struct server *server, struct database *database, struct bytes wire,
                     size_t piece_bytes) {
    int ends[2];
    int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    assert(result == 0);
    connection_open(server, ends[0], &database->session);

    size_t sent_bytes = 0;
    for (int idle_count = 0; server->queue_lengths[QUEUE_ALL] > 0;) {
        size_t left_bytes = wire.length - sent_bytes;
        ssize_t sent = send(ends[1], wire.data + sent_bytes,
                            left_bytes < piece_bytes ? left_bytes : piece_bytes, MSG_NOSIGNAL);
        sent_bytes += sent > 0 ? (size_t)sent : 0;
        if (sent_bytes == wire.length) {
            shutdown(ends[1], SHUT_WR);
        }

        take_turn(server, database, ends[1]);
        idle_count += sent <= 0;
        assert(idle_count < MOST_IDLE_TURNS);
    }
    close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (length <= 2) {
        return 0;
    }

    const struct greeting *greeting = &greetings[data[0] % ARRAY_LENGTH(greetings)];
    struct bytes input = {data + 2, length - 2};
    struct buffer wire = {0};
    if (greeting->version != 0) {
        append_startup(&wire, greeting);
    }
    if (greeting->seals) {
        append_sealed(&wire, greeting->compression != NULL, input);
    } else {
        buffer_append_bytes(&wire, input);
    }

    struct database *database = database_take();
    struct server server;
    set_up_server(&server, database);
    converse(&server, database, buffer_bytes(&wire), data[1] == 0 ? wire.length : data[1]);
    assert(budget_unused_bytes(&server.budget) == server.budget.limit_bytes);
    assert(server.memory.unsent_bytes == 0 && server.memory.overdrawer == NULL);

    /* The decoders that this server does not reach: a login's, and a client's. */
    struct credentials credentials;
    struct response response;
    handshake_decode_credentials(input, &credentials, &server.error);
    response_decode((struct frame_header){PROTOCOL_V4 | FRAME_RESPONSE_BIT, data[1], 0, data[0], 0},
                    input, &response);

    statement_free_scratch(&server, 0);
    buffer_free(&wire);
    return 0;
}
