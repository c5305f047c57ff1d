#include "tools/ocpp/charge_event.h"

#include "tools/common/text.h"
#include "tools/ocpp/meter.h"
#include "tools/ocpp/payload.h"

#include <math.h>

const char *const charge_step_names[STEP_COUNT] = {"start", "first", "last", "stop"};

bool charge_event_has_method(struct bytes method) {
    return text_is(method, "MeterValues") || text_is(method, "TransactionEvent") ||
           text_is(method, "StartTransaction") || text_is(method, "StopTransaction");
}

struct bytes charge_event_transaction_id(const struct command *command) {
    struct bytes id = payload_transaction_id(command->request);
    return id.length > 0 || message_is_error(command->response)
               ? id
               : payload_transaction_id(command->response);
}

/* A register only rises, so the order of the values does not matter. */
static void read_register(const json_t *request, struct charge_event *event) {
    const json_t *values = meter_values(request);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(values); i++) {
        double energy_wh = meter_read(json_array_get(values, i)).energy_wh;
        event->first_wh = fmin(event->first_wh, energy_wh);
        event->last_wh = fmax(event->last_wh, energy_wh);
        count += !isnan(energy_wh);
    }

    if (event->step == STEP_STOP && count < 2) {
        event->first_wh = NAN;
    }
}

static void read_transaction_event(const json_t *request, struct charge_event *event) {
    struct bytes type = payload_text(request, "eventType");
    if (text_is(type, "Started")) {
        event->step = STEP_START;
    } else if (text_is(type, "Ended")) {
        event->step = STEP_STOP;
    }

    event->id_tag = payload_text(json_object_get(request, "idToken"), "idToken");
    event->stop_reason = payload_text(json_object_get(request, "transactionInfo"), "stoppedReason");
    read_register(request, event);
}

struct charge_event charge_event_read(const struct command *command, const json_t *request) {
    struct charge_event event = {
        .step = STEP_LAST,
        .logged_at = command->position.created_at,
        .happened_at = meter_clock(request, command->position.created_at).happened_at,
        .evse_id = command->evse_id,
        .connector_id = command->connector_id,
        .first_wh = NAN,
        .last_wh = NAN,
        .id_tag = payload_text(request, "idTag"),
    };

    if (text_is(command->method, "TransactionEvent")) {
        read_transaction_event(request, &event);
    } else if (text_is(command->method, "StartTransaction")) {
        event.step = STEP_START;
        event.first_wh = event.last_wh = payload_number(json_object_get(request, "meterStart"));
    } else if (text_is(command->method, "StopTransaction")) {
        event.step = STEP_STOP;
        event.last_wh = payload_number(json_object_get(request, "meterStop"));
        event.stop_reason = payload_text(request, "reason");
    } else {
        read_register(request, &event);
        event.first_wh = NAN; /* In OCPP 1.6 the start has it. */
    }

    /* Every version lets a station leave out this one reason. */
    if (event.step == STEP_STOP && event.stop_reason.length == 0) {
        event.stop_reason = bytes_of_text("Local");
    }
    return event;
}
