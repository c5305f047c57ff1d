/*
 * A SELECT that has left the loop thread. It goes in turns of a few milliseconds, and to the back
 * of its lane between them. long_read.c decides on the loop thread what comes next, and read_turn.c
 * takes one turn on a reader thread.
 *
 * A read that must wait for memory first lets go of all that it has, and later starts anew. So no
 * two wait for each other.
 */
#ifndef CQL_SUBSET_RUN_LONG_READ_H
#define CQL_SUBSET_RUN_LONG_READ_H

#include "cql_subset/run/deferred.h"
#include "cql_subset/run/reply_memory.h"
#include "cql_subset/run/statement.h"
#include "cql_subset/select/walk.h"

enum {
    /* A statement takes up to a hundred times the size of its text. */
    LONG_READ_SMALL_REQUEST_BYTES = 4096
};

/* All the long reads of a cql. */
struct long_reads {
    struct reply_memory memory;
    struct cql_read_queue awaiting_clients;
    struct cql_read_queue awaiting_privilege;
    size_t request_bytes; /* The statements and values of those whose requests are not small. */
    size_t scan_count;    /* Of the turns in JOB_LANE_SCAN. */
};

/* One walk of a read. Only its turn touches it while that runs, but for `next` and `is_dropped`. */
struct read_part {
    struct job job;
    struct long_read *read;
    struct read_part *next; /* The helper that has the keys after this part's. */
    enum job_lane lane;
    bool is_running;
    bool is_dropped; /* A helper that is no longer wanted. */

    /* For the next turn. */
    struct snapshot snapshot;
    bool may_split;
    bool may_finish;

    /* From the last one. */
    enum walk_outcome outcome;
    bool is_clogged; /* It did not start, for want of clients that read. */
    bool has_split;
    struct course course; /* For a new helper; or its own, until it begins. */

    bool has_begun;
    struct execution execution;
    struct arena arena; /* It stands in for that of each turn's workspace. */
    struct select_walk walk;
    struct walk_room room;
    struct reply_hold hold;
};

struct read_helper {
    struct read_part part;
    struct buffer body;
    struct cql_error error; /* The first part meets any error again when it takes the keys back. */
    struct warnings warnings;
};

struct long_read {
    struct deferred deferred;
    struct statement *statement;
    const struct wire_value *values;
    struct answer_format format;
    struct cql_outlet *outlet;
    bool is_scan;
    size_t request_bytes;

    int64_t deadline_microseconds;
    int64_t waiting_since_microseconds;
    struct long_read *next_waiting;
    bool is_large;    /* It has met a block, a row or a number that is large. */
    bool stays_alone; /* A helper's work was of no use. */
    bool is_finished; /* Its answer is complete, and counted as unsent. */

    struct bound_select select; /* In the first part's arena. */
    struct read_part first;
    size_t running_count;
};

enum cql_outcome long_read_start(struct cql *cql, struct cql_call *call,
                                 struct statement *statement, const struct wire_value *values,
                                 const struct answer_format *format, bool is_scan);

/* The `run` of a part's job. */
void read_turn_run(struct job *job);

/* On the loop thread, when the first part and its next helper are both done. */
bool read_turn_join(struct long_read *read, struct read_part *helper);

/* Frees what its turns have left, so that it could begin again. */
void read_turn_forget(struct read_part *part);

#endif
