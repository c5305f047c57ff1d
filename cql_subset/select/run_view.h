/* A run of rows as CQL sees it. Its columns are decoded when they are asked for, and no others. */
#ifndef CQL_SUBSET_SELECT_RUN_VIEW_H
#define CQL_SUBSET_SELECT_RUN_VIEW_H

#include "cql_subset/select/needs.h"

/* Set the first four, and leave the rest to run_view_start. Failures set the execution's error. */
struct run_view {
    struct execution *execution;
    struct reader *reader;
    struct row_view *row; /* On the run's partition. */
    bool is_reversed;

    struct run *run;
    bool would_block;                              /* Why the last call failed. */
    bool has_all;                                  /* Every row but the holes is selected, */
    uint64_t selected[BITMAP_WORDS(RUN_MAX_ROWS)]; /* or else these are. */

    /* The values that were decoded last: an array for each of the need's columns. */
    const struct need *need;
    struct stretch batch;
    struct bytes *values;

    /* The same for numbers. */
    const struct column *number_column;
    struct stretch number_rows;
    struct run_numbers numbers;
};

static inline void run_view_start(struct run_view *view, struct run *run) {
    view->run = run;
    view->would_block = false;
    view->has_all = true;
    view->need = NULL;
    view->number_column = NULL;
}

/* The row of a stretch that is read first, or last. */
static inline size_t run_view_front(const struct run_view *view, struct stretch rows) {
    return view->is_reversed ? rows.first + rows.count - 1 : rows.first;
}

static inline size_t run_view_back(const struct run_view *view, struct stretch rows) {
    return view->is_reversed ? rows.first : rows.first + rows.count - 1;
}

/* Cuts off and returns the `count` rows that are read first. */
static inline struct stretch run_view_take(const struct run_view *view, struct stretch *rows,
                                           size_t count) {
    assert(count <= rows->count);
    rows->count -= count;
    if (view->is_reversed) {
        return (struct stretch){rows->first + rows->count, count};
    }
    rows->first += count;
    return (struct stretch){rows->first - count, count};
}

/* Makes `selected` valid. */
bool run_view_begin_selecting(struct run_view *view);

/* It must precede a look at single rows, other than the run's two ends. */
static inline bool run_view_skip_holes(struct run_view *view) {
    return view->run->hole_count == 0 || run_view_begin_selecting(view);
}

/* Cuts off the rows before the first selected one. False if none is left. */
static inline bool run_view_seek(const struct run_view *view, struct stretch *rows) {
    if (view->has_all || rows->count == 0) {
        return rows->count > 0;
    }

    size_t end = rows->first + rows->count;
    size_t found = bitmap_find(view->selected, rows->first, end, view->is_reversed);
    if (found == SIZE_MAX) {
        rows->count = 0;
        return false;
    }
    run_view_take(view, rows, view->is_reversed ? end - 1 - found : found - rows->first);
    return true;
}

/* It lasts until the next key or row is asked for. */
bool run_view_key(struct run_view *view, size_t index, struct bytes *key_out);

/* The same, with its cells if the need calls for any. */
bool run_view_row(struct run_view *view, const struct need *need, size_t index,
                  struct row *row_out);

/* Whether the batch holds the need's values of the stretch's front row. */
static inline bool run_view_has_loaded(const struct run_view *view, const struct need *need,
                                       struct stretch rows) {
    return view->need == need && run_view_front(view, rows) - view->batch.first < view->batch.count;
}

/* Fills `batch` and `values` with some rows from the stretch's front. It needs no whole rows. */
bool run_view_load_batch(struct run_view *view, const struct need *need, struct stretch rows);

/*
 * Puts the needed values of the stretch's front row in `row`, and resets the execution's arena. The
 * rest of the stretch is what may be asked for next.
 */
bool run_view_show(struct run_view *view, const struct need *need, struct stretch rows);

/* HINT_BYTES unless the column is a regular one of plain numbers. */
struct number_form run_view_number_form(const struct column *column);

/* Fills `numbers`, for such a column. */
bool run_view_load_numbers(struct run_view *view, const struct column *column, struct stretch rows);

#endif
