/*
 * Keeps the tables `stations`, `problems` and `transactions` up with the commands. Commands may
 * come in any order and any number of times. What a later command would replace is held in memory
 * until a flush, so most commands cost no write here.
 */
#ifndef TOOLS_OCPP_SUMMARIES_H
#define TOOLS_OCPP_SUMMARIES_H

#include "tools/common/keyed_list.h"
#include "tools/ocpp/charge_event.h"
#include "tools/ocpp/store.h"

/* Start with zeros but for the store. It does nothing on a store that lacks those tables. */
struct summaries {
    struct history_store *store;
    struct keyed_list station_marks;
    struct keyed_list connector_states;
    struct keyed_list charge_updates;
    struct buffer key;
    struct arena arena;
    bool failed; /* Memory ran out. */
};

void summaries_free(struct summaries *summaries);

/* `event` is the command's if its method has one, and otherwise NULL. */
enum status summaries_add(struct summaries *summaries, const struct command *command,
                          const struct charge_event *event, struct error *error);

/* For a row that was read. What it leaves in the tables expires with it. */
enum status summaries_add_stored(struct summaries *summaries, const struct command *command,
                                 struct error *error);

/* Queues the writes of all that is held. */
enum status summaries_flush(struct summaries *summaries, struct error *error);

#endif
