/* Moves a keyspace or a table from one CQL server or cluster to another, and checks the result. */
#ifndef TOOLS_COPY_COPY_H
#define TOOLS_COPY_COPY_H

#include "client/cluster.h"

struct copy_options {
    const char *keyspace; /* Plain names, without quotes. */
    const char *table;    /* NULL for all. */

    const char *replication; /* A CQL map, a replication factor, or NULL for the source's. */
    bool uses_existing_tables;
    const char *state_path;
    int64_t most_page_rows;

    bool copies;
    bool verifies;
    bool undeletes; /* It copies only what the target lacks, with new write times. */
};

/* Prints a line for each table, and progress on stderr. STATUS_CORRUPT if the sides differ. */
enum status copy_run(struct cluster *source, struct cluster *target,
                     const struct copy_options *options, struct error *error);

#endif
