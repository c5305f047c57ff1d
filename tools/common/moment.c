#include "tools/common/moment.h"

#include "base/clock.h"
#include "tools/common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

enum {
    FIRST_YEAR = 1970,
    LAST_YEAR = 2999,
    LONGEST_TEXT_BYTES = 63,
};

static const char span_letters[] = "wdhms";
static const int64_t span_units[] = {7 * DAY_MILLISECONDS, DAY_MILLISECONDS, HOUR_MILLISECONDS,
                                     MINUTE_MILLISECONDS, 1000};

/* A mistake sets `failed`, which is tested once at the end. */
struct scanner {
    const char *next;
    bool failed;
};

static bool skip_one_of(struct scanner *scanner, const char *characters) {
    bool is_there = *scanner->next != '\0' && strchr(characters, *scanner->next) != NULL;
    scanner->next += is_there;
    return is_there;
}

static int take_number(struct scanner *scanner, int fewest_digits, int most_digits, int maximum) {
    int number = 0;
    int count = 0;
    for (; count < most_digits && isdigit((unsigned char)*scanner->next); count++) {
        number = number * 10 + (*scanner->next++ - '0');
    }
    scanner->failed |= count < fewest_digits || number > maximum;
    return number;
}

/* Spreadsheets write slashes and drop zeros, which is unambiguous while the year comes first. */
static int64_t take_date(struct scanner *scanner) {
    struct tm parts = {.tm_year = take_number(scanner, 4, 4, LAST_YEAR) - 1900};
    bool has_separators = skip_one_of(scanner, "-/");
    int fewest_digits = has_separators ? 1 : 2;
    int month = take_number(scanner, fewest_digits, 2, 12) - 1;
    scanner->failed |= skip_one_of(scanner, "-/") != has_separators;
    parts.tm_mon = month;
    parts.tm_mday = take_number(scanner, fewest_digits, 2, 31);

    /* timegm carries a day that the month lacks into another month. */
    int64_t seconds = timegm(&parts);
    scanner->failed |= parts.tm_mon != month || parts.tm_year + 1900 < FIRST_YEAR;
    return seconds * 1000;
}

static int take_fraction(struct scanner *scanner) {
    const char *start = scanner->next;
    int milliseconds = take_number(scanner, 1, 3, 999);
    for (ptrdiff_t count = scanner->next - start; count < 3; count++) {
        milliseconds *= 10;
    }
    scanner->next += strspn(scanner->next, "0123456789");
    return milliseconds;
}

static int64_t take_time_of_day(struct scanner *scanner) {
    int64_t hours = take_number(scanner, 1, 2, 24);
    skip_one_of(scanner, ":");
    int64_t milliseconds = (hours * 60 + take_number(scanner, 2, 2, 59)) * 60000;

    if (skip_one_of(scanner, ":") || isdigit((unsigned char)*scanner->next)) {
        milliseconds += take_number(scanner, 2, 2, 60) * 1000;
        milliseconds += skip_one_of(scanner, ".,") ? take_fraction(scanner) : 0;
    }
    scanner->failed |= hours == 24 && milliseconds != DAY_MILLISECONDS;
    return milliseconds;
}

static int64_t take_zone_offset(struct scanner *scanner) {
    skip_one_of(scanner, " ");
    if (strcasecmp(scanner->next, "Z") == 0 || strcasecmp(scanner->next, "UTC") == 0) {
        scanner->next += strlen(scanner->next);
    }

    int sign = *scanner->next == '-' ? -1 : 1;
    if (!skip_one_of(scanner, "+-")) {
        return 0;
    }

    int64_t minutes = take_number(scanner, 2, 2, 23) * 60;
    if (skip_one_of(scanner, ":") || *scanner->next != '\0') {
        minutes += take_number(scanner, 2, 2, 59);
    }
    return sign * minutes * 60000;
}

enum status moment_parse_written(struct bytes text, struct written_moment *moment_out,
                                 struct error *error) {
    text = text_trim(text);
    char copy[LONGEST_TEXT_BYTES + 1] = "";
    if (text.length <= LONGEST_TEXT_BYTES) {
        bytes_copy_to((uint8_t *)copy, text);
    }

    struct scanner scanner = {copy, false};
    struct written_moment moment = {.milliseconds = take_date(&scanner)};
    moment.is_date = !skip_one_of(&scanner, "Tt \t");
    if (!moment.is_date) {
        moment.milliseconds += take_time_of_day(&scanner);
        moment.has_zone = *scanner.next != '\0';
        moment.milliseconds -= take_zone_offset(&scanner);
    }

    if (scanner.failed || (size_t)(scanner.next - copy) != text.length || moment.milliseconds < 0) {
        return error_set(error, STATUS_INVALID,
                         "'%s' is not an ISO 8601 time from 1970 to 2999, such as "
                         "2026-03-01T10:00:00Z or 2026-03-01",
                         text_excerpt(text).text);
    }
    *moment_out = moment;
    return STATUS_OK;
}

enum status moment_parse(struct bytes text, int64_t *milliseconds_out, struct error *error) {
    struct written_moment moment;
    enum status status = moment_parse_written(text, &moment, error);
    if (status == STATUS_OK) {
        *milliseconds_out = moment.milliseconds;
    }
    return status;
}

bool moment_parse_offset(const char *text, int64_t *milliseconds_out) {
    struct scanner scanner = {text, false};
    *milliseconds_out = take_zone_offset(&scanner);
    return !scanner.failed && *scanner.next == '\0';
}

bool moment_parse_span(struct bytes text, int64_t *milliseconds_out) {
    char copy[LONGEST_TEXT_BYTES + 1] = "";
    text = text_trim(text);
    if (text.length <= LONGEST_TEXT_BYTES) {
        bytes_copy_to((uint8_t *)copy, text);
    }

    struct scanner scanner = {copy, false};
    *milliseconds_out = 0;
    do {
        int64_t count = take_number(&scanner, 1, 8, INT32_MAX);
        skip_one_of(&scanner, " ");
        const char *letter = strchr(span_letters, *scanner.next);
        if (scanner.failed || !skip_one_of(&scanner, span_letters)) {
            return false;
        }
        *milliseconds_out += count * span_units[letter - span_letters];
        skip_one_of(&scanner, " ");
    } while (*scanner.next != '\0');
    return true;
}

int64_t moment_present(void) {
    struct clock *clock = clock_system();
    return clock->wall_microseconds(clock) / 1000;
}

struct moment_text moment_format(int64_t milliseconds) {
    int fraction = (int)((milliseconds % 1000 + 1000) % 1000);
    time_t seconds = milliseconds / 1000 - (milliseconds % 1000 < 0);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);

    /* strftime would take most of the time of a long list. */
    struct moment_text result = {"YYYY-MM-DDThh:mm:ss.fffZ"};
    const int numbers[] = {parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour,
                           parts.tm_min,         parts.tm_sec,     fraction};
    static const int ends[] = {-1, 4, 7, 10, 13, 16, 19, 23};
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        int number = abs(numbers[i]);
        for (int place = ends[i + 1] - 1; place > ends[i]; place--, number /= 10) {
            result.text[place] = (char)('0' + number % 10);
        }
    }
    return result;
}

struct moment_text moment_format_second(int64_t milliseconds) {
    struct moment_text result = moment_format(milliseconds);
    memcpy(result.text + strcspn(result.text, "."), "Z", sizeof("Z"));
    return result;
}

struct moment_text moment_format_day(int64_t day) {
    struct moment_text result = moment_format(day * DAY_MILLISECONDS);
    result.text[strcspn(result.text, "T")] = '\0';
    return result;
}

struct moment_text moment_format_span(int64_t milliseconds) {
    size_t unit = 1; /* Days read better than weeks. */
    while (unit + 1 < ARRAY_LENGTH(span_units) && milliseconds < span_units[unit]) {
        unit++;
    }

    struct moment_text span;
    int length = snprintf(span.text, sizeof(span.text), "%" PRId64 "%c",
                          milliseconds / span_units[unit], span_letters[unit]);
    int64_t rest = milliseconds % span_units[unit];
    if (unit + 1 < ARRAY_LENGTH(span_units) && rest >= span_units[unit + 1]) {
        snprintf(span.text + length, sizeof(span.text) - (size_t)length, " %d%c",
                 (int)(rest / span_units[unit + 1]), span_letters[unit + 1]);
    }
    return span;
}
