#include "cql_subset/select/emit.h"

#include "cql_subset/select/run_copy.h"
#include "cql_subset/select/run_filter.h"
#include "cql_subset/select/run_fold.h"

#include <sys/param.h>

static bool has_row_filters(const struct select_walk *walk) {
    return walk->plan->where.filters.count > walk->plan->where.partition_filter_count;
}

static bool is_grouped(const struct select_walk *walk) {
    return walk->plan->grouping.kind == GROUPING_BY_KEY;
}

bool emit_takes_every_row(const struct select_walk *walk) {
    return walk->plan->grouping.kind == GROUPING_NONE && !has_row_filters(walk);
}

size_t emit_count_wanted(const struct select_walk *walk) {
    if (walk->plan->is_distinct) {
        return 1;
    }
    if (!emit_takes_every_row(walk)) {
        return RUN_MAX_ROWS;
    }

    uint64_t count = MIN(walk->remaining_rows, walk->remaining_partition_rows);
    uint32_t page_rows = walk->select->page_rows;
    return page_rows > 0 ? MIN(count, page_rows - walk->answer.row_count) : count;
}

/* Pages */

/* Without a key, the next page starts with the next partition. */
static bool end_page(struct select_walk *walk, const struct bytes *last_key) {
    struct paging paging = {walk->view.partition_key, {0}, walk->remaining_rows, 0};
    if (last_key != NULL) {
        paging.clustering = *last_key;
        paging.remaining_partition_rows = walk->remaining_partition_rows;
    }
    walk->is_over = true;

    struct buffer *state = &walk->paging_state;
    if (walk->select->partition_count != 1 || paging.remaining_partition_rows > 0) {
        paging_append(state, &paging);
    }
    return !state->failed || cql_no_memory(walk->execution->error);
}

static bool stop(struct select_walk *walk, enum walk_outcome outcome) {
    walk->outcome = outcome;
    return false;
}

static bool check_size(struct select_walk *walk, bool *ends_page_out) {
    struct walk_room *room = walk->room;
    bool is_too_long = answer_bytes(&walk->answer) > walk->most_bytes;
    if (room->grow == NULL && answer_bytes(&walk->answer) > room->answer_bytes) {
        return stop(walk, WALK_WOULD_BLOCK);
    }
    if (!is_too_long && room->grow != NULL && room->grow(room)) {
        return true;
    }

    *ends_page_out = walk->select->page_rows > 0;
    if (*ends_page_out || !is_too_long) {
        return *ends_page_out || stop(walk, WALK_LACKS_ROOM);
    }
    return cql_invalid(walk->execution->error,
                       "The answer is longer than %zu MiB: ask for it in pages, or add a LIMIT",
                       walk->most_bytes >> 20);
}

/* Takes the result of adding a row to the answer. */
static inline bool count_row(struct select_walk *walk, bool is_added, bool *ends_page_out) {
    *ends_page_out = false;
    if (!is_added) {
        return stop(walk, walk->answer.has_met_long_row ? WALK_WOULD_BLOCK : WALK_FAILED);
    }

    walk->remaining_partition_rows--;
    walk->is_over = --walk->remaining_rows == 0;
    *ends_page_out = !walk->is_over && walk->answer.row_count == walk->select->page_rows;
    return walk->is_over || *ends_page_out ||
           answer_bytes(&walk->answer) <= MIN(walk->room->answer_bytes, walk->most_bytes) ||
           check_size(walk, ends_page_out);
}

/* Groups */

static bool end_group(struct select_walk *walk) {
    if (!walk->answer.has_group) {
        return true;
    }

    bool ends_page;
    struct bytes last_key = buffer_bytes(&walk->answer.last_key);
    arena_reset(walk->execution->arena);
    return count_row(walk, answer_end_group(&walk->answer), &ends_page) &&
           (!ends_page ||
            end_page(walk, walk->has_row && !walk->plan->is_distinct ? &last_key : NULL));
}

bool emit_end_partition(struct select_walk *walk) {
    return !is_grouped(walk) || end_group(walk);
}

static bool find_group(const struct select_walk *walk, struct bytes key, struct group *group_out) {
    return group_of_key(&walk->plan->grouping, &walk->select->buckets, key, group_out,
                        walk->execution->error);
}

static bool is_open_group(const struct select_walk *walk, struct bytes key, struct group group) {
    return group_equal(group, key, walk->answer.group, buffer_bytes(&walk->answer.last_key));
}

static bool note_last_key(struct select_walk *walk, struct bytes key) {
    buffer_assign(&walk->answer.last_key, key);
    return !walk->answer.last_key.failed || cql_no_memory(walk->execution->error);
}

/* A row of another group ends the open one, and with it perhaps the page or the partition. */
static bool enter_group(struct select_walk *walk, struct bytes key) {
    struct group group;
    if (!find_group(walk, key, &group) || (!is_open_group(walk, key, group) && !end_group(walk))) {
        return false;
    }
    walk->answer.group = group;
    return note_last_key(walk, key);
}

/* One row */

static bool test_filters(const struct select_walk *walk, bool *passes_out) {
    const struct restrictions *where = &walk->plan->where;
    size_t first = where->partition_filter_count;
    *passes_out = true;
    return first == where->filters.count ||
           predicate_test_filters(walk->execution, walk->select->filters + first,
                                  where->filters.count - first, &walk->view, passes_out);
}

static bool show_row(struct select_walk *walk, const struct row *row) {
    arena_reset(walk->execution->arena);
    return row_view_set_row(walk->execution, &walk->view, row);
}

static bool fold_row(struct select_walk *walk, const struct row *row) {
    struct answer *answer = &walk->answer;
    uint32_t row_count = answer->row_count;
    if (is_grouped(walk) && !enter_group(walk, row == NULL ? (struct bytes){0} : row->clustering)) {
        return false;
    }
    if (!walk_wants_more(walk)) {
        return true;
    }

    /* The end of a group has reset the arena, and the row's values with it. */
    return (answer->row_count == row_count || show_row(walk, row)) &&
           (answer->has_group || answer_begin_group(answer, &walk->view, row)) &&
           answer_fold(answer, &walk->view);
}

bool emit_row(struct select_walk *walk, const struct row *row) {
    bool passes;
    if (!show_row(walk, row) || !test_filters(walk, &passes)) {
        return false;
    }
    if (!passes) {
        return true;
    }
    if (walk->plan->grouping.kind != GROUPING_NONE) {
        return fold_row(walk, row);
    }

    bool ends_page;
    return count_row(walk, answer_add(&walk->answer, &walk->view), &ends_page) &&
           (!ends_page || end_page(walk, row == NULL ? NULL : &row->clustering));
}

/* A run */

/* Takes rows off the front, but leaves the last of a batch, which may end the page. */
static bool copy_batch(struct select_walk *walk, struct run_view *view, struct stretch *rows) {
    struct answer *answer = &walk->answer;
    size_t limit_bytes = MIN(walk->room->answer_bytes, walk->most_bytes);
    size_t room_bytes = limit_bytes - MIN(limit_bytes, answer_bytes(answer));
    size_t count = 0;
    if (!run_view_load_batch(view, &walk->plan->needs.selected, *rows) ||
        !run_copy_batch(view, answer, MIN(room_bytes, answer->most_row_bytes), &count)) {
        return false;
    }

    assert(count < walk->remaining_rows && count < walk->remaining_partition_rows);
    walk->remaining_rows -= count;
    walk->remaining_partition_rows -= count;
    run_view_take(view, rows, count);
    return true;
}

static bool add_run(struct select_walk *walk, struct run_view *view, struct stretch rows) {
    const struct need *need = &walk->plan->needs.selected;
    bool may_copy = emit_takes_every_row(walk) && run_copy_suits(view, walk->plan);
    while (walk_wants_more(walk) && run_view_seek(view, &rows)) {
        if (may_copy && rows.count > 1 && !run_view_has_loaded(view, need, rows) &&
            !copy_batch(walk, view, &rows)) {
            return false;
        }

        struct stretch rest = rows;
        size_t index = run_view_take(view, &rows, 1).first;
        bool ends_page;
        struct bytes key;
        if (!run_view_show(view, need, rest) ||
            !count_row(walk, answer_add(&walk->answer, &walk->view), &ends_page) ||
            (ends_page && !(run_view_key(view, index, &key) && end_page(walk, &key)))) {
            return false;
        }
    }
    return true;
}

/* A row that has no bucket is not in the group. It is refused later, unless it is filtered out. */
static bool test_prefix(const struct select_walk *walk, struct run_view *view, struct stretch rows,
                        size_t count, bool *is_in_group_out) {
    struct bytes key;
    struct group group;
    if (!run_view_key(view, run_view_back(view, run_view_take(view, &rows, count)), &key)) {
        return false;
    }
    *is_in_group_out = find_group(walk, key, &group) && is_open_group(walk, key, group);
    return true;
}

/*
 * How many of the rows are in the open group, which has the first. The last row is tried first,
 * since a whole block needs no reading for that, and then about as many as the last group had.
 */
static bool measure_group(struct select_walk *walk, struct run_view *view, struct stretch rows,
                          size_t *count_out) {
    size_t least = 1;
    size_t most = rows.count;
    size_t guesses[] = {most, walk->answer.usual_group_rows, walk->answer.usual_group_rows + 1};
    for (size_t attempt = 0; least < most; attempt++) {
        size_t count =
            attempt < ARRAY_LENGTH(guesses) ? guesses[attempt] : most - (most - least) / 2;
        bool is_in_group;
        if (count <= least || count > most) {
            continue;
        }
        if (!test_prefix(walk, view, rows, count, &is_in_group)) {
            return false;
        }
        *(is_in_group ? &least : &most) = is_in_group ? count : count - 1;
    }

    if (least < rows.count && rows.count < view->run->count) {
        walk->answer.usual_group_rows = least;
    }
    *count_out = least;
    return true;
}

static bool begin_group(struct select_walk *walk, struct run_view *view, size_t index) {
    const struct need *need = &walk->plan->needs.selected;
    if (need->count == 0 && !need->is_whole_row) {
        return answer_begin_group(&walk->answer, &walk->view, NULL);
    }

    struct row row;
    return run_view_row(view, need, index, &row) &&
           answer_begin_group(&walk->answer, &walk->view, &row);
}

static bool fold_stretch(struct select_walk *walk, struct run_view *view, struct stretch rows) {
    return (walk->answer.has_group || begin_group(walk, view, run_view_front(view, rows))) &&
           run_fold(view, rows, walk->plan, walk->answer.aggregates);
}

static bool fold_groups(struct select_walk *walk, struct run_view *view, struct stretch rows) {
    while (run_view_seek(view, &rows)) {
        struct bytes key;
        size_t count;
        if (!run_view_key(view, run_view_front(view, rows), &key) || !enter_group(walk, key)) {
            return false;
        }
        if (!walk_wants_more(walk)) {
            return true;
        }
        if (!measure_group(walk, view, rows, &count) ||
            (count < view->run->count && !run_view_skip_holes(view))) {
            return false;
        }

        struct stretch group = run_view_take(view, &rows, count);
        reader_count_work(walk->reader, 2);
        if (!fold_stretch(walk, view, group) ||
            !run_view_key(view, run_view_back(view, group), &key) || !note_last_key(walk, key)) {
            return false;
        }
    }
    return true;
}

bool emit_run(struct select_walk *walk, struct run_view *view) {
    struct stretch rows = {0, view->run->count};
    if (has_row_filters(walk) && !run_filter(view, walk->select)) {
        return false;
    }

    switch (walk->plan->grouping.kind) {
    case GROUPING_NONE:
        return run_view_skip_holes(view) &&
               add_run(walk, view,
                       run_view_take(view, &rows, MIN(rows.count, emit_count_wanted(walk))));
    case GROUPING_ALL:
        return !run_view_seek(view, &rows) || fold_stretch(walk, view, rows);
    default:
        return fold_groups(walk, view, rows);
    }
}
