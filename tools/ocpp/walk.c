#include "tools/ocpp/walk.h"

#include "tools/common/moment.h"

#include <stdlib.h>

enum {
    PROBED_DAYS = 32,
    FIRST_FETCH_ROWS = 128,
    MOST_FETCH_ROWS = 2048,
};

struct method_name {
    uint8_t text[MESSAGE_NAME_BYTES];
    size_t length; /* 0 for none. */
};

/* The rows of one method in the present day. */
struct run {
    const struct history_query *query;
    struct method_name method;
    struct command_position last; /* The next fetch goes on below it. */
    int32_t fetch_rows;
    bool has_more;

    struct buffer rows; /* struct walk_row. */
    size_t next_row;
};

struct walk {
    struct history_store *store;
    const struct history_query *query;

    int64_t day;
    int64_t first_day;

    /* Most days of a range are empty, so their first methods are asked for together. */
    struct method_name first_methods[PROBED_DAYS];
    int64_t newest_probed_day;

    struct buffer runs;
    struct walk_row row;
};

static struct bytes name_bytes(const struct method_name *name) {
    return (struct bytes){name->text, name->length};
}

static struct method_name name_of(struct bytes text) {
    struct method_name name = {.length = text.length};
    bytes_copy_to(name.text, text);
    return name;
}

struct walk *walk_create(struct history_store *store, const struct history_query *query) {
    struct walk *walk = calloc(1, sizeof(*walk));
    if (walk != NULL) {
        walk->store = store;
        walk->query = query;
        walk->day = moment_day(query->start.created_at) + 1;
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
        free(walk);
    }
}

/* A name past the limit, which only another writer could store, keeps its length and is refused. */
static void take_method(void *context, struct response *rows) {
    struct bytes text = response_take_bytes(rows);
    *(struct method_name *)context = text.length <= MESSAGE_NAME_BYTES
                                         ? name_of(text)
                                         : (struct method_name){.length = text.length};
}

/* Queues the request that replaces *method with the day's next one. */
static enum status ask_next_method(struct walk *walk, int64_t day, struct method_name *method,
                                   struct error *error) {
    const struct wire_value values[] = {wire_value_of(walk->query->station), VALUE_DAY(day),
                                        wire_value_of(name_bytes(method))};
    struct cluster_request request = STORE_REQUEST(walk->store, SELECT_NEXT_METHOD, values);
    request.on_result = take_method;
    request.context = method;
    return cluster_submit(walk->store->cluster, &request, error);
}

static enum status probe_days(struct walk *walk, struct error *error) {
    enum status status = STATUS_OK;
    walk->newest_probed_day = walk->day;
    for (int64_t i = 0; i < PROBED_DAYS && walk->day - i >= walk->first_day && status == STATUS_OK;
         i++) {
        walk->first_methods[i].length = 0;
        status = ask_next_method(walk, walk->day - i, &walk->first_methods[i], error);
    }
    return status == STATUS_OK ? cluster_drain(walk->store->cluster, error) : status;
}

static void add_run(struct walk *walk, struct method_name method) {
    struct run run = {.query = walk->query, .method = method, .last = walk->query->start};
    buffer_append(&walk->runs, &run, sizeof(run));
}

/* Hops from each method present to the next, one row a hop. */
static enum status add_present_runs(struct walk *walk, struct method_name method,
                                    struct error *error) {
    enum status status = STATUS_OK;
    while (method.length > 0 && status == STATUS_OK) {
        if (method.length > MESSAGE_NAME_BYTES) {
            return error_set(error, STATUS_CORRUPT, "a stored method is longer than %d bytes",
                             MESSAGE_NAME_BYTES);
        }
        add_run(walk, method);
        status = ask_next_method(walk, walk->day, &method, error);
        status = status == STATUS_OK ? cluster_drain(walk->store->cluster, error) : status;
    }
    return status;
}

static bool take_number_matches(struct response *rows, int32_t wanted) {
    return response_take_integer(rows, NO_NUMBER) == wanted || wanted == NO_NUMBER;
}

static void take_rows(void *context, struct response *rows) {
    struct run *run = context;
    const struct history_query *query = run->query;
    run->has_more = rows->row_count >= (uint32_t)run->fetch_rows;

    for (uint32_t i = 0; i < rows->row_count; i++) {
        struct walk_row row = {.position = position_take(rows)};
        bool is_connector = take_number_matches(rows, query->connector_id);
        bool is_evse = take_number_matches(rows, query->evse_id);
        bool is_reason = bytes_equal(response_take_bytes(rows), query->trigger_reason) ||
                         query->trigger_reason.length == 0;

        row.matches = is_connector && is_evse && is_reason;
        buffer_append(&run->rows, &row, sizeof(row));
        run->last = row.position;
    }
}

/* A run that is used up gets twice as many rows, so a rare method wastes little. */
static enum status ask_rows(struct walk *walk, struct run *run, struct error *error) {
    run->fetch_rows = run->fetch_rows == 0 ? FIRST_FETCH_ROWS : 2 * run->fetch_rows;
    run->fetch_rows = run->fetch_rows < MOST_FETCH_ROWS ? run->fetch_rows : MOST_FETCH_ROWS;
    run->next_row = 0;
    buffer_clear(&run->rows);

    const struct wire_value values[] = {
        wire_value_of(walk->query->station),
        VALUE_DAY(walk->day),
        wire_value_of(name_bytes(&run->method)),
        VALUE_BIGINT(run->last.created_at),
        VALUE_COMMAND_ID(&run->last),
        VALUE_BIGINT(walk->query->from),
        VALUE_INT(run->fetch_rows),
    };
    struct cluster_request request = STORE_REQUEST(walk->store, SELECT_OLDER_KEYS, values);
    request.on_result = take_rows;
    request.context = run;
    return cluster_submit(walk->store->cluster, &request, error);
}

static enum status open_day(struct walk *walk, struct error *error) {
    enum status status = STATUS_OK;
    if (walk->newest_probed_day - walk->day >= PROBED_DAYS) {
        status = probe_days(walk, error);
    }

    struct method_name first = walk->first_methods[walk->newest_probed_day - walk->day];
    if (status != STATUS_OK || first.length == 0) {
        return status;
    }

    for (size_t i = 0; i < walk->query->method_count; i++) {
        add_run(walk, name_of(walk->query->methods[i]));
    }
    if (walk->query->method_count == 0) {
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

static const struct walk_row *head(const struct run *run) {
    bool has_row = run->next_row < BUFFER_COUNT(&run->rows, struct walk_row);
    return has_row ? &BUFFER_ITEMS(&run->rows, struct walk_row)[run->next_row] : NULL;
}

/* A day has about ten methods, so a scan beats a heap. *newest_out is NULL if the day is done. */
static enum status find_newest(struct walk *walk, struct run **newest_out, struct error *error) {
    const struct walk_row *newest = NULL;
    *newest_out = NULL;
    for (size_t i = 0; i < BUFFER_COUNT(&walk->runs, struct run); i++) {
        struct run *run = &BUFFER_ITEMS(&walk->runs, struct run)[i];
        if (head(run) == NULL && run->has_more) {
            enum status status = ask_rows(walk, run, error);
            status = status == STATUS_OK ? cluster_drain(walk->store->cluster, error) : status;
            if (status != STATUS_OK) {
                return status;
            }
        }
        if (run->rows.failed) {
            return error_no_memory(error);
        }

        const struct walk_row *row = head(run);
        if (row != NULL &&
            (newest == NULL || position_compare(&row->position, &newest->position) > 0)) {
            newest = row;
            *newest_out = run;
        }
    }
    return STATUS_OK;
}

enum status walk_next(struct walk *walk, const struct walk_row **row_out, struct error *error) {
    struct run *run = NULL;
    enum status status = find_newest(walk, &run, error);
    while (status == STATUS_OK && run == NULL && walk->day > walk->first_day) {
        drop_runs(walk);
        walk->day--;
        status = open_day(walk, error);
        status = status == STATUS_OK ? find_newest(walk, &run, error) : status;
    }

    *row_out = NULL;
    if (status == STATUS_OK && run != NULL) {
        walk->row = BUFFER_ITEMS(&run->rows, struct walk_row)[run->next_row++];
        walk->row.method = name_bytes(&run->method);
        *row_out = &walk->row;
    }
    return status;
}
