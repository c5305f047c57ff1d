/*
 * A WHERE clause, sorted into what picks the keys to read or write and what filters the rows found
 * there. It accepts and refuses what Cassandra does. It lives in its statement's arena.
 */
#ifndef CQL_SUBSET_WHERE_RESTRICTIONS_H
#define CQL_SUBSET_WHERE_RESTRICTIONS_H

#include "cql_subset/where/predicate.h"

struct predicate_list {
    const struct predicate **items;
    size_t count;
};

/* Either may be NULL. An equality on the token is both. */
struct range_predicates {
    const struct predicate *lower;
    const struct predicate *upper;
};

struct restrictions {
    const struct table *table;

    /* `=` or IN for every partition key column, or none: then the table is scanned. */
    struct predicate_list partition;
    struct range_predicates tokens;

    /* `=` or IN for the leading clustering columns, then a range from the next one on. */
    struct predicate_list prefix;
    size_t prefix_column_count;
    struct range_predicates range;

    /* Those on the partition key and on static columns come first. */
    struct predicate_list filters;
    size_t partition_filter_count;

    /* If it names one partition and one prefix by plain equalities: a term for each column. */
    const struct term **key_terms;
    /* By the column's index. */
    const bool *has_equality;

    bool is_select;
    bool restricts_partition; /* By its columns or by its token. */
    bool restricts_clustering;
    bool restricts_regular;
    bool has_partition_in;
    bool has_clustering_in;
    bool uses_index;
    bool lacks_allow_filtering; /* For a SELECT to refuse, once nothing else is wrong with it. */
};

struct restrictions_context {
    bool is_select;
    enum write_kind write_kind; /* If it is not. */
    bool allows_filtering;
    bool only_statics; /* The statement reads or changes static columns and no others. */
};

bool restrictions_compile(struct compiler *compiler, struct relation_list where,
                          struct restrictions_context context, struct restrictions *restrictions);

/* Refuses the relations that cannot filter. Cassandra names these faults last. */
bool restrictions_check_filters(const struct restrictions *restrictions, struct cql_error *error);

/* Sets Cassandra's error that asks for ALLOW FILTERING, and yields false. */
bool restrictions_refuse_filtering(struct cql_error *error);

static inline bool restrictions_scan(const struct restrictions *restrictions) {
    return restrictions->partition.count == 0;
}

static inline bool restrictions_have_range(const struct restrictions *restrictions) {
    return restrictions->range.lower != NULL || restrictions->range.upper != NULL;
}

/* Whether it names whole rows, rather than partitions or ranges. */
static inline bool restrictions_name_rows(const struct restrictions *restrictions) {
    return restrictions->prefix_column_count == restrictions->table->clustering_count;
}

#endif
