/* Commands that carry one message id, of which only the keys are known yet. */
#ifndef HISTORY_KEY_LIST_H
#define HISTORY_KEY_LIST_H

#include "history/store.h"

/* Runs a SELECT of keys, and adds a struct command for each to `keys`, which stays newest first. */
enum status key_list_read(struct history_store *store, struct cluster_request request,
                          struct buffer *keys, struct arena *arena, struct error *error);

#endif
