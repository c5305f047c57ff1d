/* stationdb bench table: a benchmark of a copy of the user's own table, on one server or two. */
#ifndef BENCH_TABLE_TABLE_H
#define BENCH_TABLE_TABLE_H

#include "bench/remote.h"
#include "bench/table/mix.h"

enum {
    TABLE_MOST_SERVERS = 2,
    TABLE_MOST_LOAD_STEPS = 10,
};

struct table_options {
    struct table_name name;
    struct bytes schema; /* CQL, or no data at all to ask the first server. */
    struct endpoint servers[TABLE_MOST_SERVERS];
    size_t server_count;

    struct remote_options remote; /* Without an endpoint. An `in_flight` of 0 follows the mix. */
    struct row_options rows;
    struct mix_options mix;
    struct report_options report;
    int64_t count;
    int64_t seconds;
    int64_t fill_rows; /* Negative to follow the mix. */
    int64_t warm_up_seconds;
    int64_t load_steps;
    const char *report_path; /* Or NULL. */
};

/* Prints the results and what went wrong, and returns the exit status for the process. */
int table_bench_run(const struct table_options *options);

#endif
