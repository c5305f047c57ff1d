#include "tools/ocpp/render.h"

#include "tools/common/moment.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/ocpp/charge_event.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct count_line {
    char text[128];
};

static struct count_line count_line(const struct history_page *page) {
    static const char *const leads[] = {[COUNT_EXACT] = "", [COUNT_MORE_THAN] = "more than "};
    struct grouped_number shown = grouped(BUFFER_COUNT(&page->commands, struct command));
    struct count_line line;
    if (page->count_kind == COUNT_MANY) {
        snprintf(line.text, sizeof(line.text), "%s of many results", shown.text);
    } else {
        snprintf(line.text, sizeof(line.text), "%s of %s%s", shown.text, leads[page->count_kind],
                 counted((uint64_t)page->count, "result").text);
    }
    return line;
}

static const char *outcome(const struct command *command) {
    if (command->response.length == 0) {
        return command->is_unconfirmed ? "sent" : "unanswered";
    }
    return message_is_error(command->response) ? "error" : "result";
}

json_t *render_optional_text(struct bytes text) {
    return text.length > 0 ? json_stringn((const char *)text.data, text.length) : NULL;
}

json_t *render_optional_number(int64_t number) {
    return number != NO_NUMBER ? json_integer(number) : NULL;
}

json_t *render_optional_time(int64_t milliseconds) {
    return milliseconds != NO_NUMBER ? json_string_nocheck(moment_format(milliseconds).text) : NULL;
}

json_t *render_optional_measure(double value) {
    value = round(value * 1000) / 1000;
    return fabs(value) < 1e15 && value == trunc(value) ? json_integer((json_int_t)value)
                                                       : json_real(value);
}

json_t *render_append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

struct place_text render_place(int32_t evse_id, int32_t connector_id) {
    struct place_text place = {""};
    int length =
        evse_id != NO_NUMBER ? snprintf(place.text, sizeof(place.text), "%d/", evse_id) : 0;
    if (connector_id != NO_NUMBER) {
        snprintf(place.text + length, sizeof(place.text) - (size_t)length, "%d", connector_id);
    } else {
        place.text[length] = '-';
    }
    return place;
}

static json_t *command_json(const struct command *command) {
    static const char *const senders[] = {
        [SENDER_STATION] = "station", [SENDER_BACKEND] = "backend"};
    struct judgement judgement;
    verdict_judge(command, &judgement);

    bool is_answered = command->response.length > 0;
    int64_t created_at = command->position.created_at;
    /* clang-format off */
    return json_pack(
        "{so? so? ss so? so? ss so? so? so? so? so? so? ss ss so? ss? so? so?}",
        "message_id", render_optional_text(command->message_id),
        "method", render_optional_text(command->method),
        "created_at", moment_format(created_at).text,
        "request", render_optional_text(command->request),
        "response", render_optional_text(command->response),
        "outcome", outcome(command),
        "responded_at", is_answered ? json_string(moment_format(command->responded_at).text) : NULL,
        "response_ms", is_answered ? json_integer(command->responded_at - created_at) : NULL,
        "connector_id", render_optional_number(command->connector_id),
        "evse_id", render_optional_number(command->evse_id),
        "trigger_reason", render_optional_text(command->trigger_reason),
        "station", render_optional_text(command->station),
        "command_id", uuid_format(command->position.command_id).text,
        "verdict", verdict_names[judgement.verdict],
        "reason", render_optional_text(bytes_of_text(judgement.reason)),
        "sender", senders[command_sender(command)],
        "transaction_id", render_optional_text(charge_event_transaction_id(command)),
        "result_error", render_optional_text(command->result_error));
    /* clang-format on */
}

json_t *render_json(const struct history_page *page) {
    static const char *const kinds[] = {"exact", "more_than", "many"};
    json_t *commands = json_array();
    for (size_t i = 0; i < BUFFER_COUNT(&page->commands, struct command); i++) {
        const struct command *command = &BUFFER_ITEMS(&page->commands, struct command)[i];
        commands = render_append(commands, command_json(command));
    }

    return json_pack("{so ss s{ss sI}}", "commands", commands, "next_cursor",
                     page->next_cursor.text, "count", "kind", kinds[page->count_kind], "value",
                     (json_int_t)page->count);
}

static void append_labelled(struct buffer *out, const char *label, struct bytes text) {
    if (text.length > 0) {
        buffer_append_bytes(out, bytes_of_text(label));
        text_append_printable(out, text);
    }
}

static void append_command(struct buffer *out, const struct command *command, bool names_station) {
    buffer_append_format(out, "%s", moment_format(command->position.created_at).text);
    if (names_station) {
        append_labelled(out, "  ", command->station);
    }
    append_labelled(out, "  ", command->method);
    append_labelled(out, "  id ", command->message_id);
    if (command->evse_id != NO_NUMBER) {
        buffer_append_format(out, "  EVSE %d", command->evse_id);
    }
    if (command->connector_id != NO_NUMBER) {
        buffer_append_format(out, "  connector %d", command->connector_id);
    }
    append_labelled(out, "  ", command->trigger_reason);

    buffer_append_format(out, "  %s", outcome(command));
    if (command->response.length > 0) {
        buffer_append_format(out, " in %" PRId64 " ms",
                             command->responded_at - command->position.created_at);
    }

    struct judgement judgement;
    verdict_judge(command, &judgement);
    if (judgement.verdict == VERDICT_REJECTED || judgement.verdict == VERDICT_FAULTED) {
        buffer_append_format(out, "  %s",
                             judgement.verdict == VERDICT_REJECTED ? "REJECTED" : "FAULTED");
        append_labelled(out, " (", bytes_of_text(judgement.reason));
        buffer_append_format(out, "%s", judgement.reason[0] != '\0' ? ")" : "");
    }

    append_labelled(out, "\n    > ", command->request);
    append_labelled(out, "\n    < ", command->response);
    append_labelled(out, "\n    > ", command->result_error);
    buffer_append_u8(out, '\n');
}

void render_text(const struct history_page *page, bool names_stations, const char *onward,
                 struct buffer *out) {
    for (size_t i = 0; i < BUFFER_COUNT(&page->commands, struct command); i++) {
        append_command(out, &BUFFER_ITEMS(&page->commands, struct command)[i], names_stations);
    }

    buffer_append_format(out, "%s\n", count_line(page).text);
    if (page->next_cursor.text[0] != '\0') {
        buffer_append_format(out, "%s: --cursor %s\n", onward, page->next_cursor.text);
    }
}
