/* The statements that a run sends, and those that read its writes back. */
#ifndef BENCH_STATEMENTS_H
#define BENCH_STATEMENTS_H

#include "base/arena.h"
#include "bench/workload.h"
#include "client/client.h"

struct bench_statement {
    struct bytes text;

    /* Of a write that can be checked: a SELECT of its cells by its key. */
    struct bytes check_text;
    const size_t *check_markers; /* The write's markers that hold the key, and then the cells. */
    size_t key_count;
    size_t cell_count;

    struct bytes id; /* Of whichever was prepared last. */
};

/* Start with zeros. Each copy of the tables has one statement for each shape of operation. */
struct statements {
    struct arena arena;
    struct bench_statement *items;
    size_t count;
    size_t count_per_copy; /* May be 0 if there is one copy. */
};

/* Frees the buffer, and gives its text with a NUL after it. No data if there is no memory. */
struct bytes statements_keep(struct statements *statements, struct buffer *text);

/* Prepares each text, or each text of a check. */
enum status statements_prepare(struct statements *statements, struct client *client,
                               bool are_checks, struct error *error);

void statements_free(struct statements *statements);

#endif
