/* The rows of `stations`. */
#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/payload.h"
#include "tools/ocpp/summary_parts.h"

#include <sys/param.h>

/* One of a station's static columns. */
struct station_mark {
    struct summary_source source;
    enum store_statement statement;
    int32_t heartbeat_seconds;
};

struct connector_state {
    struct summary_source source;
    int32_t evse_id;
    int32_t connector_id;
    struct bytes status;
    struct bytes error_code;
    struct bytes info;

    /* Of the row that is stored. */
    int64_t stored_write_time;
    int64_t stored_log_order;
};

/* Gives the mark, if `time` is its latest so far. */
static struct station_mark *hold_mark(struct summaries *summaries, const struct command *command,
                                      enum store_statement statement, int64_t time) {
    const struct station_mark blank = {.statement = statement};
    struct station_mark *mark =
        summary_item(summaries, &summaries->station_marks, command->station,
                     (struct bytes){&(uint8_t){statement}, 1}, &blank, sizeof(blank));
    if (mark == NULL || time <= mark->source.time) {
        return NULL;
    }
    mark->source.time = time;
    mark->source.ttl_seconds = summary_source_of(command).ttl_seconds;
    return mark;
}

/* Of a call and its response, one is the station's. */
static void hold_contact(struct summaries *summaries, const struct command *command) {
    enum sender sender = command_sender(command);
    int64_t created_at = command->position.created_at;
    if (sender != SENDER_STATION && command->response.length == 0) {
        hold_mark(summaries, command, UPDATE_LAST_CALLED, created_at);
    } else {
        hold_mark(summaries, command, UPDATE_LAST_HEARD,
                  sender == SENDER_BACKEND ? command->responded_at : created_at);
    }
}

/* In a result that does not accept the station, the interval is that of its next try. */
static void hold_heartbeat(struct summaries *summaries, const struct command *boot) {
    json_t *result = payload_parse(boot->response);
    int32_t seconds = payload_id(json_object_get(result, "interval"));
    if (seconds > 0 && text_is(payload_text(result, "status"), "Accepted")) {
        struct station_mark *mark =
            hold_mark(summaries, boot, UPDATE_HEARTBEAT, boot->position.created_at);
        if (mark != NULL) {
            mark->heartbeat_seconds = seconds;
        }
    }
    json_decref(result);
}

static void hold_state(struct summaries *summaries, const struct command *command,
                       struct connector_state told) {
    const int32_t place[] = {told.evse_id, told.connector_id};
    if (told.status.length == 0 || told.connector_id == NO_NUMBER) {
        return;
    }

    struct connector_state *state =
        summary_item(summaries, &summaries->connector_states, command->station,
                     (struct bytes){(const uint8_t *)place, sizeof(place)}, &told, sizeof(told));
    if (state != NULL && summary_source_advance(&state->source, command)) {
        state->status = text_keep(&summaries->arena, told.status, &summaries->failed);
        state->error_code = text_keep(&summaries->arena, told.error_code, &summaries->failed);
        state->info = text_keep(&summaries->arena, told.info, &summaries->failed);
    }
}

static void hold_notification(struct summaries *summaries, const struct command *command,
                              const json_t *request) {
    struct connector_state told = {
        .evse_id = command->evse_id,
        .connector_id = command->connector_id,
        .status = payload_text(request, "status"),
        .error_code = payload_text(request, "errorCode"),
        .info = payload_text(request, "info"),
    };
    told.status = told.status.length > 0 ? told.status : payload_text(request, "connectorStatus");
    told.info = told.info.length > 0 ? told.info : payload_text(request, "vendorErrorCode");
    told.error_code.length = text_is_name(told.error_code, "NoError") ? 0 : told.error_code.length;
    hold_state(summaries, command, told);
}

/* OCPP 2.1 tells a connector's state by an event. Of two in one request, the last counts. */
static void hold_events(struct summaries *summaries, const struct command *command,
                        const json_t *request) {
    const json_t *events = json_object_get(request, "eventData");
    for (size_t i = json_array_size(events); i > 0; i--) {
        const json_t *event = json_array_get(events, i - 1);
        const json_t *evse = json_object_get(json_object_get(event, "component"), "evse");
        struct connector_state told = {
            .evse_id = payload_id(json_object_get(evse, "id")),
            .connector_id = payload_id(json_object_get(evse, "connectorId")),
            .status = payload_text(event, "actualValue"),
            .error_code = payload_text(event, "techCode"),
            .info = payload_text(event, "techInfo"),
        };
        if (text_is_name(payload_text(json_object_get(event, "variable"), "name"),
                         "AvailabilityState")) {
            hold_state(summaries, command, told);
        }
    }
}

void summary_hold_station(struct summaries *summaries, const struct command *command) {
    /* A time that far ahead is a broken clock's, and would block all that follows it. */
    if (MAX(command->position.created_at, command->responded_at) >
        moment_present() + DAY_MILLISECONDS) {
        hold_mark(summaries, command, UPDATE_LAST_CALLED, command->position.created_at);
        return;
    }
    hold_contact(summaries, command);

    bool is_notification = text_is(command->method, "StatusNotification");
    if (is_notification || text_is(command->method, "NotifyEvent")) {
        json_t *request = payload_parse(command->request);
        (is_notification ? hold_notification : hold_events)(summaries, command, request);
        json_decref(request);
    } else if (text_is(command->method, "BootNotification")) {
        hold_heartbeat(summaries, command);
    }
}

static enum status write_mark(struct history_store *store, const struct station_mark *mark,
                              struct error *error) {
    const struct wire_value values[] = {
        VALUE_TTL(&mark->source),
        VALUE_BIGINT(summary_write_time(mark->source.time)),
        mark->statement == UPDATE_HEARTBEAT ? VALUE_INT(mark->heartbeat_seconds)
                                            : VALUE_BIGINT(mark->source.time),
        wire_value_of(mark->source.station),
    };
    return cluster_submit(store->cluster, &STORE_REQUEST(store, mark->statement, values), error);
}

static void take_stored_state(void *context, struct response *row) {
    struct connector_state *state = context;
    state->stored_write_time = row->row_count > 0 ? response_take_integer(row, -1) : -1;
    state->stored_log_order =
        row->row_count > 0 ? response_take_integer(row, NO_NUMBER) : NO_NUMBER;
}

static enum status ask_stored_state(struct history_store *store, struct connector_state *state,
                                    struct error *error) {
    const struct wire_value key[] = {wire_value_of(state->source.station),
                                     VALUE_INT(state->evse_id), VALUE_INT(state->connector_id)};
    struct cluster_request request = STORE_REQUEST(store, SELECT_CONNECTOR, key);
    request.on_result = take_stored_state;
    request.context = state;
    return cluster_submit(store->cluster, &request, error);
}

/*
 * A log with whole seconds has states with equal times, and a flush may come between them. The
 * later in the log then takes the next microsecond. Empty texts replace old ones with no tombstone.
 */
static enum status write_state(struct history_store *store, const struct connector_state *state,
                               struct error *error) {
    int64_t write_time = summary_write_time(state->source.time);
    if (state->stored_write_time >= write_time && state->stored_write_time < write_time + 1000) {
        if (state->source.log_order < state->stored_log_order) {
            return STATUS_OK;
        }
        bool is_later = state->source.log_order > state->stored_log_order;
        write_time = MIN(state->stored_write_time + is_later, write_time + 999);
    }

    const struct wire_value values[] = {
        wire_value_of(state->source.station),
        VALUE_INT(state->evse_id),
        VALUE_INT(state->connector_id),
        wire_value_of(state->status),
        wire_value_of(state->error_code),
        wire_value_of(state->info),
        VALUE_BIGINT(state->source.time),
        VALUE_BIGINT(state->source.log_order),
        VALUE_TTL(&state->source),
        VALUE_BIGINT(write_time),
    };
    return cluster_submit(store->cluster, &STORE_REQUEST(store, INSERT_CONNECTOR, values), error);
}

enum status summary_write_stations(struct summaries *summaries, struct error *error) {
    struct history_store *store = summaries->store;
    struct buffer *marks = &summaries->station_marks.items;
    struct connector_state *states =
        BUFFER_ITEMS(&summaries->connector_states.items, struct connector_state);
    size_t count = BUFFER_COUNT(&summaries->connector_states.items, struct connector_state);

    enum status status = STATUS_OK;
    for (size_t i = 0; i < BUFFER_COUNT(marks, struct station_mark) && status == STATUS_OK; i++) {
        status = write_mark(store, &BUFFER_ITEMS(marks, struct station_mark)[i], error);
    }
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        status = ask_stored_state(store, &states[i], error);
    }

    status = status == STATUS_OK && count > 0 ? cluster_drain(store->cluster, error) : status;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        status = write_state(store, &states[i], error);
    }
    return status;
}
