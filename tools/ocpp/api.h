/*
 * The JSON API, apart from HTTP itself. Each call sets *answer_out, which the caller owns and which
 * is NULL only if memory ran out, and returns the HTTP status.
 */
#ifndef TOOLS_OCPP_API_H
#define TOOLS_OCPP_API_H

#include "tools/ocpp/query.h"
#include "tools/ocpp/store.h"

#include <jansson.h>

struct api_request {
    struct query_words words;
    struct bytes body;
};

typedef unsigned api_call(struct history_store *store, const struct api_request *request,
                          json_t **answer_out);

api_call api_history;
api_call api_lookup;

/* Some stations, each with a day on which it has commands, as a place to start. */
api_call api_stations;

/* Imports the body, and answers once it is stored. */
api_call api_frames;

/* Sets the word of this parameter, unless the value is empty. False for an unknown name. */
bool api_set_parameter(struct api_request *request, const char *name, const char *value);

/* {"error": message} */
json_t *api_error(const char *message);

#endif
