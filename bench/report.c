#include "bench/report.h"

#include "base/clock.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    LIMITING_CPU_PERCENT = 90
};

static const char erase_line[] = "\r\033[K";

static double process_cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static uint64_t success_count(const struct report *report) {
    return report->writes.latency_microseconds.count + report->reads.latency_microseconds.count;
}

void report_start(struct report *report, int64_t now_microseconds) {
    report->shows_progress = isatty(STDERR_FILENO) != 0;
    report->start_microseconds = now_microseconds;
    report->interval_end_microseconds =
        now_microseconds + report->options.interval_milliseconds * 1000;
    report->cpu_seconds = process_cpu_seconds();
}

static double rate_per_second(const struct report *report, uint64_t interval_count) {
    return (double)interval_count * 1000 / (double)report->options.interval_milliseconds;
}

/* Returns the interval's rate. */
static double close_interval(const struct report *report, struct tally *tally) {
    uint64_t count = tally->latency_microseconds.count - tally->counted_in_intervals;
    tally->counted_in_intervals += count;
    buffer_append(&tally->interval_counts, &count, sizeof(count));
    return rate_per_second(report, count);
}

void report_advance(struct report *report, int64_t now_microseconds) {
    while (now_microseconds >= report->interval_end_microseconds) {
        report->interval_end_microseconds += report->options.interval_milliseconds * 1000;
        double write_rate = close_interval(report, &report->writes);
        double read_rate = close_interval(report, &report->reads);

        if (report->shows_progress) {
            fprintf(stderr,
                    "%s%" PRId64 " s: %.0f writes/s, %.0f reads/s, %" PRIu64 " done, %" PRIu64
                    " errors",
                    erase_line,
                    (now_microseconds - report->start_microseconds) / MICROSECONDS_PER_SECOND,
                    write_rate, read_rate, success_count(report), report->error_count);
        }
    }
}

void report_add_errors(struct report *report, uint64_t count, const struct error *error) {
    if (report->error_count == 0) {
        report->first_error = *error;
    }
    report->error_count += count;
}

void report_stop(struct report *report, int64_t now_microseconds) {
    report_advance(report, now_microseconds);
    report->seconds =
        (double)(now_microseconds - report->start_microseconds) / MICROSECONDS_PER_SECOND;
    report->cpu_seconds = process_cpu_seconds() - report->cpu_seconds;
    if (report->shows_progress) {
        fputs(erase_line, stderr);
    }
}

static double quantile_milliseconds(const struct tally *tally, double fraction) {
    return (double)histogram_quantile(&tally->latency_microseconds, fraction) / 1000;
}

static double cpu_microseconds_each(const struct report *report) {
    uint64_t count = success_count(report) + report->error_count;
    return count == 0 ? 0 : report->cpu_seconds * MICROSECONDS_PER_SECOND / (double)count;
}

static double cpu_percent(const struct report *report) {
    return report->seconds > 0 ? 100 * report->cpu_seconds / report->seconds : 0;
}

bool report_was_driver_limit(const struct report *report) {
    return report->store == NULL && report->seconds >= 1 &&
           cpu_percent(report) >= LIMITING_CPU_PERCENT;
}

static void print_tally(const struct report *report, const char *name, const struct tally *tally) {
    uint64_t count = tally->latency_microseconds.count;
    if (count > 0) {
        printf("  %.0f %s/s (%" PRIu64
               "); latency in ms: p50 %.2f, p99 %.2f, p99.9 %.2f, max %.2f\n",
               (double)count / report->seconds, name, count, quantile_milliseconds(tally, 0.5),
               quantile_milliseconds(tally, 0.99), quantile_milliseconds(tally, 0.999),
               quantile_milliseconds(tally, 1));
    }
}

void report_print_text(const struct report *report) {
    printf("%s: %.2f s, %" PRIu64 " errors, %.2f microseconds of this process's CPU each\n",
           report->options.workload, report->seconds, report->error_count,
           cpu_microseconds_each(report));
    print_tally(report, "writes", &report->writes);
    print_tally(report, "reads", &report->reads);

    uint64_t read_count = report->reads.latency_microseconds.count;
    if (read_count > 0) {
        printf("  %.1f rows per read\n", (double)report->rows_read / (double)read_count);
    }
    if (report->store != NULL) {
        printf("  %s holds %" PRIu64 " bytes after %.2f s of compaction\n", report->store,
               report->stored_bytes, report->settle_seconds);
    }
    if (report->has_verified) {
        printf("  %" PRIu64 " acknowledged writes read back, %" PRIu64 " did not\n",
               report->verified_count, report->missing_count);
    }
}

/* NULL when out of memory. */
static json_t *tally_json(const struct report *report, const struct tally *tally) {
    json_t *rates = tally->interval_counts.failed ? NULL : json_array();
    const uint64_t *counts = BUFFER_ITEMS(&tally->interval_counts, uint64_t);
    for (size_t i = 0; i < BUFFER_COUNT(&tally->interval_counts, uint64_t); i++) {
        if (json_array_append_new(rates, json_real(rate_per_second(report, counts[i]))) != 0) {
            json_decref(rates);
            return NULL;
        }
    }

    uint64_t count = tally->latency_microseconds.count;
    return json_pack("{sI sf sf sf sf sf so}", "count", (json_int_t)count, "per_second",
                     (double)count / report->seconds, "p50_ms", quantile_milliseconds(tally, 0.5),
                     "p99_ms", quantile_milliseconds(tally, 0.99), "p999_ms",
                     quantile_milliseconds(tally, 0.999), "max_ms", quantile_milliseconds(tally, 1),
                     "per_second_by_interval", rates);
}

json_t *report_to_json(const struct report *report) {
    json_t *object =
        json_pack("{ss sf sI sf sI so so sI sI sI}", "workload", report->options.workload,
                  "seconds", report->seconds, "errors", (json_int_t)report->error_count,
                  "own_cpu_us_each", cpu_microseconds_each(report), "interval_ms",
                  (json_int_t)report->options.interval_milliseconds, "writes",
                  tally_json(report, &report->writes), "reads", tally_json(report, &report->reads),
                  "rows_read", (json_int_t)report->rows_read, "reads_with_more_pages",
                  (json_int_t)report->paged_read_count, "unsent", (json_int_t)report->unsent_count);

    bool is_whole =
        json_object_update_new(object, json_pack("{sf sb sI}", "own_cpu_percent",
                                                 cpu_percent(report), "driver_was_limit",
                                                 report_was_driver_limit(report), "prepared_again",
                                                 (json_int_t)report->prepared_again_count)) == 0;
    if (report->store != NULL) {
        json_t *more =
            json_pack("{ss sI sf}", "store", report->store, "stored_bytes",
                      (json_int_t)report->stored_bytes, "settle_seconds", report->settle_seconds);
        is_whole &= json_object_update_new(object, more) == 0;
    }
    if (report->has_verified) {
        json_t *more = json_pack("{sI sI}", "verified", (json_int_t)report->verified_count,
                                 "missing", (json_int_t)report->missing_count);
        is_whole &= json_object_update_new(object, more) == 0;
    }

    if (!is_whole) {
        json_decref(object);
    }
    return is_whole ? object : NULL;
}

bool report_print_json(const json_t *object) {
    bool is_written = object != NULL && json_dumpf(object, stdout, JSON_REAL_PRECISION(9)) == 0 &&
                      putchar('\n') != EOF;
    if (!is_written) {
        warnx("the results could not be written");
    }
    return is_written;
}

/* What makes the figures look better or worse than the server is, though nothing failed. */
static void print_cautions(const struct report *report) {
    /* The last moment's few are only late, so less than a percent is no cause for a word. */
    if (report->unsent_count > success_count(report) / 100) {
        warnx("the run fell behind --rate: %" PRIu64 " requests were due but never sent, and the "
              "latencies leave them out",
              report->unsent_count);
    }
    if (report->paged_read_count > 0) {
        warnx("%" PRIu64 " reads had further pages, which were not fetched; servers cut pages "
              "differently, so compare the rows per read too",
              report->paged_read_count);
    }
    if (report->reads.latency_microseconds.count > 0 && report->rows_read == 0) {
        warnx("no read found a row%s", strcmp(report->options.workload, "table") == 0
                                           ? ""
                                           : "; first run ocpp for recent, or sensor for window");
    }
    if (report->prepared_again_count > 0) {
        warnx("the server had forgotten the statements of %" PRIu64
              " requests, whose latency includes preparing them again",
              report->prepared_again_count);
    }
    if (report_was_driver_limit(report)) {
        warnx("the load driver was the limit: it used %.0f%% of its one core, so the server may be "
              "faster than this",
              cpu_percent(report));
    }
}

bool report_print_remarks(const struct report *report) {
    fflush(stdout);
    print_cautions(report);
    if (report->error_count > 0) {
        warnx("%" PRIu64 " requests failed; the first: %s", report->error_count,
              report->first_error.message);
    }
    if (report->missing_count > 0) {
        warnx("%" PRIu64 " acknowledged writes did not read back", report->missing_count);
    }
    return report->error_count == 0 && report->missing_count == 0;
}

void report_free(struct report *report) {
    buffer_free(&report->writes.interval_counts);
    buffer_free(&report->reads.interval_counts);
}

int report_finish(struct report *report, enum status status, const struct error *error) {
    bool is_well = status == STATUS_OK;
    if (report->seconds > 0 && report->options.as_json) {
        json_t *object = report_to_json(report);
        is_well &= report_print_json(object);
        json_decref(object);
    } else if (report->seconds > 0) {
        report_print_text(report);
    }

    is_well &= report_print_remarks(report);
    if (status != STATUS_OK) {
        warnx("%s", error->message);
    }
    report_free(report);
    return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
