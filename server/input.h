/* Receives for many connections at once, and takes up again those whose stall has ended. */
#ifndef SERVER_INPUT_H
#define SERVER_INPUT_H

#include "server/state.h"

enum {
    RECEIVE_AREA_BYTES = 1 << 20
};

/* Serves the first few connections of QUEUE_INPUT. Returns how many, which is 0 only if none. */
size_t input_serve_batch(struct server *server);

/* Gives the engine's room to the writes that wait for it. */
void input_admit_writes(struct server *server);

#endif
