/* Runs a workload against any CQL server. */
#ifndef BENCH_REMOTE_H
#define BENCH_REMOTE_H

#include "bench/pipeline.h"
#include "bench/report.h"
#include "bench/statements.h"

enum {
    DEFAULT_WRITES_IN_FLIGHT = 256,
    DEFAULT_READS_IN_FLIGHT = 16,
};

struct remote_options {
    struct pipeline_options pipeline;
    /*
     * Requests a second, or 0 for as many as the server takes. At a fixed rate latency counts from
     * when a request was due, so a stall is charged to every request that it held up.
     */
    int64_t rate;
    enum consistency consistency;
    int64_t batch_rows; /* Above 1, each write is a batch of so many. */
    enum batch_type batch_type;
};

/*
 * Requests that fail are counted in the report. If the server goes away during a run that
 * verifies, this waits for it to come back and checks what it had acknowledged.
 */
enum status remote_measure(const struct remote_options *options,
                           const struct workload_options *workload, struct statements *statements,
                           struct report *report, struct error *error);

#endif
