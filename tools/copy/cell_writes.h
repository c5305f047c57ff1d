/* The statements that write some of a row's cells with one write time and one TTL. */
#ifndef TOOLS_COPY_CELL_WRITES_H
#define TOOLS_COPY_CELL_WRITES_H

#include "tools/copy/rows.h"

/* Zeros but for the cluster and the table to start with. */
struct cell_writes {
    struct cluster *cluster;
    const struct copy_table *table;
    struct client_statement *insert;
    struct client_statement *updates[2]; /* Of regular columns and of static ones. */

    struct buffer values;
    struct buffer encoded; /* The collections among the values. */
};

/* All cells of one call share their write time and TTL, and are in column order. */
struct cell_group {
    const struct copy_row *row;
    const struct copy_cell *cells;
    size_t count;
};

void cell_writes_free(struct cell_writes *writes);

enum status cell_writes_prepare(struct cell_writes *writes, struct error *error);

/* Queues the row's marker, and the group's cells of FORM_SINGLE. The group may be empty. */
enum status cell_writes_insert(struct cell_writes *writes, struct cell_group group,
                               struct error *error);

/* Queues the cells, adding to collections and counters. */
enum status cell_writes_update(struct cell_writes *writes, struct cell_group group,
                               bool skips_singles, struct error *error);

/* Deletes what the column holds up to that write time, and waits for it. */
enum status cell_writes_clear(struct cell_writes *writes, const struct copy_row *row,
                              const struct copy_column *column, int64_t write_time,
                              struct error *error);

#endif
