#include "tools/common/zone.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"

enum {
    /* Threads write their lines slightly out of order, which is no change of the clocks. */
    DISORDER_MILLISECONDS = 60000
};

enum status zone_open(const char *name, struct zone *zone_out, struct error *error) {
    *zone_out = (struct zone){0};
    if (moment_parse_offset(name, &zone_out->offset_milliseconds)) {
        return STATUS_OK;
    }

    enum status status = time_zone_find(name, &zone_out->named, error);
    if (status == STATUS_INVALID) {
        error_format(error,
                     "'%s' is neither a zone such as Europe/Berlin nor an offset such as +01:00",
                     text_excerpt(bytes_of_text(name)).text);
    }
    return status == STATUS_NOT_FOUND ? STATUS_INVALID : status;
}

int64_t zone_to_local(struct zone zone, int64_t milliseconds) {
    return milliseconds + (zone.named != NULL ? time_zone_offset(zone.named, milliseconds)
                                              : zone.offset_milliseconds);
}

int64_t zone_to_utc(struct zone zone, int64_t local, int64_t previous) {
    if (zone.named == NULL) {
        return local - zone.offset_milliseconds;
    }

    struct clock_readings times = time_zone_read_clock(zone.named, local);
    bool steps_back = previous > times.earlier + DISORDER_MILLISECONDS &&
                      previous < times.later + (times.later - times.earlier);
    return steps_back ? times.later : times.earlier;
}
