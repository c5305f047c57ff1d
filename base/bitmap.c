#include "base/bitmap.h"

#include <string.h>

static void clear_tail(uint64_t *bits, size_t count) {
    if (count % 64 != 0) {
        bits[count / 64] &= (UINT64_C(1) << count % 64) - 1;
    }
}

void bitmap_fill(uint64_t *bits, size_t count) {
    memset(bits, 0xFF, BITMAP_WORDS(count) * sizeof(*bits));
    clear_tail(bits, count);
}

size_t bitmap_count(const uint64_t *bits, size_t count) {
    size_t total = 0;
    for (size_t word = 0; word < BITMAP_WORDS(count); word++) {
        total += (size_t)__builtin_popcountll(bits[word]);
    }
    return total;
}

void bitmap_intersect(uint64_t *target, const uint64_t *other, size_t count) {
    for (size_t word = 0; word < BITMAP_WORDS(count); word++) {
        target[word] &= other[word];
    }
}

void bitmap_extract(uint64_t *target, const uint64_t *source, size_t first, size_t count) {
    size_t shift = first % 64;
    source += first / 64;
    for (size_t word = 0; word < BITMAP_WORDS(count); word++) {
        bool has_next = shift > 0 && word + 1 < BITMAP_WORDS(shift + count);
        target[word] = source[word] >> shift | (has_next ? source[word + 1] << (64 - shift) : 0);
    }
    clear_tail(target, count);
}

static size_t find_first(const uint64_t *bits, size_t first, size_t end) {
    for (size_t index = first; index < end; index = (index | 63) + 1) {
        uint64_t rest = bits[index / 64] >> index % 64;
        if (rest != 0) {
            index += (size_t)__builtin_ctzll(rest);
            return index < end ? index : SIZE_MAX;
        }
    }
    return SIZE_MAX;
}

static size_t find_last(const uint64_t *bits, size_t first, size_t end) {
    for (; end > first; end = (end - 1) & ~(size_t)63) {
        uint64_t rest = bits[(end - 1) / 64] << (63 - (end - 1) % 64);
        if (rest != 0) {
            size_t index = end - 1 - (size_t)__builtin_clzll(rest);
            return index >= first ? index : SIZE_MAX;
        }
    }
    return SIZE_MAX;
}

size_t bitmap_find(const uint64_t *bits, size_t first, size_t end, bool wants_last) {
    return wants_last ? find_last(bits, first, end) : find_first(bits, first, end);
}
