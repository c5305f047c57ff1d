/*
 * The real CQL layer and engine on a simulated disk. Each one starts with the same tables and rows
 * in the keyspace `k`, some in files and some in memory, so an input alone decides what happens.
 */
#ifndef TESTS_SUPPORT_DATABASE_H
#define TESTS_SUPPORT_DATABASE_H

#include "cql_subset/cql.h"
#include "protocol/response.h"
#include "tests/support/simulation.h"

struct database {
    struct simulation simulation;
    struct cql *cql;
    struct cql_session session;

    /* Optional. They take over from the database, for whoever calls cql_run in its place. */
    void (*on_commit)(void *context, uint64_t ticket, enum status status,
                      const struct error *error);
    void (*on_schema_change)(void *context, const struct schema_change *change);
    void *context;

    bool is_damaged; /* Its files were tampered with, so the server's own errors are in order. */

    struct buffer reply;
    struct cql_error error;
    bool has_failed;
    bool has_written;
    uint64_t first_catalog_hash;
};

/* The process's one database, in its first state. Opening is slow, so an unchanged one is kept. */
struct database *database_take(void);

/* Makes `database` a closed one on a copy of `disk`, or an empty one. It must not move. */
void database_begin(struct database *database, const struct simulated_disk *disk);
void database_begin_empty(struct database *database, uint64_t seed);
void database_end(struct database *database);

/* A refusal leaves its message in the simulation, and the database closed. */
bool database_open(struct database *database);
void database_close(struct database *database);

/* Opens it, but leaves its first jobs undone. */
bool database_start(struct database *database);

/* Whether anything was written, or the schema changed, since database_take. */
bool database_has_changed(const struct database *database);

/* Stops cleanly, and opens what was stored. */
void database_restart(struct database *database);

/* A QUERY at ONE, in v4. */
struct request database_query(struct bytes text);

/* For whoever calls cql_run. The answer goes to `reply`, which is emptied, or to `error`. */
struct cql_call database_call(struct database *database, const struct request *request,
                              struct warnings *warnings);

/*
 * Runs a request to its end, and returns whether it succeeded. The response lasts until the next
 * call. Aborts on an answer that no request should get: a malformed one, or a server error.
 */
bool database_run(struct database *database, const struct request *request,
                  struct response *response);

/* Aborts unless the statement succeeds. */
struct response database_expect(struct database *database, const char *text);

#endif
