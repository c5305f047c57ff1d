/* The keys that a WHERE clause names, given the values of one request. */
#ifndef CQL_SUBSET_WHERE_KEYS_H
#define CQL_SUBSET_WHERE_KEYS_H

#include "cql_subset/where/restrictions.h"

enum {
    /* Of partitions, of clustering prefixes, and of the rows that one write names. */
    KEYS_MAX_COMBINATIONS = 100000,
};

/* The leading clustering columns of a row, or all of them. */
struct prefix {
    struct bytes key;
    struct bytes spelling; /* For COLUMN_KEY_SPELLING, if the table needs it. */
};

/* Both ends are included. It is empty if `first` is greater than `last`. */
struct token_range {
    int64_t first;
    int64_t last;
    bool has_crossed_bounds; /* As written. `> 4 AND < 5` holds no token, but does not cross. */
};

/* For restrictions with `key_terms`. The keys may lie in the workspace's buffers. */
bool keys_evaluate_plain(struct execution *execution, const struct restrictions *restrictions,
                         struct bytes *partition_out, struct prefix *prefix_out);

bool keys_evaluate_tokens(struct execution *execution, const struct restrictions *restrictions,
                          struct token_range *range_out);

/* The lists lie in the arena and have no repeats. */

/* In the order of their values, as Cassandra answers, and within the token range. */
bool keys_list_partitions(struct execution *execution, const struct restrictions *restrictions,
                          struct partition_key **partitions_out, size_t *count_out);

/* Refuses an empty key, which the list above may hold. */
bool keys_check_partitions(struct execution *execution, const struct partition_key *partitions,
                           size_t count);

/* In clustering order. */
bool keys_list_prefixes(struct execution *execution, const struct restrictions *restrictions,
                        struct prefix **prefixes_out, size_t *count_out);

/* In clustering order, apart from each other and none of them empty. */
bool keys_list_slices(struct execution *execution, const struct restrictions *restrictions,
                      struct slice **slices_out, size_t *count_out);

/* All the clustering keys that start with `prefix`, which the slice borrows. */
bool keys_cover(struct execution *execution, struct bytes prefix, struct slice *slice_out);

/* Whether there may be so many. */
bool keys_check_combinations(struct execution *execution, size_t count, size_t factor);

#endif
