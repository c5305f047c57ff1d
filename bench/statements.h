/* A workload's tables and prepared statements on a CQL server. */
#ifndef BENCH_STATEMENTS_H
#define BENCH_STATEMENTS_H

#include "base/arena.h"
#include "bench/workload.h"
#include "client/client.h"

enum statement_use {
    STATEMENTS_TO_LOAD,  /* Each write, and the read. */
    STATEMENTS_TO_CHECK, /* For each write, a SELECT of its cells by its key. */
};

/* Start with zeros. */
struct statements {
    struct arena arena;
    struct bytes *ids;
    size_t count_per_copy;
};

/* Creates what is missing, and notes in the options how far the stored series reaches. */
enum status statements_set_up_tables(struct client *client, struct workload_options *options,
                                     struct error *error);

/* Free the statements even after a failure. */
enum status statements_prepare(struct statements *statements, struct client *client,
                               const struct workload_options *options, enum statement_use use,
                               struct error *error);
void statements_free(struct statements *statements);

static inline struct bytes statements_id(const struct statements *statements, size_t table_copy,
                                         const struct operation *operation) {
    size_t position = operation->is_read ? statements->count_per_copy - 1 : operation->shape;
    return statements->ids[table_copy * statements->count_per_copy + position];
}

#endif
