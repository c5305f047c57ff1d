/* The history's tables, on any CQL server. One thread uses a store at a time. */
#ifndef TOOLS_OCPP_STORE_H
#define TOOLS_OCPP_STORE_H

#include "client/cluster.h"
#include "tools/ocpp/command.h"

/* Their texts, with the markers and columns, are in statements.c. */
enum store_statement {
    INSERT_COMMAND,
    INSERT_COMMAND_ID,
    SELECT_COMMAND,
    SELECT_ALL_COMMANDS,
    SELECT_NEXT_METHOD,
    SELECT_OLDER_KEYS,
    SELECT_OLDER_RESPONSES,
    SELECT_OLDER_PAYLOADS,
    SELECT_IDS,
    SELECT_STATION_IDS,
    SELECT_DAY_CALLS,
    SELECT_DAYS,

    /* Only a store that is current has these. */
    FIRST_CURRENT_STATEMENT,
    UPDATE_LAST_HEARD = FIRST_CURRENT_STATEMENT,
    UPDATE_LAST_CALLED,
    UPDATE_HEARTBEAT,
    INSERT_CONNECTOR,
    SELECT_CONNECTOR,
    SELECT_FLEET,
    SELECT_STATION,
    INSERT_PROBLEM,
    SELECT_FLEET_PROBLEMS,
    SELECT_STATION_PROBLEMS,
    INSERT_CHARGE_EVENT,
    SELECT_CHARGE_EVENTS,
    INSERT_BOOKMARK,
    SELECT_BOOKMARK,
    STORE_STATEMENT_COUNT,
};

/* What opening may do to the tables. A login that may not change them uses old ones as they are. */
enum table_rights {
    TABLES_AS_THEY_ARE,
    TABLES_UPGRADE,
    TABLES_CREATE, /* Or upgrade. */
};

struct store_options {
    struct cluster_options cluster;
    const char *keyspace;
    enum table_rights tables;
};

#define STORE_OPTIONS_DEFAULT                                                                      \
    ((struct store_options){CLUSTER_OPTIONS_DEFAULT, "ocpp", TABLES_AS_THEY_ARE})

struct history_store {
    struct cluster *cluster;
    struct client_statement *statements[STORE_STATEMENT_COUNT];

    /* Otherwise it has only `commands`, up to the column `responded_at`, and `command_ids`. */
    bool is_current;
    struct error upgrade_refusal; /* Why it is not, if it was to be upgraded. */
};

enum {
    STORE_PAGE_ROWS = 5000
};

#define VALUE_DAY(day) VALUE_INT((uint32_t)(DATE_EPOCH_DAY + (day)))
#define VALUE_COMMAND_ID(position) ((struct wire_value){(position)->command_id, UUID_BYTES})

/* Absent values are left unset, since a null would write a tombstone. */
#define VALUE_OPTIONAL_ID(number) ((number) != NO_NUMBER ? VALUE_INT(number) : VALUE_UNSET)

static inline struct wire_value value_of_optional_text(struct bytes text) {
    return text.length > 0 ? wire_value_of(text) : VALUE_UNSET;
}

/* `array` is an array of values, not a pointer. */
#define STORE_REQUEST(store, which, array)                                                         \
    ((struct cluster_request){.statement = (store)->statements[which],                             \
                              .values = (array),                                                   \
                              .value_count = ARRAY_LENGTH(array)})

/* Close the store even if this fails. */
enum status store_open(const struct store_options *options, struct history_store *store,
                       struct error *error);

void store_close(struct history_store *store);

/* Visits all pages of a SELECT whose one marker is a station, or that has none if that is empty. */
enum status store_read(struct history_store *store, enum store_statement which,
                       struct bytes station, cluster_page_visitor *visit, void *context,
                       struct error *error);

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

/* These take columns of `commands`, as statements.c groups them. The texts borrow from the row. */
void store_take_labels(const struct history_store *store, struct response *row,
                       struct command *command);
void store_take_cells(const struct history_store *store, struct response *row,
                      struct command *command);

#endif
