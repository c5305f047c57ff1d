/* The JSON API, apart from HTTP itself. */
#ifndef TOOLS_OCPP_API_H
#define TOOLS_OCPP_API_H

#include "tools/ocpp/answer.h"
#include "tools/ocpp/http_server.h"
#include "tools/ocpp/importer.h"

struct api_request {
    struct query_words words;
    struct bytes body;
};

/* A call gets zeros, but for `answer.wants_json`. */
struct api_result {
    struct history_answer answer;
    struct import_counts imported;
};

/* Sets the answer's JSON, unless memory runs out. */
typedef enum web_code api_call(struct history_store *store, const struct api_request *request,
                               struct api_result *result);

api_call api_history;
api_call api_lookup;
api_call api_fleet;
api_call api_transactions;
api_call api_transaction;

/* Some stations, each with a day on which it has commands. It needs no backfill. */
api_call api_stations;

/* Imports the body, and answers once it is stored. */
api_call api_frames;

/* Sets the word of this parameter, unless the value is empty. False for an unknown name. */
bool api_set_parameter(struct api_request *request, const char *name, const char *value);

/* Makes the answer {"error": message}, and yields the code. */
enum web_code api_fail(enum web_code code, const char *message, struct history_answer *answer);

#endif
