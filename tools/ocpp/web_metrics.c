#include "tools/ocpp/web_metrics.h"

#include <inttypes.h>

#define PREFIX "stationdb_ocpp_"

void web_metrics_count_request(struct web_metrics *metrics, enum web_code code,
                               int64_t milliseconds) {
    metrics->answered += code < WEB_BAD_REQUEST;
    metrics->refused += code >= WEB_BAD_REQUEST && code < WEB_UNAVAILABLE;
    metrics->failed += code >= WEB_UNAVAILABLE;
    metrics->milliseconds += (uint64_t)milliseconds;
}

void web_metrics_count_import(struct web_metrics *metrics, struct import_counts counts) {
    metrics->calls += counts.calls;
    metrics->responses += counts.responses;
    metrics->unmatched += counts.unmatched;
    metrics->bad_lines += counts.bad_lines;
}

static void append_heading(struct buffer *out, const char *name, const char *help) {
    buffer_append_format(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name,
                         strstr(name, "_total") != NULL ? "counter" : "gauge");
}

/* A metric with one label, and a value for each of that label's `count` words. */
static void append_family(struct buffer *out, const char *name, const char *help, const char *label,
                          const char *const *words, const uint64_t *values, size_t count) {
    append_heading(out, name, help);
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(out, PREFIX "%s{%s=\"%s\"} %" PRIu64 "\n", name, label, words[i],
                             values[i]);
    }
}

static void append_fleet(const struct fleet *fleet, struct buffer *out) {
    static const char *const verdicts[] = {"faulted", "error", "rejected"};
    uint64_t healths[HEALTH_COUNT] = {0};
    uint64_t problems[ARRAY_LENGTH(verdicts)] = {0};
    for (size_t i = 0; i < fleet_size(fleet); i++) {
        const struct fleet_station *station = fleet_station_at(fleet, i);
        healths[station->health]++;
        problems[0] += (uint64_t)station->faults;
        problems[1] += (uint64_t)station->errors;
        problems[2] += (uint64_t)station->rejections;
    }

    append_family(out, "stations", "Stations, by their health.", "health", health_names, healths,
                  HEALTH_COUNT);
    append_family(out, "problems", "Commands of the last day that went wrong.", "verdict", verdicts,
                  problems, ARRAY_LENGTH(verdicts));
}

void web_metrics_append(const struct web_metrics *metrics, const struct fleet *fleet,
                        struct buffer *out) {
    append_heading(out, "database_up", "1 if the database answers.");
    buffer_append_format(out, PREFIX "database_up %d\n", fleet != NULL);

    static const char *const results[] = {"answered", "refused", "failed"};
    const uint64_t requests[] = {metrics->answered, metrics->refused, metrics->failed};
    append_family(out, "requests_total", "Requests to the API.", "result", results, requests,
                  ARRAY_LENGTH(results));
    append_heading(out, "request_seconds_total", "The time that those requests took.");
    buffer_append_format(out, PREFIX "request_seconds_total %.3f\n",
                         (double)metrics->milliseconds / 1000);

    static const char *const kinds[] = {"call", "response", "unmatched", "bad"};
    const uint64_t records[] = {metrics->calls, metrics->responses, metrics->unmatched,
                                metrics->bad_lines};
    append_family(out, "posted_records_total", "Records that were posted to /api/frames.", "kind",
                  kinds, records, ARRAY_LENGTH(kinds));

    if (fleet != NULL) {
        append_fleet(fleet, out);
    }
}
