/* Where the rows of one request's writes go, and how their cells are gathered. */
#ifndef CQL_SUBSET_WRITE_WRITER_H
#define CQL_SUBSET_WRITE_WRITER_H

#include "cql_subset/where/keys.h"

/* All zeros but for the limits. Free it at the end, unless it only had an engine and no tally. */
struct writer {
    struct write_limits limits;

    /* If set, rows go straight to it: the caller ends or abandons the write. */
    struct engine *engine;
    struct buffer staged; /* If not: mutations, for the loop thread to give it. */
    size_t encoded_bytes;
    size_t written_bytes; /* Roughly as Cassandra counts them. */

    /* For a batch's limits: a hash of the keyspace and the key of each partition written. */
    bool keeps_tally;
    struct buffer tally;

    bool is_conditional;

    bool names_partition;
    uint32_t replication_factor; /* If it does: the lowest among their keyspaces. */

    /* For the statement being run. Only one that reads first needs the snapshot. */
    uint64_t storage_id;
    struct snapshot snapshot;
    void *counters; /* Those changed so far, as a tree of <search.h>. */

    /* The table may hold the statement's timestamp or a higher one, which each row must outrank. */
    bool must_outrank;
    int64_t deletion_timestamp; /* Then its rows also get no less than this. */
};

void writer_free(struct writer *writer);

/* Sets the error for a write that is too large for the budget, and yields false. */
bool writer_refuse_size(struct cql_error *error, const char *what, size_t limit_bytes);

/* How many different partitions the tally holds. */
size_t writer_count_partitions(struct writer *writer);

struct wanted_row {
    struct bytes partition_key;
    const struct bytes *clustering; /* NULL for the partition's first row. */
    bool was_inserted;              /* Passes over rows that only UPDATE has made. */
    bool has_element_stamps;
};

/* The row as the snapshot has it, with its partition's static cells, in the execution's arena. */
bool writer_read_row(struct execution *execution, struct snapshot snapshot,
                     const struct table *table, struct wanted_row wanted,
                     struct row_view *view_out);

/* Gathers cells in the workspace's buffer of cells. */
struct row_builder {
    struct execution *execution;
    struct writer *writer;
    const struct table *table;
    int64_t timestamp; /* The statement's. Each row's stamps may be raised above it. */
    struct stamp value_stamp;
    struct stamp tombstone_stamp;

    struct bytes partition_key;
    enum row_kind kind;
    struct bytes clustering;
    struct row_view current; /* Once row_builder_read has been called for this row. */
    size_t gathered_bytes;   /* Of the cells that were added since the last were written. */
    bool reads_list;         /* Then the workspace keeps the cells that were added to this row. */
};

/* A value, or a tombstone for null. */
static inline struct cell row_builder_cell(const struct row_builder *builder, uint32_t column_id,
                                           struct wire_value value) {
    bool is_live = value.length >= 0;
    return (struct cell){.stamp = is_live ? builder->value_stamp : builder->tombstone_stamp,
                         .column_id = column_id,
                         .kind = is_live ? CELL_VALUE : CELL_TOMBSTONE,
                         .value = wire_value_bytes(value)};
}

/* Raises the stamps above all that the place holds. */
bool row_builder_outrank(struct row_builder *builder, bool has_statics, struct slice slice);

/*
 * In any order: a cell that does not follow the last starts another row with the same key. So does
 * one after many others, so that a large collection is never held as cells. Then it resets the
 * workspace's row arena.
 */
bool row_builder_add(struct row_builder *builder, const struct cell *cell);

/* Writes the cells gathered so far, if any. */
bool row_builder_flush(struct row_builder *builder);

/* What the row held before the request, or NULL on failure. */
const struct row_view *row_builder_read(struct row_builder *builder);

/* Walks a list's live cells, after the changes that the statement has made to it so far. */
struct list_cursor {
    struct element_cursor stored;
    bool has_stored;
    struct cell_run added;
    struct cell cell; /* The one that it has moved to. */
};

bool row_builder_read_list(struct row_builder *builder, const struct column *column,
                           struct list_cursor *cursor_out);
bool list_cursor_next(struct list_cursor *cursor);

#endif
