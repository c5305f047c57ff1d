/* Makes the history's tables, and brings those of release 0.1 up to date. */
#ifndef TOOLS_OCPP_TABLES_H
#define TOOLS_OCPP_TABLES_H

#include "tools/ocpp/store.h"

/* Sets whether the store is current. STATUS_NOT_FOUND if there is no history and none is wanted. */
enum status tables_open(struct history_store *store, const struct store_options *options,
                        struct error *error);

#endif
