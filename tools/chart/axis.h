/* The range of a chart's axis, and its labelled marks. */
#ifndef TOOLS_CHART_AXIS_H
#define TOOLS_CHART_AXIS_H

#include "tools/chart/chart.h"

enum {
    AXIS_MOST_TICKS = 16
};

struct axis_tick {
    double value;
    char label[40];
    char second_label[16]; /* A time's day, where that changes. */
};

struct axis {
    enum chart_axis kind;
    double low;
    double high;
    struct axis_tick ticks[AXIS_MOST_TICKS];
    size_t tick_count;
};

/* It takes in at least the values from `low` to `high`. If there are none, low is above high. */
struct axis axis_make(enum chart_axis kind, double low, double high);

/* From 0 at its low end to 1 at its high end. */
double axis_share(const struct axis *axis, double value);

#endif
