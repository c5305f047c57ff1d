/* The CQL port, from which connections come. */
#ifndef SERVER_LISTENER_H
#define SERVER_LISTENER_H

#include "server/state.h"

enum status listener_open(struct server *server, const struct server_options *options,
                          struct error *error);

/* Safe on a listener that is closed, or whose descriptor is -1. */
void listener_close(struct server *server);

/* Logs a warning about what a client did, but only the first of each tick. */
void listener_complain(struct server *server, const char *what, const char *reason);

/* Ends slow handshakes, and goes back to accepting if the system had run out of something. */
void listener_tick(struct server *server);

#endif
