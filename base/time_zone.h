/* Time zones, from the system's tzdata. Any thread may call these. Times are in milliseconds. */
#ifndef BASE_TIME_ZONE_H
#define BASE_TIME_ZONE_H

#include "base/status.h"

#include <stdint.h>

struct time_zone;

/*
 * By a name such as Europe/Berlin, under TZDIR or /usr/share/zoneinfo. A zone is read once, and
 * lasts as long as the process. STATUS_INVALID if there is no such zone, and STATUS_NOT_FOUND if
 * there is no tzdata at all.
 */
enum status time_zone_find(const char *name, const struct time_zone **zone_out,
                           struct error *error);

/* How far the zone's clocks were ahead of UTC at that time. */
int64_t time_zone_offset(const struct time_zone *zone, int64_t milliseconds);

/* They differ in the hour that is shown twice when clocks go back. */
struct clock_readings {
    int64_t earlier;
    int64_t later;
};

/* When the zone's clocks showed `local`. A time that they skipped goes by the offset before. */
struct clock_readings time_zone_read_clock(const struct time_zone *zone, int64_t local);

#endif
