/* The inside of a cql, for the files that run its requests. */
#ifndef CQL_SUBSET_RUN_STATE_H
#define CQL_SUBSET_RUN_STATE_H

#include "base/owner.h"
#include "cql_subset/run/long_read.h"
#include "cql_subset/run/prepared.h"
#include "cql_subset/run/transaction.h"
#include "cql_subset/system/tables.h"
#include "cql_subset/test_controls/controls.h"

#include <pthread.h>

struct cql {
    struct owner owner; /* The loop thread. */
    struct cql_options options;
    struct catalog catalog;
    struct system_tables system;
    struct prepared_cache prepared;
    struct transactions transactions;
    struct long_reads reads;
    struct ticker ticker;
    struct controls *controls;   /* NULL unless tests may steer this server. */
    struct workspace *workspace; /* The loop thread's. */
    struct engine_request first_catalog;
    TAILQ_HEAD(, watched_request) watched_commits; /* By ascending ticket. */
    struct write_limits write_limits;

    /* Of the request that is running. */
    bool is_spared;        /* See unstored_schema.h. */
    const char *objection; /* Cassandra's to the request that is being run, or NULL. */
    bool has_long_numbers;
    size_t claimed_bytes; /* See write_memory.h. */

    size_t busy_count;
    size_t compaction_count; /* Of those, the ones that wait for engine_compact. */

    /* For the reader threads. */
    pthread_mutex_t idle_lock;
    struct workspace *idle_workspaces;
};

/* Each takes a statement that is bound to the execution. */
enum cql_outcome run_select(struct cql *cql, struct cql_call *call, struct execution *execution,
                            struct statement *statement, const struct prepared *prepared);
enum cql_outcome run_command(struct cql *cql, struct cql_call *call, struct statement *statement);

/* Takes a batch that is checked, and whose entries have their values. */
enum cql_outcome run_batch(struct cql *cql, struct cql_call *call, struct execution *execution,
                           const struct batch *batch);

/* The same for a statement that is one write or a batch of them. */
enum cql_outcome run_writes(struct cql *cql, struct cql_call *call, struct execution *execution,
                            const struct statement *statement);

enum cql_outcome run_backup(struct cql *cql, struct cql_call *call,
                            const struct backup_syntax *syntax);

/* Starts the answer of a STATIONDB statement, whose columns are all of one type. */
struct rows_result run_begin_rows(struct buffer *out, const char *table_name,
                                  const char *const *names, uint32_t count, enum wire_type type);

/* A request that has passed its checks: a statement bound to the execution, or else a BATCH. */
struct bound_request {
    struct statement *statement;
    const struct prepared *prepared; /* If the statement came from one. */
    const struct batch *batch;
};

enum cql_outcome run_bound(struct cql *cql, struct cql_call *call, struct execution *execution,
                           struct bound_request request);

/* Runs the request as run_bound does, but logs it and lets the faults at it. */
enum cql_outcome run_watched(struct cql *cql, struct cql_call *call, struct execution *execution,
                             struct bound_request request);

#endif
