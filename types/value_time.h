/* The insides of the duration and timeuuid types. */
#ifndef TYPES_VALUE_TIME_H
#define TYPES_VALUE_TIME_H

#include "types/value.h"

/* The parts never differ in sign. */
struct duration {
    int32_t months;
    int32_t days;
    int64_t nanoseconds;
};

/* Validates as it reads. */
enum status duration_decode(struct bytes value, struct duration *duration_out, struct error *error);
void duration_append(struct buffer *value, struct duration duration);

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
