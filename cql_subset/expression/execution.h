/* What every part of running one request shares. One thread uses an execution at a time. */
#ifndef CQL_SUBSET_EXPRESSION_EXECUTION_H
#define CQL_SUBSET_EXPRESSION_EXECUTION_H

#include "base/arena.h"
#include "cql_subset/expression/ticker.h"
#include "engine/reader.h"
#include "protocol/request.h"

struct row_view;

enum {
    /* Of the keys and values that one request works out, and of the rows that it writes. */
    EXECUTION_MAX_BYTES = 64 << 20
};

/* Memory that is kept from one request to the next, so that running one needs no malloc. */
struct workspace {
    struct arena arena;           /* Lasts for the request. */
    struct arena partition_arena; /* Lasts while a read is in one partition. */
    struct arena batch_arena;     /* Lasts for the rows of a run that are decoded together. */
    struct arena row_arena;       /* Lasts for one row. */
    struct buffer scratch;        /* One value under construction. */
    struct buffer partition_key;
    struct buffer clustering;
    struct buffer cells;
    struct buffer added_cells;
    struct reader *reader;
    struct workspace *next; /* For whoever keeps idle ones. */
};

/* NULL when out of memory. */
struct workspace *workspace_create(void);

/* Accepts NULL. */
void workspace_destroy(struct workspace *workspace);

/* Ends a request: frees what it allocated, and any buffer that it made large. */
void workspace_reset(struct workspace *workspace);

struct execution {
    struct workspace *workspace;
    struct arena *arena; /* Where values go: one of the workspace's. */
    struct ticker *ticker;
    struct cql_error *error;
    struct warnings *warnings;

    const struct query_parameters *parameters;
    const struct wire_value *values; /* One for each marker, valid and normalised. */
    int64_t wall_microseconds;
    int64_t now_seconds;
    bool is_strict;
    bool has_tolerated;

    /* For a write that reads first: it then fails rather than hold a row that is large. */
    bool is_modest;
    bool has_met_large_row;

    /* For selectors. */
    const struct row_view *row;
    const struct wire_value *aggregates;
};

/* Its error, warnings, strictness and values are for the caller to set. */
static inline struct execution execution_of(struct workspace *workspace, struct ticker *ticker,
                                            const struct query_parameters *parameters,
                                            int64_t wall_microseconds) {
    return (struct execution){
        .workspace = workspace,
        .arena = &workspace->arena,
        .ticker = ticker,
        .parameters = parameters,
        .wall_microseconds = wall_microseconds,
        .now_seconds = parameters->has_now ? parameters->now_seconds
                                           : wall_microseconds / MICROSECONDS_PER_SECOND,
    };
}

/* These set the error when they fail. */

/*
 * For what Cassandra refuses with this error, but stationdb has always accepted. A strict server
 * refuses it too. Another goes on, and warns of the first such thing in a request.
 */
bool execution_tolerate(struct execution *execution, enum cql_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For whoever takes from the arena directly: whether it is still within EXECUTION_MAX_BYTES. */
bool execution_check_size(struct execution *execution);

/* An uninitialised array in the arena, or NULL. */
void *execution_allocate(struct execution *execution, size_t count, size_t item_bytes);

/* Copies the buffer's contents into the arena. */
bool execution_keep(struct execution *execution, const struct buffer *buffer,
                    struct bytes *kept_out);

/* Copies the scratch buffer's contents into the arena. */
bool execution_keep_scratch(struct execution *execution, struct wire_value *kept_out);

/* For the status of a call that was given `&execution->error->error`. */
static inline bool execution_check(struct execution *execution, enum status status) {
    if (status != STATUS_OK) {
        cql_error_from_status(execution->error, status);
    }
    return status == STATUS_OK;
}

/* The scratch buffer, emptied. */
static inline struct buffer *execution_scratch(struct execution *execution) {
    buffer_clear(&execution->workspace->scratch);
    return &execution->workspace->scratch;
}

#define VALUE_NULL ((struct wire_value){NULL, WIRE_NULL})
#define VALUE_UNSET ((struct wire_value){NULL, WIRE_UNSET})

#endif
