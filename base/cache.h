/*
 * Decoded parts of files, kept in whatever memory the budget has left and evicted by second
 * chance. What a reader holds stays, so that it is counted. Any thread may call these.
 */
#ifndef BASE_CACHE_H
#define BASE_CACHE_H

#include "base/arena.h"
#include "base/budget.h"

#include <stdint.h>

struct cache;

struct cache_key {
    uint64_t file_number;
    uint64_t offset;
};

/* The first field of one malloc'd, immutable object, which is freed with its last reference. */
struct cache_entry {
    atomic_uint reference_count;
    bool used_lately;
    uint8_t kind; /* Its maker's own. */
    size_t size_bytes;
    struct arena arena; /* For more memory that ends with it. Use it only before sharing it. */
    struct cache_key key;
    struct cache_entry *next_in_bucket;
    struct cache_entry *next_to_evict;
};

/* NULL when out of memory. `budget` must outlive the cache. */
struct cache *cache_create(struct budget *budget);

/* Accepts NULL. */
void cache_destroy(struct cache *cache);

/* An object of `size_bytes` with one reference, the caller's, in no cache yet. Or NULL. */
void *cache_entry_allocate(size_t size_bytes);

static inline size_t cache_entry_bytes(const struct cache_entry *entry) {
    return entry->size_bytes + entry->arena.total_bytes;
}

/* Accepts NULL. */
void cache_entry_release(struct cache_entry *entry);

/* A new reference, or NULL. */
struct cache_entry *cache_find(struct cache *cache, struct cache_key key);

/* The caller keeps its reference. */
void cache_add(struct cache *cache, struct cache_key key, struct cache_entry *entry);

/* Evicts until the cache fits again, after other uses have grown. Cheap when it fits. */
void cache_fit_budget(struct cache *cache);

size_t cache_size_bytes(const struct cache *cache);

/* True once `least_bytes` were evicted to make room for other uses. The count then starts anew. */
bool cache_take_yielded_bytes(struct cache *cache, size_t least_bytes);

#endif
