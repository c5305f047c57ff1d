#include "tools/ocpp/walk.h"

#include "tools/common/moment.h"
#include "tools/ocpp/methods.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    FIRST_FETCH_ROWS = 128,
    MOST_FETCH_ROWS = 2048,
};

/* The rows of one method in the present day. */
struct run {
    const struct walk *walk;
    struct method_name method;
    enum store_statement statement;
    struct command_position last; /* The next fetch goes on below it. */
    int32_t fetch_rows;
    bool has_more;

    struct buffer rows; /* struct walk_row. */
    size_t next_row;
};

struct walk {
    struct history_store *store;
    struct history_filter filter;
    int64_t newest_time;

    int64_t day;
    int64_t first_day;
    struct method_name first_methods[PROBED_DAYS];
    int64_t newest_probed_day;
    struct buffer runs;

    /* The rows of one millisecond, whose order is not the table's. */
    struct buffer ties;
    size_t next_tie;
};

struct walk *walk_create(struct history_store *store, struct history_filter filter) {
    const struct history_query *query = filter.query;
    struct walk *walk = calloc(1, sizeof(*walk));
    if (walk != NULL) {
        walk->store = store;
        walk->filter = filter;
        walk->newest_time =
            query->has_cursor ? MIN(query->to, query->cursor.created_at) : query->to;
        walk->day = moment_day(walk->newest_time) + 1;
        walk->first_day = moment_day(query->from);
        walk->newest_probed_day = walk->day + PROBED_DAYS;
    }
    return walk;
}

static void drop_runs(struct walk *walk) {
    for (size_t i = 0; i < BUFFER_COUNT(&walk->runs, struct run); i++) {
        buffer_free(&BUFFER_ITEMS(&walk->runs, struct run)[i].rows);
    }
    buffer_clear(&walk->runs);
}

void walk_free(struct walk *walk) {
    if (walk != NULL) {
        drop_runs(walk);
        buffer_free(&walk->runs);
        buffer_free(&walk->ties);
        free(walk);
    }
}

static enum status probe_days(struct walk *walk, struct error *error) {
    enum status status = STATUS_OK;
    walk->newest_probed_day = walk->day;
    for (int64_t i = 0; i < PROBED_DAYS && walk->day - i >= walk->first_day && status == STATUS_OK;
         i++) {
        walk->first_methods[i].length = 0;
        status = methods_ask_next(walk->store, walk->filter.query->station, walk->day - i,
                                  &walk->first_methods[i], error);
    }
    return status == STATUS_OK ? cluster_drain(walk->store->cluster, error) : status;
}

static void add_run(struct walk *walk, struct method_name method) {
    if (query_leaves_out(walk->filter.query, method_name_bytes(&method))) {
        return;
    }

    struct run run = {
        .walk = walk,
        .method = method,
        .statement = history_filter_statement(&walk->filter, method_name_bytes(&method)),
        .last = position_before(walk->newest_time + 1),
    };
    buffer_append(&walk->runs, &run, sizeof(run));
}

static enum status add_present_runs(struct walk *walk, struct method_name method,
                                    struct error *error) {
    enum status status = STATUS_OK;
    while (method.length > 0 && status == STATUS_OK) {
        if (method.length > MESSAGE_NAME_BYTES) {
            return error_set(error, STATUS_CORRUPT, "a stored method is longer than %d bytes",
                             MESSAGE_NAME_BYTES);
        }
        add_run(walk, method);
        status =
            methods_ask_next(walk->store, walk->filter.query->station, walk->day, &method, error);
        status = status == STATUS_OK ? cluster_drain(walk->store->cluster, error) : status;
    }
    return status;
}

static void take_rows(void *context, struct response *rows) {
    struct run *run = context;
    run->has_more = rows->row_count >= (uint32_t)run->fetch_rows || rows->has_more_pages;

    for (uint32_t i = 0; i < rows->row_count; i++) {
        struct command command = {.method = method_name_bytes(&run->method),
                                  .position = position_take(rows)};
        store_take_labels(run->walk->store, rows, &command);
        if (run->statement != SELECT_OLDER_KEYS) {
            command.response = response_take_bytes(rows);
        }
        if (run->statement == SELECT_OLDER_PAYLOADS) {
            command.request = response_take_bytes(rows);
        }

        struct walk_row row = {command.method, command.position, command.log_order,
                               history_filter_matches(&run->walk->filter, &command)};
        buffer_append(&run->rows, &row, sizeof(row));
        run->last = row.position;
    }
}

/* A run that is used up gets twice as many rows, so a rare method wastes little. */
static enum status ask_rows(struct walk *walk, struct run *run, struct error *error) {
    run->fetch_rows = run->fetch_rows == 0 ? FIRST_FETCH_ROWS : 2 * run->fetch_rows;
    run->fetch_rows = MIN(run->fetch_rows, MOST_FETCH_ROWS);
    run->next_row = 0;
    buffer_clear(&run->rows);

    const struct wire_value values[] = {
        wire_value_of(walk->filter.query->station),
        VALUE_DAY(walk->day),
        wire_value_of(method_name_bytes(&run->method)),
        VALUE_BIGINT(run->last.created_at),
        VALUE_COMMAND_ID(&run->last),
        VALUE_BIGINT(walk->filter.query->from),
        VALUE_INT(run->fetch_rows),
    };
    struct cluster_request request = STORE_REQUEST(walk->store, run->statement, values);
    request.page_size = run->fetch_rows; /* Lets the server end a page of large payloads early. */
    request.on_result = take_rows;
    request.context = run;
    return cluster_submit(walk->store->cluster, &request, error);
}

static enum status open_day(struct walk *walk, struct error *error) {
    const struct history_query *query = walk->filter.query;
    enum status status = STATUS_OK;
    if (walk->newest_probed_day - walk->day >= PROBED_DAYS) {
        status = probe_days(walk, error);
    }

    struct method_name first = walk->first_methods[walk->newest_probed_day - walk->day];
    if (status != STATUS_OK || first.length == 0) {
        return status;
    }

    for (size_t i = 0; i < query->method_count; i++) {
        add_run(walk, method_name_of(query->methods[i]));
    }
    if (query->method_count == 0) {
        status = add_present_runs(walk, first, error);
    }
    if (walk->runs.failed) {
        return error_no_memory(error);
    }

    for (size_t i = 0; i < BUFFER_COUNT(&walk->runs, struct run) && status == STATUS_OK; i++) {
        status = ask_rows(walk, &BUFFER_ITEMS(&walk->runs, struct run)[i], error);
    }
    return status == STATUS_OK ? cluster_drain(walk->store->cluster, error) : status;
}

/* *row_out is the run's next row, or NULL if it has no more. */
static enum status peek(struct walk *walk, struct run *run, const struct walk_row **row_out,
                        struct error *error) {
    enum status status = STATUS_OK;
    if (run->next_row == BUFFER_COUNT(&run->rows, struct walk_row) && run->has_more) {
        status = ask_rows(walk, run, error);
        status = status == STATUS_OK ? cluster_drain(walk->store->cluster, error) : status;
    }
    if (status == STATUS_OK && run->rows.failed) {
        status = error_no_memory(error);
    }

    bool has_row = status == STATUS_OK && run->next_row < BUFFER_COUNT(&run->rows, struct walk_row);
    *row_out = has_row ? &BUFFER_ITEMS(&run->rows, struct walk_row)[run->next_row] : NULL;
    return status;
}

/* A day has about ten methods, so a scan beats a heap. It gathers none if the day is done. */
static enum status gather_ties(struct walk *walk, struct error *error) {
    struct run *runs = BUFFER_ITEMS(&walk->runs, struct run);
    size_t count = BUFFER_COUNT(&walk->runs, struct run);
    const struct walk_row *row = NULL;
    int64_t newest = INT64_MIN;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        status = peek(walk, &runs[i], &row, error);
        newest = row != NULL ? MAX(newest, row->position.created_at) : newest;
    }

    for (size_t i = 0; i < count && status == STATUS_OK;) {
        status = peek(walk, &runs[i], &row, error);
        if (row != NULL && row->position.created_at == newest) {
            buffer_append(&walk->ties, row, sizeof(*row));
            runs[i].next_row++;
        } else {
            i++;
        }
    }
    return status == STATUS_OK && walk->ties.failed ? error_no_memory(error) : status;
}

static int latest_in_log_first(const void *left, const void *right) {
    const struct walk_row *first = left;
    const struct walk_row *second = right;
    if (first->log_order != second->log_order) {
        return first->log_order > second->log_order ? -1 : 1;
    }
    return position_compare(&second->position, &first->position);
}

/* Passes over the cursor's row and those before it. If that row is gone, only ids can tell. */
static void pass_cursor(struct walk *walk, const struct command_position *cursor) {
    struct walk_row *rows = BUFFER_ITEMS(&walk->ties, struct walk_row);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&walk->ties, struct walk_row); i++) {
        int order = position_compare(&rows[i].position, cursor);
        if (order == 0) {
            walk->next_tie = i + 1;
            return;
        }
        if (order < 0) {
            rows[kept++] = rows[i];
        }
    }
    walk->ties.length = kept * sizeof(*rows);
}

/* Leaves `is_over` false if there may be more, even when this step gave no row. */
static enum status advance(struct walk *walk, bool *is_over, struct error *error) {
    const struct history_query *query = walk->filter.query;
    buffer_clear(&walk->ties);
    walk->next_tie = 0;
    enum status status = gather_ties(walk, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct walk_row *rows = BUFFER_ITEMS(&walk->ties, struct walk_row);
    size_t count = BUFFER_COUNT(&walk->ties, struct walk_row);
    if (count == 0) {
        drop_runs(walk);
        *is_over = walk->day <= walk->first_day;
        walk->day -= !*is_over;
        return *is_over ? STATUS_OK : open_day(walk, error);
    }

    qsort(rows, count, sizeof(*rows), latest_in_log_first);
    if (query->has_cursor && rows[0].position.created_at == query->cursor.created_at) {
        pass_cursor(walk, &query->cursor);
    }
    return STATUS_OK;
}

enum status walk_next(struct walk *walk, const struct walk_row **row_out, struct error *error) {
    enum status status = STATUS_OK;
    bool is_over = false;
    while (status == STATUS_OK && !is_over &&
           walk->next_tie == BUFFER_COUNT(&walk->ties, struct walk_row)) {
        status = advance(walk, &is_over, error);
    }

    *row_out = status != STATUS_OK || is_over
                   ? NULL
                   : &BUFFER_ITEMS(&walk->ties, struct walk_row)[walk->next_tie++];
    return status;
}
