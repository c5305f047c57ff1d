/* SELECT: compiled to a plan, bound to the values of a request, then walked (walk.h). */
#ifndef CQL_SUBSET_SELECT_SELECT_H
#define CQL_SUBSET_SELECT_SELECT_H

#include "cql_subset/select/grouping.h"
#include "cql_subset/select/needs.h"
#include "cql_subset/select/paging.h"
#include "cql_subset/where/keys.h"
#include "protocol/result.h"

/* It is immutable and lives in its statement's arena. */
struct select_plan {
    struct restrictions where;
    uint32_t replication_factor;

    struct receiver *columns;
    const struct term **selectors;
    size_t column_count;
    /* If every selector is a bare column: the index of each. */
    const uint32_t *plain_indexes;

    const struct term **aggregates;
    size_t aggregate_count;
    struct grouping grouping;
    struct needs needs;

    /* Like the size of a page, these count groups if there are any. */
    const struct term *limit;
    const struct term *partition_limit;
    /* If rows of several partitions must be sorted: by how many leading clustering columns. */
    size_t sorted_column_count;
    bool is_reversed;
    bool is_distinct;
    bool reads_statics; /* It selects a static column, or filters by one. */
    bool selects_only_keys;
};

bool select_compile(struct compiler *compiler, const struct select_syntax *syntax,
                    struct select_plan *plan);

/* A plan with the values of one request. It lies in the execution's arena. */
struct bound_select {
    const struct select_plan *plan;
    struct partition_key *partitions; /* Unless it is a scan. */
    size_t partition_count;
    struct token_range tokens; /* If it is. */
    struct slice *slices;
    size_t slice_count;
    struct bound_predicate *filters;
    struct buckets buckets;

    uint64_t limit;
    uint64_t partition_limit;
    uint32_t page_rows; /* 0 if it is not paged. */
    bool resumes;
    struct paging paging;
};

bool select_bind(struct execution *execution, const struct select_plan *plan,
                 struct bound_select *select);

/* Whether it may take long even when everything is cached, as a scan does. */
bool select_is_long(const struct bound_select *select);

/* How to write the answer. */
struct answer_format {
    const struct column_specs *columns;
    bool skip_metadata;
    struct bytes new_metadata_id;
    size_t unpaged_max_bytes;
};

#endif
