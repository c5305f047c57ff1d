/* The `bookmarks` table: a short text under a name. */
#ifndef TOOLS_OCPP_BOOKMARK_H
#define TOOLS_OCPP_BOOKMARK_H

#include "tools/ocpp/store.h"

#define BACKFILL_BOOKMARK "backfill"
#define BACKFILL_NEEDED "needed"

/* The value is empty if there is none, and lasts until the next cluster_call. */
enum status bookmark_read(struct history_store *store, const char *name, struct bytes *value_out,
                          struct error *error);

/* Waits until it is stored. */
enum status bookmark_write(struct history_store *store, const char *name, const char *value,
                           struct error *error);

/* Whether there are commands that the other tables do not know of. Any store may be asked. */
enum status bookmark_needs_backfill(struct history_store *store, bool *is_needed_out,
                                    struct error *error);

#endif
