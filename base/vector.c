#include "base/vector.h"

#include <endian.h>
#include <sys/param.h>

static void unpack(const uint8_t *bits, unsigned width, struct vector_line line,
                   union number *numbers, size_t count) {
    uint64_t mask = width == 0 ? 0 : UINT64_MAX >> (64 - width);
    for (size_t index = 0, bit = 0; index < count; index++, bit += width) {
        uint64_t word;
        memcpy(&word, bits + bit / 8, sizeof(word));
        numbers[index].bits = line.base + line.step * index + (le64toh(word) >> bit % 8 & mask);
    }
}

static void scale(union number *numbers, size_t count, double divisor) {
    for (size_t index = 0; index < count; index++) {
        numbers[index].real = (double)numbers[index].integer / divisor;
    }
}

static int64_t rank_of(union number number, bool is_real) {
    return is_real ? real_rank(number.real) : number.integer;
}

static void select_range(const union number *numbers, size_t count, bool are_real,
                         struct rank_range range, uint64_t *selected) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t inside = 0;
        for (size_t bit = 0; bit < MIN(count - first, 64); bit++) {
            int64_t rank = rank_of(numbers[first + bit], are_real);
            inside |= (uint64_t)((rank >= range.lowest) & (rank <= range.highest)) << bit;
        }
        selected[first / 64] &= inside;
    }
}

/* Taking the set bits in turn needs no branch that depends on the data. */
#define FOR_EACH_SELECTED(index, selected, count)                                                  \
    for (size_t word = 0; word < BITMAP_WORDS(count); word++)                                      \
        for (uint64_t rest = (selected)[word], index;                                              \
             rest != 0 && ((index) = word * 64 + (size_t)__builtin_ctzll(rest), true);             \
             rest &= rest - 1)

static struct rank_range extremes(const union number *numbers, size_t count, bool are_real,
                                  const uint64_t *selected) {
    struct rank_range range = RANK_RANGE_EMPTY;
    FOR_EACH_SELECTED(index, selected, count) {
        int64_t rank = rank_of(numbers[index], are_real);
        range = (struct rank_range){MIN(range.lowest, rank), MAX(range.highest, rank)};
    }
    return range;
}

static struct real_sum sum_reals(const union number *numbers, size_t count,
                                 const uint64_t *selected) {
    struct real_sum sum = {0, 0};
    FOR_EACH_SELECTED(index, selected, count) {
        real_sum_add(&sum, numbers[index].real);
    }
    return sum;
}

static struct integer_sum sum_integers(const union number *numbers, size_t count,
                                       const uint64_t *selected) {
    struct integer_sum sum = {0, 0};
    FOR_EACH_SELECTED(index, selected, count) {
        integer_sum_add(&sum, numbers[index].integer);
    }
    return sum;
}

const struct vector_kernels vector_portable = {
    "portable", unpack, scale, select_range, extremes, sum_reals, sum_integers,
};

const struct vector_kernels *vector = &vector_portable;

#ifdef __x86_64__
extern const struct vector_kernels vector_avx2;

__attribute__((constructor)) static void choose_kernels(void) {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        vector = &vector_avx2;
    }
}
#endif
