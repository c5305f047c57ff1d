/* The rows of the system tables, made on demand. It all belongs to the loop thread. */
#ifndef CQL_SUBSET_SYSTEM_TABLES_H
#define CQL_SUBSET_SYSTEM_TABLES_H

#include "cql_subset/schema/catalog.h"
#include "cql_subset/system/session.h"
#include "engine/snapshot.h"
#include "protocol/request.h"
#include "protocol/result.h"

struct system_rows;
struct traces;

/* Set the first group, whose pointers must outlive it, and leave the rest zero. */
struct system_tables {
    const struct catalog *catalog;
    struct clock *clock;
    const struct budget *budget;
    const char *io_backend;
    struct cql_listener listener;
    bool is_strict;
    int64_t read_timeout_milliseconds;

    int64_t start_wall_seconds;
    int64_t start_steady_microseconds;
    struct traces *traces;

    /* The test controls set these, if they are on. */
    void (*fill_statements)(struct system_rows *rows, const void *log);
    const void *statement_log;
};

void system_tables_start(struct system_tables *system);
void system_tables_stop(struct system_tables *system);

/* What a query can match. It only saves work: the snapshot may hold more. */
struct system_scope {
    const struct partition_key *partition; /* NULL unless the query names exactly one. */
    struct slice slice;                    /* Covers all its slices; SLICE_ALL always does. */
};

/*
 * For a table that `is_system`. Start from an all-zero snapshot, and release it even after a
 * failure.
 */
enum status system_tables_snapshot(const struct system_tables *system, const struct table *table,
                                   const struct cql_session *session, struct system_scope scope,
                                   struct snapshot *snapshot, struct error *error);

/*
 * Records a request that has just run in system_traces, which keeps the latest few, and gives its
 * id. `text` is its statement, or empty for a batch.
 */
void system_tables_trace(struct system_tables *system, const struct cql_session *session,
                         const struct request *request, int64_t start_microseconds,
                         struct bytes text, uint8_t id_out[UUID_BYTES]);

#endif
