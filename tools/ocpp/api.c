#include "tools/ocpp/api.h"

#include "tools/common/moment.h"
#include "tools/ocpp/log_reader.h"

enum {
    SAMPLED_PARTITIONS = 1000,
    MOST_STATIONS = 24,
    MOST_PROBLEMS = 100,
};

bool api_set_parameter(struct api_request *request, const char *name, const char *value) {
    struct query_words *words = &request->words;
    const struct {
        const char *name;
        const char **word;
    } parameters[] = {
        {"station", &words->station},
        {"id", &words->message_id},
        {"transaction", &words->transaction},
        {"from", &words->from},
        {"to", &words->to},
        {"day", &words->day},
        {"method", &words->method},
        {"except", &words->except},
        {"outcome", &words->outcome},
        {"connector", &words->connector},
        {"evse", &words->evse},
        {"trigger_reason", &words->trigger_reason},
        {"limit", &words->limit},
        {"offset", &words->offset},
        {"cursor", &words->cursor},
        {"count_cap", &words->count_cap},
        {"name", &words->name},
        {"silent", &words->silent},
        {"faulted", &words->faulted},
        {"health", &words->health},
        {"sort", &words->sort},
        {"reverse", &words->reverse},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(parameters); i++) {
        if (strcmp(name, parameters[i].name) == 0) {
            /* A switch may stand alone, as in ?faulted. */
            bool is_switch =
                parameters[i].word == &words->faulted || parameters[i].word == &words->reverse;
            value = value == NULL && is_switch ? "true" : value;
            *parameters[i].word = value != NULL && value[0] != '\0' ? value : NULL;
            return true;
        }
    }
    return false;
}

static json_t *error_json(const char *message) {
    /* A message that was cut short may end inside a character. */
    size_t length = strlen(message);
    while (!wire_is_utf8((struct bytes){(const uint8_t *)message, length})) {
        length--;
    }
    return json_pack("{ss%}", "error", message, length);
}

enum web_code api_fail(enum web_code code, const char *message, struct history_answer *answer) {
    history_answer_free(answer);
    *answer = (struct history_answer){.wants_json = true, .json = error_json(message)};
    return code;
}

/* `missing` names a parameter that the question needs and lacks, or is NULL. */
static enum web_code ask(struct history_store *store, const struct query_words *words,
                         const char *missing, history_question *question,
                         struct history_answer *answer) {
    struct error error;
    struct history_query query;
    if (missing != NULL) {
        error_format(&error, "the parameter '%s' is missing", missing);
    }
    if (missing != NULL || query_parse(words, &query, &error) != STATUS_OK) {
        return api_fail(WEB_BAD_REQUEST, error.message, answer);
    }

    enum status status = question(store, &query, answer, &error);
    if (status != STATUS_OK) {
        return api_fail(status == STATUS_NOT_FOUND ? WEB_NOT_FOUND : WEB_UNAVAILABLE, error.message,
                        answer);
    }
    return WEB_OK;
}

static const char *missing_station(const struct api_request *request) {
    return request->words.station == NULL ? "station" : NULL;
}

enum web_code api_history(struct history_store *store, const struct api_request *request,
                          struct api_result *result) {
    return ask(store, &request->words, missing_station(request), question_history, &result->answer);
}

enum web_code api_lookup(struct history_store *store, const struct api_request *request,
                         struct api_result *result) {
    const char *missing = request->words.message_id == NULL ? "id" : NULL;
    return ask(store, &request->words, missing, question_lookup, &result->answer);
}

enum web_code api_fleet(struct history_store *store, const struct api_request *request,
                        struct api_result *result) {
    return ask(store, &request->words, NULL, question_stations, &result->answer);
}

enum web_code api_transactions(struct history_store *store, const struct api_request *request,
                               struct api_result *result) {
    return ask(store, &request->words, missing_station(request), question_transactions,
               &result->answer);
}

enum web_code api_transaction(struct history_store *store, const struct api_request *request,
                              struct api_result *result) {
    const char *missing =
        request->words.transaction == NULL ? "transaction" : missing_station(request);
    return ask(store, &request->words, missing, question_transaction, &result->answer);
}

enum web_code api_stations(struct history_store *store, const struct api_request *request,
                           struct api_result *result) {
    (void)request;
    struct fleet fleet = {0};
    struct error error;
    if (fleet_read_names(store, SAMPLED_PARTITIONS, &fleet, &error) != STATUS_OK) {
        fleet_free(&fleet);
        return api_fail(WEB_UNAVAILABLE, error.message, &result->answer);
    }

    json_t *last_days = json_object();
    for (size_t i = 0; i < fleet_size(&fleet) && i < MOST_STATIONS; i++) {
        const struct fleet_station *station = fleet_station_at(&fleet, i);
        json_t *key = json_stringn((const char *)station->name.data, station->name.length);
        json_object_set_new(last_days, json_string_value(key),
                            json_string(moment_format_day(moment_day(station->last_command)).text));
        json_decref(key);
    }
    result->answer.json = json_pack("{so}", "stations", last_days);
    fleet_free(&fleet);
    return WEB_OK;
}

static void add_problem(void *context, const char *source, uint64_t line, const char *reason) {
    (void)source;
    json_t *problems = context;
    if (json_array_size(problems) < MOST_PROBLEMS) {
        json_t *problem = error_json(reason);
        json_object_set_new(problem, "line", json_integer((json_int_t)line));
        json_array_append_new(problems, problem);
    }
}

static enum web_code import_body(struct importer *importer, struct log_reader *reader,
                                 struct bytes body, json_t *problems, struct api_result *result) {
    struct error error;
    enum status status = log_reader_feed(reader, body, true, &error);
    if (status == STATUS_OK) {
        status = log_reader_check_format(reader, &error);
    }
    if (status == STATUS_OK) {
        status = importer_settle(importer, &error);
    }
    if (status != STATUS_OK) {
        bool is_unreadable = status == STATUS_INVALID && !importer_has_failed(importer);
        return api_fail(is_unreadable ? WEB_BAD_REQUEST : WEB_UNAVAILABLE, error.message,
                        &result->answer);
    }

    struct import_counts counts = result->imported = importer_counts(importer);
    result->answer.json =
        json_pack("{sI sI sI sI sO}", "calls", (json_int_t)counts.calls, "responses",
                  (json_int_t)counts.responses, "unmatched", (json_int_t)counts.unmatched,
                  "bad_lines", (json_int_t)counts.bad_lines, "problems", problems);
    return counts.bad_lines == 0 ? WEB_OK : WEB_UNPROCESSABLE;
}

enum web_code api_frames(struct history_store *store, const struct api_request *request,
                         struct api_result *result) {
    json_t *problems = json_array();
    struct import_options options = {import_order_of_present(), add_problem, problems};
    struct record_layout layout = {.station = request->words.station, .is_time_optional = true};
    struct importer *importer = importer_create(store, options);
    struct log_reader *reader = log_reader_create(&layout, "", (struct log_position){0}, importer);

    enum web_code code = importer == NULL || reader == NULL
                             ? api_fail(WEB_UNAVAILABLE, "out of memory", &result->answer)
                             : import_body(importer, reader, request->body, problems, result);

    /* A failure may have left writes open, and the next request must not inherit them. */
    struct error ignored;
    cluster_drain(store->cluster, &ignored);
    log_reader_free(reader);
    importer_free(importer);
    json_decref(problems);
    return code;
}
