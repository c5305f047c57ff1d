/* A request that outlives its cql_run, with copies of what it needs. */
#ifndef CQL_SUBSET_RUN_DEFERRED_H
#define CQL_SUBSET_RUN_DEFERRED_H

#include "cql_subset/cql.h"
#include "cql_subset/expression/execution.h"

struct statement;

/* The first member of the state of each kind of request. */
struct deferred {
    struct cql_later later;
    struct cql *cql;
    struct arena arena;
    struct query_parameters parameters; /* Without values or keyspace. */
    uint8_t protocol_version;
    size_t charged_bytes;
    const char *objection; /* Each execution warns of it anew. */

    /* The engine's, for a schema that must be durable before the answer goes out. */
    uint64_t schema_generation;
    struct engine_request schema_request;
};

/* Zeroed state of `size_bytes` that starts with a deferred, or NULL with the call's error. */
void *deferred_create(struct cql *cql, const struct cql_call *call, size_t size_bytes);

/* A copy in its arena. NULL when out of memory. */
const struct wire_value *deferred_copy_values(struct deferred *deferred,
                                              const struct wire_value *values, size_t count);

/* Hands it to the caller of cql_run. From here on only deferred_finish ends it. */
enum cql_outcome deferred_start(struct deferred *deferred, struct cql_call *call);

/* Takes the call's warnings, and its error or else what it has answered from the offset on. */
void deferred_take_answer(struct deferred *deferred, struct cql_call *call, bool has_failed,
                          size_t answer_offset);

/* Before the start, for a statement that it keeps. A prepared one is counted already. */
void deferred_charge_statement(struct deferred *deferred, const struct cql_call *call,
                               const struct statement *statement);

/* Makes the answer wait until the schema that is now in force is durable. */
void deferred_rest_on_schema(struct deferred *deferred);

/* The same unless the table is as it is stored. Returns it as it is now, or NULL if it is gone. */
const struct table *deferred_rest_on_table(struct deferred *deferred, const struct table *table);

/* Delivers the answer and frees the state: at once, unless it has to wait for its schema. */
void deferred_finish(struct deferred *deferred);

/* Frees state that was never started. */
void deferred_discard(struct deferred *deferred);

/* For a job, on its own thread. NULL when out of memory. */
struct workspace *deferred_borrow_workspace(struct cql *cql);
void deferred_return_workspace(struct cql *cql, struct workspace *workspace);

/* An execution at the present time, whose errors and warnings are the answer's. */
struct execution deferred_execution(struct deferred *deferred, struct workspace *workspace);

/* The same, with a workspace that it borrows until deferred_end_execution. */
bool deferred_begin_execution(struct deferred *deferred, struct execution *execution);
void deferred_end_execution(struct deferred *deferred, struct execution *execution);

#endif
