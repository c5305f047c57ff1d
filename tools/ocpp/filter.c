#include "tools/ocpp/filter.h"

#include "tools/common/text.h"
#include "tools/ocpp/charge_event.h"

bool history_filter_needs_charges(const struct history_query *query) {
    return query->transaction_id.length > 0 || query->connector_id != NO_NUMBER ||
           query->evse_id != NO_NUMBER;
}

/* Most rows are of these methods, whose payloads can often stay on the server. */
static bool needs_transaction_id(const struct history_filter *filter, struct bytes method) {
    if (filter->charges->charges.length == 0 || text_is(method, "Heartbeat") ||
        text_is(method, "StatusNotification")) {
        return false;
    }
    return filter->charge != NULL || !text_is(method, "MeterValues");
}

enum store_statement history_filter_statement(const struct history_filter *filter,
                                              struct bytes method) {
    bool is_judged = filter->query->outcomes != 0;
    if (needs_transaction_id(filter, method) || (is_judged && verdict_reads_request(method))) {
        return SELECT_OLDER_PAYLOADS;
    }
    return is_judged ? SELECT_OLDER_RESPONSES : SELECT_OLDER_KEYS;
}

static bool has_outcome(const struct command *command, uint32_t wanted) {
    struct judgement judgement;
    verdict_judge(command, &judgement);
    uint32_t outcomes = 1U << judgement.verdict;
    outcomes |= judgement.verdict >= VERDICT_UNANSWERED ? 1U << OUTCOME_PROBLEM : 0;

    /* A fault's verdict hides how its report was answered. */
    if (command->response.length > 0) {
        outcomes |= 1U << (message_is_error(command->response) ? VERDICT_ERROR : OUTCOME_RESULT);
    } else {
        outcomes |= 1U << (command->is_unconfirmed ? VERDICT_SENT : VERDICT_UNANSWERED);
    }
    return (outcomes & wanted) != 0;
}

/* For a command that names no transaction, such as a status or an unlocking. */
static bool is_during(const struct command *command, const struct charge *charge) {
    int64_t time = command->position.created_at;
    bool is_open = charge->ended_at == NO_NUMBER && !charge->is_abandoned;
    if (time < charge->first_logged_at || (time > charge->last_logged_at && !is_open)) {
        return false;
    }
    if (charge->evse_id != NO_NUMBER) {
        return command->evse_id == charge->evse_id;
    }

    /* Connector 0 is the whole station, whose fault may be what ended the charge. */
    bool is_of_station =
        command->connector_id == 0 && text_is(command->method, "StatusNotification");
    return is_of_station ||
           (charge->connector_id != NO_NUMBER && command->connector_id == charge->connector_id);
}

static bool is_wanted_number(int32_t wanted, int32_t own, int32_t of_charge) {
    return wanted == NO_NUMBER || wanted == (own != NO_NUMBER ? own : of_charge);
}

bool history_filter_matches(const struct history_filter *filter, const struct command *command) {
    const struct history_query *query = filter->query;
    struct bytes id = charge_event_transaction_id(command);
    const struct charge *charge =
        id.length > 0 ? charges_find(filter->charges, id, command->position.created_at) : NULL;

    if (filter->charge != NULL &&
        (id.length > 0 ? charge != filter->charge : !is_during(command, filter->charge))) {
        return false;
    }
    return is_wanted_number(query->connector_id, command->connector_id,
                            charge != NULL ? charge->connector_id : NO_NUMBER) &&
           is_wanted_number(query->evse_id, command->evse_id,
                            charge != NULL ? charge->evse_id : NO_NUMBER) &&
           (query->trigger_reason.length == 0 ||
            bytes_equal(command->trigger_reason, query->trigger_reason)) &&
           (query->outcomes == 0 || has_outcome(command, query->outcomes));
}
