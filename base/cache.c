#include "base/cache.h"

#include "base/huge_pages.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    BUDGET_BYTES_PER_BUCKET = 4 * 1024
};

struct cache {
    struct budget *budget;
    atomic_size_t size_bytes;
    atomic_size_t yielded_bytes;

    pthread_mutex_t lock; /* Guards the rest, and each entry's links and `used_lately`. */
    struct cache_entry *oldest;
    struct cache_entry *newest;
    size_t entry_count;
    size_t bucket_count;
    struct cache_entry *buckets[];
};

struct cache *cache_create(struct budget *budget) {
    size_t bucket_count = budget->limit_bytes / BUDGET_BYTES_PER_BUCKET + 1;
    struct cache *cache = calloc(1, sizeof(*cache) + bucket_count * sizeof(struct cache_entry *));
    if (cache != NULL) {
        cache->budget = budget;
        cache->bucket_count = bucket_count;
        pthread_mutex_init(&cache->lock, NULL);
    }
    return cache;
}

static void release_list(struct cache_entry *entry) {
    while (entry != NULL) {
        struct cache_entry *next = entry->next_to_evict;
        cache_entry_release(entry);
        entry = next;
    }
}

void cache_destroy(struct cache *cache) {
    if (cache != NULL) {
        release_list(cache->oldest);
        pthread_mutex_destroy(&cache->lock);
        free(cache);
    }
}

void *cache_entry_allocate(size_t size_bytes) {
    struct cache_entry *entry = malloc(size_bytes);
    if (entry != NULL) {
        *entry = (struct cache_entry){.reference_count = 1, .size_bytes = size_bytes};
    }
    return entry;
}

void cache_entry_release(struct cache_entry *entry) {
    if (entry == NULL) {
        return;
    }

    unsigned count = atomic_fetch_sub(&entry->reference_count, 1);
    assert(count > 0);
    if (count == 1) {
        arena_free(&entry->arena);
        free(entry);
    }
}

/* The link that holds the key's entry, or the empty one that would. */
static struct cache_entry **find_link(struct cache *cache, struct cache_key key) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = (key.file_number * golden_ratio + key.offset) * golden_ratio >> 32;

    struct cache_entry **link = &cache->buckets[hash * cache->bucket_count >> 32];
    while (*link != NULL &&
           ((*link)->key.offset != key.offset || (*link)->key.file_number != key.file_number)) {
        link = &(*link)->next_in_bucket;
    }
    return link;
}

struct cache_entry *cache_find(struct cache *cache, struct cache_key key) {
    pthread_mutex_lock(&cache->lock);
    struct cache_entry *entry = *find_link(cache, key);
    if (entry != NULL) {
        entry->used_lately = true;
        atomic_fetch_add(&entry->reference_count, 1);
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

static void enqueue(struct cache *cache, struct cache_entry *entry) {
    entry->next_to_evict = NULL;
    *(cache->oldest == NULL ? &cache->oldest : &cache->newest->next_to_evict) = entry;
    cache->newest = entry;
}

/* A sixteenth of the budget is left for the holes between allocations. */
static bool is_too_large(const struct cache *cache) {
    size_t size_bytes = cache->size_bytes;
    return size_bytes > 0 &&
           size_bytes + huge_pages_spare_bytes() + cache->budget->limit_bytes / 16 >
               budget_unused_bytes(cache->budget);
}

/* Returns the victims, to be released once the lock is. */
static struct cache_entry *evict(struct cache *cache) {
    struct cache_entry *victims = NULL;
    for (size_t tries = 2 * cache->entry_count; tries > 0 && is_too_large(cache); tries--) {
        struct cache_entry *entry = cache->oldest;
        cache->oldest = entry->next_to_evict;
        if (entry->used_lately || entry->reference_count > 1) {
            entry->used_lately = false;
            enqueue(cache, entry);
            continue;
        }

        *find_link(cache, entry->key) = entry->next_in_bucket;
        cache->size_bytes -= cache_entry_bytes(entry);
        cache->entry_count--;
        entry->next_to_evict = victims;
        victims = entry;
    }
    return victims;
}

void cache_add(struct cache *cache, struct cache_key key, struct cache_entry *entry) {
    pthread_mutex_lock(&cache->lock);
    struct cache_entry **link = find_link(cache, key);
    if (*link == NULL) {
        *link = entry;
        entry->key = key;
        atomic_fetch_add(&entry->reference_count, 1);
        cache->size_bytes += cache_entry_bytes(entry);
        cache->entry_count++;
        enqueue(cache, entry);
    }
    struct cache_entry *victims = evict(cache);
    pthread_mutex_unlock(&cache->lock);
    release_list(victims);
}

void cache_fit_budget(struct cache *cache) {
    if (!is_too_large(cache)) {
        return;
    }

    pthread_mutex_lock(&cache->lock);
    size_t before_bytes = cache->size_bytes;
    struct cache_entry *victims = evict(cache);
    cache->yielded_bytes += before_bytes - cache->size_bytes;
    pthread_mutex_unlock(&cache->lock);
    release_list(victims);
}

size_t cache_size_bytes(const struct cache *cache) {
    return cache->size_bytes;
}

bool cache_take_yielded_bytes(struct cache *cache, size_t least_bytes) {
    return cache->yielded_bytes >= least_bytes && atomic_exchange(&cache->yielded_bytes, 0) > 0;
}
