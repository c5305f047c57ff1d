/* The flags that the built-in workloads and `bench table` share. */
#ifndef CLI_BENCH_FLAGS_H
#define CLI_BENCH_FLAGS_H

#include "bench/remote.h"
#include "cli/cluster_flags.h"

struct bench_flags {
    struct remote server;
    struct remote_options remote; /* Complete after bench_flags_open, but for `in_flight`. */
    struct report_options report;
    int consistency;
    int64_t seconds;
    int64_t count;
    int64_t ttl_seconds;
    int64_t seed;
    bool verifies;
};

#define BENCH_FLAGS_DEFAULT                                                                        \
    ((struct bench_flags){.server = REMOTE_DEFAULT,                                                \
                          .remote.pipeline.connection_count = 4,                                   \
                          .report.interval_milliseconds = 1000})

/* clang-format off */
#define BENCH_FLAGS(flags)                                                                         \
    {"duration", "SECONDS", "stop after this long (default 10, unless --count is given)",          \
     .number = &(flags)->seconds, .minimum = 1, .maximum = 10000000},                              \
    {"count", "N", "stop after this many requests", .number = &(flags)->count, .minimum = 1,       \
     .maximum = INT64_C(1000000000000)},                                                           \
    {"connections", "N", "connections to open",                                                    \
     .number = &(flags)->remote.pipeline.connection_count, .minimum = 1, .maximum = 50000},        \
    {"in-flight", "N", "requests open on each (default 256; 16 for batches, or reads alone)",      \
     .number = &(flags)->remote.pipeline.in_flight, .minimum = 1, .maximum = CLIENT_MAX_STREAMS},  \
    {"rate", "N", "send N requests a second, and time each from when it was due",                  \
     .number = &(flags)->remote.rate, .minimum = 1, .maximum = 100000000},                         \
    {"consistency", NULL, "how many replicas must answer", .choice = &(flags)->consistency,        \
     .choices = consistency_choices},                                                              \
    {"ttl", "SECONDS", "write with this TTL, not the table's", .number = &(flags)->ttl_seconds,    \
     .minimum = 1, .maximum = MAX_TTL_SECONDS},                                                    \
    {"seed", "N", "decides the data (default: from the clock)", .number = &(flags)->seed,          \
     .minimum = 1, .maximum = INT64_MAX},                                                          \
    {"verify", NULL, "afterwards, read back every acknowledged write",                             \
     .is_set = &(flags)->verifies},                                                                \
    {"json", NULL, "print the results as JSON", .is_set = &(flags)->report.as_json},               \
    {"interval", "MS", "the step of the progress line and of the JSON's rates",                    \
     .number = &(flags)->report.interval_milliseconds, .minimum = 10, .maximum = 3600000}
/* clang-format on */

/* Call after options_parse. Fills in the defaults, or exits after naming a mistake. */
void bench_flags_open(const struct command_line *line, struct bench_flags *flags);

#endif
