/* What `ocpp serve` tells Prometheus. Any thread may count. */
#ifndef TOOLS_OCPP_WEB_METRICS_H
#define TOOLS_OCPP_WEB_METRICS_H

#include "tools/ocpp/fleet.h"
#include "tools/ocpp/http_server.h"
#include "tools/ocpp/importer.h"

/* Start with zeros. */
struct web_metrics {
    _Atomic uint64_t answered; /* Requests to the API, by how they ended. */
    _Atomic uint64_t refused;
    _Atomic uint64_t failed;
    _Atomic uint64_t milliseconds;

    _Atomic uint64_t calls;
    _Atomic uint64_t responses;
    _Atomic uint64_t unmatched;
    _Atomic uint64_t bad_lines;
};

void web_metrics_count_request(struct web_metrics *metrics, enum web_code code,
                               int64_t milliseconds);
void web_metrics_count_import(struct web_metrics *metrics, struct import_counts counts);

/* `fleet` is NULL if the database does not answer. */
void web_metrics_append(const struct web_metrics *metrics, const struct fleet *fleet,
                        struct buffer *out);

#endif
