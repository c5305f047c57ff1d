#include "tools/ocpp/verdict.h"

#include "tools/common/text.h"
#include "tools/ocpp/payload.h"
#include "tools/records/json_walk.h"

#include <stdio.h>

const char *const verdict_names[VERDICT_COUNT] = {"ok",       "sent",  "unanswered",
                                                  "rejected", "error", "faulted"};

static void conclude(struct judgement *judgement, enum command_verdict verdict, const char *lead,
                     struct bytes reason) {
    judgement->verdict = verdict;
    snprintf(judgement->reason, sizeof(judgement->reason), "%s%.*s", lead, (int)reason.length,
             reason.length > 0 ? (const char *)reason.data : "");
}

/* OCPP has some sixty words for no, and these for yes or not yet. */
static bool is_refusal(struct bytes status) {
    static const char *const consents[] = {
        "Accepted", "AcceptedCanceled", "Unlocked",       "Scheduled",  "RebootRequired",
        "Pending",  "Processing",       "EmptyResultSet", "NoProfiles", "Ready",
        "OK",       "Success"};
    for (size_t i = 0; i < ARRAY_LENGTH(consents); i++) {
        if (text_is_name(status, consents[i])) {
            return false;
        }
    }
    return status.length > 0;
}

/* Nearly every result says "Accepted" or has no status, which shows without parsing it. */
static bool may_refuse(struct bytes result) {
    static const char key_end[] = "tatus\"";
    for (const uint8_t *found = NULL;
         (found = memmem(result.data, result.length, key_end, strlen(key_end))) != NULL;) {
        result = text_after(result, (size_t)(found - result.data) + strlen(key_end));
        if (!text_starts_with(result, ":\"Accepted\"")) {
            return true;
        }
    }
    return false;
}

static void heed_status(const json_t *object, const char *key, struct judgement *judgement) {
    struct bytes status = payload_text(object, key);
    if (judgement->verdict == VERDICT_OK && is_refusal(status)) {
        conclude(judgement, VERDICT_REJECTED, "", status);
    }
}

/* A status deeper down, as in a DataTransfer's data, is not about the command. */
static void judge_result(struct bytes text, struct judgement *judgement) {
    static const char *const lists[][2] = {{"setVariableResult", "attributeStatus"},
                                           {"getVariableResult", "attributeStatus"},
                                           {"setMonitoringResult", "status"},
                                           {"clearMonitoringResult", "status"}};
    json_t *result = payload_parse(text);
    heed_status(result, "status", judgement);
    heed_status(json_object_get(result, "idTagInfo"), "status", judgement);
    heed_status(json_object_get(result, "idTokenInfo"), "status", judgement);

    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        const json_t *list = json_object_get(result, lists[i][0]);
        for (size_t index = 0; index < json_array_size(list); index++) {
            heed_status(json_array_get(list, index), lists[i][1], judgement);
        }
    }
    json_decref(result);
}

static void judge_error(struct bytes text, enum command_verdict verdict, const char *lead,
                        struct judgement *judgement) {
    json_t *frame = payload_parse(text);
    conclude(judgement, verdict, lead,
             bytes_of_text(text_excerpt(json_string_bytes(json_array_get(frame, 2))).text));
    json_decref(frame);
}

static void judge_event(const json_t *event, struct judgement *judgement) {
    struct bytes variable = payload_text(json_object_get(event, "variable"), "name");
    struct bytes value = payload_text(event, "actualValue");
    if ((text_is_name(variable, "Problem") && text_is_name(value, "true")) ||
        (text_is_name(variable, "AvailabilityState") && text_is(value, "Faulted"))) {
        struct bytes code = payload_text(event, "techCode");
        conclude(judgement, VERDICT_FAULTED, "",
                 code.length > 0 ? code
                                 : payload_text(json_object_get(event, "component"), "name"));
    }
}

/* Nearly every status is a good one, which shows without parsing it too. */
static bool may_tell_of_fault(struct bytes request) {
    return text_contains(request, "Faulted") || text_contains(request, "Fail") ||
           text_contains(request, "eventData") ||
           (text_contains(request, "errorCode") &&
            !text_contains(request, "\"errorCode\":\"NoError\""));
}

static void judge_request(struct bytes text, struct judgement *judgement) {
    json_t *request = payload_parse(text);
    struct bytes code = payload_text(request, "errorCode");
    struct bytes status = payload_text(request, "status");
    status = status.length > 0 ? status : payload_text(request, "connectorStatus");

    if (code.length > 0 && !text_is_name(code, "NoError")) {
        conclude(judgement, VERDICT_FAULTED, "", code);
    } else if (text_is(status, "Faulted")) {
        conclude(judgement, VERDICT_FAULTED, "", (struct bytes){0});
    } else if (text_ends_with(status, "Failed") || text_ends_with(status, "Failure")) {
        conclude(judgement, VERDICT_FAULTED, "", status); /* Of a firmware or a log's upload. */
    }

    const json_t *events = json_object_get(request, "eventData");
    for (size_t i = 0; i < json_array_size(events); i++) {
        judge_event(json_array_get(events, i), judgement);
    }
    json_decref(request);
}

bool verdict_reads_request(struct bytes method) {
    return text_ends_with(method, "StatusNotification") || text_is(method, "NotifyEvent");
}

void verdict_judge(const struct command *command, struct judgement *judgement_out) {
    judgement_out->verdict = VERDICT_OK;
    judgement_out->reason[0] = '\0';

    if (message_is_error(command->response)) {
        judge_error(command->response, VERDICT_ERROR, "", judgement_out);
    } else if (command->result_error.length > 0) {
        judge_error(command->result_error, VERDICT_REJECTED, "result rejected: ", judgement_out);
    } else if (command->response.length == 0) {
        judgement_out->verdict = command->is_unconfirmed ? VERDICT_SENT : VERDICT_UNANSWERED;
    } else if (may_refuse(command->response)) {
        judge_result(command->response, judgement_out);
    }

    if (verdict_reads_request(command->method) && may_tell_of_fault(command->request)) {
        judge_request(command->request, judgement_out);
    }
}
