#include "tools/chart/axis.h"

#include "tools/common/moment.h"
#include "types/value_time.h"

#include <math.h>
#include <stdio.h>

enum {
    WANTED_STEPS = 6,
    MOST_TIME_STEPS = 9,
};

/* Values are held within these, so that no arithmetic on them overflows. */
#define LARGEST_NUMBER 1e300
#define LARGEST_TIME 1e17

static struct axis_tick *add_tick(struct axis *axis, double value) {
    assert(axis->tick_count < AXIS_MOST_TICKS);
    struct axis_tick *tick = &axis->ticks[axis->tick_count++];
    tick->value = value;
    return tick;
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least) {
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void label_number(struct axis_tick *tick, double step) {
    bool is_round = step < 1e12 && tick->value != 0;
    const char *unit = is_round && step >= 1e5 && fabs(tick->value) >= 1e6 ? "M"
                       : is_round && step >= 1e3                           ? "k"
                                                                           : "";
    double shown = tick->value / (unit[0] == 'M' ? 1e6 : unit[0] == 'k' ? 1e3 : 1);
    snprintf(tick->label, sizeof(tick->label), "%.10g%s", shown + 0.0, unit);
}

static void mark_numbers(struct axis *axis) {
    double least_span = fmax(fabs(axis->high) * 1e-7, 1e-200);
    if (axis->high - axis->low < least_span) {
        double margin = axis->high == 0 ? 1 : fmax(fabs(axis->high) / 100, least_span);
        axis->low -= axis->kind == AXIS_FROM_ZERO ? 0 : margin;
        axis->high += margin;
    }

    double step = round_step((axis->high - axis->low) / WANTED_STEPS);
    int64_t first = (int64_t)floor(axis->low / step);
    int64_t last = (int64_t)ceil(axis->high / step);
    axis->low = (double)first * step;
    axis->high = (double)last * step;
    for (int64_t count = first; count <= last; count++) {
        label_number(add_tick(axis, (double)count * step), step);
    }
}

static void mark_powers(struct axis *axis) {
    int first = (int)floor(log10(fmax(axis->low, 1e-3)));
    int last = (int)fmin(fmax(ceil(log10(fmax(axis->high, 1e-3))), first + 1), first + 12);
    axis->low = pow(10, first);
    axis->high = pow(10, last);
    for (int power = first; power <= last; power++) {
        label_number(add_tick(axis, pow(10, power)), pow(10, power));
    }
}

static void mark_nines(struct axis *axis) {
    static const char *const labels[] = {"50%", "90%", "99%", "99.9%", "99.99%"};
    axis->low = log10(2);
    for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
        struct axis_tick *tick = add_tick(axis, fmax((double)i, axis->low));
        snprintf(tick->label, sizeof(tick->label), "%s", labels[i]);
        axis->high = tick->value;
    }
}

static void mark_months(struct axis *axis) {
    double least = (axis->high - axis->low) / MOST_TIME_STEPS / (30.0 * DAY_MILLISECONDS);
    int64_t step = least <= 1   ? 1
                   : least <= 3 ? 3
                   : least <= 6 ? 6
                                : 12 * (int64_t)round_step(fmax(least / 12, 1));
    int64_t month = time_months_between(0, (int64_t)axis->low) + 1970 * 12;
    for (month = month / step * step - step;; month += step) {
        int64_t time = time_add_months(0, month - 1970 * 12);
        if ((double)time > axis->high) {
            return;
        }
        if ((double)time >= axis->low) {
            struct axis_tick *tick = add_tick(axis, (double)time);
            struct tm parts = time_to_calendar(time);
            strftime(tick->label, sizeof(tick->label), step < 12 ? "%Y-%m" : "%Y", &parts);
        }
    }
}

static void label_time(struct axis *axis, int64_t time, int64_t step) {
    struct axis_tick *tick = add_tick(axis, (double)time);
    struct moment_text text = moment_format(time);
    int day_bytes = strlen("2026-03-01");
    if (step >= DAY_MILLISECONDS) {
        snprintf(tick->label, sizeof(tick->label), "%.*s", day_bytes, text.text);
        return;
    }

    int clock_bytes = (int)strlen(step < 1000    ? "10:00:00.000"
                                  : step < 60000 ? "10:00:00"
                                                 : "10:00");
    snprintf(tick->label, sizeof(tick->label), "%.*s", clock_bytes, text.text + day_bytes + 1);
    if (axis->tick_count == 1 || time % DAY_MILLISECONDS == 0) {
        snprintf(tick->second_label, sizeof(tick->second_label), "%.*s", day_bytes, text.text);
    }
}

static void mark_times(struct axis *axis) {
    static const int64_t seconds[] = {1,     2,     5,      10,     30,     60,    120,
                                      300,   600,   1800,   3600,   7200,   10800, 21600,
                                      43200, 86400, 172800, 604800, 1209600};
    axis->low = fmin(fmax(axis->low, -LARGEST_TIME), LARGEST_TIME);
    axis->high = fmin(fmax(axis->high, -LARGEST_TIME), LARGEST_TIME);
    if (axis->high == axis->low) {
        axis->low -= MINUTE_MILLISECONDS;
        axis->high += MINUTE_MILLISECONDS;
    }

    double least = (axis->high - axis->low) / MOST_TIME_STEPS;
    size_t choice = 0;
    while (choice < ARRAY_LENGTH(seconds) && (double)seconds[choice] * 1000 < least) {
        choice++;
    }
    if (choice == ARRAY_LENGTH(seconds)) {
        mark_months(axis);
        return;
    }

    int64_t step = choice == 0 ? (int64_t)round_step(fmax(least, 1)) : seconds[choice] * 1000;
    for (int64_t time = (int64_t)ceil(axis->low / (double)step) * step;
         (double)time <= axis->high && axis->tick_count < AXIS_MOST_TICKS; time += step) {
        label_time(axis, time, step);
    }
}

struct axis axis_make(enum chart_axis kind, double low, double high) {
    struct axis axis = {.kind = kind};
    if (low <= high) {
        axis.low = kind == AXIS_FROM_ZERO ? 0 : fmin(fmax(low, -LARGEST_NUMBER), LARGEST_NUMBER);
        axis.high = fmin(fmax(high, axis.low), LARGEST_NUMBER);
    }

    (kind == AXIS_TIME          ? mark_times
     : kind == AXIS_NINES       ? mark_nines
     : kind == AXIS_LOGARITHMIC ? mark_powers
                                : mark_numbers)(&axis);
    return axis;
}

double axis_share(const struct axis *axis, double value) {
    value = fmin(fmax(value, axis->low), axis->high);
    return axis->kind == AXIS_LOGARITHMIC ? log(value / axis->low) / log(axis->high / axis->low)
                                          : (value - axis->low) / (axis->high - axis->low);
}
