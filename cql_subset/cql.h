/*
 * Runs CQL requests against the engine. It knows no sockets. Other folders include only this
 * header, which run/ implements.
 *
 * Every call here belongs to the loop thread, and so does every callback. None blocks, and a
 * callback never runs inside the cql_run that asked for it.
 */
#ifndef CQL_SUBSET_CQL_H
#define CQL_SUBSET_CQL_H

#include "cql_subset/system/session.h"
#include "engine/engine.h"
#include "protocol/request.h"
#include "protocol/result.h"
#include "types/schema.h"

struct cql;
struct long_read;
struct movable_clock;

enum {
    CQL_DEFAULT_READ_TIMEOUT_MILLISECONDS = 10000
};

/* The pointers must outlive the cql. */
struct cql_options {
    struct engine *engine;
    struct jobs *jobs;
    struct clock *clock;
    struct budget *budget;
    const char *io_backend; /* Its name, for `stationdb status`. */
    struct node_names node; /* For a new data folder. A name that is empty has its default. */

    /* A change is durable: tell the registered connections. It precedes the statement's answer. */
    void (*on_schema_change)(void *context, const struct schema_change *change);
    void *context;

    /* How long a read may run before it gets ReadTimeout. 0 for the default. */
    int64_t read_timeout_microseconds;

    /* Refuse what Cassandra refuses, where stationdb would otherwise only warn. */
    bool is_strict;
    struct cql_listener listener;

    /* Set it to let tests steer the server. `clock` must then be its face. */
    struct movable_clock *test_clock;

    /* For tests of the read path, which must answer the same with either. */
    bool pauses_often;
    bool reads_row_by_row;
};

enum {
    CQL_LATER_TEXT_BYTES = 256
};

enum cql_outcome {
    CQL_OUTCOME_ANSWERED,   /* The body of a RESULT was appended to `out`. */
    CQL_OUTCOME_FAILED,     /* `error` is set. Cut off whatever was appended. */
    CQL_OUTCOME_COMMITTING, /* The answer is Void, or an error, when the engine reports `ticket`. */
    CQL_OUTCOME_LATER,      /* The answer will be in `later`. Cut off whatever was appended. */
    CQL_OUTCOME_NO_ROOM,    /* A write that must wait for engine_has_room. Nothing happened. */
    CQL_OUTCOME_CROWDED,    /* A long SELECT that must wait while cql_is_crowded. The same. */
};

/*
 * An answer that comes later. It borrows nothing of the request or the session. `done` is called
 * exactly once, whether or not the connection is still there, and the structure is freed when that
 * returns.
 */
struct cql_later {
    /* The caller's own. Set `done` as soon as cql_run returns. */
    void (*done)(struct cql_later *later);
    void *context;
    uint64_t tags[4];
    int64_t start_microseconds;

    size_t held_bytes;               /* The memory that the request takes until then. */
    char text[CQL_LATER_TEXT_BYTES]; /* How the statement starts, for the log. */
    bool failed;
    struct cql_error error;   /* If it failed. */
    struct buffer body;       /* If not: the body of a RESULT. */
    struct warnings warnings; /* All of them, those found before cql_run returned included. */

    /* What a test has asked the caller to do with it. */
    int64_t delay_microseconds;
    bool disconnects; /* Close the connection instead of answering. */
};

struct cql_read_queue {
    struct long_read *first;
    struct long_read *last;
};

/* Where one client's answers go. All zeros is a new one. It must outlast their `done`. */
struct cql_outlet {
    bool has_left; /* Set it, and the client's reads end at their next pause. */

    size_t noted_bytes;
    atomic_size_t unsent_bytes;
    struct cql_read_queue waiting;
};

/* One request. Everything in it but the outlet is borrowed only during cql_run. */
struct cql_call {
    struct cql_outlet *outlet; /* NULL if the answer is taken as soon as it is there. */
    struct cql_session *session;
    const struct request *request;
    int64_t wall_microseconds;
    bool may_write;

    struct buffer *out;        /* Test `out->failed` after an answer. */
    struct warnings *warnings; /* Pass it empty. It may be added to whatever the outcome. */
    struct cql_error *error;

    uint64_t ticket;         /* Set for CQL_OUTCOME_COMMITTING. */
    struct cql_later *later; /* Set for CQL_OUTCOME_LATER. */
};

/* Loads the engine's catalog. The caller owns *cql_out. */
enum status cql_open(const struct cql_options *options, struct cql **cql_out, struct error *error);

/* Accepts NULL. Every later answer must have been delivered. Close it before the engine. */
void cql_close(struct cql *cql);

/*
 * Whether any later answer, or work of its own, is outstanding. That work may still write, so to
 * stop: run nothing new, keep finishing jobs and committing until this is false, then engine_stop.
 * STATIONDB COMPACT does not count, because engine_stop is what cuts it short.
 */
bool cql_is_busy(const struct cql *cql);

/* The last schema that is durable, borrowed for this turn. */
const struct schema *cql_schema(const struct cql *cql);

enum cql_outcome cql_run(struct cql *cql, struct cql_call *call);

/* Whether the long SELECTs that are under way hold the connections' whole share of the budget. */
bool cql_is_crowded(const struct cql *cql);

/* Tells how much of its answers a client has yet to read. Reads wait while that is much. */
void cql_note_unsent(struct cql *cql, struct cql_outlet *outlet, size_t unsent_bytes);

/* Pass on every `on_commit` of the engine. It may write, so call engine_commit before sleeping. */
void cql_on_commit(struct cql *cql, uint64_t ticket, enum status status, const struct error *error);

/* The same for the test controls. Both of these do nothing if the controls are off. */
void cql_controls_on_commit(struct cql *cql, uint64_t ticket, enum status status,
                            const struct error *error);
void cql_clear_statement_log(struct cql *cql);

/* Whether a test has asked the server to play dead, so that no driver may have a connection. */
bool cql_is_down(const struct cql *cql);

/* The error for a write that the engine refused or failed to commit. */
void cql_describe_write_failure(struct cql_error *target, enum status status,
                                const struct error *error);

/* Records a request that asked for tracing, for system_traces, and gives the id for its answer. */
void cql_trace(struct cql *cql, const struct cql_call *call,
               uint8_t id_out[FRAME_TRACING_ID_BYTES]);

/* Files of statements, which are split as cqlsh splits them. This allocates nothing. */

/* Set `rest` to the text and `line` to 1. */
struct script {
    struct bytes rest;
    size_t line; /* Of the first byte of `rest`. */
};

/*
 * Drops a byte order mark and makes every line end a line feed. STATUS_INVALID, with the line at
 * fault, unless the contents are UTF-8 text.
 */
enum status script_clean(struct buffer *contents, size_t *line_out, struct error *error);

struct script_statement {
    struct bytes text; /* From its first word to before its semicolon. It borrows the script's. */
    size_t line;
};

/* False at the end. The last statement needs no semicolon. */
bool script_next(struct script *script, struct script_statement *statement_out);

/* Whether it is one of cqlsh's own commands, which no server runs. */
bool script_is_shell_command(struct bytes text);

#endif
