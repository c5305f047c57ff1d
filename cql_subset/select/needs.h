/* Which columns each part of a SELECT looks at, so that no others are decoded. */
#ifndef CQL_SUBSET_SELECT_NEEDS_H
#define CQL_SUBSET_SELECT_NEEDS_H

#include "cql_subset/where/restrictions.h"

struct select_plan;

/* The clustering and regular columns that something looks at. */
struct need {
    const struct column **columns;
    size_t count;
    bool has_regular;
    bool is_whole_row; /* Arrays of values are not enough: it looks at cells, or at the key. */
};

/* It lives in its statement's arena. */
struct needs {
    struct need selected; /* Outside of aggregates. */
    struct need *filters; /* One for each of the plan's, like the next. */
    struct need *aggregates;

    bool *is_used;        /* By the column's index. */
    uint32_t *column_ids; /* For struct read_options. */
    size_t column_id_count;
    bool has_stamps; /* It asks for a TTL or a write time. */
};

/* For a plan that is complete otherwise. */
bool needs_compile(struct compiler *compiler, struct select_plan *plan);

#endif
