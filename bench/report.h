/* The measurements of one run: gathered, shown as a progress line, and printed at the end. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "base/buffer.h"
#include "base/status.h"
#include "bench/histogram.h"

#include <jansson.h>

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
    struct histogram *statement_latencies; /* Or NULL. One for each statement. */
    uint64_t issued_write_count;           /* In rows. */
    uint64_t prepared_again_count;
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

void report_free(struct report *report);

/* Whether this process was busy nearly all the time, so that the server may be faster. */
bool report_was_driver_limit(const struct report *report);

/* The caller owns it. NULL when out of memory. */
json_t *report_to_json(const struct report *report);

/* Accepts NULL, and says so if it fails. */
bool report_print_json(const json_t *object);

void report_print_text(const struct report *report);

/* Prints cautions and failures to stderr. False if anything failed. */
bool report_print_remarks(const struct report *report);

/*
 * Ends a run whose outcome was `status`: prints what was measured and what went wrong, frees the
 * report's memory, and returns the exit status for the process.
 */
int report_finish(struct report *report, enum status status, const struct error *error);

#endif
