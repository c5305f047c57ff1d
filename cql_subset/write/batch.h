/* The writes of one request, which are applied together. A lone write is a batch of one. */
#ifndef CQL_SUBSET_WRITE_BATCH_H
#define CQL_SUBSET_WRITE_BATCH_H

#include "cql_subset/write/write.h"

struct statement;

struct batch_entry {
    struct statement *statement; /* Holds the plan. */
    const struct write_plan *plan;
    const struct wire_value *values;
};

struct batch {
    struct batch_entry *entries;
    size_t count;
    bool is_lone; /* The client sent no batch. */
    enum batch_type type;
    const struct term *timestamp; /* Takes the values of the first entry. */

    /* Set by batch_check. */
    bool is_conditional;
    bool has_counters;
    bool reads_first;
    bool has_lists_of_keys;
};

/* The rules for what may share a batch. */
bool batch_check(struct batch *batch, struct cql_error *error);

bool batch_check_consistency(const struct batch *batch, const struct query_parameters *parameters,
                             struct cql_error *error);

/* For an unconditional write outside a batch. Cassandra lets a batch have any level. */
bool batch_check_lone_consistency(const struct table *table, enum consistency consistency,
                                  struct cql_error *error);

/* Call it once the rows are worked out: a write that names none needs no replicas. */
bool batch_check_replicas(const struct execution *execution, const struct writer *writer);

/* The client's default timestamp, or else a new one of the server's. */
int64_t batch_default_timestamp(const struct execution *execution);

/* Which data each entry reads and writes. */
struct batch_source {
    uint64_t storage_id;
    struct snapshot snapshot;
};

/* Ignores guards. Without `sources` each entry writes to its plan's table, and none reads. */
bool batch_run(struct execution *execution, const struct batch *batch,
               const struct batch_source *sources, struct writer *writer);

#endif
