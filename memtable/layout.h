/* How a memtable is laid out in memory. Private to this folder. */
#ifndef MEMTABLE_LAYOUT_H
#define MEMTABLE_LAYOUT_H

#include "base/arena.h"
#include "memtable/memtable.h"

#include <pthread.h>

/* One written row. Entries are packed, so their integers are read through these functions. */
struct entry {
    uint8_t row_length[sizeof(uint32_t)];
    uint8_t sequence[sizeof(uint32_t)]; /* Counted from the memtable's first. */
    uint8_t row[];
};

/* A partition's entries lie side by side, so that a flush reads memory in order. */
struct chunk {
    _Atomic(struct chunk *) next; /* Once it is set, `used_bytes` is final. */
    atomic_uint used_bytes;       /* Publishes the entries below it. */
    uint32_t capacity_bytes;
    /* The entries follow. */
};

struct range_deletion {
    const struct range_deletion *older;
    uint32_t sequence;
    struct stamp stamp;
    struct slice slice;
};

/* A sorted array that readers make, share through the memtable and replace when it is stale. */
struct sorted_view {
    atomic_uint reference_count;
    struct sorted_view *next; /* In the memtable's list of all views, guarded by its lock. */
    struct sorted_view **link_to_self;
    size_t size_bytes;
    size_t count;

    /* For a view of entries: where those begin that it does not hold. */
    const struct chunk *next_chunk;
    size_t next_offset;

    /* For a view of partitions: it holds this one and all that are older. */
    const struct partition *newest_partition;

    const void *items[];
};

/* The key comes before this structure, and the first chunk's entries after it. */
struct partition {
    const struct partition *older;
    struct chunk *last_chunk;
    _Atomic(const struct range_deletion *) range_deletions;
    _Atomic(struct sorted_view *) sorted_entries; /* Changed and shared under the lock. */
    int64_t token;
    uint32_t key_length;
    uint32_t size_bytes; /* Of its entries; stops counting once chunks are at their largest. */
    struct chunk first_chunk;
};

struct slot {
    _Atomic(struct partition *) partition; /* Publishes the token. */
    int64_t token;
};

struct memtable {
    struct budget *budget;
    uint64_t first_sequence;

    /* The writer's own. */
    struct arena arena;
    size_t charged_bytes;
    size_t partition_count;
    size_t row_bytes;
    size_t largest_row_bytes;
    struct liveness liveness;

    /* Readers take the lock to use `slots`; the writer takes it only to replace them. */
    pthread_mutex_t lock;
    struct slot *slots;
    unsigned slot_bits;
    _Atomic(const struct partition *) newest_partition;
    _Atomic(struct sorted_view *) sorted_partitions;
    struct sorted_view *views;

    _Atomic int64_t highest_timestamp;
    atomic_bool is_cluttered;
};

static inline struct bytes entry_row(const struct entry *entry) {
    return (struct bytes){entry->row, load_u32(entry->row_length)};
}

static inline const uint8_t *chunk_entries(const struct chunk *chunk) {
    return (const uint8_t *)(chunk + 1);
}

static inline struct partition_key partition_key_in(const struct partition *partition) {
    const uint8_t *key = (const uint8_t *)partition - partition->key_length;
    return (struct partition_key){partition->token, {key, partition->key_length}};
}

/* For readers. NULL if it is not there. */
struct partition *memtable_find_partition(struct memtable *memtable, struct partition_key key);

#endif
