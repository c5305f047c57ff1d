#include "tools/chart/chart.h"

#include "tools/chart/axis.h"
#include "tools/common/text.h"

#include <math.h>
#include <uniwidth.h>

/* In pixels. */
enum {
    WIDTH = 900,
    LEFT = 80,
    RIGHT = WIDTH - 40,
    TITLE_HEIGHT = 34,
    PLOT_HEIGHT = 230,
    PANEL_HEIGHT = TITLE_HEIGHT + PLOT_HEIGHT + 40,
    ROW_HEIGHT = 20,
    SAMPLE_WIDTH = 24,
    LETTER_WIDTH = 8,
};

enum {
    MOST_DOTTED_POINTS = 60
};

void markup_append_text(struct buffer *out, const char *text) {
    struct buffer printable = {0};
    text_append_printable(&printable, bytes_of_text(text));
    for (size_t i = 0; i < printable.length; i++) {
        if (strchr("&<>\"'", printable.data[i]) != NULL) {
            buffer_append_format(out, "&#%d;", printable.data[i]);
        } else {
            buffer_append_u8(out, printable.data[i]);
        }
    }
    out->failed |= printable.failed;
    buffer_free(&printable);
}

static const char *colour_of(size_t line) {
    static const char *const colours[] = {"#1f6fb2", "#d9661f", "#2a9150", "#c53a45", "#7d55b3",
                                          "#8a5a3c", "#d360a8", "#5c6670", "#9a9a1c", "#1aa5b7"};
    return colours[line % ARRAY_LENGTH(colours)];
}

static void begin_path(struct buffer *out, size_t line) {
    static const char *const dashes[] = {"none", "7 4", "1 4", "9 4 1 4"};
    buffer_append_format(out,
                         "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.6\" "
                         "stroke-linejoin=\"round\" stroke-linecap=\"round\" "
                         "stroke-dasharray=\"%s\" d=\"",
                         colour_of(line), dashes[line / 10 % ARRAY_LENGTH(dashes)]);
}

static void append_label(struct buffer *out, double x, double y, const char *attributes,
                         const char *text) {
    buffer_append_format(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    markup_append_text(out, text);
    buffer_append_format(out, "</text>\n");
}

struct plot {
    struct axis x;
    struct axis y;
    int top;
};

static double x_of(const struct plot *plot, double value) {
    return LEFT + (RIGHT - LEFT) * axis_share(&plot->x, value);
}

static double y_of(const struct plot *plot, double value) {
    return plot->top + PLOT_HEIGHT * (1 - axis_share(&plot->y, value));
}

static void append_grid(struct buffer *out, const struct plot *plot) {
    static const char centred[] = "text-anchor=\"middle\"";
    int bottom = plot->top + PLOT_HEIGHT;
    for (const struct axis_tick *tick = plot->y.ticks; tick < plot->y.ticks + plot->y.tick_count;
         tick++) {
        double y = y_of(plot, tick->value);
        buffer_append_format(out, "<path stroke=\"#dde1e5\" d=\"M%d %.1fH%d\"/>\n", LEFT, y, RIGHT);
        append_label(out, LEFT - 8, y + 4, "text-anchor=\"end\"", tick->label);
    }
    for (const struct axis_tick *tick = plot->x.ticks; tick < plot->x.ticks + plot->x.tick_count;
         tick++) {
        double x = x_of(plot, tick->value);
        buffer_append_format(out, "<path stroke=\"#edf0f2\" d=\"M%.1f %dV%d\"/>\n", x, plot->top,
                             bottom + 4);
        append_label(out, x, bottom + 18, centred, tick->label);
        if (tick->second_label[0] != '\0') {
            append_label(out, x, bottom + 33, centred, tick->second_label);
        }
    }
}

static bool has_point(const struct chart_line *line, size_t index) {
    return index < line->point_count && isfinite(line->points[index].y);
}

static void append_line(struct buffer *out, const struct plot *plot, const struct chart_line *line,
                        size_t place) {
    begin_path(out, place);
    for (size_t i = 0; i < line->point_count; i++) {
        if (has_point(line, i)) {
            buffer_append_format(out, "%c%.1f %.1f", has_point(line, i - 1) ? 'L' : 'M',
                                 x_of(plot, line->points[i].x), y_of(plot, line->points[i].y));
        }
    }
    buffer_append_format(out, "\"><title>");
    markup_append_text(out, line->name);
    buffer_append_format(out, "</title></path>\n");

    for (size_t i = 0; i < line->point_count; i++) {
        bool is_alone = !has_point(line, i - 1) && !has_point(line, i + 1);
        if (has_point(line, i) && (is_alone || line->point_count <= MOST_DOTTED_POINTS)) {
            buffer_append_format(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.2\" fill=\"%s\"/>\n",
                                 x_of(plot, line->points[i].x), y_of(plot, line->points[i].y),
                                 colour_of(place));
        }
    }
}

static struct axis axis_for(const struct chart_panel *panels, size_t count, enum chart_axis kind,
                            bool is_x) {
    double low = INFINITY;
    double high = -INFINITY;
    for (const struct chart_panel *panel = panels; panel < panels + count; panel++) {
        for (size_t line = 0; line < panel->line_count; line++) {
            for (size_t i = 0; i < panel->lines[line].point_count; i++) {
                struct chart_point point = panel->lines[line].points[i];
                double value = !isfinite(point.y) ? NAN : is_x ? point.x : point.y;
                low = fmin(low, value);
                high = fmax(high, value);
            }
        }
    }
    return axis_make(kind, low, high);
}

/* Returns where it ends. */
static int append_legend(struct buffer *out, const struct chart_panel *panel, int top) {
    int x = RIGHT;
    for (size_t i = 0; i < panel->line_count && panel->lines[i].name[0] != '\0'; i++) {
        struct excerpt name = text_excerpt(bytes_of_text(panel->lines[i].name));
        int width = SAMPLE_WIDTH + 24 + LETTER_WIDTH * u8_strwidth((uint8_t *)name.text, "UTF-8");
        if (x + width > RIGHT) {
            x = LEFT;
            top += ROW_HEIGHT;
        }

        begin_path(out, i);
        buffer_append_format(out, "M%d %dh%d\"/>\n", x, top - 4, SAMPLE_WIDTH);
        append_label(out, x + SAMPLE_WIDTH + 6, top, "", name.text);
        x += width;
    }
    return top;
}

void chart_append_svg(struct buffer *out, const struct chart *chart) {
    assert(chart->panel_count > 0);
    struct buffer body = {0};
    struct plot plot = {.x = axis_for(chart->panels, chart->panel_count, chart->x_axis, true)};
    for (size_t i = 0; i < chart->panel_count; i++) {
        const struct chart_panel *panel = &chart->panels[i];
        plot.y = axis_for(panel, 1, chart->y_axis, false);
        plot.top = (int)i * PANEL_HEIGHT + TITLE_HEIGHT;
        append_label(&body, LEFT, plot.top - 12, "font-size=\"14\" font-weight=\"bold\"",
                     panel->title);
        append_grid(&body, &plot);
        for (size_t line = 0; line < panel->line_count; line++) {
            append_line(&body, &plot, &panel->lines[line], line);
        }
    }

    int bottom = (int)chart->panel_count * PANEL_HEIGHT + (chart->x_axis == AXIS_TIME ? 10 : -2);
    append_label(&body, (LEFT + RIGHT) / 2.0, bottom, "text-anchor=\"middle\"", chart->x_title);
    int height = append_legend(&body, &chart->panels[0], bottom) + 14;

    buffer_append_format(out,
                         "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%d\" "
                         "height=\"%d\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" "
                         "font-size=\"12\" fill=\"#30363c\">\n"
                         "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                         WIDTH, height, WIDTH, height);
    out->failed |= body.failed;
    buffer_append_taking(out, &body);
    buffer_append_format(out, "</svg>\n");
}
