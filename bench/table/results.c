#include "bench/table/results.h"

#include "bench/table/page.h"
#include "tools/common/moment.h"
#include "tools/common/output_file.h"
#include "tools/common/text.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static double milliseconds_at(const struct histogram *latencies, double percent) {
    return (double)histogram_quantile(latencies, percent / 100) / 1000;
}

static struct histogram all_latencies(const struct report *report) {
    struct histogram all = report->writes.latency_microseconds;
    histogram_merge(&all, &report->reads.latency_microseconds);
    return all;
}

struct load_point results_load_of(const struct report *report) {
    struct histogram all = all_latencies(report);
    return (struct load_point){report->seconds > 0 ? (double)all.count / report->seconds : 0,
                               milliseconds_at(&all, 50), milliseconds_at(&all, 99)};
}

/* JSON. Jansson passes a NULL on, so one test at the end finds a lack of memory. */

static json_t *appended(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

static json_t *updated(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

/* A command line need not be UTF-8, as JSON must. */
static json_t *text_json(const char *text) {
    json_t *string = json_string(text);
    return string != NULL ? string : json_string(text_excerpt(bytes_of_text(text)).text);
}

static json_t *list_json(struct text_list list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++) {
        array = appended(array, text_json(list.items[i]));
    }
    return array;
}

static json_t *settings_json(const struct table_options *options, const struct table_mix *mix) {
    static const char *const batch_types[] = {"logged", "unlogged", "counter"};
    const struct remote_options *remote = &options->remote;
    const struct {
        const char *name;
        int64_t value;
    } numbers[] = {
        {"duration_seconds", options->seconds},
        {"count", options->count},
        {"rate", remote->rate},
        {"warm_up_seconds", options->warm_up_seconds},
        {"fill_rows", options->fill_rows},
        {"connections", remote->pipeline.connection_count},
        {"in_flight", remote->pipeline.in_flight},
        {"partitions", (int64_t)mix->rows->partition_count},
        {"step_ms", options->rows.step_milliseconds},
        {"ttl_seconds", options->mix.ttl_seconds},
        {"batch_rows", remote->batch_rows},
        {"sample_rows", (int64_t)mix->rows->sample_rows},
        {"seed", (int64_t)options->rows.seed},
        {"driver_cores", sysconf(_SC_NPROCESSORS_ONLN)},
    };

    json_t *settings =
        json_pack("{ss ss}", "started", moment_format_second(options->rows.first_milliseconds).text,
                  "consistency", consistency_name(remote->consistency));
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        settings =
            updated(settings, json_pack("{sI}", numbers[i].name, (json_int_t)numbers[i].value));
    }
    const char *sample = options->rows.sample_path;
    return updated(settings,
                   json_pack("{ss? so so so}", "batch_type",
                             remote->batch_rows > 1 ? batch_types[remote->batch_type] : NULL,
                             "sample", sample != NULL ? text_json(sample) : json_null(), "sizes",
                             list_json(options->rows.sizes), "distinct",
                             list_json(options->rows.distincts)));
}

static json_t *statements_json(const struct table_mix *mix, const struct server_results *server) {
    json_t *array = json_array();
    for (size_t i = 0; i < mix->statements.count && mix->items[i].weight > 0; i++) {
        const struct histogram *latencies = &server->statement_latencies[i];
        array = appended(
            array,
            json_pack("{so sI sI sf sf sf}", "statement", text_json(mix->items[i].shown), "weight",
                      (json_int_t)mix->items[i].weight, "count", (json_int_t)latencies->count,
                      "per_second", (double)latencies->count / server->report.seconds, "p50_ms",
                      milliseconds_at(latencies, 50), "p99_ms", milliseconds_at(latencies, 99)));
    }
    return array;
}

static json_t *percentiles_json(const struct report *report) {
    static const double percents[] = {50, 75, 90, 95, 99, 99.5, 99.9, 99.95, 99.99};
    struct histogram all = all_latencies(report);
    json_t *array = json_array();
    for (size_t i = 0; i < ARRAY_LENGTH(percents); i++) {
        array = appended(array, json_pack("{sf sf}", "percent", percents[i], "ms",
                                          milliseconds_at(&all, percents[i])));
    }
    return array;
}

/* The last is the run itself. */
static json_t *loads_json(const struct server_results *server) {
    json_t *array = json_array();
    for (size_t i = 0; i <= server->step_count; i++) {
        struct load_point point =
            i < server->step_count ? server->steps[i] : results_load_of(&server->report);
        array =
            appended(array, json_pack("{sf sf sf}", "per_second", point.per_second, "p50_ms",
                                      point.p50_milliseconds, "p99_ms", point.p99_milliseconds));
    }
    return array;
}

static double rows_per_second(const struct table_mix *mix, const struct report *report) {
    return (double)report->writes.latency_microseconds.count * (double)mix->options.batch_rows /
           report->seconds;
}

static json_t *server_json(const struct table_mix *mix, const struct server_results *server) {
    return updated(report_to_json(&server->report),
                   json_pack("{sf so ss so so so}", "rows_written_per_second",
                             rows_per_second(mix, &server->report), "address",
                             text_json(server->address), "version", server->version, "statements",
                             statements_json(mix, server), "percentiles",
                             percentiles_json(&server->report), "latency_by_load",
                             loads_json(server)));
}

static json_t *results_json(const struct table_options *options, const struct table_mix *mix,
                            const struct server_results *servers, size_t count) {
    return updated(server_json(mix, &servers[0]),
                   json_pack("{ss so so}", "table", table_name_text(&options->name).text,
                             "settings", settings_json(options, mix), "against",
                             count > 1 ? server_json(mix, &servers[1]) : json_null()));
}

/* Text */

static void print_server(const struct table_options *options, const struct table_mix *mix,
                         const struct server_results *server) {
    const struct report *report = &server->report;
    printf("%s on %s at %s\n", table_name_text(&options->name).text, server->version,
           server->address);
    report_print_text(report);
    if (options->mix.batch_rows > 1) {
        printf("  %.0f rows/s, in batches of %" PRId64 "\n", rows_per_second(mix, report),
               options->mix.batch_rows);
    }

    for (size_t i = 0; options->mix.statements.count > 1 && i < options->mix.statements.count;
         i++) {
        const struct histogram *latencies = &server->statement_latencies[i];
        printf("  %.0f/s, p50 %.2f, p99 %.2f: %s\n", (double)latencies->count / report->seconds,
               milliseconds_at(latencies, 50), milliseconds_at(latencies, 99),
               text_excerpt(bytes_of_text(mix->items[i].shown)).text);
    }
    for (size_t i = 0; i < server->step_count; i++) {
        printf("  at %.0f requests/s: p50 %.2f, p99 %.2f\n", server->steps[i].per_second,
               server->steps[i].p50_milliseconds, server->steps[i].p99_milliseconds);
    }
}

static bool save_page(const char *path, const json_t *results) {
    struct buffer page = {0};
    struct error error;
    page_append(&page, results);
    bool is_saved = output_file_write(path, &page, &error) == STATUS_OK;
    if (!is_saved) {
        warnx("%s", error.message);
    }
    buffer_free(&page);
    return is_saved;
}

bool results_publish(const struct table_options *options, const struct table_mix *mix,
                     const struct server_results *servers) {
    size_t count = 0;
    while (count < options->server_count && servers[count].report.seconds > 0) {
        count++;
    }
    if (count == 0) {
        return false;
    }

    json_t *results = results_json(options, mix, servers, count);
    bool is_well = options->report.as_json ? report_print_json(results) : true;
    for (size_t i = 0; i < count; i++) {
        if (!options->report.as_json) {
            print_server(options, mix, &servers[i]);
        }
        is_well &= report_print_remarks(&servers[i].report);
    }

    /* At a fixed rate the ratio would tell nothing about the servers. */
    double second_rate = count > 1 ? results_load_of(&servers[1].report).per_second : 0;
    if (!options->report.as_json && second_rate > 0 && options->remote.rate == 0) {
        printf("%s answered %.2f times as many requests a second as %s.\n", servers[0].address,
               results_load_of(&servers[0].report).per_second / second_rate, servers[1].address);
    }
    if (options->report_path != NULL && results == NULL) {
        warnx("out of memory");
    }
    is_well &= options->report_path == NULL ||
               (results != NULL && save_page(options->report_path, results));
    json_decref(results);
    return is_well;
}
