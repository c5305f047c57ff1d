/* Walks the partitions, slices and rows of a SELECT, up to its limits and the end of its page. */
#include "cql_subset/select/answer.h"

enum {
    PAGE_BYTES = 4 << 20,
    /* Past either of these, a read leaves the loop thread. */
    SHORT_READ_MAX_ROWS = 10000,
    SHORT_READ_MAX_BYTES = 1 << 20,
};

/* What tells a group from the others of its partition, beside the leading clustering columns. */
struct bucket {
    bool is_empty;
    int64_t start;
};

struct walk {
    struct execution *execution;
    const struct bound_select *select;
    const struct select_plan *plan;
    struct reader *reader;
    struct answer answer;
    struct row_view view;
    struct buffer *last_key; /* Of the last row of the open group, with its bucket. */
    struct bucket bucket;

    uint64_t remaining_rows;
    uint64_t remaining_partition_rows;
    uint64_t remaining_visits; /* Rows that may still be read on this thread. */
    size_t max_bytes;          /* The answer's size is looked at again when it passes this. */
    size_t unpaged_max_bytes;
    bool must_not_block;

    bool is_over; /* No more rows are wanted. */
    bool would_block;
};

static bool check(struct walk *walk, enum status status) {
    if (status == STATUS_OK) {
        return true;
    }

    struct cql_error *error = walk->execution->error;
    walk->would_block = status == STATUS_WOULD_BLOCK;
    if (status == STATUS_TIMEOUT) {
        cql_error_format(error, CQL_READ_TIMEOUT,
                         "Operation timed out - received only 0 responses. Restrict the query to "
                         "fewer partitions or rows, or split it by token range");
        error->consistency = walk->execution->parameters->consistency;
    } else if (!walk->would_block) {
        cql_error_from_status(error, status);
    }
    return false;
}

static bool pass_filters(const struct walk *walk, size_t start, size_t end) {
    for (size_t index = start; index < end; index++) {
        if (!predicate_holds(&walk->select->filters[index], &walk->view)) {
            return false;
        }
    }
    return true;
}

static bool is_grouped(const struct walk *walk) {
    return walk->plan->grouping.kind == GROUPING_BY_KEY;
}

static bool end_page(struct walk *walk) {
    const struct row *row = walk->view.row;
    struct paging paging = {walk->view.partition_key, {0}, walk->remaining_rows, 0};
    if (row != NULL) {
        paging.clustering = is_grouped(walk) ? buffer_bytes(walk->last_key) : row->clustering;
        paging.remaining_partition_rows = walk->remaining_partition_rows;
    }
    walk->is_over = true;

    struct buffer *state = &walk->execution->workspace->paging_state;
    if (walk->select->partition_count != 1 || paging.remaining_partition_rows > 0) {
        paging_append(state, &paging);
    }
    return !state->failed || cql_no_memory(walk->execution->error);
}

static bool handle_large_answer(struct walk *walk) {
    if (walk->must_not_block) {
        return check(walk, STATUS_WOULD_BLOCK);
    }
    if (walk->select->page_rows > 0) {
        return end_page(walk);
    }
    return cql_invalid(walk->execution->error,
                       "The answer is longer than %zu MiB: ask for it in pages, or add a LIMIT",
                       walk->unpaged_max_bytes >> 20);
}

/* After each row of the answer. */
static bool count_row(struct walk *walk) {
    walk->remaining_partition_rows--;
    walk->is_over = --walk->remaining_rows == 0;
    if (walk->is_over) {
        return true;
    }
    if (walk->select->page_rows > 0 && walk->answer.row_count == walk->select->page_rows) {
        return end_page(walk);
    }
    return answer_bytes(&walk->answer) <= walk->max_bytes || handle_large_answer(walk);
}

static bool wants_more(const struct walk *walk) {
    return !walk->is_over && walk->remaining_partition_rows > 0;
}

static bool end_group(struct walk *walk) {
    return !walk->answer.has_group || (answer_end_group(&walk->answer) && count_row(walk));
}

static bool find_bucket(struct walk *walk, struct bucket *bucket) {
    const struct buckets *buckets = &walk->select->buckets;
    *bucket = (struct bucket){.is_empty = true};
    if (!buckets->splits) {
        return true;
    }

    struct wire_value value = walk->view.values[walk->plan->grouping.bucket_column->index];
    if (value.length <= 0) {
        return true;
    }
    *bucket = (struct bucket){.start = time_to_number(buckets->kind, wire_value_bytes(value))};
    return buckets_find_start(buckets, &bucket->start, walk->execution->error);
}

static bool is_in_group(const struct walk *walk, struct bytes key, struct bucket bucket) {
    struct byte_reader ours = byte_reader_of(key);
    struct byte_reader last = byte_reader_of(buffer_bytes(walk->last_key));
    bool is_same = bucket.is_empty == walk->bucket.is_empty && bucket.start == walk->bucket.start;
    for (size_t index = 0; is_same && index < walk->plan->grouping.prefix_count; index++) {
        is_same = bytes_equal(key_take_component(&ours), key_take_component(&last));
    }
    return is_same;
}

/* A row of another group ends the open one, and with it perhaps the page or the partition. */
static bool add_to_group(struct walk *walk) {
    struct bytes key = walk->view.row == NULL ? (struct bytes){0} : walk->view.row->clustering;
    struct bucket bucket;
    if (!find_bucket(walk, &bucket) || (!is_in_group(walk, key, bucket) && !end_group(walk))) {
        return false;
    }
    if (!wants_more(walk)) {
        return true;
    }

    walk->bucket = bucket;
    buffer_assign(walk->last_key, key);
    return walk->last_key->failed ? cql_no_memory(walk->execution->error)
                                  : answer_add(&walk->answer, &walk->view);
}

static bool emit(struct walk *walk) {
    return is_grouped(walk) ? add_to_group(walk)
                            : answer_add(&walk->answer, &walk->view) && count_row(walk);
}

static bool visit_row(struct walk *walk, const struct row *row) {
    const struct restrictions *where = &walk->plan->where;
    bool is_filtered = where->filters.count > where->partition_filter_count;
    if (is_filtered || !answer_ignores_values(&walk->answer)) {
        arena_reset(walk->execution->arena);
        if (!row_view_set_row(walk->execution, &walk->view, row)) {
            return false;
        }
    }
    return !pass_filters(walk, where->partition_filter_count, where->filters.count) || emit(walk);
}

static bool visit_slice(struct walk *walk, struct slice slice, bool *has_row) {
    struct error *error = &walk->execution->error->error;
    if (!check(walk, reader_open_slice(walk->reader, slice, walk->plan->is_reversed, error))) {
        return false;
    }

    while (wants_more(walk)) {
        const struct row *row = NULL;
        if (!check(walk, walk->remaining_visits-- == 0
                             ? STATUS_WOULD_BLOCK
                             : reader_next_row(walk->reader, &row, error))) {
            return false;
        }

        *has_row |= row != NULL;
        if (row == NULL || walk->plan->is_distinct) {
            break;
        }
        if (!visit_row(walk, row)) {
            return false;
        }
    }
    return true;
}

/* The keys that lie beyond the last row of the page before. */
static bool find_unread(struct walk *walk, struct slice *unread) {
    struct bytes last = walk->select->paging.clustering;
    if (walk->plan->is_reversed) {
        unread->end = last;
        return true;
    }

    struct buffer *after = execution_scratch(walk->execution);
    buffer_append_bytes(after, last);
    buffer_append_u8(after, KEY_AFTER_PREFIX);
    return execution_keep(walk->execution, after, &unread->start);
}

static bool visit_slices(struct walk *walk, struct slice unread, bool *has_row) {
    size_t count = walk->select->slice_count;
    for (size_t index = 0; index < count && wants_more(walk); index++) {
        struct slice slice =
            walk->select->slices[walk->plan->is_reversed ? count - 1 - index : index];
        if (reader_is_due(walk->reader)) {
            return check(walk, STATUS_TIMEOUT);
        }
        if (bytes_compare(slice.start, unread.start) < 0) {
            slice.start = unread.start;
        }
        if (bytes_compare(slice.end, unread.end) > 0) {
            slice.end = unread.end;
        }
        if (bytes_compare(slice.start, slice.end) < 0 && !visit_slice(walk, slice, has_row)) {
            return false;
        }
    }
    return true;
}

/* Visits the partition that the reader has open. */
static bool visit_partition(struct walk *walk, struct bytes key) {
    const struct bound_select *select = walk->select;
    const struct restrictions *where = &walk->plan->where;
    struct execution *execution = walk->execution;
    bool resumes = select->resumes && bytes_equal(key, select->paging.partition_key);
    walk->remaining_partition_rows =
        resumes ? select->paging.remaining_partition_rows : select->partition_limit;

    struct slice unread = SLICE_ALL;
    execution->arena = &execution->workspace->partition_arena;
    arena_reset(execution->arena);
    if (!row_view_set_partition(execution, &walk->view, key, reader_static_row(walk->reader)) ||
        (resumes && !find_unread(walk, &unread))) {
        return false;
    }
    if (!pass_filters(walk, 0, where->partition_filter_count)) {
        return true;
    }

    bool has_row = false;
    execution->arena = &execution->workspace->row_arena;
    if (!visit_slices(walk, unread, &has_row)) {
        return false;
    }

    /* The partition stands for itself under DISTINCT, or when static cells are all that it has. */
    bool shows_statics =
        walk->view.statics != NULL && !where->restricts_clustering && !where->restricts_regular;
    bool is_own_row =
        walk->plan->is_distinct ? has_row || shows_statics : !has_row && shows_statics;
    return (resumes || !is_own_row || visit_row(walk, NULL)) &&
           (!is_grouped(walk) || end_group(walk));
}

static bool visit_listed_partitions(struct walk *walk) {
    const struct bound_select *select = walk->select;
    for (size_t index = 0; index < select->partition_count && !walk->is_over; index++) {
        struct partition_key key = select->partitions[index];
        if (!check(walk,
                   reader_open_partition(walk->reader, key, &walk->execution->error->error)) ||
            !visit_partition(walk, key.bytes)) {
            return false;
        }
    }
    return true;
}

static bool scan_partitions(struct walk *walk) {
    const struct bound_select *select = walk->select;
    struct error *error = &walk->execution->error->error;
    struct partition_key start = {.token = select->tokens.first};
    if (select->resumes) {
        struct partition_key last = partition_key_of(select->paging.partition_key);
        start = last.token >= start.token ? last : start;
    }
    if (!check(walk, reader_scan_from(walk->reader, start, select->tokens.last, error))) {
        return false;
    }

    while (!walk->is_over) {
        const struct partition_key *key;
        if (!check(walk, reader_next_partition(walk->reader, &key, error))) {
            return false;
        }
        if (key == NULL || key->token > select->tokens.last) {
            break;
        }
        if (!visit_partition(walk, key->bytes)) {
            return false;
        }
    }
    return true;
}

static void set_limits(struct walk *walk) {
    const struct bound_select *select = walk->select;
    walk->remaining_visits = walk->must_not_block ? SHORT_READ_MAX_ROWS : UINT64_MAX;

    /* LIMIT counts the rows of the answer, so it cannot end a walk that aggregates or sorts. */
    if (walk->plan->grouping.kind == GROUPING_ALL || walk->plan->sorted_column_count > 0) {
        walk->remaining_rows = UINT64_MAX;
    } else {
        walk->remaining_rows = select->resumes ? select->paging.remaining_rows : select->limit;
    }

    walk->is_over = walk->remaining_rows == 0 || select->slice_count == 0;
    walk->max_bytes = walk->must_not_block    ? SHORT_READ_MAX_BYTES
                      : select->page_rows > 0 ? PAGE_BYTES
                                              : walk->unpaged_max_bytes;
}

/* Otherwise they are only copied to the answer. */
static bool uses_values(const struct select_plan *plan) {
    return plan->plain_indexes == NULL || plan->where.filters.count > 0 ||
           plan->sorted_column_count > 0 || plan->grouping.bucket != NULL;
}

enum select_outcome select_run(struct execution *execution, const struct bound_select *select,
                               struct snapshot snapshot, const struct read_options *options,
                               const struct answer_format *format, struct buffer *out) {
    const struct select_plan *plan = select->plan;
    struct workspace *workspace = execution->workspace;
    struct walk walk = {.execution = execution,
                        .select = select,
                        .plan = plan,
                        .reader = workspace->reader,
                        .last_key = &workspace->clustering,
                        .unpaged_max_bytes = format->unpaged_max_bytes,
                        .must_not_block = options->must_not_block};
    set_limits(&walk);
    buffer_clear(&workspace->paging_state);
    buffer_clear(walk.last_key);

    reader_begin(walk.reader, snapshot, options);
    bool succeeded =
        answer_begin(&walk.answer, execution, plan, format, out) &&
        row_view_start(execution, plan->where.table, uses_values(plan), &walk.view) &&
        (restrictions_scan(&plan->where) ? scan_partitions(&walk) : visit_listed_partitions(&walk));
    reader_end(walk.reader);

    execution->arena = &workspace->arena;
    succeeded = succeeded &&
                answer_end(&walk.answer, select->limit, buffer_bytes(&workspace->paging_state));
    answer_free(&walk.answer);
    execution->row = NULL;
    if (walk.would_block) {
        return SELECT_WOULD_BLOCK;
    }
    return succeeded ? SELECT_ANSWERED : SELECT_FAILED;
}
