/* The English names of time zones that a timestamp's text may have, such as CET. */
#ifndef TYPES_ZONE_NAMES_H
#define TYPES_ZONE_NAMES_H

#include "base/time_zone.h"

/* The name in tzdata of the zone that is meant. It is not yet known to exist. */
const char *zone_names_resolve(const char *name);

#endif
