/* Fast, seeded random numbers for making data (SplitMix64). Any state is a valid seed. */
#ifndef BENCH_RANDOM_H
#define BENCH_RANDOM_H

#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random) {
    random->state += UINT64_C(0x9E3779B97F4A7C15);
    uint64_t bits = random->state;
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static inline uint32_t random_below(struct random *random, uint32_t limit) {
    return (uint32_t)((random_next(random) >> 32) * limit >> 32);
}

/* Nearly normal: the sum of four uniform numbers, whose own deviation is 65536 / sqrt(3). */
static inline double random_normal(struct random *random, double mean, double deviation) {
    uint64_t bits = random_next(random);
    uint64_t sum = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
    return mean + deviation * ((double)sum - 2 * 65535.0) * (1 / 37837.2);
}

#endif
