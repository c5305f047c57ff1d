/* What a reader asks for, from the same words on the command line and in a URL. */
#ifndef TOOLS_OCPP_QUERY_H
#define TOOLS_OCPP_QUERY_H

#include "tools/common/zone.h"
#include "tools/ocpp/fleet.h"
#include "tools/ocpp/verdict.h"

enum {
    QUERY_MAX_METHODS = 64,
    QUERY_MAX_LIMIT = 1000,
    QUERY_MAX_COUNT_CAP = 100000,

    /* Bits of `outcomes`, after one for each verdict. */
    OUTCOME_RESULT = VERDICT_COUNT,
    OUTCOME_PROBLEM,
};

enum fleet_order {
    ORDER_BY_HEALTH,
    ORDER_BY_NAME,
    ORDER_BY_HEARD,
    ORDER_BY_FAULTS,
    ORDER_BY_ERRORS,
    ORDER_BY_REJECTIONS,
};

/* NULL stands for the default. */
struct query_words {
    const char *station;
    const char *message_id;
    const char *transaction;
    const char *from;
    const char *to;
    const char *day;
    const char *method;
    const char *except;
    const char *outcome;
    const char *connector;
    const char *evse;
    const char *trigger_reason;
    const char *limit;
    const char *offset;
    const char *cursor;
    const char *count_cap;

    const char *name;
    const char *silent;
    const char *faulted;
    const char *health;
    const char *sort;
    const char *reverse;

    struct zone zone; /* Of times that name none. */
};

/* Borrows the words. An empty text, an empty set or NO_NUMBER matches all. */
struct history_query {
    struct bytes station;
    struct bytes message_id;
    struct bytes transaction_id;

    int64_t now;
    int64_t from; /* Both are included. */
    int64_t to;
    bool has_from; /* As opposed to the default. */
    bool has_to;
    bool has_cursor;
    struct command_position cursor; /* The last row that was sent. */

    struct bytes methods[QUERY_MAX_METHODS];
    size_t method_count;
    const char *except; /* A list of methods, or NULL. */
    uint32_t outcomes;
    int32_t connector_id;
    int32_t evse_id;
    struct bytes trigger_reason;

    int32_t limit;
    bool has_limit; /* Without one, lists of stations and of charges are whole. */
    int32_t offset;
    int32_t count_cap; /* Never below the limit, since a page's own rows are counted anyway. */

    struct bytes name; /* Part of a station's. */
    int64_t silent_milliseconds;
    bool wants_faulted;
    uint32_t healths; /* A bit for each enum health. */
    enum fleet_order order;
    bool is_reversed;
};

enum status query_parse(const struct query_words *words, struct history_query *query,
                        struct error *error);

bool query_leaves_out(const struct history_query *query, struct bytes method);

/* Whether the item at this place in a list of stations or charges is on the page. */
static inline bool query_shows(const struct history_query *query, size_t place) {
    size_t first = (size_t)query->offset;
    return place >= first && (!query->has_limit || place - first < (size_t)query->limit);
}

#endif
