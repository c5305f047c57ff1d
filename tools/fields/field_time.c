#include "tools/fields/field_time.h"

#include "tools/common/text.h"
#include "tools/records/record_time.h"
#include "types/value_parse.h"
#include "types/value_time.h"

#include <ctype.h>

#define SECOND_NANOSECONDS INT64_C(1000000000)

/* A spreadsheet counts days from 1899-12-30, but has a day too many before March 1900. */
enum {
    SERIAL_DAY_OF_MARCH_1900 = 61,
    SERIAL_DAY_OF_1970 = 25569,
    SERIAL_DAY_OF_2100 = 73051,
    SERIAL_DAY_OF_10000 = 2958466,
};

static bool accept(struct byte_reader *reader, char wanted) {
    bool is_there = reader->remaining_bytes > 0 && reader->next[0] == (uint8_t)wanted;
    byte_reader_take(reader, is_there);
    return is_there;
}

static void expect(struct byte_reader *reader, char wanted) {
    if (!accept(reader, wanted)) {
        byte_reader_fail(reader);
    }
}

static uint64_t take_number(struct byte_reader *reader, size_t fewest, size_t most,
                            uint64_t highest) {
    uint64_t number = 0;
    size_t count = 0;
    for (; count < most && count < reader->remaining_bytes &&
           (uint8_t)(reader->next[count] - '0') <= 9;
         count++) {
        number = number * 10 + (reader->next[count] - '0');
    }

    byte_reader_take(reader, count);
    if (count < fewest || number > highest) {
        byte_reader_fail(reader);
        return 0;
    }
    return number;
}

/* Of a fraction, if one follows. */
static int64_t take_nanoseconds(struct byte_reader *reader) {
    if (!accept(reader, '.') && !accept(reader, ',')) {
        return 0;
    }

    size_t before = reader->remaining_bytes;
    int64_t nanoseconds = (int64_t)take_number(reader, 1, 9, UINT64_MAX);
    for (size_t count = before - reader->remaining_bytes; count < 9; count++) {
        nanoseconds *= 10;
    }
    return nanoseconds;
}

/* The same, and digits after the ninth are passed over. */
static int64_t take_billionths(struct byte_reader *reader) {
    size_t before = reader->remaining_bytes;
    int64_t billionths = take_nanoseconds(reader);
    bool has_fraction = reader->remaining_bytes < before;
    while (has_fraction && reader->remaining_bytes > 0 && isdigit(reader->next[0])) {
        byte_reader_take(reader, 1);
    }
    return billionths;
}

static int64_t take_clock_nanoseconds(struct byte_reader *reader) {
    uint64_t seconds = take_number(reader, 1, 2, 23) * 3600;
    expect(reader, ':');
    seconds += take_number(reader, 2, 2, 59) * 60;
    if (!accept(reader, ':')) {
        return (int64_t)seconds * SECOND_NANOSECONDS;
    }
    seconds += take_number(reader, 2, 2, 59);
    return (int64_t)seconds * SECOND_NANOSECONDS + take_nanoseconds(reader);
}

static bool ends_well(const struct byte_reader *reader) {
    return !reader->failed && reader->remaining_bytes == 0;
}

static __int128 floor_divide(__int128 number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}

/* Days since 1970. timegm would take a third of the time of a load. */
static int64_t take_day(struct byte_reader *reader) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const int64_t cycles = 1000000; /* Of 400 years, added so that no year is negative. */
    int64_t sign = accept(reader, '-') ? -1 : 1;
    bool is_long = sign < 0 || accept(reader, '+');
    int64_t year =
        sign * (int64_t)take_number(reader, 4, is_long ? 9 : 4, 300000000) + 400 * cycles;
    expect(reader, '-');
    int64_t month = (int64_t)take_number(reader, 2, 2, 12);
    expect(reader, '-');
    int64_t day = (int64_t)take_number(reader, 2, 2, 31);

    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (month == 0 || day == 0 ||
        day > days_before[month] - days_before[month - 1] + (is_leap && month == 2)) {
        byte_reader_fail(reader);
        return 0;
    }

    int64_t past = year - 1;
    int64_t days = past * 365 + past / 4 - past / 100 + past / 400 - 146097 * cycles;
    return days - 719162 + days_before[month - 1] + (is_leap && month > 2) + day - 1;
}

/* The usual form, in any year. */
static bool parse_iso(struct bytes text, struct written_moment *moment) {
    struct byte_reader reader = byte_reader_of(text);
    __int128 milliseconds = (__int128)take_day(&reader) * MILLISECONDS_PER_DAY;
    bool is_date = !accept(&reader, 'T') && !accept(&reader, ' ');
    milliseconds += is_date ? 0 : take_clock_nanoseconds(&reader) / NANOSECONDS_PER_MILLISECOND;

    bool has_zone = !is_date && reader.remaining_bytes > 0;
    if (has_zone && !accept(&reader, 'Z')) {
        int64_t sign = accept(&reader, '-') ? -1 : 1;
        if (sign > 0) {
            expect(&reader, '+');
        }
        uint64_t minutes = take_number(&reader, 2, 2, 23) * 60;
        accept(&reader, ':');
        minutes += take_number(&reader, 2, 2, 59);
        milliseconds -= sign * (int64_t)minutes * MINUTE_MILLISECONDS;
    }

    *moment = (struct written_moment){(int64_t)milliseconds, has_zone, is_date};
    return ends_well(&reader) && milliseconds == moment->milliseconds;
}

static bool parse_epoch(struct bytes text, int64_t unit_nanoseconds,
                        struct written_moment *moment) {
    struct byte_reader reader = byte_reader_of(text);
    int sign = accept(&reader, '-') ? -1 : 1;
    __int128 nanoseconds = (__int128)take_number(&reader, 1, 19, UINT64_MAX) * unit_nanoseconds;
    nanoseconds += take_billionths(&reader) * unit_nanoseconds / SECOND_NANOSECONDS;

    __int128 milliseconds = floor_divide(sign * nanoseconds, NANOSECONDS_PER_MILLISECOND);
    *moment = (struct written_moment){(int64_t)milliseconds, true, false};
    return ends_well(&reader) && milliseconds == moment->milliseconds;
}

/* It rounds, since 10:00 is written as .4166666666 or .4166666667. */
static bool parse_serial(struct bytes text, int64_t first_day, int64_t end_day,
                         struct written_moment *moment) {
    struct byte_reader reader = byte_reader_of(text);
    int64_t day = (int64_t)take_number(&reader, 1, 19, (uint64_t)end_day - 1);
    bool is_date = reader.remaining_bytes == 0;
    int64_t milliseconds =
        (take_billionths(&reader) * MILLISECONDS_PER_DAY + SECOND_NANOSECONDS / 2) /
        SECOND_NANOSECONDS;

    milliseconds += (day - SERIAL_DAY_OF_1970) * MILLISECONDS_PER_DAY;
    *moment = (struct written_moment){milliseconds, false, is_date};
    return ends_well(&reader) && day >= first_day;
}

static bool parse_formatted(const char *format, struct bytes text, struct written_moment *moment,
                            struct error *error) {
    *moment = (struct written_moment){0};
    if (time_reader_parse(&(struct time_reader){.format = format}, text, moment, error) !=
        STATUS_OK) {
        return false;
    }

    moment->is_date = true;
    for (const char *mark = strchr(format, '%'); mark != NULL; mark = strchr(mark + 1, '%')) {
        moment->is_date &= mark[1] == '\0' || strchr("HIklTRrXcs", mark[1]) == NULL;
    }
    moment->has_zone |= strstr(format, "%s") != NULL;
    return true;
}

bool time_parse_number(const struct field_rules *rules, struct bytes text,
                       struct written_moment *moment) {
    int64_t unit = rules->epoch_unit_nanoseconds;
    return (unit > 0 && parse_epoch(text, unit, moment)) ||
           (rules->reads_serial_days &&
            parse_serial(text, SERIAL_DAY_OF_MARCH_1900, SERIAL_DAY_OF_10000, moment));
}

static enum status parse(const struct field_rules *rules, struct bytes text,
                         struct written_moment *moment, struct error *error) {
    if (time_parse_number(rules, text, moment) ||
        (rules->time_format != NULL && parse_formatted(rules->time_format, text, moment, error)) ||
        parse_iso(text, moment)) {
        return STATUS_OK;
    }

    struct error reason;
    *moment = (struct written_moment){0};
    if (time_reader_parse(&(struct time_reader){0}, text, moment, &reason) == STATUS_OK) {
        return STATUS_OK;
    }
    if (rules->time_format != NULL) {
        return STATUS_NOT_FOUND;
    }
    if (time_could_be_serial(text)) {
        return error_set(error, STATUS_NOT_FOUND,
                         "'%s' looks like a spreadsheet's date; --time-format excel reads it",
                         text_excerpt(text).text);
    }
    return error_set(error, STATUS_NOT_FOUND,
                     "'%s' is neither an ISO 8601 time nor an epoch time of 10, 13, 16 or 19 "
                     "digits; --time-format reads others, as in '%%d/%%m/%%Y %%H:%%M' or epoch-ms",
                     text_excerpt(text).text);
}

enum status time_read(const struct field_rules *rules, struct field_state *state,
                      enum type_kind kind, struct bytes text, struct buffer *value,
                      struct error *error) {
    struct written_moment moment;
    enum status status = parse(rules, text, &moment, error);
    if (status != STATUS_OK) {
        return status;
    }

    int64_t time = moment.milliseconds;
    if (!moment.has_zone && !(moment.is_date && kind == TYPE_DATE)) {
        if (!rules->has_zone) {
            return error_set(error, STATUS_NOT_FOUND,
                             "'%s' names no time zone; give one, as in --zone UTC or --zone "
                             "Europe/Berlin",
                             text_excerpt(text).text);
        }
        if (time < INT64_MIN / 2 || time > INT64_MAX / 2) {
            return error_set(error, STATUS_INVALID, "'%s' is too far off for a local time",
                             text_excerpt(text).text);
        }
        time = state->previous_time = zone_to_utc(rules->zone, time, state->previous_time);
    }

    if (kind == TYPE_TIMESTAMP) {
        buffer_append_u64(value, (uint64_t)time);
        return STATUS_OK;
    }
    int64_t day = (int64_t)floor_divide(time, MILLISECONDS_PER_DAY);
    buffer_append_u32(value, (uint32_t)(day + DATE_EPOCH_DAY));
    return day == (int32_t)day ? STATUS_OK
                               : error_set(error, STATUS_INVALID, "'%s' does not fit the type date",
                                           text_excerpt(text).text);
}

bool time_append_of_day(struct buffer *value, struct bytes text) {
    struct byte_reader reader = byte_reader_of(text);
    buffer_append_u64(value, (uint64_t)take_clock_nanoseconds(&reader));
    return ends_well(&reader);
}

bool time_append_duration(struct buffer *value, struct bytes text) {
    char copy[128] = "";
    struct error ignored;
    if (text.length < sizeof(copy)) {
        bytes_copy_to((uint8_t *)copy, text);
    }
    return text.length > 0 && strlen(copy) == text.length &&
           value_parse_duration(value, bytes_of_text(copy), &ignored) == STATUS_OK;
}

static bool has_month_name(struct bytes text) {
    static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (size_t i = 0; i < strlen(months); i += 3) {
        if (text_contains_in_any_case(text, (struct bytes){(const uint8_t *)months + i, 3})) {
            return true;
        }
    }
    return false;
}

/* Such as 01/03/2026, 1.3.26 10:00 or 1 Mar 2026 10:00, but no version such as 1.3.26. */
static bool looks_like_date(struct bytes text) {
    struct byte_reader reader = byte_reader_of(text);
    uint64_t first = take_number(&reader, 1, 4, 2999);
    char separator = (char)byte_reader_take_u8(&reader);
    take_number(&reader, 1, 2, 31);
    expect(&reader, separator);
    uint64_t last = take_number(&reader, 1, 4, 2999);

    bool has_clock = text_contains(text, ":");
    if (reader.failed || separator == '\0' || strchr("/.-", separator) == NULL) {
        return has_clock && text.length <= 32 &&
               (text_contains(text, " 20") || text_contains(text, "-20")) && has_month_name(text);
    }
    return has_clock ||
           (reader.remaining_bytes == 0 && (first > 1900 || last > 1900 || separator == '/'));
}

enum type_kind time_kind_of(const struct field_rules *rules, struct bytes text) {
    struct written_moment moment;
    struct error ignored;
    if ((rules->time_format != NULL &&
         parse_formatted(rules->time_format, text, &moment, &ignored)) ||
        parse_iso(text, &moment)) {
        return moment.is_date ? TYPE_DATE : TYPE_TIMESTAMP;
    }

    struct byte_reader clock = byte_reader_of(text);
    take_clock_nanoseconds(&clock);
    if (ends_well(&clock)) {
        return TYPE_TIME;
    }

    bool is_compact = text.length >= strlen("20260301T1000") && text.data[8] == 'T' &&
                      moment_parse_written(text, &moment, &ignored) == STATUS_OK;
    if (text.length < strlen("1/3/26") || (!is_compact && !looks_like_date(text))) {
        return TYPE_TEXT;
    }
    return is_compact || text_contains(text, ":") ? TYPE_TIMESTAMP : TYPE_DATE;
}

bool time_could_be_serial(struct bytes text) {
    struct written_moment moment;
    return parse_serial(text, SERIAL_DAY_OF_1970, SERIAL_DAY_OF_2100, &moment);
}

bool time_could_be_epoch(const struct field_rules *rules, struct bytes text) {
    /* Three years. Nearer to 1970, the number is rather a length of time, such as an uptime. */
    const int64_t least_milliseconds = INT64_C(100000000000);
    struct written_moment moment;
    if (rules->epoch_unit_nanoseconds > 0) {
        return parse_epoch(text, rules->epoch_unit_nanoseconds, &moment) &&
               (moment.milliseconds >= least_milliseconds ||
                moment.milliseconds <= -least_milliseconds);
    }

    size_t count = 0;
    while (count < text.length && isdigit(text.data[count])) {
        count++;
    }
    return count >= 10 && count <= 19 && count % 3 == 1 && text.data[0] <= '2';
}
