#include "cli/units.h"

#include <bsd/libutil.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

struct units_text units_size(int64_t size_bytes) {
    struct units_text size = {"?"};
    humanize_number(size.text, sizeof("999 MiB"), size_bytes, "B", HN_AUTOSCALE,
                    HN_DECIMAL | HN_IEC_PREFIXES);
    return size;
}

struct units_text units_duration(int64_t seconds) {
    static const int64_t unit_seconds[] = {86400, 3600, 60, 1};
    static const char letters[] = "dhms";

    int unit = 0;
    while (unit_seconds[unit] > 1 && seconds < unit_seconds[unit]) {
        unit++;
    }

    struct units_text duration;
    int length = snprintf(duration.text, sizeof(duration.text), "%" PRId64 "%c",
                          seconds / unit_seconds[unit], letters[unit]);
    int64_t rest =
        unit_seconds[unit] > 1 ? seconds % unit_seconds[unit] / unit_seconds[unit + 1] : 0;
    if (rest > 0) {
        snprintf(duration.text + length, sizeof(duration.text) - (size_t)length, " %" PRId64 "%c",
                 rest, letters[unit + 1]);
    }
    return duration;
}

struct units_text units_time(int64_t seconds) {
    struct units_text moment = {"an unknown time"};
    struct tm parts;
    if (gmtime_r(&(time_t){seconds}, &parts) != NULL) {
        strftime(moment.text, sizeof(moment.text), "%FT%TZ", &parts);
    }
    return moment;
}
