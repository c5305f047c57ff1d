#include "server/connection.h"

#include "server/listener.h"
#include "server/login.h"
#include "server/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

void connection_dequeue(struct connection *connection, enum queue queue) {
    if (connection->queues & 1U << queue) {
        connection->queues &= ~(1U << queue);
        connection->server->queue_lengths[queue]--;
        TAILQ_REMOVE(&connection->server->queues[queue], connection, links[queue]);
    }
}

void connection_enqueue_first(struct connection *connection, enum queue queue) {
    connection_enqueue(connection, queue);
    TAILQ_REMOVE(&connection->server->queues[queue], connection, links[queue]);
    TAILQ_INSERT_HEAD(&connection->server->queues[queue], connection, links[queue]);
}

struct connection *connection_take_next(struct server *server, enum queue queue) {
    struct connection *connection = TAILQ_FIRST(&server->queues[queue]);
    if (connection != NULL) {
        connection_dequeue(connection, queue);
    }
    return connection;
}

static void on_ready(struct watch *watch, unsigned events) {
    struct connection *connection = CONTAINER_OF(watch, struct connection, watch);
    if ((events & WATCH_READ) || (connection->tls != NULL && tls_waits_to_send(connection->tls))) {
        connection->is_readable = true;
        connection_enqueue(connection, QUEUE_INPUT);
    }
    if (events & WATCH_WRITE) {
        connection->is_send_blocked = false;
        connection_enqueue(connection, QUEUE_OUTPUT);
    }
}

void connection_open(struct server *server, int descriptor, const struct cql_session *session) {
    struct connection *connection = malloc(sizeof(*connection));
    struct tls_context *context = server->listener.tls;
    struct tls *tls = context != NULL ? tls_open(context, descriptor, NULL) : NULL;
    if (connection == NULL || (context != NULL && tls == NULL)) {
        tls_close(tls);
        free(connection);
        close(descriptor);
        return;
    }

    *connection = (struct connection){
        .server = server,
        .watch = {descriptor, on_ready, 0},
        .tls = tls,
        .replies = &connection->output,
        .session = *session,
    };
    connection_enqueue(connection, QUEUE_ALL);
    connection_enqueue(connection, QUEUE_OUTPUT);
}

void connection_transfer(struct server *server, struct connection *const *connections,
                         enum transfer_direction direction, struct transfer *transfers,
                         size_t count) {
    if (server->listener.tls == NULL) {
        loop_transfer(server->loop, direction, transfers, count);
        return;
    }

    for (size_t i = 0; i < count; i++) {
        struct transfer *each = &transfers[i];
        struct tls *tls = connections[i]->tls;
        each->result = direction == TRANSFER_SEND
                           ? tls_send(tls, (struct bytes){each->data, each->length})
                           : tls_receive(tls, each->data, each->length);
    }
}

void connection_end(struct connection *connection, enum phase phase) {
    if (phase > connection->phase) {
        connection->phase = phase;
    }
    connection_enqueue(connection, QUEUE_OUTPUT);
}

void connection_resume(struct connection *connection) {
    connection->stall = STALL_NONE;
    connection->must_resume = true;
    connection_enqueue(connection, QUEUE_INPUT);
}

static void close_socket(struct connection *connection) {
    if (connection->phase == PHASE_CLOSED) {
        return;
    }

    connection->phase = PHASE_CLOSED;
    connection->outlet.has_left = true;
    loop_watch(connection->server->loop, &connection->watch, 0);
    if (connection->tls != NULL && tls_failure(connection->tls) != NULL) {
        listener_complain(connection->server, "closing a connection whose TLS failed",
                          tls_failure(connection->tls));
    }
    tls_close(connection->tls);
    connection->tls = NULL;
    close(connection->watch.descriptor);

    login_abandon(connection);
    for (enum queue queue = QUEUE_ALL + 1; queue < QUEUE_COUNT; queue++) {
        connection_dequeue(connection, queue);
    }
    memory_release_all(connection);
}

static bool is_owed_answers(const struct connection *connection) {
    return connection->held_answer_count > 0 || connection->later_count > 0;
}

void connection_destroy(struct connection *connection) {
    assert(!is_owed_answers(connection));
    close_socket(connection);
    assert(connection->charged_buffer_bytes == 0 && connection->charged_unsent_bytes == 0 &&
           connection->reserved_bytes == 0);
    connection_dequeue(connection, QUEUE_OUTPUT);
    connection_dequeue(connection, QUEUE_ALL);
    free(connection->startup_body);
    free(connection);
}

static struct cql_client describe(const struct connection *connection) {
    bool is_ready = connection->statement_version != 0;
    bool has_secured = connection->tls != NULL && connection->version != 0;
    return (struct cql_client){
        .session = &connection->session,
        .stage = is_ready                   ? "ready"
                 : connection->version != 0 ? "authenticating"
                                            : "established",
        .protocol_version = connection->version,
        .options = {connection->startup_body, connection->startup_bytes},
        .user =
            is_ready && connection->server->logins == NULL ? "anonymous" : connection->user_name,
        .tls_protocol = has_secured ? tls_protocol_name(connection->tls) : NULL,
        .tls_cipher = has_secured ? tls_cipher_name(connection->tls) : NULL,
    };
}

void connection_visit_clients(void *server, cql_client_visitor *visit, void *context) {
    FOR_EACH_CONNECTION(connection, (struct server *)server) {
        if (connection->phase != PHASE_CLOSED) {
            struct cql_client client = describe(connection);
            visit(context, &client);
        }
    }
}

static bool has_drained(const struct connection *connection) {
    return connection->phase == PHASE_DRAINING && !is_owed_answers(connection) &&
           connection->parked.length == 0 && connection_unsent_bytes(connection) == 0;
}

static bool keep_watching(struct connection *connection) {
    if (connection->stall == STALL_REPLIES && memory_allows_reply(connection)) {
        connection_resume(connection);
    }

    bool takes_input = connection_takes_frames(connection);
    unsigned events =
        (takes_input ? WATCH_READ : 0) | (connection->is_send_blocked ? WATCH_WRITE : 0);
    if (connection->tls != NULL && takes_input) {
        events |= tls_waits_to_send(connection->tls) ? WATCH_WRITE : 0;
        if (tls_has_more(connection->tls)) {
            on_ready(&connection->watch, WATCH_READ);
        }
    }
    return loop_watch(connection->server->loop, &connection->watch, events);
}

void connection_settle(struct connection *connection) {
    if (connection->phase <= PHASE_DRAINING && !has_drained(connection)) {
        memory_settle(connection);
        if (keep_watching(connection)) {
            return;
        }
    }

    if (is_owed_answers(connection)) {
        close_socket(connection);
    } else {
        connection_destroy(connection);
    }
}
