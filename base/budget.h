/*
 * The one memory budget. Each use reports what it holds and keeps itself within its share; the
 * cache gets whatever the others leave. Any thread may call these.
 */
#ifndef BASE_BUDGET_H
#define BASE_BUDGET_H

#include <assert.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum budget_use {
    BUDGET_MEMTABLES,   /* Writes wait while it is over its share. */
    BUDGET_CONNECTIONS, /* Socket buffers and replies. Sockets go unread while it is over. */
    BUDGET_STATEMENTS,  /* Prepared statements. The least used are evicted while it is over. */
    BUDGET_WORK,        /* Log buffers, sorted views and merges, each bounded by its own design. */
    BUDGET_USE_COUNT,
};

/* Set `limit_bytes` and leave the rest zero. */
struct budget {
    size_t limit_bytes;
    atomic_size_t used_bytes[BUDGET_USE_COUNT];
};

static inline void budget_take(struct budget *budget, enum budget_use use, size_t size_bytes) {
    atomic_fetch_add_explicit(&budget->used_bytes[use], size_bytes, memory_order_relaxed);
}

static inline void budget_return(struct budget *budget, enum budget_use use, size_t size_bytes) {
    size_t before_bytes =
        atomic_fetch_sub_explicit(&budget->used_bytes[use], size_bytes, memory_order_relaxed);
    assert(before_bytes >= size_bytes);
}

static inline size_t budget_used_bytes(const struct budget *budget, enum budget_use use) {
    return atomic_load_explicit(&budget->used_bytes[use], memory_order_relaxed);
}

static inline size_t budget_share_bytes(const struct budget *budget, enum budget_use use) {
    static const unsigned char sixteenths[BUDGET_USE_COUNT] = {10, 3, 1, 2};
    return budget->limit_bytes / 16 * sixteenths[use];
}

static inline bool budget_is_over_share(const struct budget *budget, enum budget_use use) {
    return budget_used_bytes(budget, use) > budget_share_bytes(budget, use);
}

static inline size_t budget_unused_bytes(const struct budget *budget) {
    size_t used_bytes = 0;
    for (int use = 0; use < BUDGET_USE_COUNT; use++) {
        used_bytes += budget_used_bytes(budget, (enum budget_use)use);
    }
    return used_bytes < budget->limit_bytes ? budget->limit_bytes - used_bytes : 0;
}

#endif
