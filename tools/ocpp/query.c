#include "tools/ocpp/query.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/cursor.h"

#include <bsd/stdlib.h>

enum {
    DEFAULT_LIMIT = 50,
    MAX_LIMIT = 1000,
    DEFAULT_COUNT_CAP = 10000,
    DEFAULT_DAYS = 90,
    MAX_DAYS = 36600,
};

static enum status parse_numbers(const struct query_words *words, struct history_query *query,
                                 struct error *error) {
    const struct {
        const char *name;
        const char *word;
        int32_t *target;
        int32_t minimum;
        int32_t maximum;
    } numbers[] = {
        {"connector", words->connector, &query->connector_id, 0, INT32_MAX},
        {"EVSE", words->evse, &query->evse_id, 0, INT32_MAX},
        {"limit", words->limit, &query->limit, 1, MAX_LIMIT},
        {"count cap", words->count_cap, &query->count_cap, 0, QUERY_MAX_COUNT_CAP},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        const char *problem = NULL;
        if (numbers[i].word != NULL) {
            *numbers[i].target = (int32_t)strtonum(numbers[i].word, numbers[i].minimum,
                                                   numbers[i].maximum, &problem);
        }
        if (problem != NULL) {
            return error_set(error, STATUS_INVALID,
                             "the %s is a whole number from %d to %d, not '%s'", numbers[i].name,
                             numbers[i].minimum, numbers[i].maximum,
                             text_excerpt(bytes_of_text(numbers[i].word)).text);
        }
    }

    query->count_cap = query->count_cap > query->limit ? query->count_cap : query->limit;
    return STATUS_OK;
}

static enum status parse_names(const struct query_words *words, struct history_query *query,
                               struct error *error) {
    const struct {
        const char *name;
        const char *word;
        struct bytes *target;
    } names[] = {
        {"station", words->station, &query->station},
        {"message id", words->message_id, &query->message_id},
        {"trigger reason", words->trigger_reason, &query->trigger_reason},
    };

    enum status status = STATUS_OK;
    for (size_t i = 0; i < ARRAY_LENGTH(names) && status == STATUS_OK; i++) {
        if (names[i].word != NULL) {
            /* An id is stored as it was sent, spaces and all. */
            struct bytes text = bytes_of_text(names[i].word);
            *names[i].target = names[i].target == &query->message_id ? text : text_trim(text);
            status = message_check_name(*names[i].target, names[i].name, error);
        }
    }
    return status;
}

static enum status add_method(struct history_query *query, struct bytes method,
                              struct error *error) {
    for (size_t i = 0; i < query->method_count; i++) {
        if (bytes_equal(query->methods[i], method)) {
            return STATUS_OK;
        }
    }
    if (query->method_count == QUERY_MAX_METHODS) {
        return error_set(error, STATUS_INVALID, "more than %d methods are named",
                         QUERY_MAX_METHODS);
    }

    query->methods[query->method_count++] = method;
    return message_check_name(method, "method", error);
}

static enum status parse_methods(const char *list, struct history_query *query,
                                 struct error *error) {
    enum status status = STATUS_OK;
    while (list != NULL && *list != '\0' && status == STATUS_OK) {
        size_t length = strcspn(list, ",");
        struct bytes method = text_trim((struct bytes){(const uint8_t *)list, length});
        status = method.length > 0 ? add_method(query, method, error) : STATUS_OK;
        list += length + (list[length] == ',');
    }
    return status;
}

static enum status parse_range(const struct query_words *words, struct history_query *query,
                               struct error *error) {
    int64_t to = moment_present();
    if (words->to != NULL && moment_parse(bytes_of_text(words->to), &to, error) != STATUS_OK) {
        return error_wrap(error, STATUS_INVALID, "to");
    }

    int64_t span = DEFAULT_DAYS * DAY_MILLISECONDS;
    query->from = to > span ? to - span : 0;
    if (words->from != NULL &&
        moment_parse(bytes_of_text(words->from), &query->from, error) != STATUS_OK) {
        return error_wrap(error, STATUS_INVALID, "from");
    }

    if (query->from > to) {
        return error_set(error, STATUS_INVALID, "from (%s) is later than to (%s)",
                         moment_format(query->from).text, moment_format(to).text);
    }
    if (to - query->from > MAX_DAYS * DAY_MILLISECONDS) {
        return error_set(error, STATUS_INVALID, "from and to are more than 100 years apart");
    }
    query->start = position_before(to + 1);
    return STATUS_OK;
}

static enum status parse_cursor(const char *word, struct history_query *query,
                                struct error *error) {
    if (word == NULL) {
        return STATUS_OK;
    }

    struct command_position last;
    enum status status = cursor_decode(word, &last, error);
    if (status == STATUS_OK && position_compare(&last, &query->start) < 0) {
        query->start = last;
    }
    return status;
}

enum status query_parse(const struct query_words *words, struct history_query *query,
                        struct error *error) {
    *query = (struct history_query){
        .connector_id = NO_NUMBER,
        .evse_id = NO_NUMBER,
        .limit = DEFAULT_LIMIT,
        .count_cap = DEFAULT_COUNT_CAP,
    };

    enum status status = parse_names(words, query, error);
    if (status == STATUS_OK) {
        status = parse_numbers(words, query, error);
    }
    if (status == STATUS_OK) {
        status = parse_methods(words->method, query, error);
    }
    if (status == STATUS_OK) {
        status = parse_range(words, query, error);
    }
    return status == STATUS_OK ? parse_cursor(words->cursor, query, error) : status;
}
