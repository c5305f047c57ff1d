/* What a reader asks for, from the same words on the command line and in a URL. */
#ifndef TOOLS_OCPP_QUERY_H
#define TOOLS_OCPP_QUERY_H

#include "tools/ocpp/command.h"

enum {
    QUERY_MAX_METHODS = 64,
    QUERY_MAX_COUNT_CAP = 100000,
};

/* NULL stands for the default. */
struct query_words {
    const char *station;
    const char *message_id;
    const char *from;
    const char *to;
    const char *method;
    const char *connector;
    const char *evse;
    const char *trigger_reason;
    const char *limit;
    const char *cursor;
    const char *count_cap;
};

/* Borrows the words. An empty text or NO_NUMBER matches all. */
struct history_query {
    struct bytes station;
    struct bytes message_id;

    int64_t from; /* Inclusive. */
    struct command_position
        start; /* Only older commands count. Stands for both `to` and the cursor. */
    struct bytes methods[QUERY_MAX_METHODS];
    size_t method_count;

    int32_t connector_id;
    int32_t evse_id;
    struct bytes trigger_reason;

    int32_t limit;
    int32_t count_cap; /* Never below the limit, since a page's own rows are counted anyway. */
};

enum status query_parse(const struct query_words *words, struct history_query *query,
                        struct error *error);

#endif
