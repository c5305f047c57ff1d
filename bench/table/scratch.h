/* The keyspace in which a benchmark has its copy of the user's table. */
#ifndef BENCH_TABLE_SCRATCH_H
#define BENCH_TABLE_SCRATCH_H

#include "bench/table/rewrite.h"

/* Appends the statements that would make the table's keyspace again. */
enum status scratch_describe(struct cluster *cluster, const struct table_name *name,
                             struct buffer *script, struct error *error);

struct scratch_options {
    struct renaming renaming;
    struct bytes script;    /* Whatever in it is not about the table is passed over. */
    bool keeps_replication; /* That of the script. Otherwise it fits the server. */
    int64_t ttl_seconds;    /* 0 for the table's own. */
};

/* Drop it even if this fails. */
enum status scratch_create(struct cluster *cluster, const struct scratch_options *options,
                           struct error *error);

/* These take the scratch table's name. */
enum status scratch_read_ttl(struct cluster *cluster, const struct table_name *name,
                             int64_t *seconds_out, struct error *error);
enum status scratch_empty(struct cluster *cluster, const struct table_name *name,
                          struct error *error);
enum status scratch_drop(struct cluster *cluster, const struct table_name *name,
                         struct error *error);

#endif
