/* The texts of the store's statements. */
#ifndef TOOLS_OCPP_STATEMENTS_H
#define TOOLS_OCPP_STATEMENTS_H

#include "tools/ocpp/store.h"

/* Prepares those that the store's tables allow. `keyspace` is quoted as CQL needs it. */
enum status store_prepare(struct history_store *store, const char *keyspace, struct error *error);

#endif
