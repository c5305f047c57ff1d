/* Fills the tables of summaries.h from the commands that are stored. */
#ifndef TOOLS_OCPP_BACKFILL_H
#define TOOLS_OCPP_BACKFILL_H

#include "tools/ocpp/store.h"

/*
 * It changes no command, so it can run beside imports and can be repeated. It shows its progress on
 * stderr, and counts the commands. The store must be current.
 */
enum status backfill_run(struct history_store *store, uint64_t *count_out, struct error *error);

#endif
