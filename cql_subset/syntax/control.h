/*
 * The statements by which a test steers the server. Each follows the word STATIONDB:
 *
 *   CLOCK ADVANCE duration | CLOCK SET timestamp | CLOCK FREEZE | CLOCK RESUME
 *   FAIL match WITH failure [AND option = constant]...
 *   DELAY match BY duration
 *   DOWN FOR duration | FORGET PREPARED
 *   CLEAR FAULTS | CLEAR STATEMENTS | RESET | SAVEPOINT | ROLLBACK
 *
 *   match: {NEXT count | ALL} [READS | WRITES] [ON table | ON KEYSPACE name] [CONTAINING 'text']
 */
#ifndef CQL_SUBSET_SYNTAX_CONTROL_H
#define CQL_SUBSET_SYNTAX_CONTROL_H

#include "cql_subset/syntax/parser.h"

/* Keeps every time far from overflowing. It bounds all moves of the clock together. */
enum {
    CONTROL_MAX_LEAD_DAYS = 36500
};

#define CONTROL_MAX_LEAD_MICROSECONDS (CONTROL_MAX_LEAD_DAYS * INT64_C(86400000000))

#define CONTROLS_HINT "start it with --ephemeral or --test-controls"

enum control_kind {
    CONTROL_ADVANCE_CLOCK,
    CONTROL_SET_CLOCK,
    CONTROL_FREEZE_CLOCK,
    CONTROL_RESUME_CLOCK,
    CONTROL_FAIL,
    CONTROL_DELAY,
    CONTROL_DOWN,
    CONTROL_FORGET_PREPARED,
    CONTROL_CLEAR_FAULTS,
    CONTROL_CLEAR_STATEMENTS,
    CONTROL_RESET,
    CONTROL_SAVEPOINT,
    CONTROL_ROLLBACK,
};

enum fault_scope {
    FAULT_SCOPE_ANY, /* Changes of the schema too. */
    FAULT_SCOPE_READS,
    FAULT_SCOPE_WRITES,
};

struct fault_match {
    int64_t count; /* 0 for all. */
    enum fault_scope scope;
    struct qualified_name target; /* A table, a keyspace with a NULL name, or two NULLs. */
    struct bytes text;            /* Empty for any. */
};

enum {
    FAILURE_DEFAULT = -1
};

struct failure {
    bool disconnects;
    enum cql_code code; /* If it does not. */
    bool is_applied;    /* The statement runs all the same. */
    bool is_data_present;

    /* Each may be FAILURE_DEFAULT, and then follows from the request. */
    int32_t required_count;
    int32_t answered_count;
    int write_type;
};

struct control {
    enum control_kind kind;
    int64_t microseconds; /* The duration, or the time since 1970. */
    struct fault_match match;
    struct failure failure;
};

/* Whether the cursor, which has passed STATIONDB, is at one of them. */
bool control_is_next(const struct parser *parser);

/* Lives in the parser's arena, and means nothing if the parser has failed. */
const struct control *control_parse(struct parser *parser);

#endif
