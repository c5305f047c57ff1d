/* The writes that are in the log buffer, and whose answers wait until their group is synced. */
#ifndef SERVER_HELD_WRITES_H
#define SERVER_HELD_WRITES_H

#include "server/output.h"

/* Call before a statement runs, since a write cannot be taken back. False when out of memory. */
bool held_writes_reserve(struct server *server);

/* Uses what was reserved, and takes over the server's warnings. Tickets never go down. */
void held_writes_add(struct connection *connection, uint64_t ticket,
                     const struct reply_address *address);

/* Answers those up to the ticket with the outcome of their commit. */
void held_writes_answer(struct server *server, uint64_t ticket, enum status status,
                        const struct error *error);

#endif
