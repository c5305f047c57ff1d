/* A connection's life, and the queues that it waits in. */
#ifndef SERVER_CONNECTION_H
#define SERVER_CONNECTION_H

#include "server/state.h"

/* Takes over the descriptor, even when it fails for want of memory. */
void connection_open(struct server *server, int descriptor, const struct cql_session *session);

/* Call after any change. Picks what to wait for, and may close or free the connection. */
void connection_settle(struct connection *connection);

/* Moves on to a later phase, never back. */
void connection_end(struct connection *connection, enum phase phase);

/* Ends any stall. If its reason still holds, the next frame will stall again. */
void connection_resume(struct connection *connection);

/* Frees it at once. No answer may be owed to it. */
void connection_destroy(struct connection *connection);

/* For the `cql_listener`. */
void connection_visit_clients(void *server, cql_client_visitor *visit, void *context);

static inline bool connection_takes_frames(const struct connection *connection) {
    return connection->phase == PHASE_OPEN && connection->stall == STALL_NONE;
}

static inline size_t connection_unsent_bytes(const struct connection *connection) {
    return connection->output.length - connection->sent_bytes + connection->unsealed.length;
}

/* As loop_transfer, with one transfer for each connection, and through TLS if that is on. */
void connection_transfer(struct server *server, struct connection *const *connections,
                         enum transfer_direction direction, struct transfer *transfers,
                         size_t count);

/* Does nothing if it is in the queue already. */
static inline void connection_enqueue(struct connection *connection, enum queue queue) {
    if (!(connection->queues & 1U << queue)) {
        connection->queues |= 1U << queue;
        connection->server->queue_lengths[queue]++;
        TAILQ_INSERT_TAIL(&connection->server->queues[queue], connection, links[queue]);
    }
}

/* Leaves its next frame alone and its socket unread, until whoever serves the queue resumes it. */
static inline void connection_stall_in(struct connection *connection, enum queue queue) {
    connection->stall = STALL_QUEUED;
    connection_enqueue(connection, queue);
}

/* Puts it at the front, wherever it was. */
void connection_enqueue_first(struct connection *connection, enum queue queue);

/* Does nothing if it is not in the queue. */
void connection_dequeue(struct connection *connection, enum queue queue);

/* Takes the first connection out of a queue. NULL if there is none. */
struct connection *connection_take_next(struct server *server, enum queue queue);

#define FOR_EACH_CONNECTION(connection, server)                                                    \
    for (struct connection * (connection) = TAILQ_FIRST(&(server)->queues[QUEUE_ALL]);             \
         (connection) != NULL; (connection) = TAILQ_NEXT(connection, links[QUEUE_ALL]))

#endif
