#include "tools/ocpp/api.h"

#include "tools/common/moment.h"
#include "tools/ocpp/importer.h"
#include "tools/ocpp/render.h"

#include <microhttpd.h>

enum {
    SAMPLED_PARTITIONS = 1000,
    MOST_STATIONS = 24,
    MOST_PROBLEMS = 100,
};

typedef enum status page_reader(struct history_store *store, const struct history_query *query,
                                struct history_page *page, struct error *error);

bool api_set_parameter(struct api_request *request, const char *name, const char *value) {
    struct query_words *words = &request->words;
    const struct {
        const char *name;
        const char **word;
    } parameters[] = {
        {"station", &words->station},     {"id", &words->message_id},
        {"from", &words->from},           {"to", &words->to},
        {"method", &words->method},       {"connector", &words->connector},
        {"evse", &words->evse},           {"trigger_reason", &words->trigger_reason},
        {"limit", &words->limit},         {"cursor", &words->cursor},
        {"count_cap", &words->count_cap},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(parameters); i++) {
        if (strcmp(name, parameters[i].name) == 0) {
            *parameters[i].word = value != NULL && value[0] != '\0' ? value : NULL;
            return true;
        }
    }
    return false;
}

json_t *api_error(const char *message) {
    /* A message that was cut short may end inside a character. */
    size_t length = strlen(message);
    while (!wire_is_utf8((struct bytes){(const uint8_t *)message, length})) {
        length--;
    }
    return json_pack("{ss%}", "error", message, length);
}

static unsigned fail(unsigned code, const char *message, json_t **answer_out) {
    *answer_out = api_error(message);
    return code;
}

static unsigned answer_page(struct history_store *store, const struct query_words *words,
                            page_reader *read, json_t **answer_out) {
    struct error error;
    struct history_query query;
    if (query_parse(words, &query, &error) != STATUS_OK) {
        return fail(MHD_HTTP_BAD_REQUEST, error.message, answer_out);
    }

    struct history_page page = {0};
    enum status status = read(store, &query, &page, &error);
    *answer_out = status == STATUS_OK ? render_json(&page) : api_error(error.message);
    page_free(&page);
    return status == STATUS_OK ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

unsigned api_history(struct history_store *store, const struct api_request *request,
                     json_t **answer_out) {
    return request->words.station == NULL
               ? fail(MHD_HTTP_BAD_REQUEST, "the parameter 'station' is missing", answer_out)
               : answer_page(store, &request->words, page_read_history, answer_out);
}

unsigned api_lookup(struct history_store *store, const struct api_request *request,
                    json_t **answer_out) {
    return request->words.message_id == NULL
               ? fail(MHD_HTTP_BAD_REQUEST, "the parameter 'id' is missing", answer_out)
               : answer_page(store, &request->words, page_read_lookup, answer_out);
}

unsigned api_stations(struct history_store *store, const struct api_request *request,
                      json_t **answer_out) {
    (void)request;
    const struct wire_value limit[] = {VALUE_INT(SAMPLED_PARTITIONS)};
    struct response rows;
    struct error error;
    if (cluster_call(store->cluster, STORE_REQUEST(store, SELECT_STATIONS, limit), &rows, &error) !=
        STATUS_OK) {
        return fail(MHD_HTTP_SERVICE_UNAVAILABLE, error.message, answer_out);
    }

    json_t *last_days = json_object();
    for (uint32_t i = 0; i < rows.row_count; i++) {
        struct bytes station = response_take_bytes(&rows);
        int64_t day = (uint32_t)response_take_integer(&rows, 0) - DATE_EPOCH_DAY;
        struct moment_text text = moment_format_day(day);

        const char *name = (const char *)station.data;
        const char *known = json_string_value(json_object_getn(last_days, name, station.length));
        if (known != NULL ? strcmp(text.text, known) > 0
                          : json_object_size(last_days) < MOST_STATIONS) {
            json_object_setn_new(last_days, name, station.length, json_string(text.text));
        }
    }
    *answer_out = json_pack("{so}", "stations", last_days);
    return MHD_HTTP_OK;
}

static void add_problem(void *context, uint64_t line, const char *reason) {
    json_t *problems = context;
    if (json_array_size(problems) < MOST_PROBLEMS) {
        json_t *problem = api_error(reason);
        json_object_set_new(problem, "line", json_integer((json_int_t)line));
        json_array_append_new(problems, problem);
    }
}

static unsigned import_body(struct importer *importer, struct bytes body, json_t *problems,
                            json_t **answer_out) {
    struct error error;
    enum status status = importer_feed(importer, body, &error);
    if (status == STATUS_OK) {
        status = importer_finish(importer, &error);
    }

    struct import_counts counts = importer_counts(importer);
    if (status != STATUS_OK) {
        bool is_unreadable = status == STATUS_INVALID && counts.frames == 0;
        return fail(is_unreadable ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_SERVICE_UNAVAILABLE,
                    error.message, answer_out);
    }

    *answer_out = json_pack("{sI sI sI sI sO}", "calls", (json_int_t)counts.calls, "responses",
                            (json_int_t)counts.responses, "unmatched", (json_int_t)counts.unmatched,
                            "bad_lines", (json_int_t)counts.bad_lines, "problems", problems);
    return counts.bad_lines == 0 ? MHD_HTTP_OK : MHD_HTTP_UNPROCESSABLE_CONTENT;
}

unsigned api_frames(struct history_store *store, const struct api_request *request,
                    json_t **answer_out) {
    json_t *problems = json_array();
    struct import_options options = {RECORD_LAYOUT_DEFAULT, add_problem, problems};
    options.layout.is_time_optional = true;

    struct importer *importer = importer_create(store, options);
    unsigned code = importer == NULL
                        ? fail(MHD_HTTP_SERVICE_UNAVAILABLE, "out of memory", answer_out)
                        : import_body(importer, request->body, problems, answer_out);

    /* A failure may have left writes open, and the next request must not inherit them. */
    struct error ignored;
    cluster_drain(store->cluster, &ignored);
    importer_free(importer);
    json_decref(problems);
    return code;
}
