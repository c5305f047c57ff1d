/* The time zone of times that name none. Names come from the system's tzdata. */
#ifndef TOOLS_COMMON_ZONE_H
#define TOOLS_COMMON_ZONE_H

#include "base/time_zone.h"

#include <stdbool.h>
#include <stdint.h>

/* All zeros is UTC. */
struct zone {
    const struct time_zone *named; /* Or NULL. */
    int64_t offset_milliseconds;   /* East of UTC, unless it is named. */
};

/* Takes UTC, an offset such as +01:00, or a name such as Europe/Berlin. */
enum status zone_open(const char *name, struct zone *zone_out, struct error *error);

/*
 * The time at which the zone's clocks showed `local`. When clocks go back, an hour is shown twice.
 * It is the first of the two, unless that would step back from `previous`, the time that came
 * before it in a log, or 0.
 */
int64_t zone_to_utc(struct zone zone, int64_t local, int64_t previous);

/* What the zone's clocks showed at that time. */
int64_t zone_to_local(struct zone zone, int64_t milliseconds);

#endif
