/*
 * Keeps the connections within their share of the budget, by reading less and never by failing.
 *
 * - Each connection has an allowance for unsent replies and unanswered requests, and stalls alone
 *   when that is used up. The answers of reads are bounded where they are made.
 * - Over the share, every allowance and read shrinks to a few kilobytes. All go on, in small steps,
 *   so no half-read frame can wait for another.
 * - A long frame reserves memory in steps, a little ahead of what has come, so a length that is
 * only announced takes none. Reservations have a limit of their own. One frame at a time may
 * overdraw it for its whole length, so half-read frames cannot wait for each other for ever.
 * - Far over the share, no request starts until some replies have been sent.
 * - While others lack memory, a client that sits on some for seconds is disconnected.
 */
#ifndef SERVER_MEMORY_H
#define SERVER_MEMORY_H

#include "server/connection.h"

enum {
    ALLOWANCE_BYTES = 512 << 10,
    SCARCE_ALLOWANCE_BYTES = 16 << 10,
    THROTTLE_MARGIN_BYTES = 8 << 20, /* Lets one client leave the longest reply unread. */
};

static inline bool memory_is_scarce(const struct server *server) {
    return server->memory.buffer_bytes + server->memory.later_bytes > server->memory.share_bytes;
}

static inline bool memory_is_throttled(const struct server *server) {
    return server->memory.unsent_bytes > server->memory.share_bytes + THROTTLE_MARGIN_BYTES;
}

/* What one connection may keep in replies. Half of it bounds reads and parked writes. */
static inline size_t memory_allowance_bytes(const struct server *server) {
    return memory_is_scarce(server) ? SCARCE_ALLOWANCE_BYTES : ALLOWANCE_BYTES;
}

static inline bool memory_allows_reply(const struct connection *connection) {
    return connection_unsent_bytes(connection) + connection->later_bytes / 2 <
           memory_allowance_bytes(connection->server);
}

/* Call when the first kept frame is incomplete. It gets room for more, or else stalls. */
void memory_expect_frame(struct connection *connection);

/* Call when a reserved frame has been dispatched. */
void memory_release_frame(struct connection *connection);

/* Resumes the connections that no longer need to wait for memory. */
void memory_wake(struct server *server);

/* Brings the sums up to date with the connection's buffers. */
void memory_account(struct connection *connection);

/* Accounts, after freeing the empty buffers that are not worth keeping. */
void memory_settle(struct connection *connection);

void memory_release_all(struct connection *connection);

/* Frees the buffers of idle connections, and ends those that keep memory from others. */
void memory_tick(struct server *server);

#endif
