/* The finer filters of a search, which the client applies to each row. */
#ifndef TOOLS_OCPP_FILTER_H
#define TOOLS_OCPP_FILTER_H

#include "tools/ocpp/charges.h"
#include "tools/ocpp/query.h"

struct history_filter {
    const struct history_query *query;
    const struct charge_list
        *charges;                /* The station's, if history_filter_needs_charges. Never NULL. */
    const struct charge *charge; /* The one of them that is asked for, or NULL. */
};

bool history_filter_needs_charges(const struct history_query *query);

/* The statement that reads as much of this method's rows as history_filter_matches needs. */
enum store_statement history_filter_statement(const struct history_filter *filter,
                                              struct bytes method);

bool history_filter_matches(const struct history_filter *filter, const struct command *command);

#endif
