/* Runs QUERY, PREPARE, EXECUTE and BATCH, and answers each when its outcome is known. */
#ifndef SERVER_STATEMENT_H
#define SERVER_STATEMENT_H

#include "server/state.h"

/*
 * `frame` is whole and passed dispatch_is_statement. Returns false, having done nothing, for a
 * write that must wait: the engine has no room, or `may_write` is false. The same for a long
 * SELECT that must wait, after it has stalled the connection.
 */
bool statement_run(struct connection *connection, struct bytes frame, bool may_write);

/* The engine's `on_commit`: tells all that wait for a write. `context` is the server. */
void statement_on_commit(void *context, uint64_t ticket, enum status status,
                         const struct error *error);

/* Frees the shared memory that one unusual request made large, or all of it. */
void statement_free_scratch(struct server *server, size_t kept_bytes);

#endif
