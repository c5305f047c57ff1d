/* What the test controls see of a request. Everything in it is borrowed during one cql_run. */
#ifndef CQL_SUBSET_TEST_CONTROLS_SIGHTING_H
#define CQL_SUBSET_TEST_CONTROLS_SIGHTING_H

#include "cql_subset/select/select.h"
#include "cql_subset/write/batch.h"

struct sighted_statement {
    const struct select_plan *select; /* NULL unless it reads. */
    const struct batch *writes;       /* NULL unless it writes. */
    struct bytes text;
    const struct marker *markers;
    size_t marker_count;
    const struct wire_value *values; /* One for each marker. */
    bool is_prepared;
};

struct sighting {
    const struct sighted_statement *statements; /* One, unless the request is a BATCH. */
    size_t count;
    const struct batch *writes; /* All of them, or NULL if the request is no write. */
    const struct query_parameters *parameters;
};

/* The table that a statement reads, or that its write at `index` goes to. NULL past the last. */
static inline const struct table *sighted_table(const struct sighted_statement *sighted,
                                                size_t index) {
    if (sighted->select != NULL) {
        return index == 0 ? sighted->select->where.table : NULL;
    }
    return sighted->writes != NULL && index < sighted->writes->count
               ? sighted->writes->entries[index].plan->where.table
               : NULL;
}

/* Drivers send these by themselves, at moments that no test can foresee. */
static inline bool sighted_reads_system_table(const struct sighted_statement *sighted) {
    return sighted->select != NULL && sighted->select->where.table->is_system;
}

#endif
