/*
 * Counts keys that were seen before, in fixed memory. It is exact for the first three quarters of a
 * million keys. After that it keeps a share of them, chosen by their hashes, and scales up what it
 * finds. So it may miss a few repeats among many keys, but never finds one where there is none.
 */
#ifndef TOOLS_LOAD_REPEATS_H
#define TOOLS_LOAD_REPEATS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    REPEATS_SLOT_COUNT = 1 << 20
};

/* It is large. Start with zeros. */
struct repeats {
    uint64_t repeat_count;
    unsigned halvings; /* Above 0, the count is an estimate. */
    size_t kept_count;
    uint64_t hashes[REPEATS_SLOT_COUNT];
};

/* Returns whether the key is known to be a repeat. */
bool repeats_add(struct repeats *repeats, uint64_t key_hash);

#endif
