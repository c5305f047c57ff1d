/* The measurements of one run: gathered, shown as a progress line, and printed at the end. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "base/buffer.h"
#include "base/status.h"
#include "bench/histogram.h"

struct report_options {
    const char *workload;
    int64_t interval_milliseconds;
    bool as_json;
};

struct tally {
    struct histogram latency_microseconds; /* Of the requests that succeeded. */
    struct buffer interval_counts;         /* A uint64_t for each whole interval. */
    uint64_t counted_in_intervals;
};

/* It is large. Start with zeros and the options. Times are the steady clock's. */
struct report {
    struct report_options options;
    struct tally writes;
    struct tally reads;
    uint64_t rows_read;
    uint64_t paged_read_count; /* Reads whose further pages were not fetched. */
    uint64_t unsent_count;     /* At a fixed rate: due within the run, but never sent. */
    uint64_t error_count;
    struct error first_error;

    bool has_verified;
    uint64_t verified_count;
    uint64_t missing_count; /* Acknowledged writes that were absent or different. */

    /* In-process runs only. */
    const char *store;
    double settle_seconds;
    uint64_t stored_bytes;

    bool shows_progress;
    int64_t start_microseconds;
    int64_t interval_end_microseconds;
    double seconds;
    double cpu_seconds;
};

void report_start(struct report *report, int64_t now_microseconds);

/* Call often, and before recording what has happened by now. */
void report_advance(struct report *report, int64_t now_microseconds);

void report_add_errors(struct report *report, uint64_t count, const struct error *error);

void report_stop(struct report *report, int64_t now_microseconds);

/*
 * Ends a run whose outcome was `status`: prints what was measured and what went wrong, frees the
 * report's memory, and returns the exit status for the process.
 */
int report_finish(struct report *report, enum status status, const struct error *error);

#endif
