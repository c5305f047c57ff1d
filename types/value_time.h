/* The insides of the types of time. Calendars are Gregorian throughout, and in UTC. */
#ifndef TYPES_VALUE_TIME_H
#define TYPES_VALUE_TIME_H

#include "types/value.h"

#include <time.h>

#define MILLISECONDS_PER_DAY INT64_C(86400000)
#define NANOSECONDS_PER_MILLISECOND INT64_C(1000000)

/* Milliseconds since 1970 of a timestamp, a date or a timeuuid; nanoseconds of a time of day. */
int64_t time_to_number(enum type_kind kind, struct bytes value);

/* Days since 1970. Cassandra rounds the seconds down, but the days toward zero. */
int64_t time_to_days(int64_t milliseconds);

struct tm time_to_calendar(int64_t milliseconds);

/* Counts calendar months, and so passes over the day and the time of day. */
int64_t time_months_between(int64_t earlier_milliseconds, int64_t later_milliseconds);

/* A day that the new month lacks becomes its last. The sum wraps, as Cassandra's does. */
int64_t time_add_months(int64_t milliseconds, int64_t months);

/* The parts never differ in sign. */
struct duration {
    int32_t months;
    int32_t days;
    int64_t nanoseconds;
};

/* Validates as it reads. */
enum status duration_decode(struct bytes value, struct duration *duration_out, struct error *error);
void duration_append(struct buffer *value, struct duration duration);

/* As in `1y2mo3h`, or else `14mo3h`. A duration of zero appends nothing. */
void duration_append_text(struct buffer *text, struct duration duration, bool shows_years);

static inline bool duration_is_negative(struct duration duration) {
    return duration.months < 0 || duration.days < 0 || duration.nanoseconds < 0;
}

/* Of all but its months. */
static inline int64_t duration_milliseconds(struct duration duration) {
    return duration.days * MILLISECONDS_PER_DAY +
           duration.nanoseconds / NANOSECONDS_PER_MILLISECOND;
}

/* A timeuuid counts ticks of 100 ns from 1582, in 60 bits. This is the tick that began 1970. */
#define TIMEUUID_EPOCH_TICKS INT64_C(0x01B21DD213814000)

enum {
    TIMEUUID_TICKS_PER_MICROSECOND = 10
};

static inline int uuid_version(const uint8_t *uuid) {
    return uuid[6] >> 4;
}

/* Sets the variant's bits too. */
static inline void uuid_set_version(uint8_t *uuid, int version) {
    uuid[6] = (uint8_t)((uuid[6] & 0x0F) | version << 4);
    uuid[8] = (uint8_t)((uuid[8] & 0x3F) | 0x80);
}

static inline uint64_t timeuuid_ticks(const uint8_t *uuid) {
    return (uint64_t)(load_u16(uuid + 6) & 0x0FFF) << 48 | (uint64_t)load_u16(uuid + 4) << 32 |
           load_u32(uuid);
}

/* `tail` is the last eight bytes. */
static inline void timeuuid_store(uint8_t *uuid, uint64_t ticks, uint64_t tail) {
    store_u32(uuid, (uint32_t)ticks);
    store_u16(uuid + 4, (uint16_t)(ticks >> 32));
    store_u16(uuid + 6, (uint16_t)((ticks >> 48 & 0x0FFF) | 0x1000));
    store_u64(uuid + 8, tail);
}

#endif
