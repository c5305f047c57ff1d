/* What a benchmark of a table found: as text, as JSON, and as a page that is made from that JSON.
 */
#ifndef BENCH_TABLE_RESULTS_H
#define BENCH_TABLE_RESULTS_H

#include "bench/table/table.h"

/* Of reads and writes together. */
struct load_point {
    double per_second;
    double p50_milliseconds;
    double p99_milliseconds;
};

/* It is large. Start with zeros. */
struct server_results {
    char address[288];
    char version[160];
    struct report report;
    struct histogram statement_latencies[MIX_MOST_STATEMENTS + 1];
    struct load_point steps[TABLE_MOST_LOAD_STEPS];
    size_t step_count;
};

struct load_point results_load_of(const struct report *report);

/* Prints and saves those of the servers that got so far. False if anything went wrong. */
bool results_publish(const struct table_options *options, const struct table_mix *mix,
                     const struct server_results *servers);

#endif
