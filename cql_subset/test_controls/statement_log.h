/* The latest statements, for system_views.stationdb_statements. It belongs to the loop thread. */
#ifndef CQL_SUBSET_TEST_CONTROLS_STATEMENT_LOG_H
#define CQL_SUBSET_TEST_CONTROLS_STATEMENT_LOG_H

#include "cql_subset/test_controls/faults.h"

#include <sys/queue.h>

struct system_rows;

struct statement_log {
    TAILQ_HEAD(logged_statements, logged_statement) entries; /* Oldest first. */
    size_t count;
    size_t size_bytes;

    uint64_t request_count;         /* Since the start, so no two requests share a number. */
    uint64_t cleared_request_count; /* The numbers that are shown count from here. */

    struct buffer value_text;
    struct buffer values;
};

void statement_log_start(struct statement_log *log);

/* Also frees its memory. */
void statement_log_clear(struct statement_log *log);

/* Returns the request's number, or 0 if there was no memory to log all of it. */
uint64_t statement_log_add(struct statement_log *log, const struct sighting *sighting,
                           const struct verdict *verdict, int64_t wall_microseconds);

/* How a request ended. */
struct logged_outcome {
    const char *name; /* It is not copied. */
    bool is_injected;
    uint64_t ticket; /* Of a write that counts as done unless its commit fails, or 0. */
};

/* Does nothing if the request has left the log. */
void statement_log_settle(struct statement_log *log, uint64_t request,
                          struct logged_outcome outcome);

void statement_log_fail_commit(struct statement_log *log, uint64_t ticket, enum cql_code code);

/* The outcome's name for an error: the word that STATIONDB FAIL takes, where there is one. */
const char *statement_log_error_name(enum cql_code code);

/* `context` is the log. */
void statement_log_fill(struct system_rows *rows, const void *context);

#endif
