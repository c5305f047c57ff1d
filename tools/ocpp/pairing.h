/*
 * Which call a response answers. Ids repeat, so it is the station's latest call with that id that
 * is not later than the response and at most a day older. Station and backend number their calls
 * independently: if that call has another response, one that is under a minute old may be meant.
 * A call that went in the response's own direction is never meant.
 */
#ifndef TOOLS_OCPP_PAIRING_H
#define TOOLS_OCPP_PAIRING_H

#include "tools/ocpp/summaries.h"

struct pairable {
    struct message message;
    struct pairable *partner; /* The call's response or the response's call, or NULL. */
    bool is_repeat;           /* The log holds the same frame earlier, with the same time. */
    const struct charge_event *charge_event; /* Of a call, or NULL. */
};

/* Sorts the messages by station, id and time, and pairs those that are sure to belong together. */
void pairing_in_memory(struct pairable **messages, size_t count);

/*
 * For one group of a spool: looks for each call in the tables, and queues the response's write if
 * it is new. `is_paired_out` has an entry for each response.
 */
enum status pairing_in_store(struct history_store *store, struct summaries *summaries,
                             const struct message *responses, size_t count, bool *is_paired_out,
                             struct error *error);

#endif
