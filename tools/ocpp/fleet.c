#include "tools/ocpp/fleet.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/verdict.h"

#include <sys/param.h>

const char *const health_names[HEALTH_COUNT] = {"faulted", "silent", "errors", "ok"};

void fleet_free(struct fleet *fleet) {
    keyed_list_free(&fleet->stations);
    buffer_free(&fleet->connectors);
    arena_free(&fleet->arena);
}

static struct bytes take_text(struct fleet *fleet, struct response *rows) {
    return text_keep(&fleet->arena, response_take_bytes(rows), &fleet->failed);
}

/* NULL if there is no memory. */
static struct fleet_station *find_or_add(struct fleet *fleet, struct bytes name) {
    struct fleet_station *station =
        fleet_size(fleet) > 0 ? fleet_station_at(fleet, fleet_size(fleet) - 1) : NULL;
    if (station == NULL || !bytes_equal(station->name, name)) {
        station = keyed_list_find(&fleet->stations, name);
    }
    if (station != NULL) {
        return station;
    }

    const struct fleet_station blank = {
        .name = text_keep(&fleet->arena, name, &fleet->failed),
        .last_heard = NO_NUMBER,
        .last_command = NO_NUMBER,
        .first_connector = BUFFER_COUNT(&fleet->connectors, struct fleet_connector),
        .last_problem.created_at = NO_NUMBER,
    };
    return fleet->failed ? NULL : keyed_list_add(&fleet->stations, name, &blank, sizeof(blank));
}

/* A station's rows come together, and one without connectors has a row of static columns. */
static enum status take_stations(void *context, struct response *rows, struct error *error) {
    struct fleet *fleet = context;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        struct fleet_station *station = find_or_add(fleet, response_take_bytes(rows));
        if (station == NULL) {
            return error_no_memory(error);
        }

        station->last_heard = response_take_integer(rows, NO_NUMBER);
        int64_t last_called = response_take_integer(rows, NO_NUMBER);
        station->last_command = MAX(station->last_heard, last_called);
        station->heartbeat_seconds = response_take_integer(rows, NO_NUMBER);

        struct fleet_connector connector;
        connector.evse_id = (int32_t)response_take_integer(rows, NO_NUMBER);
        connector.connector_id = (int32_t)response_take_integer(rows, NO_NUMBER);
        connector.status = take_text(fleet, rows);
        connector.error_code = take_text(fleet, rows);
        connector.info = take_text(fleet, rows);
        connector.reported_at = response_take_integer(rows, 0);
        if (connector.status.length > 0) {
            buffer_append(&fleet->connectors, &connector, sizeof(connector));
            station->connector_count++;
        }
    }
    return fleet->failed || fleet->connectors.failed ? error_no_memory(error) : STATUS_OK;
}

static void count_problem(struct fleet *fleet, struct fleet_station *station,
                          struct fleet_problem problem) {
    if (text_is(problem.verdict, verdict_names[VERDICT_REJECTED])) {
        station->rejections++;
        return;
    }

    bool is_fault = text_is(problem.verdict, verdict_names[VERDICT_FAULTED]);
    station->faults += is_fault;
    station->errors += !is_fault;
    if (problem.created_at > station->last_problem.created_at) {
        problem.verdict = text_keep(&fleet->arena, problem.verdict, &fleet->failed);
        problem.method = text_keep(&fleet->arena, problem.method, &fleet->failed);
        problem.reason = text_keep(&fleet->arena, problem.reason, &fleet->failed);
        station->last_problem = problem;
    }
}

static enum status take_problems(void *context, struct response *rows, struct error *error) {
    struct fleet *fleet = context;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        struct fleet_station *station =
            keyed_list_find(&fleet->stations, response_take_bytes(rows));
        struct fleet_problem problem = {.created_at = response_take_integer(rows, 0)};
        problem.verdict = response_take_bytes(rows);
        problem.method = response_take_bytes(rows);
        problem.reason = response_take_bytes(rows);
        if (station != NULL && problem.created_at >= fleet->now - DAY_MILLISECONDS) {
            count_problem(fleet, station, problem);
        }
    }
    return fleet->failed ? error_no_memory(error) : STATUS_OK;
}

static enum health health_of(const struct fleet *fleet, const struct fleet_station *station) {
    for (size_t i = 0; i < station->connector_count; i++) {
        if (text_is(fleet_connector_at(fleet, station, i)->status, "Faulted")) {
            return HEALTH_FAULTED;
        }
    }

    int64_t patience = MAX(HOUR_MILLISECONDS, 2 * station->heartbeat_seconds * 1000);
    if (station->last_heard == NO_NUMBER || fleet->now - station->last_heard > patience) {
        return HEALTH_SILENT;
    }
    return station->faults + station->errors > 0 ? HEALTH_ERRORS : HEALTH_OK;
}

enum status fleet_read(struct history_store *store, struct bytes name, struct fleet *fleet,
                       struct error *error) {
    bool is_one = name.length > 0;
    fleet->now = moment_present();
    if (!store->is_current) {
        return STATUS_OK;
    }

    enum status status = store_read(store, is_one ? SELECT_STATION : SELECT_FLEET, name,
                                    take_stations, fleet, error);
    if (status == STATUS_OK) {
        status = store_read(store, is_one ? SELECT_STATION_PROBLEMS : SELECT_FLEET_PROBLEMS, name,
                            take_problems, fleet, error);
    }
    for (size_t i = 0; i < fleet_size(fleet) && status == STATUS_OK; i++) {
        fleet_station_at(fleet, i)->health = health_of(fleet, fleet_station_at(fleet, i));
    }
    return status;
}

static enum status take_days(void *context, struct response *rows, struct error *error) {
    struct fleet *fleet = context;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        struct fleet_station *station = find_or_add(fleet, response_take_bytes(rows));
        int64_t day = (uint32_t)response_take_integer(rows, 0) - DATE_EPOCH_DAY;
        if (station == NULL) {
            return error_no_memory(error);
        }
        station->last_command = MAX(station->last_command, day * DAY_MILLISECONDS);
        fleet->days_left--;
    }
    return STATUS_OK;
}

enum status fleet_read_names(struct history_store *store, int32_t most_days, struct fleet *fleet,
                             struct error *error) {
    const struct wire_value limit[] = {VALUE_INT(most_days)};
    struct cluster_request request = STORE_REQUEST(store, SELECT_DAYS, limit);
    request.page_size = STORE_PAGE_ROWS;
    fleet->days_left = most_days;
    return cluster_read_pages(store->cluster, request, take_days, fleet, error);
}
