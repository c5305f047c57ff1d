/* The history's two tables, on any CQL server. One thread uses a store at a time. */
#ifndef TOOLS_OCPP_STORE_H
#define TOOLS_OCPP_STORE_H

#include "client/cluster.h"
#include "tools/ocpp/command.h"

/* Their texts, with the markers and columns, are in store.c. */
enum store_statement {
    INSERT_COMMAND,
    INSERT_COMMAND_WITH_TTL,
    INSERT_COMMAND_ID,
    SELECT_COMMAND,
    SELECT_NEXT_METHOD,
    SELECT_OLDER_KEYS,
    SELECT_IDS,
    SELECT_STATION_IDS,
    SELECT_DAY_CALLS,
    SELECT_STATIONS,
    STORE_STATEMENT_COUNT,
};

struct store_options {
    struct cluster_options cluster;
    const char *keyspace;
    bool creates_tables;
};

#define STORE_OPTIONS_DEFAULT ((struct store_options){CLUSTER_OPTIONS_DEFAULT, "ocpp", false})

struct history_store {
    struct cluster *cluster;
    struct client_statement *statements[STORE_STATEMENT_COUNT];
};

#define VALUE_DAY(day) VALUE_INT((uint32_t)(DATE_EPOCH_DAY + (day)))
#define VALUE_COMMAND_ID(position) ((struct wire_value){(position)->command_id, UUID_BYTES})

/* `array` is an array of values, not a pointer. */
#define STORE_REQUEST(store, which, array)                                                         \
    ((struct cluster_request){.statement = (store)->statements[which],                             \
                              .values = (array),                                                   \
                              .value_count = ARRAY_LENGTH(array)})

/* Close the store even if this fails. */
enum status store_open(const struct store_options *options, struct history_store *store,
                       struct error *error);

void store_close(struct history_store *store);

/* Queues a command's row and its lookup row, with the tables' own TTLs. */
enum status store_add(struct history_store *store, const struct command *command,
                      struct error *error);

/*
 * Queues a row that was read and has since got its response. All of it is written again with the
 * TTL that remained: an UPDATE of the response alone could outlive the call by a second.
 */
enum status store_rewrite(struct history_store *store, const struct command *command,
                          struct error *error);

/*
 * Reads the rows of commands whose station, method and position are set, with their texts in the
 * arena. One that has no row stays as it is, with `is_stored` false.
 */
enum status store_fetch(struct history_store *store, struct command *commands, size_t count,
                        struct arena *arena, struct error *error);

#endif
