#include "tools/common/zone.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Threads write their lines slightly out of order, which is no change of the clocks. */
    DISORDER_MILLISECONDS = 60000
};

/* The C library takes a name that it cannot find for UTC, and says nothing. */
static bool is_zone_file(const char *path) {
    char magic[4] = "";
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return false;
    }

    bool has_magic = fread(magic, sizeof(magic), 1, file) == 1 && memcmp(magic, "TZif", 4) == 0;
    fclose(file);
    return has_magic;
}

static enum status open_named(const char *name, struct error *error) {
    const char *folder = getenv("TZDIR");
    folder = folder != NULL && folder[0] != '\0' ? folder : "/usr/share/zoneinfo";

    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/UTC", folder);
    bool has_data = access(path, R_OK) == 0;
    snprintf(path, sizeof(path), ":%s/%s", folder, name);

    if (is_zone_file(path + 1)) {
        bool is_set = setenv("TZ", path, 1) == 0;
        tzset();
        return is_set ? STATUS_OK : error_no_memory(error);
    }
    if (!has_data) {
        return error_set(error, STATUS_INVALID,
                         "zone names need tzdata, which is not in %s; install it, point TZDIR at "
                         "it, or give an offset such as +01:00",
                         folder);
    }
    return error_set(error, STATUS_INVALID,
                     "'%s' is neither a zone such as Europe/Berlin nor an offset such as +01:00",
                     text_excerpt(bytes_of_text(name)).text);
}

enum status zone_open(const char *name, struct zone *zone_out, struct error *error) {
    *zone_out = (struct zone){0};
    if (moment_parse_offset(name, &zone_out->offset_milliseconds)) {
        return STATUS_OK;
    }

    zone_out->is_named = true;
    return open_named(name, error);
}

static int64_t offset_at(struct zone zone, int64_t milliseconds) {
    struct tm parts = {0};
    if (!zone.is_named) {
        return zone.offset_milliseconds;
    }

    localtime_r(&(time_t){milliseconds / 1000}, &parts);
    return parts.tm_gmtoff * 1000;
}

int64_t zone_to_local(struct zone zone, int64_t milliseconds) {
    return milliseconds + offset_at(zone, milliseconds);
}

int64_t zone_to_utc(struct zone zone, int64_t local, int64_t previous) {
    int64_t by_old_offset = local - offset_at(zone, local - DAY_MILLISECONDS);
    int64_t by_new_offset = local - offset_at(zone, local + DAY_MILLISECONDS);
    if (by_old_offset == by_new_offset || zone_to_local(zone, by_new_offset) != local) {
        return by_old_offset;
    }
    if (zone_to_local(zone, by_old_offset) != local) {
        return by_new_offset;
    }

    bool steps_back = previous > by_old_offset + DISORDER_MILLISECONDS &&
                      previous < by_new_offset + (by_new_offset - by_old_offset);
    return steps_back ? by_new_offset : by_old_offset;
}
