/*
 * Turns the user's CQL toward the scratch keyspace. Every table that a statement names is replaced
 * or refused, so none can reach the user's rows.
 */
#ifndef BENCH_TABLE_REWRITE_H
#define BENCH_TABLE_REWRITE_H

#include "tools/common/table_definition.h"

struct renaming {
    const struct table_name *original;
    const char *scratch; /* A keyspace whose name needs no quotes. */
};

/* What the statements of a script have told so far. Start with zeros. */
struct definition_state {
    bool uses_other_keyspace;
    bool has_table;
};

/* Appends the statement if it makes or alters the table, an index of it or a type beside it. */
bool rewrite_definition(struct renaming renaming, struct bytes statement,
                        struct definition_state *state, struct buffer *out);

/* What follows the name if the statement creates the original's keyspace, or else nothing. */
struct bytes rewrite_keyspace_options(struct renaming renaming, struct bytes statement);

enum request_kind {
    REQUEST_READ,
    REQUEST_PUT,    /* An INSERT or UPDATE that only assigns. */
    REQUEST_CHANGE, /* One that adds or has a condition, or a batch. */
    REQUEST_DELETE,
};

/* Start with zeros, and free both buffers. */
struct rewritten_request {
    enum request_kind kind;
    struct buffer text;         /* Named markers have become ?, so each is named for its column. */
    struct buffer lower_bounds; /* A bool for each marker: whether > or >= leads to it. */
};

enum status rewrite_request(struct renaming renaming, struct bytes statement,
                            struct rewritten_request *request, struct error *error);

#endif
