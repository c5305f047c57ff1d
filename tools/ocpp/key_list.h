/* Commands that carry one message id, of which only the keys are known yet. */
#ifndef TOOLS_OCPP_KEY_LIST_H
#define TOOLS_OCPP_KEY_LIST_H

#include "tools/ocpp/store.h"

/* Start with zeros and the arena that is to hold the keys' texts. */
struct key_list {
    struct arena *arena;
    struct buffer keys; /* struct command, newest first. The caller frees it. */
    bool failed;        /* Memory ran out. */
};

/* Queues a SELECT of keys. They are in the list once the cluster has been drained. */
enum status key_list_ask(struct history_store *store, struct cluster_request request,
                         struct key_list *list, struct error *error);

/* The same for keys that may be many. It reads them in pages, and waits for all. */
enum status key_list_read(struct history_store *store, struct cluster_request request,
                          struct key_list *list, struct error *error);

#endif
