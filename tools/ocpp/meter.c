#include "tools/ocpp/meter.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/payload.h"

#include <math.h>

#define MOST_DELAY_MILLISECONDS (30 * DAY_MILLISECONDS)

enum {
    PHASE_COUNT = 3,
    MOST_MULTIPLIER = 12,
};

/* What the samples of one moment say of one measurand. */
struct measure {
    bool is_at_outlet;
    double total;
    double phases[PHASE_COUNT];
};

#define NO_MEASURE ((struct measure){false, NAN, {NAN, NAN, NAN}})

const json_t *meter_values(const json_t *request) {
    const json_t *values = json_object_get(request, "meterValue");
    return values != NULL ? values : json_object_get(request, "transactionData");
}

/* In Wh, W or percent. */
static double sample_value(const json_t *sample) {
    const json_t *measure = json_object_get(sample, "unitOfMeasure");
    struct bytes unit = payload_text(measure != NULL ? measure : sample, "unit");
    double exponent = json_number_value(json_object_get(measure, "multiplier"));
    exponent += text_is_name(unit, "kWh") || text_is_name(unit, "kW") ? 3 : 0;

    double value = payload_number(json_object_get(sample, "value")) * pow(10, exponent);
    return fabs(exponent) <= MOST_MULTIPLIER && fabs(value) < 1e15 ? value : NAN;
}

/* The outlet's meter counts, and another only where that gives nothing. */
static void add_sample(struct measure *measure, const json_t *sample) {
    double value = sample_value(sample);
    struct bytes location = payload_text(sample, "location");
    bool is_at_outlet = location.length == 0 || text_is(location, "Outlet");
    if (isnan(value) || (measure->is_at_outlet && !is_at_outlet)) {
        return;
    }
    if (is_at_outlet && !measure->is_at_outlet) {
        *measure = NO_MEASURE;
        measure->is_at_outlet = true;
    }

    struct bytes phase = payload_text(sample, "phase");
    if (phase.length == 0) {
        measure->total = value;
    } else if (phase.length >= 2 && phase.data[1] >= '1' && phase.data[1] <= '3') {
        measure->phases[phase.data[1] - '1'] = value;
    }
}

static double total_of(const struct measure *measure) {
    double sum = NAN;
    for (size_t i = 0; i < PHASE_COUNT; i++) {
        if (!isnan(measure->phases[i])) {
            sum = measure->phases[i] + (isnan(sum) ? 0 : sum);
        }
    }
    return isnan(measure->total) ? sum : measure->total;
}

struct meter_reading meter_read(const json_t *value) {
    struct measure energy = NO_MEASURE;
    struct measure power = NO_MEASURE;
    struct measure soc = NO_MEASURE;

    const json_t *samples = json_object_get(value, "sampledValue");
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        struct bytes measurand = payload_text(sample, "measurand");
        if (measurand.length == 0 || text_is(measurand, "Energy.Active.Import.Register")) {
            add_sample(&energy, sample);
        } else if (text_is(measurand, "Power.Active.Import")) {
            add_sample(&power, sample);
        } else if (text_is(measurand, "SoC")) {
            add_sample(&soc, sample);
        }
    }
    return (struct meter_reading){0, total_of(&energy), total_of(&power), total_of(&soc)};
}

static bool read_timestamp(const json_t *object, struct written_moment *moment_out) {
    struct error ignored;
    struct bytes text = payload_text(object, "timestamp");
    return text.length > 0 && moment_parse_written(text, moment_out, &ignored) == STATUS_OK;
}

struct station_clock meter_clock(const json_t *request, int64_t logged_at) {
    const json_t *values = meter_values(request);
    struct written_moment own;
    if (!read_timestamp(request, &own) &&
        !read_timestamp(json_array_get(values, json_array_size(values) - 1), &own)) {
        return (struct station_clock){logged_at, 0};
    }

    int64_t delay = logged_at - own.milliseconds;
    bool is_trusted = own.has_zone && delay >= 0 && delay <= MOST_DELAY_MILLISECONDS;
    return is_trusted ? (struct station_clock){own.milliseconds, 0}
                      : (struct station_clock){logged_at, delay};
}

int64_t meter_time(const json_t *value, struct station_clock clock) {
    struct written_moment own;
    if (!read_timestamp(value, &own)) {
        return clock.happened_at;
    }

    int64_t age = clock.happened_at - (own.milliseconds + clock.shift);
    return clock.happened_at - (age >= 0 && age <= MOST_DELAY_MILLISECONDS ? age : 0);
}
