/* One bit for each row, lowest first, in 64-bit words. The bits past the last row are zero. */
#ifndef BASE_BITMAP_H
#define BASE_BITMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BITMAP_WORDS(count) (((count) + 63) / 64)

static inline bool bitmap_get(const uint64_t *bits, size_t index) {
    return bits[index / 64] >> index % 64 & 1;
}

static inline void bitmap_set(uint64_t *bits, size_t index) {
    bits[index / 64] |= UINT64_C(1) << index % 64;
}

static inline void bitmap_unset(uint64_t *bits, size_t index) {
    bits[index / 64] &= ~(UINT64_C(1) << index % 64);
}

void bitmap_fill(uint64_t *bits, size_t count);
size_t bitmap_count(const uint64_t *bits, size_t count);
void bitmap_intersect(uint64_t *target, const uint64_t *other, size_t count);

/* Makes a bitmap of its own from `count` bits of the source. */
void bitmap_extract(uint64_t *target, const uint64_t *source, size_t first, size_t count);

/* The first or last set bit from `first` up to `end`, or SIZE_MAX. */
size_t bitmap_find(const uint64_t *bits, size_t first, size_t end, bool wants_last);

#endif
