/*
 * The order of the fixed-width types, as a rearrangement of their bytes that memcmp sorts:
 *
 *   integers, timestamp   the sign bit flipped, so that storage can keep differences
 *   date, time            as they are
 *   boolean               0 or 1
 *   float, double         the sign bit flipped, and all the others too if it was set; one NaN, last
 *   timeuuid              version and time, most significant first; then the rest as signed bytes
 *   uuid                  the version first; then the time if it is version 1; then the rest
 */
#ifndef TYPES_VALUE_ORDER_H
#define TYPES_VALUE_ORDER_H

#include "types/value_time.h"

#define ORDER_SIGN_BIT (UINT64_C(1) << 63)
#define ORDER_SIGNED_BYTES UINT64_C(0x8080808080808080)

/* A float's bits are handled in the upper half of a word, which gives it a double's sign bit. */
static inline uint64_t value_order_load_real(struct bytes real) {
    return real.length == sizeof(float) ? (uint64_t)load_u32(real.data) << 32 : load_u64(real.data);
}

static inline void value_order_store_real(uint8_t *target, uint64_t bits, size_t width_bytes) {
    if (width_bytes == sizeof(float)) {
        store_u32(target, (uint32_t)(bits >> 32));
    } else {
        store_u64(target, bits);
    }
}

static inline void value_order_real(struct bytes value, uint8_t *ordered) {
    bool is_float = value.length == sizeof(float);
    uint64_t infinity = is_float ? UINT64_C(0x7F8) << 52 : UINT64_C(0x7FF) << 52;
    uint64_t bits = value_order_load_real(value);
    if ((bits & ~ORDER_SIGN_BIT) > infinity) {
        bits = infinity | infinity >> 1;
    }
    value_order_store_real(ordered, bits & ORDER_SIGN_BIT ? ~bits : bits | ORDER_SIGN_BIT,
                           value.length);
}

static inline void value_order_uuid(const uint8_t *uuid, uint64_t tail_mask, uint8_t *ordered) {
    uint64_t head = load_u64(uuid);
    uint64_t rest =
        uuid_version(uuid) == 1 ? timeuuid_ticks(uuid) : head >> 16 << 12 | (head & 0xFFF);
    store_u64(ordered, (uint64_t)uuid_version(uuid) << 60 | rest);
    store_u64(ordered + 8, load_u64(uuid + 8) ^ tail_mask);
}

/* `value` is not empty, and `ordered` gets as many bytes. */
static inline void value_order_fixed(enum type_kind kind, struct bytes value, uint8_t *ordered) {
    switch (kind) {
    case TYPE_BIGINT:
    case TYPE_COUNTER:
    case TYPE_TIMESTAMP:
        store_u64(ordered, load_u64(value.data) ^ ORDER_SIGN_BIT);
        break;
    case TYPE_TIMEUUID:
    case TYPE_UUID:
        value_order_uuid(value.data, kind == TYPE_TIMEUUID ? ORDER_SIGNED_BYTES : 0, ordered);
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        value_order_real(value, ordered);
        break;
    case TYPE_BOOLEAN:
        ordered[0] = value.data[0] != 0;
        break;
    default:
        memcpy(ordered, value.data, value.length);
        ordered[0] ^= kind == TYPE_DATE || kind == TYPE_TIME ? 0 : 0x80;
    }
}

#endif
