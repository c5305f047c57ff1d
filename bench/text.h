/*
 * Text for generated rows. With printf one meter reading would cost more than the server spends on
 * storing it. Each call writes at `target`, without a NUL, and returns the end.
 */
#ifndef BENCH_TEXT_H
#define BENCH_TEXT_H

#include "base/bytes.h"

static inline uint8_t *text_put(uint8_t *target, const char *text) {
    return bytes_copy_to(target, bytes_of_text(text));
}

/* With leading zeros up to `width`. */
static inline uint8_t *text_put_number(uint8_t *target, uint32_t number, int width) {
    int length = 1;
    for (uint32_t rest = number; rest >= 10; rest /= 10) {
        length++;
    }
    length = length < width ? width : length;

    for (int position = length - 1; position >= 0; position--) {
        target[position] = (uint8_t)('0' + number % 10);
        number /= 10;
    }
    return target + length;
}

/* Like "%.1f" or "%.2f", for magnitudes below ten million. */
static inline uint8_t *text_put_decimal(uint8_t *target, double number, int places) {
    if (number < 0) {
        *target++ = '-';
        number = -number;
    }

    uint32_t scale = places == 1 ? 10 : 100;
    uint32_t scaled = (uint32_t)(number * scale * 2 + 1) / 2;
    target = text_put_number(target, scaled / scale, 1);
    *target++ = '.';
    return text_put_number(target, scaled % scale, places);
}

/* A version 4 UUID from 128 random bits. */
static inline uint8_t *text_put_uuid(uint8_t *target, uint64_t high, uint64_t low) {
    uint8_t uuid[16];
    store_u64(uuid, (high & ~UINT64_C(0xF000)) | 0x4000);
    store_u64(uuid + 8, low >> 2 | UINT64_C(1) << 63);

    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) {
            *target++ = '-';
        }
        *target++ = (uint8_t) "0123456789abcdef"[uuid[i] >> 4];
        *target++ = (uint8_t) "0123456789abcdef"[uuid[i] & 0xF];
    }
    return target;
}

#endif
