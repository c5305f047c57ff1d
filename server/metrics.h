/* The server's figures in Prometheus's text format. */
#ifndef SERVER_METRICS_H
#define SERVER_METRICS_H

#include "server/state.h"

/* Test `out->failed` afterwards. */
void metrics_append(const struct server *server, struct buffer *out);

#endif
