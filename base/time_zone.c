/*
 * Reads the TZif files of RFC 8536. The C library reads them too, but it knows one zone at a time,
 * for the whole process. A file lists changes of offset, and ends with a rule for the later years:
 *
 *   CET-1CEST,M3.5.0,M10.5.0/3    name and hours west, the same for summer, its start and its end
 */
#include "base/time_zone.h"

#include "base/byte_reader.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    FILE_MAX_BYTES = 16384,
    NAME_MAX_BYTES = 64,
    OFFSET_RECORD_BYTES = 6,
    HOUR_SECONDS = 3600,
    DAY_SECONDS = 86400,
};

/* The local time on a weekday of a month. Week 5 is the last. */
struct yearly_change {
    int month;
    int week;
    int weekday;
    int64_t seconds;
};

struct time_zone {
    struct time_zone *next;
    char name[NAME_MAX_BYTES];

    /* These point into `file`. */
    struct bytes change_times;
    struct bytes change_offsets; /* For each change, the number of its record. */
    struct bytes offset_records;

    bool has_summer; /* After the last change. Otherwise that one's offset stays. */
    int64_t winter_seconds;
    int64_t summer_seconds;
    struct yearly_change summer_start;
    struct yearly_change summer_end;

    uint8_t file[FILE_MAX_BYTES + 1];
};

static pthread_mutex_t zones_lock = PTHREAD_MUTEX_INITIALIZER;
static struct time_zone *zones;

static bool accept(char **text, char mark) {
    bool is_there = **text == mark;
    *text += is_there;
    return is_there;
}

static void skip_abbreviation(char **text) {
    bool is_bracketed = accept(text, '<');
    *text += strcspn(*text, is_bracketed ? ">" : "+-0123456789,");
    accept(text, '>');
}

static int take_number(char **text) {
    return (int16_t)strtol(*text, text, 10);
}

static int64_t take_seconds(char **text) {
    int64_t sign = accept(text, '-') ? -1 : 1;
    int64_t seconds = (int64_t)take_number(text) * HOUR_SECONDS;
    for (int64_t unit = 60; unit > 0 && accept(text, ':'); unit /= 60) {
        seconds += take_number(text) * unit;
    }
    return sign * seconds;
}

static bool take_yearly_change(char **text, struct yearly_change *change) {
    bool is_whole = accept(text, ',') && accept(text, 'M');
    change->month = take_number(text);
    change->week = accept(text, '.') ? take_number(text) : 0;
    change->weekday = accept(text, '.') ? take_number(text) : 0;
    change->seconds = accept(text, '/') ? take_seconds(text) : 2 * HOUR_SECONDS;
    return is_whole;
}

/* The rule's other way of naming days is in use only for a summer that lasts all year. */
static void read_rule(struct time_zone *zone, char *text) {
    skip_abbreviation(&text);
    zone->winter_seconds = -take_seconds(&text);
    skip_abbreviation(&text);
    zone->summer_seconds =
        *text == ',' ? zone->winter_seconds + HOUR_SECONDS : -take_seconds(&text);
    zone->has_summer = take_yearly_change(&text, &zone->summer_start) &&
                       take_yearly_change(&text, &zone->summer_end);
}

static void take_section(struct byte_reader *reader, size_t time_bytes, struct time_zone *zone) {
    if (!bytes_equal(byte_reader_take(reader, 4), bytes_of_text("TZif"))) {
        byte_reader_fail(reader);
    }
    byte_reader_take(reader, 16);

    size_t flag_count = byte_reader_take_u32(reader);
    flag_count += byte_reader_take_u32(reader);
    size_t leap_count = byte_reader_take_u32(reader);
    size_t change_count = byte_reader_take_u32(reader);
    size_t record_count = byte_reader_take_u32(reader);
    size_t letter_count = byte_reader_take_u32(reader);

    zone->change_times = byte_reader_take(reader, change_count * time_bytes);
    zone->change_offsets = byte_reader_take(reader, change_count);
    zone->offset_records = byte_reader_take(reader, record_count * OFFSET_RECORD_BYTES);
    byte_reader_take(reader, letter_count + leap_count * (time_bytes + 4) + flag_count);
}

static bool decode(struct time_zone *zone, size_t length) {
    /* The same data comes twice, first with times of 32 bits. */
    struct byte_reader reader = byte_reader_of((struct bytes){zone->file, length});
    take_section(&reader, sizeof(int32_t), zone);
    take_section(&reader, sizeof(int64_t), zone);

    size_t record_count = zone->offset_records.length / OFFSET_RECORD_BYTES;
    bool is_sound = byte_reader_take_u8(&reader) == '\n' && record_count > 0;
    for (size_t index = 0; is_sound && index < zone->change_offsets.length; index++) {
        is_sound = zone->change_offsets.data[index] < record_count;
    }

    if (is_sound) {
        read_rule(zone, (char *)zone->file + length - reader.remaining_bytes);
    }
    return is_sound;
}

/* Names come from clients. Each part starts with a capital, so none leaves the folder. */
static bool is_zone_name(const char *name) {
    size_t length = 0;
    for (bool starts_part = true; name[length] != 0; starts_part = name[length++] == '/') {
        uint8_t letter = (uint8_t)name[length];
        if (starts_part ? !isupper(letter) : !isalnum(letter) && strchr("/_+-", letter) == NULL) {
            return false;
        }
    }
    return length < NAME_MAX_BYTES;
}

static enum status load(struct time_zone *zone, struct error *error) {
    const char *folder = getenv("TZDIR");
    folder = folder != NULL && folder[0] != '\0' ? folder : "/usr/share/zoneinfo";

    char path[PATH_MAX];
    (void)snprintf(path, sizeof(path), "%s/%s", folder, zone->name);
    FILE *file = fopen(path, "re");
    if (file == NULL && errno != ENOENT && errno != ENOTDIR) {
        return error_from_errno(error, errno, "reading", path);
    }

    size_t length = file == NULL ? 0 : fread(zone->file, 1, FILE_MAX_BYTES, file);
    if (file != NULL) {
        (void)fclose(file);
    }
    if (decode(zone, length)) {
        return STATUS_OK;
    }

    (void)snprintf(path, sizeof(path), "%s/UTC", folder);
    return access(path, R_OK) == 0
               ? error_set(error, STATUS_INVALID, "there is no zone %s", zone->name)
               : error_set(error, STATUS_NOT_FOUND,
                           "zone names need tzdata, which is not in %s; install it, point TZDIR at "
                           "it, or give an offset such as +01:00",
                           folder);
}

static enum status add_zone(const char *name, struct error *error) {
    struct time_zone *zone = calloc(1, sizeof(*zone));
    if (zone == NULL) {
        return error_no_memory(error);
    }

    (void)snprintf(zone->name, sizeof(zone->name), "%s", name);
    enum status status = load(zone, error);
    if (status != STATUS_OK) {
        free(zone);
        return status;
    }

    zone->next = zones;
    zones = zone;
    return STATUS_OK;
}

enum status time_zone_find(const char *name, const struct time_zone **zone_out,
                           struct error *error) {
    if (!is_zone_name(name)) {
        return error_set(error, STATUS_INVALID, "that is not the name of a zone");
    }

    pthread_mutex_lock(&zones_lock);
    const struct time_zone *zone = zones;
    while (zone != NULL && strcmp(zone->name, name) != 0) {
        zone = zone->next;
    }

    enum status status = zone != NULL ? STATUS_OK : add_zone(name, error);
    *zone_out = zone != NULL ? zone : zones;
    pthread_mutex_unlock(&zones_lock);
    return status;
}

static int64_t local_seconds_of(struct yearly_change change, int year) {
    /* The last week is the one before the first of the next month. */
    bool is_last = change.week == 5;
    struct tm first = {.tm_year = year, .tm_mon = change.month - 1 + is_last, .tm_mday = 1};
    int64_t start = timegm(&first);
    int64_t days = (change.weekday - first.tm_wday + 7) % 7 + 7 * (is_last ? -1 : change.week - 1);
    return start + days * DAY_SECONDS + change.seconds;
}

static int64_t offset_by_rule(const struct time_zone *zone, int64_t seconds) {
    struct tm parts = {0};
    gmtime_r(&(time_t){seconds + zone->winter_seconds}, &parts);
    int64_t start = local_seconds_of(zone->summer_start, parts.tm_year) - zone->winter_seconds;
    int64_t end = local_seconds_of(zone->summer_end, parts.tm_year) - zone->summer_seconds;

    bool is_summer =
        start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return is_summer ? zone->summer_seconds : zone->winter_seconds;
}

int64_t time_zone_offset(const struct time_zone *zone, int64_t milliseconds) {
    int64_t seconds = milliseconds / 1000 - (milliseconds % 1000 < 0);
    size_t passed_count = 0;
    for (size_t end = zone->change_offsets.length; passed_count < end;) {
        size_t middle = passed_count + (end - passed_count) / 2;
        if ((int64_t)load_u64(zone->change_times.data + middle * sizeof(int64_t)) <= seconds) {
            passed_count = middle + 1;
        } else {
            end = middle;
        }
    }

    if (passed_count == zone->change_offsets.length && zone->has_summer) {
        return offset_by_rule(zone, seconds) * 1000;
    }
    size_t record = passed_count == 0 ? 0 : zone->change_offsets.data[passed_count - 1];
    return (int32_t)load_u32(zone->offset_records.data + record * OFFSET_RECORD_BYTES) *
           INT64_C(1000);
}

struct clock_readings time_zone_read_clock(const struct time_zone *zone, int64_t local) {
    int64_t day = DAY_SECONDS * INT64_C(1000);
    int64_t by_old_offset = local - time_zone_offset(zone, local - day);
    int64_t by_new_offset = local - time_zone_offset(zone, local + day);
    if (by_old_offset == by_new_offset ||
        by_new_offset + time_zone_offset(zone, by_new_offset) != local) {
        return (struct clock_readings){by_old_offset, by_old_offset};
    }

    bool is_shown_twice = by_old_offset + time_zone_offset(zone, by_old_offset) == local;
    return (struct clock_readings){is_shown_twice ? by_old_offset : by_new_offset, by_new_offset};
}
