/* The text of timestamps, dates, times and durations. */
#include "types/value_parse.h"
#include "types/value_time.h"
#include "types/zone_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)

enum {
    SECONDS_PER_DAY = 86400,
    MAX_OFFSET_SECONDS = 18 * 3600,
};

/* Failure sticks, as in a byte_reader. The text ends with a NUL, which nothing accepts. */
struct scanner {
    const char *next;
    bool failed;
};

static bool accept_text(struct scanner *scanner, const char *text) {
    bool matches = strncmp(scanner->next, text, strlen(text)) == 0;
    scanner->next += matches ? strlen(text) : 0;
    return matches;
}

static void expect_text(struct scanner *scanner, const char *text) {
    scanner->failed |= !accept_text(scanner, text);
}

static int take_digits(struct scanner *scanner, int fewest, int most, int highest) {
    int number = 0;
    int count = 0;
    for (; count < most && isdigit((uint8_t)*scanner->next); count++) {
        number = number * 10 + (*scanner->next++ - '0');
    }
    scanner->failed |= count < fewest || number > highest;
    return number;
}

/* The digits after a decimal point. */
static int64_t take_nanoseconds(struct scanner *scanner, int fewest) {
    const char *start = scanner->next;
    int64_t nanoseconds = take_digits(scanner, fewest, 9, INT32_MAX);
    for (ptrdiff_t count = scanner->next - start; count < 9; count++) {
        nanoseconds *= 10;
    }
    return nanoseconds;
}

static bool ends_well(const struct scanner *scanner, struct bytes text) {
    return !scanner->failed && scanner->next == (const char *)text.data + text.length;
}

static int take_iso_year(struct scanner *scanner) {
    if (accept_text(scanner, "-")) {
        return -take_digits(scanner, 4, 8, INT32_MAX);
    }
    return accept_text(scanner, "+") ? take_digits(scanner, 5, 8, INT32_MAX)
                                     : take_digits(scanner, 4, 4, INT32_MAX);
}

/* Cassandra reads a date by other rules in each place. */
enum date_form {
    DATE_OF_DATE,
    DATE_ALONE,       /* A day past its month's end is moved back to it. */
    DATE_BEFORE_TIME, /* The same, and its numbers have no sign and need no leading zeros. */
};

/* Days since 1970. */
static int64_t take_date(struct scanner *scanner, enum date_form form) {
    bool is_padded = form != DATE_BEFORE_TIME;
    int year = is_padded ? take_iso_year(scanner) : take_digits(scanner, 1, 8, INT32_MAX);
    struct tm date = {.tm_year = year - 1900};
    expect_text(scanner, "-");
    date.tm_mon = take_digits(scanner, 1 + is_padded, 2, 12) - 1;
    expect_text(scanner, "-");
    int day = take_digits(scanner, 1 + is_padded, 2, 31);
    scanner->failed |= date.tm_mon < 0 || day == 0 || (year == 0 && !is_padded);

    /* timegm carries an excess of days into the next month. */
    date.tm_mday = day;
    int64_t days = timegm(&date) / SECONDS_PER_DAY;
    int excess_days = date.tm_mday == day ? 0 : date.tm_mday;
    scanner->failed |= excess_days > 0 && form == DATE_OF_DATE;
    return days - excess_days;
}

static int64_t take_time_of_day_milliseconds(struct scanner *scanner) {
    int64_t seconds = take_digits(scanner, 1, 2, 24) * 3600;
    expect_text(scanner, ":");
    seconds += take_digits(scanner, 1, 2, 59) * 60;

    int64_t nanoseconds = 0;
    if (accept_text(scanner, ":")) {
        seconds += take_digits(scanner, 1, 2, 59);
        nanoseconds = accept_text(scanner, ".") ? take_nanoseconds(scanner, 0) : 0;
    }
    scanner->failed |= seconds + (nanoseconds > 0) > SECONDS_PER_DAY;
    return seconds * 1000 + nanoseconds / 1000000;
}

static int64_t take_zone_offset_seconds(struct scanner *scanner) {
    bool is_named =
        accept_text(scanner, " UTC") || accept_text(scanner, " UT") || accept_text(scanner, " GMT");
    bool has_space = !is_named && accept_text(scanner, " ");
    int sign = accept_text(scanner, "+") ? 1 : -(int)accept_text(scanner, "-");
    if (sign == 0) {
        bool is_zulu = !is_named && accept_text(scanner, "Z");
        scanner->failed |= has_space && !is_zulu;
        return 0;
    }

    int64_t seconds = take_digits(scanner, 2, 2, 18) * 3600;
    bool has_colon = accept_text(scanner, ":");
    if (has_colon || *scanner->next != 0) {
        seconds += take_digits(scanner, 2, 2, 59) * 60;
    }
    scanner->failed |= seconds > MAX_OFFSET_SECONDS || (is_named && !has_colon);
    return sign * seconds;
}

/* The year of a date alone may be zero or less, but then its zone must be as ISO 8601 has it. */
static bool has_fitting_zone(const char *date, const char *zone) {
    bool is_iso = zone[0] == 0 || zone[0] == 'Z' || (zone[0] != ' ' && strchr(zone, ':') != NULL);
    return is_iso || strtol(date, NULL, 10) > 0;
}

/* What the clocks showed, with the zone still to be taken. */
static int64_t take_local_milliseconds(struct scanner *scanner) {
    const char *start = scanner->next;
    const char *after = start + strspn(start, "0123456789+-");
    bool has_time = after[0] == 'T' || (after[0] == ' ' && isdigit((uint8_t)after[1]));
    int64_t milliseconds =
        take_date(scanner, has_time ? DATE_BEFORE_TIME : DATE_ALONE) * SECONDS_PER_DAY * 1000;
    if (has_time) {
        scanner->failed |= !accept_text(scanner, "T") && !accept_text(scanner, " ");
        milliseconds += take_time_of_day_milliseconds(scanner);
    }

    scanner->failed |= !has_fitting_zone(start, scanner->next);
    return milliseconds;
}

static enum status parse_moment(struct bytes text, int64_t *milliseconds_out, struct error *error) {
    struct scanner scanner = {(const char *)text.data, false};
    int64_t local = take_local_milliseconds(&scanner);
    const char *name = !scanner.failed && scanner.next[0] == ' ' ? scanner.next + 1 : NULL;
    *milliseconds_out = local - take_zone_offset_seconds(&scanner) * 1000;
    if (ends_well(&scanner, text)) {
        return STATUS_OK;
    }

    const struct time_zone *zone;
    enum status status =
        name == NULL ? STATUS_INVALID : time_zone_find(zone_names_resolve(name), &zone, error);
    if (status == STATUS_OK) {
        *milliseconds_out = time_zone_read_clock(zone, local).earlier;
        return STATUS_OK;
    }

    if (status == STATUS_INVALID) {
        error_format(error, "write it like '2024-03-01 10:00:00.000+0100' or '2024-03-01 10:00 "
                            "Europe/Berlin'");
    }
    return error_wrap(error, status == STATUS_NO_MEMORY ? status : STATUS_INVALID,
                      "Unable to parse a date/time from '%.200s'", (const char *)text.data);
}

static bool is_integer(struct bytes text) {
    size_t sign = text.data[0] == '-';
    return text.length > sign &&
           strspn((const char *)text.data + sign, "0123456789") == text.length - sign;
}

enum status value_parse_timestamp(struct buffer *value, struct bytes text, int64_t now_milliseconds,
                                  struct error *error) {
    const char *start = (const char *)text.data;
    int64_t milliseconds = 0;
    if (identifier_matches(text, "now")) {
        milliseconds = now_milliseconds;
    } else if (!is_integer(text)) {
        enum status status = parse_moment(text, &milliseconds, error);
        if (status != STATUS_OK) {
            return status;
        }
    } else if (!value_parse_integer(start, INT64_MIN, INT64_MAX, &milliseconds)) {
        return error_set(error, STATUS_INVALID, "Unable to make long (for date) from: '%s'", start);
    }

    buffer_append_u64(value, (uint64_t)milliseconds);
    return STATUS_OK;
}

enum status value_parse_date(struct buffer *value, struct bytes text, struct error *error) {
    const char *start = (const char *)text.data;
    int64_t day = 0;
    if (!is_integer(text)) {
        struct scanner scanner = {start, false};
        day = take_date(&scanner, DATE_OF_DATE) + DATE_EPOCH_DAY;
        if (!ends_well(&scanner, text)) {
            return error_set(error, STATUS_INVALID,
                             "Unable to coerce '%.200s' to a formatted date (long): write it "
                             "like '2024-03-01'",
                             start);
        }
    } else if (!value_parse_integer(start, 0, UINT32_MAX, &day)) {
        return error_set(error, STATUS_INVALID, "Unable to make unsigned int (for date) from: '%s'",
                         start);
    }

    if (day < 0 || day > UINT32_MAX) {
        return error_set(error, STATUS_INVALID, "Input date %s is %sT00:00Z", start,
                         day < 0 ? "less than min supported date -5877641-06-23"
                                 : "greater than max supported date +5881580-07-11");
    }
    buffer_append_u32(value, (uint32_t)day);
    return STATUS_OK;
}

static int64_t take_time_nanoseconds(struct scanner *scanner) {
    scanner->next += strspn(scanner->next, " ");
    int64_t seconds = take_digits(scanner, 1, 9, 23);
    for (int part = 0; part < 2; part++) {
        expect_text(scanner, ":");
        seconds = seconds * 60 + take_digits(scanner, 1, 9, 59);
    }

    int64_t nanoseconds = accept_text(scanner, ".") ? take_nanoseconds(scanner, 1) : 0;
    scanner->next += strspn(scanner->next, " ");
    return scanner->failed ? 0 : seconds * NANOSECONDS_PER_SECOND + nanoseconds;
}

enum status value_parse_time(struct buffer *value, struct bytes text, struct error *error) {
    const char *start = (const char *)text.data;
    int64_t nanoseconds = 0;
    if (!is_integer(text)) {
        struct scanner scanner = {start, false};
        nanoseconds = take_time_nanoseconds(&scanner);
        if (!ends_well(&scanner, text)) {
            return error_set(error, STATUS_INVALID,
                             "(TimeType) Unable to coerce '%.200s' to a formatted time (long): "
                             "write it like '10:00:00.5'",
                             start);
        }
    } else if (!value_parse_integer(start, 0, SECONDS_PER_DAY * NANOSECONDS_PER_SECOND - 1,
                                    &nanoseconds)) {
        return error_set(error, STATUS_INVALID, "Unable to make long (for time) from: '%s'", start);
    }

    buffer_append_u64(value, (uint64_t)nanoseconds);
    return STATUS_OK;
}

enum duration_part {
    PART_MONTHS,
    PART_DAYS,
    PART_NANOSECONDS,
    PART_COUNT,
};

/* From the largest down, which is the order that a duration must give them in. */
static const struct duration_unit {
    const char *symbol;
    const char *name;
    enum duration_part part;
    int64_t size;
} units[] = {
    {"y", "years", PART_MONTHS, 12},
    {"mo", "months", PART_MONTHS, 1},
    {"w", "weeks", PART_DAYS, 7},
    {"d", "days", PART_DAYS, 1},
    {"h", "hours", PART_NANOSECONDS, 3600 * NANOSECONDS_PER_SECOND},
    {"m", "minutes", PART_NANOSECONDS, 60 * NANOSECONDS_PER_SECOND},
    {"s", "seconds", PART_NANOSECONDS, NANOSECONDS_PER_SECOND},
    {"ms", "milliseconds", PART_NANOSECONDS, 1000000},
    {"us", "microseconds", PART_NANOSECONDS, 1000},
    {"ns", "nanoseconds", PART_NANOSECONDS, 1},
};

struct duration_sum {
    int64_t parts[PART_COUNT];
    const struct duration_unit *last_unit;
};

/* What a duration's text may hold at some place: ISO 8601 has only capitals, and two kinds of M. */
enum duration_form {
    FORM_PLAIN,
    FORM_ISO_DATE,
    FORM_ISO_TIME,
};

/* NULL if there is no unit. */
static const struct duration_unit *take_unit(struct scanner *scanner, enum duration_form form) {
    static const char *const iso_letters[] = {
        [FORM_ISO_DATE] = "YMWD", [FORM_ISO_TIME] = "    HMS"};
    if (form != FORM_PLAIN) {
        const char *letter =
            isupper((uint8_t)*scanner->next) ? strchr(iso_letters[form], *scanner->next++) : NULL;
        return letter == NULL ? NULL : &units[letter - iso_letters[form]];
    }

    struct bytes symbol = {(const uint8_t *)scanner->next, strcspn(scanner->next, "0123456789")};
    scanner->next += symbol.length;
    if (identifier_matches(symbol, "\xC2\xB5s")) {
        symbol = bytes_of_text("us");
    }

    for (size_t index = 0; index < ARRAY_LENGTH(units); index++) {
        if (identifier_matches(symbol, units[index].symbol)) {
            return &units[index];
        }
    }
    return NULL;
}

static enum status add_quantity(struct duration_sum *sum, uint64_t count,
                                const struct duration_unit *unit, struct error *error) {
    static const char *const part_names[] = {"months", "days", "nanoseconds"};
    if (unit == sum->last_unit) {
        return error_set(error, STATUS_INVALID,
                         "Invalid duration. The %s are specified multiple times", unit->name);
    }
    if (sum->last_unit != NULL && unit < sum->last_unit) {
        return error_set(error, STATUS_INVALID, "Invalid duration. The %s should be after %s",
                         sum->last_unit->name, unit->name);
    }

    int64_t limit = unit->part == PART_NANOSECONDS ? INT64_MAX : INT32_MAX;
    if (count > (uint64_t)((limit - sum->parts[unit->part]) / unit->size)) {
        return error_set(error, STATUS_INVALID,
                         "Invalid duration. The total number of %s must be less or equal to %lld",
                         part_names[unit->part], (long long)limit);
    }

    sum->parts[unit->part] += (int64_t)count * unit->size;
    sum->last_unit = unit;
    return STATUS_OK;
}

/* What follows the P of P0001-02-03T04:05:06. */
static enum status add_iso_fields(struct duration_sum *sum, struct scanner *scanner,
                                  struct error *error) {
    static const struct {
        const char *separator;
        int unit;
    } fields[] = {{"", 0}, {"-", 1}, {"-", 3}, {"T", 4}, {":", 5}, {":", 6}};

    enum status status = STATUS_OK;
    for (size_t field = 0; status == STATUS_OK && field < ARRAY_LENGTH(fields); field++) {
        int width = field == 0 ? 4 : 2;
        expect_text(scanner, fields[field].separator);
        int count = take_digits(scanner, width, width, INT32_MAX);
        status = add_quantity(sum, (uint64_t)count, &units[fields[field].unit], error);
    }
    return status;
}

static enum status add_quantities(struct duration_sum *sum, struct scanner *scanner,
                                  enum duration_form form, struct error *error) {
    enum status status = STATUS_OK;
    while (status == STATUS_OK && *scanner->next != 0 && !scanner->failed) {
        if (form == FORM_ISO_DATE && accept_text(scanner, "T")) {
            form = FORM_ISO_TIME;
            continue;
        }

        char *end;
        bool has_count = isdigit((uint8_t)*scanner->next);
        uint64_t count = strtoull(scanner->next, &end, 10);
        scanner->next = end;

        /* ISO 8601 has weeks only by themselves. */
        const struct duration_unit *unit = take_unit(scanner, form);
        scanner->failed = !has_count || unit == NULL ||
                          (form != FORM_PLAIN && unit->symbol[0] == 'w' &&
                           (sum->last_unit != NULL || *scanner->next != 0)) ||
                          (form != FORM_PLAIN && sum->last_unit != NULL && unit <= sum->last_unit);
        status = scanner->failed ? STATUS_OK : add_quantity(sum, count, unit, error);
    }
    return status;
}

enum status value_parse_duration(struct buffer *value, struct bytes text, struct error *error) {
    struct scanner scanner = {(const char *)text.data, false};
    int sign = accept_text(&scanner, "-") ? -1 : 1;
    scanner.failed = *scanner.next == 0;

    struct duration_sum sum = {0};
    bool is_iso = accept_text(&scanner, "P");
    enum status status =
        is_iso && strchr(scanner.next, '-') != NULL
            ? add_iso_fields(&sum, &scanner, error)
            : add_quantities(&sum, &scanner, is_iso ? FORM_ISO_DATE : FORM_PLAIN, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (!ends_well(&scanner, text)) {
        return error_set(error, STATUS_INVALID,
                         "Unable to convert '%.200s' to a duration: write it like 1h30m",
                         (const char *)text.data + (sign < 0));
    }

    duration_append(value, (struct duration){(int32_t)(sign * sum.parts[PART_MONTHS]),
                                             (int32_t)(sign * sum.parts[PART_DAYS]),
                                             sign * sum.parts[PART_NANOSECONDS]});
    return STATUS_OK;
}
