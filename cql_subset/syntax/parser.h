/*
 * The token cursor that every part of the grammar shares.
 *
 * Failure sticks: the first error is kept and the cursor then stands at TOKEN_END, where nothing is
 * accepted. So parse straight through and test `failed` once, before using what was built. Names
 * are never NULL (after a failure they are empty), end with a NUL and live in the arena.
 *
 * Words and symbols are matched by their text, in lower case: parser_accept(parser, "primary"),
 * parser_expect(parser, "(").
 */
#ifndef CQL_SUBSET_SYNTAX_PARSER_H
#define CQL_SUBSET_SYNTAX_PARSER_H

#include "base/arena.h"
#include "protocol/cql_error.h"
#include "types/lexer.h"

enum {
    PARSER_MAX_DEPTH = 200,
    PARSER_MAX_TREE_BYTES = 64 << 20,
};

struct parser {
    struct token token; /* The next one, not yet taken. */
    bool failed;
    struct arena *arena;
    struct cql_error *error;

    /* The cursor's own. */
    struct bytes text;
    struct bytes rest;
    unsigned depth;
};

struct qualified_name {
    const char *keyspace; /* NULL when the statement gives none. */
    const char *name;
};

/* A literal that is one token. */
struct constant {
    enum token_kind kind; /* STRING, INTEGER, FLOAT, BOOLEAN, HEX, UUID or DURATION. */
    struct bytes text;    /* As written, but a string has lost its quoting. A NUL follows. */
};

/* The text, the arena and the error are borrowed while the parser is in use. */
void parser_start(struct parser *parser, struct bytes text, struct arena *arena,
                  struct cql_error *error);

/* Takes any closing semicolons, expects the end, and returns whether all went well. */
bool parser_finish(struct parser *parser);

/* Tokens */

void parser_advance(struct parser *parser);

/* The token `distance` places after the next one. */
struct token parser_peek(const struct parser *parser, unsigned distance);

bool parser_at(const struct parser *parser, const char *text);
bool parser_accept(struct parser *parser, const char *text);
void parser_expect(struct parser *parser, const char *text);

/* IF EXISTS and IF NOT EXISTS. */
bool parser_accept_if_exists(struct parser *parser);
bool parser_accept_if_not_exists(struct parser *parser);

/* Names and constants */

/* Whether the token is a quoted name, or a word that is not reserved. */
bool token_is_name(struct token token);

/* An unquoted name is folded to lower case. `what` is for the error, as in "a column name". */
const char *parser_take_name(struct parser *parser, const char *what);
struct qualified_name parser_take_qualified_name(struct parser *parser, const char *what);

/* Fails at a `?`. `what` is "keyspace" or "table". */
void parser_refuse_marker(struct parser *parser, const char *what);

bool parser_accept_constant(struct parser *parser, struct constant *constant_out);

/* Nesting: call parser_leave after each parser_enter that returned true. */

bool parser_enter(struct parser *parser);
void parser_leave(struct parser *parser);

/* Memory: these fail the parser when they return NULL. */

/* Zeroed. */
void *parser_allocate(struct parser *parser, size_t size_bytes);

/*
 * Returns the array with one more item, zeroed, after the `count` that it has; it may have moved.
 * Start from NULL and 0, and grow an array in no other way.
 */
void *parser_grow(struct parser *parser, void *items, size_t count, size_t item_bytes);

/* Failure */

/* A syntax error at the next token. `expected` completes "expected ...". */
void parser_fail_expected(struct parser *parser, const char *expected);

void parser_fail_too_deep(struct parser *parser);

/* Any other error, such as Invalid for a feature that is out of scope. */
void parser_fail(struct parser *parser, enum cql_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
