/*
 * Walks the partitions, slices and rows of a SELECT, up to its limits and the end of its page.
 *
 * A walk goes in turns. Between two it holds its answer so far and the keys of its place, but
 * nothing of the storage, so each turn may have another thread, reader and snapshot.
 */
#ifndef CQL_SUBSET_SELECT_WALK_H
#define CQL_SUBSET_SELECT_WALK_H

#include "cql_subset/select/answer.h"

enum {
    WALK_PAGE_BYTES = 4 << 20
};

enum walk_outcome {
    WALK_DONE,
    WALK_PAUSED,
    /* After these, only select_walk_free may follow. */
    WALK_FAILED,
    WALK_WOULD_BLOCK, /* Only with `must_not_block` or `is_modest`. */
    WALK_LACKS_ROOM,  /* Only if it is not paged: a page just ends. */
};

/* How large a walk may become. */
struct walk_room {
    size_t answer_bytes;
    size_t row_bytes; /* A longer row gives WALK_WOULD_BLOCK. */
    /* Raises `answer_bytes`, or returns false. If it is NULL, the walk would block instead. */
    bool (*grow)(struct walk_room *room);
};

/* What is left to walk. */
struct course {
    /* The tokens of a scan, or else the indexes of the listed partitions. Both are included. */
    int64_t first;
    int64_t last;

    /* If it starts inside a partition: that one, and the keys there that are left. */
    bool is_inside;
    struct buffer partition;
    struct buffer start;
    struct buffer end;      /* Empty for no bound. */
    bool is_last_partition; /* Another walk has all that follows `end`. */
};

struct select_walk {
    struct execution *execution;
    const struct bound_select *select;
    const struct select_plan *plan;
    struct course course;
    int64_t origin; /* The `first` that its course began with. */
    struct answer answer;
    struct buffer paging_state;
    size_t most_bytes; /* Of a page, or of the whole answer. */

    uint64_t remaining_rows;
    uint64_t remaining_partition_rows;
    bool has_row; /* The partition has one, whether or not it passed the filters. */
    bool is_over; /* No more rows are wanted. */

    /* For one turn. */
    struct reader *reader;
    struct walk_room *room;
    struct row_view view;
    bool has_left_partition; /* The one that the turn began in. */
    enum walk_outcome outcome;
};

/* Starts the body of a RESULT in `out`. All is borrowed. Free the walk even if this fails. */
bool select_walk_begin(struct select_walk *walk, struct execution *execution,
                       const struct bound_select *select, const struct answer_format *format,
                       struct buffer *out);
void select_walk_free(struct select_walk *walk);

/* It uses the workspace's reader, and fills in the options that follow from the plan. */
enum walk_outcome select_walk_take_turn(struct select_walk *walk, struct snapshot snapshot,
                                        struct read_options options, struct walk_room *room);

/* After WALK_DONE: completes the body. */
bool select_walk_finish(struct select_walk *walk);

/* The memory that it holds between turns. */
size_t select_walk_held_bytes(const struct select_walk *walk);

/* Whether the next turn may see a later snapshot, and still no batch be seen in part. */
bool select_walk_may_change_snapshot(const struct select_walk *walk);

/*
 * Sharing a walk among threads. The later half of what is left goes to a helper, which is a walk
 * like any other. When both are done, the helper's answer is joined to the first.
 */

/* Right after WALK_PAUSED, and with the same arguments. False if it is not worth it. */
bool select_walk_split(struct select_walk *walk, struct snapshot snapshot,
                       struct read_options options, struct course *later_out);

/* Right after select_walk_begin. It takes over the course's memory. */
void select_walk_become_helper(struct select_walk *helper, struct course *course);

/* For the helper that comes next. False if its answer is of no use, as when it overfills the page.
 */
bool select_walk_can_join(const struct select_walk *walk, const struct select_walk *helper);
bool select_walk_join(struct select_walk *walk, struct select_walk *helper);

/* In place of joining: takes back all that its helpers had. */
void select_walk_go_on_alone(struct select_walk *walk);

void course_free(struct course *course);

#endif
