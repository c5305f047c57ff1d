/* What the files behind rivals.h share. */
#ifndef TESTS_SUPPORT_RIVALS_STATE_H
#define TESTS_SUPPORT_RIVALS_STATE_H

#include "cql_subset/expression/execution.h"
#include "tests/support/database.h"
#include "tests/support/rivals.h"

#include <sys/queue.h>

#define RIVAL_NULL INT64_MIN

enum {
    RIVAL_VALUE_COUNT = 4,
    RIVAL_FACT_COUNT = 6,
    RIVAL_NUMBER_COUNT = 6,
    RIVAL_STAMPED_PARTITIONS = 2,
    RIVAL_STAMPED_ROWS = 3,
};

struct rival_reply {
    bool is_known; /* It came before any crash, and is no failure of the disk or of memory. */
    bool failed;
    enum result_kind kind;
    uint32_t row_count;
    int64_t values[RIVAL_VALUE_COUNT]; /* Of the first row: integers, or else hashes. */
};

struct rivals;

struct rival_request {
    /* Optional. It gets only replies that are known. */
    void (*check)(struct rivals *rivals, const struct rival_request *request,
                  const struct rival_reply *reply);
    bool only_prepares;
    size_t subject;
    int64_t argument;
    int64_t least; /* What earlier answers had promised when it was sent. */

    struct rivals *rivals;
    uint64_t ticket;
    STAILQ_ENTRY(rival_request) link;
};

/* Something that only grows. Answers have promised `least`, and requests have asked for `most`. */
struct rival_range {
    int64_t least;
    int64_t most;
};

struct rival_number {
    struct rival_range range;
    int64_t acknowledged; /* A counter's sum of steps, or the last value of an applied condition. */
};

struct rivals {
    struct world_plan plan;
    struct world_tally *tally;
    struct database database;
    bool has_tables;
    size_t open_count;
    STAILQ_HEAD(, rival_request) committing;
    struct rival_request *asked; /* The one of rivals_ask, until its reply. */
    struct rival_reply last_reply;

    /* Requests may fail once the disk has been filled, or a fault has struck, since the start. */
    bool may_fail;
    uint64_t fault_count;

    /* How often each fact has changed. It holds after an odd number of changes. */
    struct rival_range facts[RIVAL_FACT_COUNT];
    int64_t announced_counts[RIVAL_FACT_COUNT];
    size_t contested_fact;
    bool is_row_in_doubt;
    int64_t host_id;

    struct rival_number numbers[RIVAL_NUMBER_COUNT];

    /* No timestamp is higher in each row, and in the last place the static cells. */
    int64_t ceilings[RIVAL_STAMPED_PARTITIONS][RIVAL_STAMPED_ROWS + 1];
    int64_t latest_microseconds; /* That the clock has shown. */
    int64_t last_value;
};

static inline unsigned rivals_below(struct rivals *rivals, unsigned limit) {
    return seeded_below(&rivals->database.simulation.random, limit);
}

static inline bool rivals_have_power(const struct rivals *rivals) {
    return rivals->database.simulation.disk->after_cut == NULL;
}

/* rival_requests.c */

void rivals_send(struct rivals *rivals, struct rival_request request, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Waits for the reply, while the other requests go on. */
struct rival_reply rivals_ask(struct rivals *rivals, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Commits, and runs or finishes one job. False if there is none. */
bool rivals_step(struct rivals *rivals);

/* Until every request is answered. */
void rivals_settle(struct rivals *rivals);

void rivals_on_commit(void *context, uint64_t ticket, enum status status,
                      const struct error *error);

/*
 * Each subject makes its tables if they are missing, and sends one random request. A recount, on a
 * quiet and sound server, checks what has survived and takes that as the new start.
 */

void rival_schema_create(struct rivals *rivals);
void rival_schema_send(struct rivals *rivals);
void rival_schema_ask_host(struct rivals *rivals);
void rival_schema_recount(struct rivals *rivals);
void rival_schema_on_event(void *context, const struct schema_change *change);

void rival_numbers_create(struct rivals *rivals);
void rival_numbers_send(struct rivals *rivals);
void rival_numbers_recount(struct rivals *rivals);

void rival_stamps_create(struct rivals *rivals);
void rival_stamps_send(struct rivals *rivals);
void rival_stamps_step_clock(struct rivals *rivals);

#endif
