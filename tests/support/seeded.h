/* Repeatable random numbers for tests. */
#ifndef TESTS_SUPPORT_SEEDED_H
#define TESTS_SUPPORT_SEEDED_H

#include <stdbool.h>
#include <stdint.h>
#include <xxhash.h>

struct seeded {
    uint64_t seed;
    uint64_t count;
};

static inline uint64_t seeded_next(struct seeded *random) {
    random->count++;
    return XXH3_64bits_withSeed(&random->count, sizeof(random->count), random->seed);
}

static inline unsigned seeded_below(struct seeded *random, unsigned limit) {
    return (unsigned)(seeded_next(random) % limit);
}

static inline bool seeded_one_in(struct seeded *random, unsigned odds) {
    return seeded_below(random, odds) == 0;
}

#endif
