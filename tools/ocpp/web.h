/* Serves the page, the API, /health and /metrics. */
#ifndef TOOLS_OCPP_WEB_H
#define TOOLS_OCPP_WEB_H

#include "io/socket.h"
#include "tools/ocpp/store.h"

struct web;

struct web_options {
    union socket_address address;
    const char *token; /* NULL for none. It outlives the server. */
    struct store_options store;
};

/* The caller owns *web_out. A port of 0 in the options is replaced by the one chosen. */
enum status web_start(struct web_options *options, struct web **web_out, struct error *error);

/* Accepts NULL. Waits for the requests that are running. */
void web_stop(struct web *web);

#endif
