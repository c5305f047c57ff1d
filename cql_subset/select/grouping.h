/* Which rows of a SELECT make one row of its answer. The rows of a group are always neighbours. */
#ifndef CQL_SUBSET_SELECT_GROUPING_H
#define CQL_SUBSET_SELECT_GROUPING_H

#include "cql_subset/expression/floor.h"
#include "cql_subset/where/restrictions.h"

enum grouping_kind {
    GROUPING_NONE,
    GROUPING_ALL,    /* Aggregates without GROUP BY: one group, even of no rows. */
    GROUPING_BY_KEY, /* A group lies in one partition. Static cells without a row are a group. */
};

/* What is selected outside an aggregate comes from the group's first row. */
struct grouping {
    enum grouping_kind kind;
    /* A group's rows agree in so many leading clustering columns, */
    size_t prefix_count;
    /* and, unless these are NULL, in this function of the next one. */
    const struct column *bucket_column;
    const struct term *bucket;
};

/* For the items of GROUP BY, whose columns and functions are known to exist. */
bool grouping_compile(struct compiler *compiler, const struct expression *groups,
                      const struct restrictions *where, struct grouping *grouping);

/* One of the nested calls of a bucket's function: a floor, or else a conversion to a date. */
struct bucket_step {
    bool is_floor;
    struct floor_rule rule;
};

/* A bucket's function with the values of one request. It lies in the execution's arena. */
struct buckets {
    /* False without a function, and if a null argument puts all rows into one bucket. */
    bool splits;
    enum type_kind kind;       /* What the column's values are read as. */
    struct bucket_step *steps; /* Innermost first. */
    size_t step_count;
};

bool buckets_bind(struct execution *execution, const struct grouping *grouping,
                  struct buckets *buckets);

/* What tells a row's group from the others of its partition. */
struct group {
    size_t prefix_bytes; /* Of the row's key. */
    bool has_bucket;     /* An empty value has no time, and is a bucket of its own. */
    int64_t bucket_start;
};

/* It fails as floor_apply does: for every time, or for all those before some time. */
bool group_of_key(const struct grouping *grouping, const struct buckets *buckets, struct bytes key,
                  struct group *group_out, struct cql_error *error);

static inline bool group_equal(struct group left, struct bytes left_key, struct group right,
                               struct bytes right_key) {
    assert(left.prefix_bytes == 0 || left_key.data != NULL);
    assert(right.prefix_bytes == 0 || right_key.data != NULL);
    return left.has_bucket == right.has_bucket && left.bucket_start == right.bucket_start &&
           bytes_equal((struct bytes){left_key.data, left.prefix_bytes},
                       (struct bytes){right_key.data, right.prefix_bytes});
}

#endif
