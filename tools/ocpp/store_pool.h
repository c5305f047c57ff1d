/* A few stores for many threads to take turns with. */
#ifndef TOOLS_OCPP_STORE_POOL_H
#define TOOLS_OCPP_STORE_POOL_H

#include "tools/ocpp/store.h"

struct store_pool;

/* The caller owns *pool_out. */
enum status store_pool_open(const struct store_options *options, struct store_pool **pool_out,
                            struct error *error);

/* Accepts NULL. Every store must have been given back. */
void store_pool_close(struct store_pool *pool);

/* Waits until one is free. */
struct history_store *store_pool_take(struct store_pool *pool);

void store_pool_give_back(struct store_pool *pool, struct history_store *store);

#endif
