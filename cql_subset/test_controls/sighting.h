/* What the test controls see of a request. Everything in it is borrowed during one cql_run. */
#ifndef CQL_SUBSET_TEST_CONTROLS_SIGHTING_H
#define CQL_SUBSET_TEST_CONTROLS_SIGHTING_H

#include "cql_subset/run/statement.h"

struct sighted_statement {
    const struct statement *statement;
    struct bytes text;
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
static inline const struct table *statement_table(const struct statement *statement, size_t index) {
    if (statement->kind == STATEMENT_SELECT) {
        return index == 0 ? statement->select->where.table : NULL;
    }
    return index < statement->batch.count ? statement->batch.entries[index].plan->where.table
                                          : NULL;
}

/* Drivers send these by themselves, at moments that no test can foresee. */
static inline bool statement_reads_system_table(const struct statement *statement) {
    return statement->kind == STATEMENT_SELECT && statement->select->where.table->is_system;
}

#endif
