#include "tools/ocpp/store_pool.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    POOL_STORES = 4
};

struct store_pool {
    struct history_store stores[POOL_STORES];

    pthread_mutex_t lock;
    pthread_cond_t has_free;
    struct history_store *free_stores[POOL_STORES];
    size_t free_count;
};

enum status store_pool_open(const struct store_options *options, struct store_pool **pool_out,
                            struct error *error) {
    struct store_pool *pool = calloc(1, sizeof(*pool));
    if (pool == NULL) {
        return error_no_memory(error);
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_free, NULL);

    for (size_t i = 0; i < POOL_STORES; i++) {
        enum status status = store_open(options, &pool->stores[i], error);
        if (status != STATUS_OK) {
            store_pool_close(pool);
            return status;
        }
        pool->free_stores[pool->free_count++] = &pool->stores[i];
    }

    *pool_out = pool;
    return STATUS_OK;
}

void store_pool_close(struct store_pool *pool) {
    if (pool == NULL) {
        return;
    }

    for (size_t i = 0; i < POOL_STORES; i++) {
        store_close(&pool->stores[i]);
    }
    pthread_cond_destroy(&pool->has_free);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

struct history_store *store_pool_take(struct store_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (pool->free_count == 0) {
        pthread_cond_wait(&pool->has_free, &pool->lock);
    }
    struct history_store *store = pool->free_stores[--pool->free_count];
    pthread_mutex_unlock(&pool->lock);
    return store;
}

void store_pool_give_back(struct store_pool *pool, struct history_store *store) {
    pthread_mutex_lock(&pool->lock);
    pool->free_stores[pool->free_count++] = store;
    pthread_cond_signal(&pool->has_free);
    pthread_mutex_unlock(&pool->lock);
}
