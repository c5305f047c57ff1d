/*
 * The loops that a scan spends its time in, in portable C and with AVX2. Any thread may call them.
 *
 * An array has room for a multiple of VECTOR_LANES numbers, and what lies past its count may be
 * read or overwritten. `selected` is a bitmap with a bit for each number.
 */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include "base/bitmap.h"

#include <math.h>
#include <string.h>

enum {
    VECTOR_LANES = 8,
    VECTOR_PADDING_BYTES = 64, /* That many readable bytes must follow packed bits. */
    VECTOR_MOST_SHIFTED_BITS = 56,
};

/* Integers up to this size are exact as doubles, and convert without a 64-bit instruction. */
#define VECTOR_LARGEST_SCALED (INT64_C(1) << 50)

union number {
    uint64_t bits;
    int64_t integer;
    double real;
};

/* Both ends are included. Reals go by their rank. */
struct rank_range {
    int64_t lowest;
    int64_t highest;
};

#define RANK_RANGE_EMPTY ((struct rank_range){INT64_MAX, INT64_MIN})

/* A sum of reals in twice their precision: `low` is what rounding has taken from `high`. */
struct real_sum {
    double high;
    double low;
};

/* A sum of integers in 128 bits. In halves, since an arena does not align a wider type. */
struct integer_sum {
    uint64_t low;
    int64_t high;
};

/* What is added to the packed numbers: `base + step * index`, wrapping. */
struct vector_line {
    uint64_t base;
    uint64_t step;
};

struct vector_kernels {
    const char *name;

    /* Lowest bit first. The width is 64, or at most VECTOR_MOST_SHIFTED_BITS. */
    void (*unpack)(const uint8_t *bits, unsigned width, struct vector_line line,
                   union number *numbers, size_t count);
    /* Turns each integer into the double nearest to its quotient by a power of ten. */
    void (*scale)(union number *numbers, size_t count, double divisor);

    /* Unselects the numbers outside the range. */
    void (*select)(const union number *numbers, size_t count, bool are_real,
                   struct rank_range range, uint64_t *selected);
    struct rank_range (*extremes)(const union number *numbers, size_t count, bool are_real,
                                  const uint64_t *selected);
    /* A sum that is not finite means nothing. */
    struct real_sum (*sum_reals)(const union number *numbers, size_t count,
                                 const uint64_t *selected);
    struct integer_sum (*sum_integers)(const union number *numbers, size_t count,
                                       const uint64_t *selected);
};

extern const struct vector_kernels vector_portable;

/* The best that the processor has. A test may put others here while no other thread runs. */
extern const struct vector_kernels *vector;

/* An integer that sorts as Java sorts doubles: -0.0 before 0.0, and every NaN last. */
static inline int64_t real_rank(double real) {
    int64_t bits = (union number){.real = real}.integer;
    if (isnan(real)) {
        return INT64_MAX;
    }
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline double real_of_rank(int64_t rank) {
    return (union number){.integer = rank < 0 ? rank ^ INT64_MAX : rank}.real;
}

/* Knuth's sum of two, which recovers the rounding error whichever is the larger. */
static inline void real_sum_add(struct real_sum *sum, double real) {
    double high = sum->high + real;
    double taken = high - sum->high;
    sum->low += (sum->high - (high - taken)) + (real - taken);
    sum->high = high;
}

static inline void real_sum_join(struct real_sum *sum, struct real_sum other) {
    real_sum_add(sum, other.high);
    sum->low += other.low;
}

static inline __int128 integer_sum_value(struct integer_sum sum) {
    return sum.high * ((__int128)1 << 64) + sum.low;
}

static inline void integer_sum_add(struct integer_sum *sum, __int128 addend) {
    bool carries = __builtin_add_overflow(sum->low, (uint64_t)addend, &sum->low);
    sum->high = (int64_t)((uint64_t)sum->high + (uint64_t)(addend >> 64) + carries);
}

#endif
