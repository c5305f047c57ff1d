#include "tools/query/row_chart.h"

#include "tools/chart/chart.h"
#include "tools/common/text.h"
#include "tools/fields/field_number.h"
#include "tools/fields/field_write.h"
#include "tools/fields/scalar_text.h"
#include "types/value_time.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_PANELS = 16,
    MOST_POINTS = 16384, /* Of one line, before it is thinned. */
    STRETCHES = 1600,    /* Two to a pixel. */
};

struct series {
    struct buffer name; /* With a NUL. */
    struct buffer points[MOST_PANELS];
};

struct row_chart {
    struct typed_columns columns;
    size_t time_column;
    size_t value_columns[MOST_PANELS];
    size_t panel_count;
    struct buffer name_columns; /* size_t */

    struct series series[CHART_MOST_LINES];
    size_t series_count;
    size_t last_series;
    bool has_points;
    struct buffer scratch;
};

static bool is_time(const struct type *type) {
    return type->kind == TYPE_TIMESTAMP || type->kind == TYPE_DATE || type->kind == TYPE_TIMEUUID;
}

static bool is_listed(const char *const *names, const char *name) {
    while (*names != NULL && strcmp(*names, name) != 0) {
        names++;
    }
    return *names != NULL;
}

/* A date before a timestamp is that timestamp's bucket. */
static size_t find_time_column(struct typed_columns columns, const char *const *series) {
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < columns.count; i++) {
        const struct type *type = columns.items[i].type;
        bool is_better = found == SIZE_MAX ||
                         (columns.items[found].type->kind == TYPE_DATE && type->kind != TYPE_DATE);
        if (is_time(type) && is_better && !is_listed(series, columns.items[i].name)) {
            found = i;
        }
    }
    return found;
}

static enum status assign_columns(struct row_chart *chart, const char *const *series,
                                  struct error *error) {
    struct typed_columns columns = chart->columns;
    bool has_series = series[0] != NULL;
    size_t first_value = 0;
    for (size_t i = chart->time_column; i < columns.count && !has_series; i++) {
        first_value = type_is_number(columns.items[i].type) ? chart->time_column : first_value;
    }

    for (size_t i = 0; i < columns.count; i++) {
        const struct type *type = columns.items[i].type;
        bool is_named = is_listed(series, columns.items[i].name);
        if (!is_named && i >= first_value && type_is_number(type)) {
            if (chart->panel_count == MOST_PANELS) {
                return error_set(error, STATUS_INVALID,
                                 "a chart takes at most %d columns of numbers", MOST_PANELS);
            }
            chart->value_columns[chart->panel_count++] = i;
        } else if (has_series ? is_named : !is_time(type)) {
            buffer_append(&chart->name_columns, &i, sizeof(i));
        }
    }
    return chart->panel_count > 0
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "a chart needs a column of numbers");
}

enum status row_chart_start(struct typed_columns columns, const char *const *series,
                            struct row_chart **chart_out, struct error *error) {
    struct row_chart *chart = *chart_out = calloc(1, sizeof(*chart));
    if (chart == NULL) {
        return error_no_memory(error);
    }
    for (const char *const *name = series; *name != NULL; name++) {
        if (columns_find(columns, *name) < 0) {
            return error_set(error, STATUS_INVALID, "--series names %s, which the result lacks",
                             *name);
        }
    }

    chart->columns = columns;
    chart->time_column = find_time_column(columns, series);
    return chart->time_column == SIZE_MAX
               ? error_set(error, STATUS_INVALID,
                           "a chart needs a column of the type timestamp, date or timeuuid")
               : assign_columns(chart, series, error);
}

void row_chart_free(struct row_chart *chart) {
    if (chart == NULL) {
        return;
    }

    for (size_t i = 0; i < chart->series_count; i++) {
        buffer_free(&chart->series[i].name);
        for (size_t panel = 0; panel < MOST_PANELS; panel++) {
            buffer_free(&chart->series[i].points[panel]);
        }
    }
    buffer_free(&chart->name_columns);
    buffer_free(&chart->scratch);
    free(chart);
}

static int compare_points(const void *left, const void *right) {
    double first = ((const struct chart_point *)left)->x;
    double second = ((const struct chart_point *)right)->x;
    return (first > second) - (first < second);
}

/* Puts the points in order. Peaks survive, which an average would flatten. */
static void thin(struct buffer *line) {
    struct chart_point *points = BUFFER_ITEMS(line, struct chart_point);
    size_t count = BUFFER_COUNT(line, struct chart_point);
    if (count < 2) {
        return;
    }
    qsort(points, count, sizeof(*points), compare_points);
    if (count <= 2 * STRETCHES) {
        return;
    }

    double width = (points[count - 1].x - points[0].x) / STRETCHES;
    size_t kept = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        size_t lowest = start;
        size_t highest = start;
        for (; end < count && points[end].x - points[start].x <= width; end++) {
            lowest = points[end].y < points[lowest].y ? end : lowest;
            highest = points[end].y >= points[highest].y ? end : highest;
        }

        struct chart_point later = points[lowest < highest ? highest : lowest];
        points[kept++] = points[lowest < highest ? lowest : highest];
        if (lowest != highest) {
            points[kept++] = later;
        }
    }
    line->length = kept * sizeof(*points);
}

/* NULL if there are too many. */
static struct series *find_series(struct row_chart *chart, const struct wire_value *row) {
    struct buffer *name = &chart->scratch;
    buffer_clear(name);
    for (size_t i = 0; i < BUFFER_COUNT(&chart->name_columns, size_t); i++) {
        size_t column = BUFFER_ITEMS(&chart->name_columns, size_t)[i];
        const struct typed_column *typed = &chart->columns.items[column];
        buffer_append(name, ", ", i > 0 ? 2 : 0);
        if (row[column].length <= 0 || type_is_number(typed->type) ||
            typed->type->kind == TYPE_BOOLEAN) {
            buffer_append_format(name, "%s%s ", row[column].length <= 0 ? "no " : "", typed->name);
        }
        if (row[column].length > 0) {
            field_append_plain(name, typed->type, wire_value_bytes(row[column]));
        }
    }
    buffer_append_u8(name, 0);

    for (size_t step = 0; step < chart->series_count; step++) {
        size_t index = (chart->last_series + step) % chart->series_count;
        if (bytes_equal(buffer_bytes(&chart->series[index].name), buffer_bytes(name))) {
            chart->last_series = index;
            return &chart->series[index];
        }
    }
    if (chart->series_count == CHART_MOST_LINES) {
        return NULL;
    }

    struct series *series = &chart->series[chart->series_count++];
    buffer_append_bytes(&series->name, buffer_bytes(name));
    series->name.failed |= name->failed;
    return series;
}

static double number_of(struct row_chart *chart, const struct type *type, struct wire_value value) {
    struct bytes bytes = wire_value_bytes(value);
    struct error ignored;
    if (bytes.length == 0 || value_validate(type, bytes, &ignored) != STATUS_OK) {
        return NAN;
    }
    if (is_time(type)) {
        return (double)time_to_number(type->kind, bytes);
    }
    if (type->kind == TYPE_DOUBLE || type->kind == TYPE_FLOAT) {
        return value_to_real(bytes);
    }
    if (type_fixed_bytes(type) > 0) {
        return (double)value_to_integer(bytes);
    }

    buffer_clear(&chart->scratch);
    scalar_append_text(&chart->scratch, type->kind, bytes);
    buffer_append_u8(&chart->scratch, 0);
    return chart->scratch.failed ? NAN : strtod((const char *)chart->scratch.data, NULL);
}

enum status row_chart_add(struct row_chart *chart, const struct wire_value *row,
                          struct error *error) {
    const struct typed_column *columns = chart->columns.items;
    double time = number_of(chart, columns[chart->time_column].type, row[chart->time_column]);
    if (isnan(time)) {
        return STATUS_OK;
    }

    struct series *series = find_series(chart, row);
    if (series == NULL) {
        return error_set(error, STATUS_INVALID,
                         "a chart takes at most %d series; select fewer, or name the columns that "
                         "tell them apart with --series",
                         CHART_MOST_LINES);
    }

    bool has_failed = series->name.failed || chart->name_columns.failed;
    for (size_t panel = 0; panel < chart->panel_count; panel++) {
        size_t column = chart->value_columns[panel];
        struct chart_point point = {time, number_of(chart, columns[column].type, row[column])};
        struct buffer *line = &series->points[panel];
        buffer_append(line, &point, isfinite(point.y) ? sizeof(point) : 0);
        has_failed |= line->failed;
        chart->has_points |= isfinite(point.y);
        if (BUFFER_COUNT(line, struct chart_point) == MOST_POINTS) {
            thin(line);
        }
    }
    return has_failed ? error_no_memory(error) : STATUS_OK;
}

static int compare_series(const void *left, const void *right) {
    return strverscmp((const char *)((const struct series *)left)->name.data,
                      (const char *)((const struct series *)right)->name.data);
}

/* A column without an alias is named as in system.avg(celsius). */
static const char *title_of(const struct row_chart *chart, size_t column) {
    const char *name = chart->columns.items[column].name;
    return name + (text_starts_with(bytes_of_text(name), "system.") ? strlen("system.") : 0);
}

enum status row_chart_append_svg(struct row_chart *chart, struct buffer *out, struct error *error) {
    if (!chart->has_points) {
        return error_set(error, STATUS_INVALID, "the result has no numbers to draw");
    }

    struct chart_line lines[MOST_PANELS][CHART_MOST_LINES];
    struct chart_panel panels[MOST_PANELS];
    qsort(chart->series, chart->series_count, sizeof(struct series), compare_series);
    for (size_t panel = 0; panel < chart->panel_count; panel++) {
        for (size_t i = 0; i < chart->series_count; i++) {
            struct buffer *points = &chart->series[i].points[panel];
            thin(points);
            lines[panel][i] = (struct chart_line){(const char *)chart->series[i].name.data,
                                                  BUFFER_ITEMS(points, struct chart_point),
                                                  BUFFER_COUNT(points, struct chart_point)};
        }
        panels[panel] = (struct chart_panel){title_of(chart, chart->value_columns[panel]),
                                             lines[panel], chart->series_count};
    }

    chart_append_svg(out,
                     &(struct chart){panels, chart->panel_count, AXIS_TIME, AXIS_NUMBERS, "UTC"});
    return out->failed ? error_no_memory(error) : STATUS_OK;
}
