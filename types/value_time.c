/* A duration is months, days and nanoseconds, each as a zigzag-coded vint. */
#include "types/value_time.h"

#include <inttypes.h>
#include <sys/param.h>

static int64_t floor_divide(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

int64_t time_to_number(enum type_kind kind, struct bytes value) {
    if (kind == TYPE_DATE) {
        return (load_u32(value.data) - DATE_EPOCH_DAY) * MILLISECONDS_PER_DAY;
    }
    if (kind == TYPE_TIMEUUID) {
        /* Cassandra rounds down to a microsecond, and then toward 1970. */
        int64_t ticks = (int64_t)timeuuid_ticks(value.data) - TIMEUUID_EPOCH_TICKS;
        return floor_divide(ticks, TIMEUUID_TICKS_PER_MICROSECOND) / 1000;
    }
    return value_to_integer(value);
}

int64_t time_to_days(int64_t milliseconds) {
    return floor_divide(milliseconds, 1000) / 86400;
}

struct tm time_to_calendar(int64_t milliseconds) {
    time_t seconds = floor_divide(milliseconds, 1000);
    struct tm moment;
    gmtime_r(&seconds, &moment);
    return moment;
}

int64_t time_months_between(int64_t earlier_milliseconds, int64_t later_milliseconds) {
    struct tm earlier = time_to_calendar(earlier_milliseconds);
    struct tm later = time_to_calendar(later_milliseconds);
    return ((int64_t)later.tm_year - earlier.tm_year) * 12 + later.tm_mon - earlier.tm_mon;
}

int64_t time_add_months(int64_t milliseconds, int64_t months) {
    struct tm moment = time_to_calendar(milliseconds);
    moment.tm_year += (int)(months / 12);
    moment.tm_mon += (int)(months % 12);

    struct tm last_day = moment;
    last_day.tm_mon++;
    last_day.tm_mday = 0;
    timegm(&last_day);

    moment.tm_mday = MIN(moment.tm_mday, last_day.tm_mday);
    int64_t added_seconds = timegm(&moment) - floor_divide(milliseconds, 1000);
    return (int64_t)((uint64_t)milliseconds + (uint64_t)added_seconds * 1000);
}

static int64_t take_part(struct byte_reader *reader) {
    return (int64_t)zigzag_decode(value_take_vint(reader));
}

static void append_part(struct buffer *value, int64_t part) {
    value_append_vint(value, zigzag_encode((uint64_t)part));
}

enum status duration_decode(struct bytes value, struct duration *duration_out,
                            struct error *error) {
    struct byte_reader reader = byte_reader_of(value);
    int64_t months = take_part(&reader);
    int64_t days = take_part(&reader);
    int64_t nanoseconds = take_part(&reader);
    if (reader.failed) {
        return error_set(error, STATUS_INVALID, "Expected at least 3 bytes for a duration (%zu)",
                         value.length);
    }
    if (months != (int32_t)months || days != (int32_t)days) {
        bool is_months = months != (int32_t)months;
        return error_set(error, STATUS_INVALID,
                         "The duration %s must be a 32 bits integer but was: %lld",
                         is_months ? "months" : "days", (long long)(is_months ? months : days));
    }
    if ((months < 0 || days < 0 || nanoseconds < 0) &&
        (months > 0 || days > 0 || nanoseconds > 0)) {
        return error_set(error, STATUS_INVALID,
                         "The duration months, days and nanoseconds must be all of the same sign "
                         "(%lld, %lld, %lld)",
                         (long long)months, (long long)days, (long long)nanoseconds);
    }

    *duration_out = (struct duration){(int32_t)months, (int32_t)days, nanoseconds};
    return STATUS_OK;
}

void duration_append(struct buffer *value, struct duration duration) {
    append_part(value, duration.months);
    append_part(value, duration.days);
    append_part(value, duration.nanoseconds);
}

void duration_append_text(struct buffer *text, struct duration duration, bool shows_years) {
    int64_t nanoseconds = duration.nanoseconds;
    int64_t seconds = nanoseconds / (1000 * NANOSECONDS_PER_MILLISECOND);
    int64_t years = shows_years ? duration.months / 12 : 0;
    const struct {
        int64_t count;
        const char *unit;
    } parts[] = {
        {years, "y"},
        {duration.months - 12 * years, "mo"},
        {duration.days, "d"},
        {seconds / 3600, "h"},
        {seconds / 60 % 60, "m"},
        {seconds % 60, "s"},
        {nanoseconds / NANOSECONDS_PER_MILLISECOND % 1000, "ms"},
        {nanoseconds / 1000 % 1000, "us"},
        {nanoseconds % 1000, "ns"},
    };

    if (duration_is_negative(duration)) {
        buffer_append_u8(text, '-');
    }
    for (size_t index = 0; index < ARRAY_LENGTH(parts); index++) {
        if (parts[index].count != 0) {
            buffer_append_format(text, "%jd%s", imaxabs(parts[index].count), parts[index].unit);
        }
    }
}
