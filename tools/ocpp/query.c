#include "tools/ocpp/query.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/cursor.h"

#include <bsd/stdlib.h>
#include <sys/param.h>

enum {
    DEFAULT_LIMIT = 50,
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
        {"limit", words->limit, &query->limit, 1, QUERY_MAX_LIMIT},
        {"offset", words->offset, &query->offset, 0, INT32_MAX},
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
        {"transaction id", words->transaction, &query->transaction_id},
        {"name", words->name, &query->name},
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

/* Moves past the next word of a list such as "a, b". The word may be empty. */
static struct bytes take_word(const char **list) {
    size_t length = strcspn(*list, ",");
    struct bytes word = text_trim((struct bytes){(const uint8_t *)*list, length});
    *list += length + ((*list)[length] == ',');
    return word;
}

static enum status parse_methods(const char *list, struct history_query *query,
                                 struct error *error) {
    enum status status = STATUS_OK;
    while (list != NULL && *list != '\0' && status == STATUS_OK) {
        struct bytes method = take_word(&list);
        status = method.length > 0 ? add_method(query, method, error) : STATUS_OK;
    }
    return status;
}

bool query_leaves_out(const struct history_query *query, struct bytes method) {
    for (const char *list = query->except; list != NULL && *list != '\0';) {
        if (bytes_equal(take_word(&list), method)) {
            return true;
        }
    }
    return false;
}

/* `choices` is a list too. A word's place in it is its bit in the set. */
static enum status parse_set(const char *what, const char *list, const char *choices,
                             uint32_t *set_out, struct error *error) {
    *set_out = 0;
    while (list != NULL && *list != '\0') {
        struct bytes word = take_word(&list);
        uint32_t found = 0;
        const char *rest = choices;
        for (uint32_t bit = 1; *rest != '\0'; bit <<= 1) {
            struct bytes choice = take_word(&rest);
            found |=
                choice.length == word.length && text_contains_in_any_case(choice, word) ? bit : 0;
        }

        if (found == 0 && word.length > 0) {
            return error_set(error, STATUS_INVALID, "%s is one of %s, not '%s'", what, choices,
                             text_excerpt(word).text);
        }
        *set_out |= found;
    }
    return STATUS_OK;
}

static enum status parse_switch(const char *what, const char *word, bool *is_on_out,
                                struct error *error) {
    uint32_t set = 0;
    enum status status = parse_set(what, word, "true, 1, false, 0", &set, error);
    *is_on_out = (set & 3) != 0;
    return status;
}

static enum status parse_fleet(const struct query_words *words, struct history_query *query,
                               struct error *error) {
    if (words->silent != NULL &&
        !moment_parse_span(bytes_of_text(words->silent), &query->silent_milliseconds)) {
        return error_set(error, STATUS_INVALID,
                         "silent is a length of time such as 30m, 1h or 2d, not '%s'",
                         text_excerpt(bytes_of_text(words->silent)).text);
    }

    uint32_t orders = 0;
    enum status status =
        parse_set("the order", words->sort, "health, name, heard, faults, errors, rejections",
                  &orders, error);
    if (status == STATUS_OK && __builtin_popcount(orders) > 1) {
        return error_set(error, STATUS_INVALID, "stations are sorted by one thing at a time");
    }
    query->order = orders == 0 ? ORDER_BY_HEALTH : (enum fleet_order)__builtin_ctz(orders);

    if (status == STATUS_OK) {
        status = parse_set("the health", words->health, "faulted, silent, errors, ok",
                           &query->healths, error);
    }
    if (status == STATUS_OK) {
        status = parse_switch("faulted", words->faulted, &query->wants_faulted, error);
    }
    return status == STATUS_OK ? parse_switch("reverse", words->reverse, &query->is_reversed, error)
                               : status;
}

/* Takes "now", "1h", "-1h" and "1h ago", and "+1h" for the future. */
static bool parse_relative(struct bytes text, int64_t now, int64_t *milliseconds_out) {
    bool is_future = text_starts_with(text, "+");
    int64_t span = 0;
    text = text_after(text, is_future || text_starts_with(text, "-"));
    text.length -= !is_future && text_ends_with(text, " ago") ? strlen(" ago") : 0;
    if (!text_is_name(text, "now") && !moment_parse_span(text, &span)) {
        return false;
    }

    *milliseconds_out = is_future ? MIN(now + span, MOMENT_END) : MAX(now - span, 0);
    return true;
}

/* Leaves the moment as it is if there is no word. */
static enum status parse_moment(const char *what, const char *word, int64_t now,
                                struct written_moment *moment, struct error *error) {
    struct bytes text = word != NULL ? text_trim(bytes_of_text(word)) : (struct bytes){0};
    if (word == NULL || parse_relative(text, now, &moment->milliseconds) ||
        moment_parse_written(text, moment, error) == STATUS_OK) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_INVALID,
                     "%s: '%s' is not an ISO 8601 time such as 2026-03-01 or 2026-03-01 14:30, nor "
                     "now, nor a time ago such as 1h or 7d",
                     what, text_excerpt(text).text);
}

static enum status parse_day(const struct query_words *words, int64_t now,
                             struct written_moment *day, struct error *error) {
    struct bytes text = bytes_of_text(words->day);
    if (words->from != NULL || words->to != NULL) {
        return error_set(error, STATUS_INVALID, "give either a day, or from and to");
    }

    bool is_yesterday = text_is_name(text, "yesterday");
    if (is_yesterday || text_is_name(text, "today")) {
        int64_t number = moment_day(zone_to_local(words->zone, now)) - is_yesterday;
        *day = (struct written_moment){number * DAY_MILLISECONDS, .is_date = true};
        return STATUS_OK;
    }
    return moment_parse_written(text, day, error) == STATUS_OK && day->is_date
               ? STATUS_OK
               : error_set(error, STATUS_INVALID,
                           "the day is a date such as 2026-03-01, today or yesterday, not '%s'",
                           text_excerpt(text).text);
}

static int64_t resolve(struct zone zone, struct written_moment moment) {
    return moment.has_zone ? moment.milliseconds
                           : MAX(zone_to_utc(zone, moment.milliseconds, 0), 0);
}

static enum status parse_range(const struct query_words *words, struct history_query *query,
                               struct error *error) {
    struct written_moment to = {query->now, .has_zone = true};
    struct written_moment from = to;
    enum status status = words->day != NULL ? parse_day(words, query->now, &to, error)
                                            : parse_moment("to", words->to, query->now, &to, error);
    from = words->day != NULL ? to : from;
    if (status == STATUS_OK) {
        status = parse_moment("from", words->from, query->now, &from, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    /* From a day's midnight to the same midnight can only mean that day. */
    bool is_one_day = from.is_date && to.is_date && from.milliseconds == to.milliseconds;
    to.milliseconds += is_one_day ? DAY_MILLISECONDS : 0;
    query->has_from = words->from != NULL || words->day != NULL;
    query->has_to = words->to != NULL || words->day != NULL;
    query->to = resolve(words->zone, to) - is_one_day;
    query->from = query->has_from ? resolve(words->zone, from)
                                  : MAX(query->to - DEFAULT_DAYS * DAY_MILLISECONDS, 0);

    if (query->from > query->to) {
        return error_set(error, STATUS_INVALID, "from (%s) is later than to (%s)",
                         moment_format(query->from).text, moment_format(query->to).text);
    }
    if (query->to - query->from > MAX_DAYS * DAY_MILLISECONDS) {
        return error_set(error, STATUS_INVALID, "from and to are more than 100 years apart");
    }
    return STATUS_OK;
}

enum status query_parse(const struct query_words *words, struct history_query *query,
                        struct error *error) {
    *query = (struct history_query){
        .now = moment_present(),
        .has_cursor = words->cursor != NULL,
        .except = words->except,
        .connector_id = NO_NUMBER,
        .evse_id = NO_NUMBER,
        .limit = words->transaction != NULL ? QUERY_MAX_LIMIT : DEFAULT_LIMIT,
        .has_limit = words->limit != NULL,
        .count_cap = DEFAULT_COUNT_CAP,
        .silent_milliseconds = NO_NUMBER,
    };

    enum status status = parse_names(words, query, error);
    if (status == STATUS_OK) {
        status = parse_numbers(words, query, error);
    }
    if (status == STATUS_OK) {
        status = parse_methods(words->method, query, error);
    }
    if (status == STATUS_OK) {
        status = parse_set("the outcome", words->outcome,
                           "ok, sent, unanswered, rejected, error, faulted, result, problem",
                           &query->outcomes, error);
    }
    if (status == STATUS_OK) {
        status = parse_fleet(words, query, error);
    }
    if (status == STATUS_OK) {
        status = parse_range(words, query, error);
    }
    return status == STATUS_OK && query->has_cursor
               ? cursor_decode(words->cursor, &query->cursor, error)
               : status;
}
