/* Line charts as SVG that needs no script, font or style sheet from elsewhere. */
#ifndef TOOLS_CHART_CHART_H
#define TOOLS_CHART_CHART_H

#include "base/buffer.h"

enum {
    CHART_MOST_LINES = 40 /* As many as can be told apart. */
};

struct chart_point {
    double x;
    double y; /* NaN breaks the line. */
};

/* Its place among a panel's lines decides its colour. */
struct chart_line {
    const char *name;
    const struct chart_point *points;
    size_t point_count;
};

struct chart_panel {
    const char *title;
    const struct chart_line *lines;
    size_t line_count;
};

enum chart_axis {
    AXIS_NUMBERS,
    AXIS_FROM_ZERO,
    AXIS_LOGARITHMIC,
    AXIS_TIME,  /* Milliseconds since 1970, shown in UTC. */
    AXIS_NINES, /* 1 is the 90th percentile, 2 the 99th. */
};

/* The panels stand one above the other, and share the x axis and the first one's legend. */
struct chart {
    const struct chart_panel *panels;
    size_t panel_count;
    enum chart_axis x_axis;
    enum chart_axis y_axis;
    const char *x_title;
};

void chart_append_svg(struct buffer *out, const struct chart *chart);

/* Appends any bytes as text of XML or HTML. */
void markup_append_text(struct buffer *out, const char *text);

#endif
