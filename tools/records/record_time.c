#include "tools/records/record_time.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"

#include <limits.h>
#include <stdio.h>
#include <time.h>

enum {
    TEXT_BYTES = 128,
    SECOND_DIGITS = 10,
    MILLISECOND_DIGITS = 13,
    NANOSECOND_DIGITS = 19,
};

static const char digits[] = "0123456789";

/* The number that the first `count` digits make, with zeros for any that are missing. */
static int64_t leading_number(const char *text, size_t count) {
    size_t present = strspn(text, digits);
    int64_t number = 0;
    for (size_t i = 0; i < count; i++) {
        number = number * 10 + (i < present ? text[i] - '0' : 0);
    }
    return number;
}

static bool parse_epoch(const char *text, int64_t *milliseconds_out) {
    size_t count = strspn(text, digits);
    const char *fraction = text + count + (text[count] == '.' || text[count] == ',');
    if (count < SECOND_DIGITS || count > NANOSECOND_DIGITS || count % 3 != SECOND_DIGITS % 3 ||
        fraction[strspn(fraction, digits)] != '\0') {
        return false;
    }

    *milliseconds_out = leading_number(text, MILLISECOND_DIGITS) +
                        (count == SECOND_DIGITS ? leading_number(fraction, 3) : 0);
    return true;
}

/* strptime knows no fractions, so it reads what stands before %f and what stands after it. */
static bool parse_formatted(const char *text, const char *format, struct written_moment *moment) {
    const char *fraction = strstr(format, "%f");
    char head[TEXT_BYTES];
    snprintf(head, sizeof(head), "%.*s",
             fraction == NULL ? TEXT_BYTES - 1 : (int)(fraction - format), format);

    struct tm parts = {.tm_year = INT_MIN, .tm_gmtoff = LONG_MIN};
    const char *rest = strptime(text, head, &parts);
    int64_t milliseconds = 0;
    if (rest != NULL && fraction != NULL) {
        milliseconds = leading_number(rest, 3);
        rest = strptime(rest + strspn(rest, digits), fraction + strlen("%f"), &parts);
    }
    if (rest == NULL || *rest != '\0' || parts.tm_year == INT_MIN) {
        return false;
    }

    /* timegm carries a day that the month lacks into another month. */
    int day = parts.tm_mday;
    moment->has_zone = parts.tm_gmtoff != LONG_MIN;
    int64_t offset_seconds = moment->has_zone ? parts.tm_gmtoff : 0;
    moment->milliseconds = (timegm(&parts) - offset_seconds) * 1000 + milliseconds;
    return parts.tm_mday == day && parts.tm_year + 1900 < 3000;
}

enum status time_reader_parse(const struct time_reader *reader, struct bytes text,
                              struct written_moment *moment, struct error *error) {
    char copy[TEXT_BYTES] = "";
    if (text.length < sizeof(copy)) {
        bytes_copy_to((uint8_t *)copy, text);
    }
    bool is_whole = strlen(copy) == text.length;

    if (reader->format != NULL) {
        return is_whole && parse_formatted(copy, reader->format, moment)
                   ? STATUS_OK
                   : error_set(error, STATUS_INVALID,
                               "'%s' is not a time with year, month and day in the format '%s'",
                               text_excerpt(text).text, reader->format);
    }
    if (is_whole && parse_epoch(copy, &moment->milliseconds)) {
        moment->has_zone = true;
        return STATUS_OK;
    }
    return moment_parse_written(text, moment, error) == STATUS_OK
               ? STATUS_OK
               : error_set(error, STATUS_INVALID,
                           "'%s' is neither an ISO 8601 time from 1970 to 2999, such as "
                           "2026-03-01T10:00:00Z, nor an epoch time; --time-format reads others",
                           text_excerpt(text).text);
}

enum status time_reader_read(struct time_reader *reader, struct bytes text,
                             int64_t *milliseconds_out, struct error *error) {
    struct written_moment moment = {0};
    enum status status = time_reader_parse(reader, text_trim(text), &moment, error);
    return status == STATUS_OK ? time_reader_place(reader, text, moment, milliseconds_out, error)
                               : status;
}

enum status time_reader_place(struct time_reader *reader, struct bytes text,
                              struct written_moment moment, int64_t *milliseconds_out,
                              struct error *error) {
    int64_t time = moment.has_zone
                       ? moment.milliseconds
                       : zone_to_utc(reader->zone, moment.milliseconds, reader->previous);
    if (time < 0) {
        return error_set(error, STATUS_INVALID, "'%s' is before 1970", text_excerpt(text).text);
    }
    *milliseconds_out = reader->previous = time;
    return STATUS_OK;
}
