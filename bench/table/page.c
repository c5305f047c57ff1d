#include "bench/table/page.h"

#include "bench/table/table.h"
#include "tools/chart/chart.h"
#include "tools/common/progress.h"

#include <math.h>
#include <stdio.h>

static const char style[] =
    "body{font:15px/1.5 system-ui,sans-serif;color:#22272c;background:#fff;max-width:900px;"
    "margin:2em auto;padding:0 1em}h2{margin:1.6em 0 .4em}svg{max-width:100%;height:auto}"
    "table{border-collapse:collapse}td,th{padding:.25em 1.4em .25em 0;text-align:left;"
    "border-bottom:1px solid #dde1e5;font-variant-numeric:tabular-nums}tbody th{font-weight:400}"
    "code{overflow-wrap:anywhere}.caution{background:#fff4dc;padding:.6em 1em}";

struct page {
    struct buffer *out;
    const json_t *servers[TABLE_MOST_SERVERS];
    char names[TABLE_MOST_SERVERS][464];
    size_t count;
};

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text == NULL ? "" : text;
}

static void put(const struct page *page, const char *markup) {
    buffer_append_bytes(page->out, bytes_of_text(markup));
}

static void put_between(const struct page *page, const char *before, const char *text,
                        const char *after) {
    put(page, before);
    markup_append_text(page->out, text);
    put(page, after);
}

/* `unit` is empty for a whole number. */
static void put_number(const struct page *page, double number, const char *unit) {
    if (unit[0] == '\0') {
        put_between(page, "<td>", grouped((uint64_t)llround(number)).text, "</td>");
    } else {
        buffer_append_format(page->out, "<td>%.2f&nbsp;%s</td>", number, unit);
    }
}

/* Left out where every server has none, unless it is `always` wanted. */
static void put_row(const struct page *page, const char *title, const char *group, const char *key,
                    const char *unit, bool always) {
    double numbers[TABLE_MOST_SERVERS] = {0};
    for (size_t i = 0; i < page->count; i++) {
        numbers[i] = number_at(
            group != NULL ? json_object_get(page->servers[i], group) : page->servers[i], key);
        always |= numbers[i] != 0;
    }
    if (!always) {
        return;
    }

    put_between(page, "<tr><th>", title, "</th>");
    for (size_t i = 0; i < page->count; i++) {
        put_number(page, numbers[i], unit);
    }
    put(page, "</tr>\n");
}

static void put_summary(const struct page *page) {
    static const char *const rows[][4] = {
        {"Writes a second", "writes", "per_second", ""},
        {"Rows written a second", NULL, "rows_written_per_second", ""},
        {"Median write", "writes", "p50_ms", "ms"},
        {"99% of writes within", "writes", "p99_ms", "ms"},
        {"Slowest write", "writes", "max_ms", "ms"},
        {"Reads a second", "reads", "per_second", ""},
        {"Median read", "reads", "p50_ms", "ms"},
        {"99% of reads within", "reads", "p99_ms", "ms"},
        {"Slowest read", "reads", "max_ms", "ms"},
        {"Rows read", NULL, "rows_read", ""},
        {"Reads whose further pages were not fetched", NULL, "reads_with_more_pages", ""},
        {"Requests that were due but never sent", NULL, "unsent", ""},
        {"Writes read back", NULL, "verified", ""},
        {"Writes that did not read back", NULL, "missing", ""},
        {"The load driver's use of its one core", NULL, "own_cpu_percent", "%"},
    };
    put(page, "<table><thead><tr><th></th>");
    for (size_t i = 0; i < page->count; i++) {
        put_between(page, "<th>", text_at(page->servers[i], "version"), "<br>");
        put_between(page, "", text_at(page->servers[i], "address"), "</th>");
    }
    put(page, "</tr></thead><tbody>\n");
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        put_row(page, rows[i][0], rows[i][1], rows[i][2], rows[i][3], false);
    }
    put_row(page, "Failed requests", NULL, "errors", "", true);
    put(page, "</tbody></table>\n");

    for (size_t i = 0; i < page->count; i++) {
        if (json_is_true(json_object_get(page->servers[i], "driver_was_limit"))) {
            put_between(page, "<p class=\"caution\">The load driver was the limit for ",
                        page->names[i], ", which may be faster than this.</p>\n");
        }
    }
}

/* Appends one line's points. */
typedef void point_source(const json_t *server, const char *key, struct buffer *points);

static void add_point(struct buffer *points, double x, double y) {
    buffer_append(points, &(struct chart_point){x, y}, sizeof(struct chart_point));
}

static void rate_points(const json_t *server, const char *key, struct buffer *points) {
    const json_t *rates = json_object_get(json_object_get(server, key), "per_second_by_interval");
    for (size_t i = 0; i < json_array_size(rates); i++) {
        add_point(points, (double)(i + 1) * number_at(server, "interval_ms") / 1000,
                  json_number_value(json_array_get(rates, i)));
    }
    if (json_array_size(rates) == 0) {
        add_point(points, number_at(server, "seconds"),
                  number_at(json_object_get(server, key), "per_second"));
    }
}

static void percentile_points(const json_t *server, const char *key, struct buffer *points) {
    const json_t *percentiles = json_object_get(server, "percentiles");
    for (size_t i = 0; i < json_array_size(percentiles); i++) {
        const json_t *point = json_array_get(percentiles, i);
        add_point(points, -log10(1 - number_at(point, "percent") / 100), number_at(point, key));
    }
}

static void load_points(const json_t *server, const char *key, struct buffer *points) {
    const json_t *loads = json_object_get(server, "latency_by_load");
    for (size_t i = 0; i < json_array_size(loads); i++) {
        const json_t *point = json_array_get(loads, i);
        add_point(points, number_at(point, "per_second"), number_at(point, key));
    }
}

struct panel_choice {
    const char *title; /* NULL leaves it out. */
    const char *key;
};

static void put_chart(const struct page *page, struct chart chart, point_source *source,
                      struct panel_choice first, struct panel_choice second) {
    const struct panel_choice choices[] = {first, second};
    struct buffer points[ARRAY_LENGTH(choices)][TABLE_MOST_SERVERS] = {0};
    struct chart_line lines[ARRAY_LENGTH(choices)][TABLE_MOST_SERVERS];
    struct chart_panel panels[ARRAY_LENGTH(choices)];
    chart.panels = panels;
    for (size_t panel = 0; panel < ARRAY_LENGTH(choices); panel++) {
        for (size_t i = 0; i < page->count; i++) {
            struct buffer *line = &points[panel][i];
            source(page->servers[i], choices[panel].key, line);
            lines[panel][i] =
                (struct chart_line){page->names[i], BUFFER_ITEMS(line, struct chart_point),
                                    BUFFER_COUNT(line, struct chart_point)};
            page->out->failed |= line->failed;
        }
        if (choices[panel].title != NULL) {
            panels[chart.panel_count++] =
                (struct chart_panel){choices[panel].title, lines[panel], page->count};
        }
    }

    chart_append_svg(page->out, &chart);
    for (size_t panel = 0; panel < ARRAY_LENGTH(choices); panel++) {
        for (size_t i = 0; i < page->count; i++) {
            buffer_free(&points[panel][i]);
        }
    }
}

static void put_charts(const struct page *page) {
    bool has_reads = number_at(json_object_get(page->servers[0], "reads"), "count") > 0;
    bool has_writes = number_at(json_object_get(page->servers[0], "writes"), "count") > 0;
    put(page, "<h2>Throughput over time</h2>\n");
    put_chart(
        page,
        (struct chart){.x_axis = AXIS_FROM_ZERO, .y_axis = AXIS_FROM_ZERO, .x_title = "seconds"},
        rate_points,
        (struct panel_choice){has_writes || !has_reads ? "Writes a second" : NULL, "writes"},
        (struct panel_choice){has_reads ? "Reads a second" : NULL, "reads"});

    put(page, "<h2>Latency percentiles</h2>\n");
    put_chart(page,
              (struct chart){
                  .x_axis = AXIS_NINES, .y_axis = AXIS_LOGARITHMIC, .x_title = "share of requests"},
              percentile_points, (struct panel_choice){"Answered within, in ms", "ms"},
              (struct panel_choice){NULL, "ms"});

    put(page, "<h2>Latency against load</h2>\n<p>The last point of each line is the run above. The "
              "others are short runs at fixed rates, timed from when each request was due.</p>\n");
    put_chart(page,
              (struct chart){.x_axis = AXIS_FROM_ZERO,
                             .y_axis = AXIS_LOGARITHMIC,
                             .x_title = "requests a second"},
              load_points, (struct panel_choice){"Median, in ms", "p50_ms"},
              (struct panel_choice){"99th percentile, in ms", "p99_ms"});
}

static void put_statements(const struct page *page) {
    const json_t *statements = json_object_get(page->servers[0], "statements");
    put(page, "<h2>Statements</h2>\n");
    for (size_t index = 0; index < json_array_size(statements); index++) {
        const json_t *statement = json_array_get(statements, index);
        put_between(page, "<p><code>", text_at(statement, "statement"), "</code></p>\n");
        buffer_append_format(
            page->out,
            "<table><thead><tr><th>Weight %.0f</th><th>A second</th><th>Median</th>"
            "<th>99%% within</th></tr></thead><tbody>\n",
            number_at(statement, "weight"));
        for (size_t i = 0; i < page->count; i++) {
            statement = json_array_get(json_object_get(page->servers[i], "statements"), index);
            put_between(page, "<tr><th>", page->names[i], "</th>");
            put_number(page, number_at(statement, "per_second"), "");
            put_number(page, number_at(statement, "p50_ms"), "ms");
            put_number(page, number_at(statement, "p99_ms"), "ms");
            put(page, "</tr>\n");
        }
        put(page, "</tbody></table>\n");
    }
}

static void put_settings(const struct page *page, json_t *settings) {
    const char *name = NULL;
    json_t *value = NULL;
    put(page, "<h2>Settings</h2>\n<table><tbody>\n");
    json_object_foreach(settings, name, value) {
        if (json_integer_value(value) == 0 && json_array_size(value) == 0 &&
            !json_is_string(value)) {
            continue;
        }

        put_between(page, "<tr><th>", name, "</th><td>");
        if (json_is_integer(value)) {
            buffer_append_format(page->out, "%lld", (long long)json_integer_value(value));
        }
        markup_append_text(page->out, text_at(settings, name));
        for (size_t i = 0; i < json_array_size(value); i++) {
            put_between(page, i > 0 ? ", " : "", json_string_value(json_array_get(value, i)), "");
        }
        put(page, "</td></tr>\n");
    }
    put(page, "</tbody></table>\n");
}

void page_append(struct buffer *out, const json_t *results) {
    struct page page = {out, {results, json_object_get(results, "against")}, {""}, 0};
    for (; page.count < TABLE_MOST_SERVERS && json_is_object(page.servers[page.count]);
         page.count++) {
        const json_t *server = page.servers[page.count];
        snprintf(page.names[page.count], sizeof(page.names[0]), "%s at %s",
                 text_at(server, "version"), text_at(server, "address"));
    }

    put(&page, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    put_between(&page, "<title>Benchmark of ", text_at(results, "table"), "</title>\n");
    buffer_append_format(out, "<style>%s</style></head><body>\n", style);
    put_between(&page, "<h1>Benchmark of ", text_at(results, "table"), "</h1>\n");
    put_summary(&page);
    put_charts(&page);
    put_statements(&page);
    put_settings(&page, json_object_get(results, "settings"));
    put(&page, "</body></html>\n");
}
