/*
 * Password logins. Attempts wait in QUEUE_LOGIN and are checked one at a time on the login lane.
 * Between two ticks an address may fail once for each name, and a few times in all. Its further
 * attempts, right or wrong, are not even looked at until the next tick.
 */
#ifndef SERVER_LOGIN_H
#define SERVER_LOGIN_H

#include "server/state.h"

/* Reads the users file and sets `server->logins`. */
enum status login_open(struct server *server, const char *users_path, struct error *error);

/* Does nothing if there are no logins. Every job must have finished. */
void login_close(struct server *server);

/* Takes the body of an AUTH_RESPONSE, and stalls the connection until it is answered. */
bool login_attempt(struct connection *connection, int16_t stream, struct bytes body);

/* The connection has closed, with or without an attempt. */
void login_abandon(struct connection *connection);

/* Forgets the failures, and has the users file read again. */
void login_tick(struct server *server);

#endif
