/* The meter values of a MeterValues, a TransactionEvent or a StopTransaction, in any version. */
#ifndef TOOLS_OCPP_METER_H
#define TOOLS_OCPP_METER_H

#include <jansson.h>
#include <stdint.h>

/* A value is NaN where the station gave none. */
struct meter_reading {
    int64_t time;
    double energy_wh; /* The register. */
    double power_w;
    double soc_percent;
};

/* The request's array of meter values, or NULL. */
const json_t *meter_values(const json_t *request);

/* Reads one item of that array, but for its time. */
struct meter_reading meter_read(const json_t *value);

/* The station's clock, as one request shows it. */
struct station_clock {
    int64_t happened_at; /* When what the request tells took place. */
    int64_t shift;       /* Turns the request's own times into true ones. */
};

/*
 * A station that was offline reports late, so its own time counts. But many have a wrong clock or
 * write local time. The log's time counts unless theirs has a zone and is in the 30 days before it.
 */
struct station_clock meter_clock(const json_t *request, int64_t logged_at);

/* When an item of the array was measured. */
int64_t meter_time(const json_t *value, struct station_clock clock);

#endif
