#include "tools/load/repeats.h"

static bool is_kept(const struct repeats *repeats, uint64_t hash) {
    return repeats->halvings == 0 || hash >> (64 - repeats->halvings) == 0;
}

static uint64_t *find_slot(struct repeats *repeats, uint64_t hash) {
    size_t index = hash % REPEATS_SLOT_COUNT;
    while (repeats->hashes[index] != 0 && repeats->hashes[index] != hash) {
        index = (index + 1) % REPEATS_SLOT_COUNT;
    }
    return &repeats->hashes[index];
}

/* Starting after a gap, each hash that stays can only move back toward its own place. */
static void halve(struct repeats *repeats) {
    size_t gap = (size_t)(find_slot(repeats, 0) - repeats->hashes);
    repeats->halvings++;
    repeats->kept_count = 0;

    for (size_t step = 1; step < REPEATS_SLOT_COUNT; step++) {
        uint64_t *slot = &repeats->hashes[(gap + step) % REPEATS_SLOT_COUNT];
        uint64_t hash = *slot;
        *slot = 0;
        if (hash != 0 && is_kept(repeats, hash)) {
            *find_slot(repeats, hash) = hash;
            repeats->kept_count++;
        }
    }
}

bool repeats_add(struct repeats *repeats, uint64_t key_hash) {
    uint64_t hash = key_hash == 0 ? 1 : key_hash;
    if (!is_kept(repeats, hash)) {
        return false;
    }

    uint64_t *slot = find_slot(repeats, hash);
    if (*slot == hash) {
        repeats->repeat_count += UINT64_C(1) << repeats->halvings;
        return true;
    }

    *slot = hash;
    if (++repeats->kept_count > REPEATS_SLOT_COUNT / 4 * 3) {
        halve(repeats);
    }
    return false;
}
