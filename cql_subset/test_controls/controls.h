/*
 * What lets a test steer a server: its clock, faults, the statement log and the reset. It all
 * belongs to the loop thread. controls.c runs the STATIONDB statements, and controls_watch.c
 * stands between every other statement and its answer.
 */
#ifndef CQL_SUBSET_TEST_CONTROLS_CONTROLS_H
#define CQL_SUBSET_TEST_CONTROLS_CONTROLS_H

#include "cql_subset/run/state.h"
#include "cql_subset/test_controls/statement_log.h"

#define CONTROLS_HINT "start it with --ephemeral or --test-controls"

struct controls {
    struct faults faults;
    struct statement_log log;
    TAILQ_HEAD(, watched_request) committing; /* By ascending ticket. */
};

/* Sets `cql->controls`. */
enum status controls_open(struct cql *cql, struct error *error);

/* Does nothing if they are off. */
void controls_close(struct cql *cql);

/* Runs a STATEMENT_CONTROL, or refuses it if the controls are off. */
enum cql_outcome controls_run(struct cql *cql, struct cql_call *call, struct statement *statement);

/* A request that has passed its checks: a statement bound to the execution, or else a BATCH. */
struct bound_request {
    struct statement *statement;
    const struct prepared *prepared; /* If the statement came from one. */
    const struct batch *batch;
};

/* In cql.c. */
enum cql_outcome run_bound(struct cql *cql, struct cql_call *call, struct execution *execution,
                           struct bound_request request);

/* Runs the request as run_bound does, but logs it and lets the faults at it. */
enum cql_outcome controls_watch(struct cql *cql, struct cql_call *call, struct execution *execution,
                                struct bound_request request);

#endif
