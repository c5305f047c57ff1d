/* Turns the rows that a SELECT finds into its answer: as they come, sorted, or in groups. */
#ifndef CQL_SUBSET_SELECT_ANSWER_H
#define CQL_SUBSET_SELECT_ANSWER_H

#include "cql_subset/expression/aggregate.h"
#include "cql_subset/select/select.h"

struct answer {
    struct execution *execution;
    const struct select_plan *plan;
    struct buffer *out;
    struct rows_result rows;
    size_t rows_offset;
    uint32_t row_count;

    /* Of the group that rows are being added to. */
    bool has_group;
    struct aggregate *aggregates;
    struct row_view first_row; /* Gives the columns that stand beside aggregates. */
    bool counts_only;          /* No aggregate looks at a value, and no row ends the group. */

    struct buffer places; /* Of the rows that are to be sorted. */
};

/* Free the answer even if this fails. */
bool answer_begin(struct answer *answer, struct execution *execution,
                  const struct select_plan *plan, const struct answer_format *format,
                  struct buffer *out);

/* The execution's arena need only last for the call. */
bool answer_add(struct answer *answer, const struct row_view *row);

/* Makes one row of those added since the last call. answer_end does so for GROUPING_ALL. */
bool answer_end_group(struct answer *answer);

/* Whether the next row may be added without loading its values. */
static inline bool answer_ignores_values(const struct answer *answer) {
    return answer->counts_only && answer->has_group;
}

static inline size_t answer_bytes(const struct answer *answer) {
    return answer->out->length - answer->rows_offset;
}

/* Sorted rows are cut to `limit` here. */
bool answer_end(struct answer *answer, uint64_t limit, struct bytes paging_state);

void answer_free(struct answer *answer);

#endif
