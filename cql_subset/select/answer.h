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

    size_t most_row_bytes; /* A longer row is not added, and sets only the next. */
    bool has_met_long_row;

    /* Of the group that rows are being added to. */
    bool has_group;
    struct group group;
    struct arena group_arena;
    struct buffer last_key;
    struct aggregate *aggregates;
    struct row_view first_row; /* Gives the columns that stand beside aggregates. */
    size_t usual_group_rows;   /* A guess, from the groups before. */

    struct buffer places; /* Of the rows that are to be sorted. */
};

/* Free the answer even if this fails. */
bool answer_begin(struct answer *answer, struct execution *execution,
                  const struct select_plan *plan, const struct answer_format *format,
                  struct buffer *out);

/* The execution's arena need only last for the call. */
bool answer_add(struct answer *answer, const struct row_view *row);

/* Keeps a copy of the group's first row, which lies in the view's partition. */
bool answer_begin_group(struct answer *answer, const struct row_view *view, const struct row *row);

/* Adds the row to the group's aggregates. */
bool answer_fold(struct answer *answer, const struct row_view *row);

/* Adds the group's row. answer_end does so for GROUPING_ALL. */
bool answer_end_group(struct answer *answer);

/* Takes in the rows, or for GROUPING_ALL the group, of an answer that follows it. */
bool answer_join(struct answer *answer, const struct answer *later);

size_t answer_held_bytes(const struct answer *answer);

static inline size_t answer_bytes(const struct answer *answer) {
    return answer->out->length - answer->rows_offset;
}

/* Sorted rows are cut to `limit` here. */
bool answer_end(struct answer *answer, uint64_t limit, struct bytes paging_state);

void answer_free(struct answer *answer);

#endif
