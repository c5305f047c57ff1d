/*
 * From received bytes to whole frames, which are dispatched where they lie. What is incomplete, or
 * comes after a stall, is kept in the connection.
 */
#ifndef SERVER_FRAMING_H
#define SERVER_FRAMING_H

#include "server/state.h"

/* `source` is all of `connection->frames`, or that is empty. */
void framing_take_frames(struct connection *connection, struct bytes source);

/* `source` is all of `connection->segments`, or that is empty. */
void framing_take_segments(struct connection *connection, struct bytes source);

/* Runs the writes of `connection->parked`, for as long as the engine has room. */
void framing_run_parked(struct connection *connection);

#endif
