/* Numbers the distinct keys of a series in the order first seen. Private to this folder. */
#ifndef SSTABLE_DICTIONARY_H
#define SSTABLE_DICTIONARY_H

#include "base/bytes.h"

#include <sys/param.h>

enum {
    DICTIONARY_MAX_COUNT = 64,
    DICTIONARY_SLOT_BITS = 8
};

struct dictionary {
    size_t count;
    size_t limit;
    uint64_t keys[DICTIONARY_MAX_COUNT];
    uint8_t slots[1 << DICTIONARY_SLOT_BITS]; /* An id plus one, or 0. */
};

/* A dictionary pays only if each key stands for at least two values. */
static inline void dictionary_start(struct dictionary *dictionary, size_t value_count) {
    dictionary->count = 0;
    dictionary->limit = MIN(value_count / 2, (size_t)DICTIONARY_MAX_COUNT);
    memset(dictionary->slots, 0, sizeof(dictionary->slots));
}

/* False once there are too many distinct keys. */
static inline bool dictionary_find_or_add(struct dictionary *dictionary, uint64_t key,
                                          uint64_t *id_out) {
    uint8_t slot = (uint8_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - DICTIONARY_SLOT_BITS));
    while (dictionary->slots[slot] != 0 && dictionary->keys[dictionary->slots[slot] - 1] != key) {
        slot++;
    }

    if (dictionary->slots[slot] == 0) {
        if (dictionary->count == dictionary->limit) {
            return false;
        }
        dictionary->keys[dictionary->count++] = key;
        dictionary->slots[slot] = (uint8_t)dictionary->count;
    }
    *id_out = dictionary->slots[slot] - 1U;
    return true;
}

#endif
