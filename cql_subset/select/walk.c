#include "cql_subset/select/emit.h"

#include <sys/param.h>

static struct error *error_of(const struct select_walk *walk) {
    return &walk->execution->error->error;
}

static bool check(struct select_walk *walk, enum status status) {
    if (status == STATUS_WOULD_BLOCK) {
        walk->outcome = WALK_WOULD_BLOCK;
        return false;
    }
    return execution_check(walk->execution, status);
}

/* Pauses */

static struct buffer *near_bound(struct select_walk *walk) {
    return walk->plan->is_reversed ? &walk->course.end : &walk->course.start;
}

static bool has_memory(const struct course *course) {
    return !course->partition.failed && !course->start.failed && !course->end.failed;
}

/* The caller has set the near bound. Returns false, to end the turn. */
static bool pause_here(struct select_walk *walk) {
    struct course *course = &walk->course;
    struct bytes key = walk->view.partition_key;
    if (key.data != course->partition.data) {
        buffer_assign(&course->partition, key);
    }
    course->is_inside = true;
    if (!has_memory(course)) {
        return cql_no_memory(walk->execution->error);
    }
    walk->outcome = WALK_PAUSED;
    return false;
}

/* The bound may lie in the buffer that it replaces. */
static bool pause_at(struct select_walk *walk, struct bytes bound) {
    if (bound.data != near_bound(walk)->data) {
        buffer_assign(near_bound(walk), bound);
    }
    return pause_here(walk);
}

static bool pause_in_slice(struct select_walk *walk) {
    struct buffer *rest = execution_scratch(walk->execution);
    reader_find_rest(walk->reader, rest);
    if (rest->failed) {
        return cql_no_memory(walk->execution->error);
    }

    /* No key lies before an empty end, so the slice is done instead. */
    return (walk->plan->is_reversed && rest->length == 0) || pause_at(walk, buffer_bytes(rest));
}

/* Rows */

static bool visit_slice(struct select_walk *walk, struct run_view *runs, struct slice slice) {
    if (!check(walk,
               reader_open_slice(walk->reader, slice, walk->plan->is_reversed, error_of(walk)))) {
        return false;
    }

    while (walk_wants_more(walk)) {
        const struct row *row;
        struct run *run;
        enum status status =
            reader_next(walk->reader, emit_count_wanted(walk), &row, &run, error_of(walk));
        if (status == STATUS_TIMEOUT) {
            return pause_in_slice(walk);
        }
        if (!check(walk, status) || (row == NULL && run == NULL)) {
            return status == STATUS_OK;
        }

        walk->has_row = true;
        if (walk->plan->is_distinct) {
            bool succeeded = emit_row(walk, NULL) && emit_end_partition(walk);
            walk->remaining_partition_rows = 0;
            return succeeded;
        }

        run_view_start(runs, run);
        if (!(run != NULL ? emit_run(walk, runs) : emit_row(walk, row))) {
            walk->outcome = runs->would_block ? WALK_WOULD_BLOCK : walk->outcome;
            return false;
        }
    }
    return true;
}

static bool visit_slices(struct select_walk *walk, struct slice unread) {
    struct run_view runs;
    runs.execution = walk->execution;
    runs.reader = walk->reader;
    runs.row = &walk->view;
    runs.is_reversed = walk->plan->is_reversed;

    size_t count = walk->select->slice_count;
    bool is_first = true;
    for (size_t index = 0; index < count && walk_wants_more(walk); index++) {
        struct slice slice = walk->select->slices[runs.is_reversed ? count - 1 - index : index];
        slice.start = bytes_compare(slice.start, unread.start) < 0 ? unread.start : slice.start;
        slice.end = bytes_compare(slice.end, unread.end) > 0 ? unread.end : slice.end;
        if (bytes_compare(slice.start, slice.end) >= 0) {
            continue;
        }

        if (!is_first && reader_is_due(walk->reader)) {
            return pause_at(walk, runs.is_reversed ? slice.end : slice.start);
        }
        is_first = false;
        if (!visit_slice(walk, &runs, slice)) {
            return false;
        }
    }
    return true;
}

/* Partitions */

static bool show_partition(struct select_walk *walk, struct bytes key) {
    struct execution *execution = walk->execution;
    execution->arena = &execution->workspace->partition_arena;
    arena_reset(execution->arena);
    bool succeeded =
        row_view_set_partition(execution, &walk->view, key, reader_static_row(walk->reader));
    execution->arena = &execution->workspace->row_arena;
    return succeeded;
}

/* A partition stands for itself when static cells are all that it has. */
static bool visit_statics(struct select_walk *walk, struct partition_key key) {
    const struct restrictions *where = &walk->plan->where;
    if (where->table->static_count == 0 || where->restricts_clustering ||
        where->restricts_regular) {
        return true;
    }

    bool were_skipped = !walk->plan->reads_statics && !restrictions_scan(where);
    if (were_skipped &&
        !(check(walk, reader_open_with_statics(walk->reader, key, error_of(walk))) &&
          show_partition(walk, key.bytes))) {
        return false;
    }
    return walk->view.statics == NULL || emit_row(walk, NULL);
}

static struct slice enter_partition(struct select_walk *walk, bool is_resumed) {
    struct course *course = &walk->course;
    if (!is_resumed) {
        walk->has_left_partition = true;
        walk->remaining_partition_rows = walk->select->partition_limit;
        walk->has_row = false;
        course->start.length = 0;
        course->end.length = 0;
    }
    course->is_inside = false;
    return (struct slice){buffer_bytes(&course->start),
                          course->end.length > 0 ? buffer_bytes(&course->end) : SLICE_ALL.end};
}

/* Visits the partition that the reader has open. */
static bool visit_partition(struct select_walk *walk, struct partition_key key) {
    bool is_resumed =
        walk->course.is_inside && bytes_equal(key.bytes, buffer_bytes(&walk->course.partition));
    struct slice unread = enter_partition(walk, is_resumed);
    bool passes;
    if (!show_partition(walk, key.bytes) ||
        !predicate_test_filters(walk->execution, walk->select->filters,
                                walk->plan->where.partition_filter_count, &walk->view, &passes) ||
        (passes && !(visit_slices(walk, unread) && (walk->has_row || visit_statics(walk, key))))) {
        return false;
    }

    return emit_end_partition(walk);
}

static bool has_more_partitions(const struct select_walk *walk) {
    return !walk->is_over && !walk->course.is_last_partition;
}

static bool go_on_or_pause(struct select_walk *walk) {
    walk->remaining_partition_rows = 0;
    walk->has_row = true;
    return !has_more_partitions(walk) || !reader_is_due(walk->reader) || pause_here(walk);
}

static bool visit_listed_partitions(struct select_walk *walk) {
    struct course *course = &walk->course;
    for (; course->first <= course->last && !walk->is_over; course->first++) {
        struct partition_key key = walk->select->partitions[course->first];
        if (!check(walk, reader_open_partition(walk->reader, key, error_of(walk))) ||
            !visit_partition(walk, key) ||
            (course->first < course->last && !go_on_or_pause(walk))) {
            return false;
        }
        if (course->is_last_partition) {
            break;
        }
    }
    return true;
}

/* The partition that a turn starts in may have gone since the last. */
static bool pass_lost_partition(struct select_walk *walk, const struct partition_key *found) {
    struct course *course = &walk->course;
    if (!course->is_inside ||
        (found != NULL && bytes_equal(found->bytes, buffer_bytes(&course->partition)))) {
        return true;
    }

    course->is_inside = false;
    walk->view.partition_key = buffer_bytes(&course->partition);
    return emit_end_partition(walk);
}

static bool scan_partitions(struct select_walk *walk) {
    struct course *course = &walk->course;
    struct partition_key start = {.token = course->first};
    if (course->is_inside) {
        struct partition_key inside = partition_key_of(buffer_bytes(&course->partition));
        start = inside.token >= start.token ? inside : start;
    }
    if (!check(walk, reader_scan_from(walk->reader, start, course->last, error_of(walk)))) {
        return false;
    }

    do {
        const struct partition_key *key;
        if (!check(walk, reader_next_partition(walk->reader, &key, error_of(walk))) ||
            !pass_lost_partition(walk, key)) {
            return false;
        }
        if (key == NULL || walk->is_over || (course->is_last_partition && !course->is_inside)) {
            return true;
        }

        course->first = key->token;
        if (!visit_partition(walk, *key) || !go_on_or_pause(walk)) {
            return false;
        }
    } while (has_more_partitions(walk));
    return true;
}

/* The whole walk */

/* A page starts beyond the last row of the one before. */
static void resume(struct select_walk *walk, const struct paging *paging) {
    walk->course.is_inside = true;
    walk->has_row = true;
    walk->remaining_rows = paging->remaining_rows;
    walk->remaining_partition_rows = paging->remaining_partition_rows;
    buffer_assign(&walk->course.partition, paging->partition_key);
    buffer_assign(near_bound(walk), paging->clustering);
    if (restrictions_scan(&walk->plan->where)) {
        walk->course.first = MAX(walk->course.first, key_token(paging->partition_key));
    }
    if (!walk->plan->is_reversed) {
        buffer_append_u8(near_bound(walk), KEY_AFTER_PREFIX);
    } else if (paging->clustering.length == 0) {
        walk->remaining_partition_rows = 0;
    }
}

bool select_walk_begin(struct select_walk *walk, struct execution *execution,
                       const struct bound_select *select, const struct answer_format *format,
                       struct buffer *out) {
    const struct select_plan *plan = select->plan;
    *walk = (struct select_walk){.execution = execution,
                                 .select = select,
                                 .plan = plan,
                                 .course = {.last = (int64_t)select->partition_count - 1},
                                 .most_bytes = select->page_rows > 0 ? WALK_PAGE_BYTES
                                                                     : format->unpaged_max_bytes};
    if (restrictions_scan(&plan->where)) {
        walk->course.first = select->tokens.first;
        walk->course.last = select->tokens.last;
    }

    /* LIMIT counts the rows of the answer, so it cannot end a walk that aggregates or sorts. */
    bool is_unlimited = plan->grouping.kind == GROUPING_ALL || plan->sorted_column_count > 0;
    walk->remaining_rows = is_unlimited ? UINT64_MAX : select->limit;
    if (select->resumes) {
        resume(walk, &select->paging);
    }
    walk->origin = walk->course.first;
    walk->is_over = walk->remaining_rows == 0 || select->slice_count == 0;

    /* Values that are only copied to the answer need no check. */
    bool validates = plan->plain_indexes == NULL || plan->where.filters.count > 0 ||
                     plan->sorted_column_count > 0;
    bool succeeded = answer_begin(&walk->answer, execution, plan, format, out) &&
                     row_view_start(execution, plan->where.table, validates, &walk->view);
    walk->view.is_used = plan->needs.is_used;
    return succeeded && (has_memory(&walk->course) || cql_no_memory(execution->error));
}

void course_free(struct course *course) {
    buffer_free(&course->partition);
    buffer_free(&course->start);
    buffer_free(&course->end);
}

void select_walk_free(struct select_walk *walk) {
    answer_free(&walk->answer);
    course_free(&walk->course);
    buffer_free(&walk->paging_state);
}

enum walk_outcome select_walk_take_turn(struct select_walk *walk, struct snapshot snapshot,
                                        struct read_options options, struct walk_room *room) {
    const struct select_plan *plan = walk->plan;
    struct execution *execution = walk->execution;
    options.now_seconds = execution->now_seconds;
    options.skips_statics = !plan->reads_statics;
    options.packing = plan->needs.has_stamps ? PACKING_BY_STAMP : PACKING_BY_COLUMN;
    options.takes_holes = !emit_takes_every_row(walk);
    options.column_ids = plan->needs.column_ids;
    options.column_count = plan->needs.column_id_count;

    walk->reader = execution->workspace->reader;
    walk->room = room;
    walk->answer.most_row_bytes = room->row_bytes;
    walk->has_left_partition = false;
    walk->outcome = WALK_FAILED;

    execution->arena = &execution->workspace->row_arena;
    reader_begin(walk->reader, snapshot, &options);
    bool is_done =
        walk->is_over ||
        (restrictions_scan(&plan->where) ? scan_partitions(walk) : visit_listed_partitions(walk));
    reader_end(walk->reader);
    execution->arena = &execution->workspace->arena;
    execution->row = NULL;
    return is_done ? WALK_DONE : walk->outcome;
}

bool select_walk_finish(struct select_walk *walk) {
    walk->answer.most_row_bytes = SIZE_MAX;
    bool succeeded =
        answer_end(&walk->answer, walk->select->limit, buffer_bytes(&walk->paging_state));
    walk->execution->row = NULL;
    return succeeded;
}

size_t select_walk_held_bytes(const struct select_walk *walk) {
    return answer_held_bytes(&walk->answer) + walk->execution->workspace->arena.total_bytes;
}

/* Cassandra too reads the rows of an aggregate in pages, each at its own moment. */
bool select_walk_may_change_snapshot(const struct select_walk *walk) {
    return walk->plan->grouping.kind != GROUPING_NONE || walk->remaining_partition_rows == 0;
}
