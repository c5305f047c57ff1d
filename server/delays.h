/* Keeps back the answers that a test has asked to be late, and holds up nothing else meanwhile. */
#ifndef SERVER_DELAYS_H
#define SERVER_DELAYS_H

#include "server/state.h"

/*
 * Takes the reply that starts at the offset back out of the connection's replies, and returns it
 * after the delay. An empty one stands for closing the connection. False, having done nothing, if
 * it cannot be kept: the server is stopping, or too much is waiting.
 */
bool delays_hold(struct connection *connection, size_t start_offset, int64_t delay_microseconds);

/* Returns every reply at once, and frees the rest. Call it when the server stops. */
void delays_end(struct server *server);

#endif
