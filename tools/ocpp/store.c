#include "tools/ocpp/store.h"

#include "tools/common/example_schema.h"
#include "tools/common/moment.h"
#include "types/identifier.h"

#include <stdio.h>

enum {
    MOST_REPLICAS = 3,
    STATEMENT_BYTES = 1024,
};

#define COMMAND_COLUMNS                                                                            \
    "commands (station_id, day_bucket, method, created_at, command_id, message_id, connector_id, " \
    "evse_id, trigger_reason, request, response, responded_at) "                                   \
    "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define IN_DAY "commands WHERE station_id = ? AND day_bucket = ? "
#define KEY_COLUMNS "SELECT created_at, command_id, method, station_id FROM"

/* The keyspace goes between the two halves. */
static const char *const statement_texts[STORE_STATEMENT_COUNT][2] = {
    [INSERT_COMMAND] = {"INSERT INTO", COMMAND_COLUMNS},
    [INSERT_COMMAND_WITH_TTL] = {"INSERT INTO", COMMAND_COLUMNS " USING TTL ?"},
    [INSERT_COMMAND_ID] = {"INSERT INTO",
                           "command_ids (station_id, day_bucket, method, created_at, command_id, "
                           "message_id) VALUES (?, ?, ?, ?, ?, ?)"},
    [SELECT_COMMAND] = {"SELECT message_id, connector_id, evse_id, trigger_reason, request, "
                        "response, responded_at, TTL(request), WRITETIME(request) FROM",
                        IN_DAY "AND method = ? AND created_at = ? AND command_id = ?"},
    [SELECT_NEXT_METHOD] = {"SELECT method FROM", IN_DAY "AND method > ? LIMIT 1"},
    [SELECT_OLDER_KEYS] = {"SELECT created_at, command_id, connector_id, evse_id, trigger_reason "
                           "FROM",
                           IN_DAY "AND method = ? AND (created_at, command_id) < (?, ?) "
                                  "AND (created_at) >= (?) LIMIT ?"},
    [SELECT_IDS] = {KEY_COLUMNS, "command_ids WHERE message_id = ? LIMIT ?"},
    [SELECT_STATION_IDS] = {KEY_COLUMNS, "command_ids WHERE message_id = ? AND station_id = ? "
                                         "AND command_id <= maxTimeuuid(?) LIMIT ?"},
    [SELECT_DAY_CALLS] = {KEY_COLUMNS, IN_DAY "AND message_id = ? ALLOW FILTERING"},
    [SELECT_STATIONS] = {"SELECT DISTINCT station_id, day_bucket FROM", "commands LIMIT ?"},
};

static enum status count_tables(struct cluster *cluster, const char *keyspace, uint32_t *count_out,
                                struct error *error) {
    const struct wire_value name = value_of_text(keyspace);
    struct cluster_request request = {
        .text = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = ? "
                "AND table_name IN ('commands', 'command_ids')",
        .values = &name,
        .value_count = 1,
    };
    struct response response;
    enum status status = cluster_call(cluster, request, &response, error);
    *count_out = response.row_count;
    return status;
}

static enum status define(struct cluster *cluster, struct buffer *text, struct error *error) {
    buffer_append_u8(text, 0);
    enum status status = text->failed ? error_no_memory(error)
                                      : cluster_define(cluster, (const char *)text->data, error);
    buffer_free(text);
    return status;
}

static enum status create_tables(struct cluster *cluster, const char *keyspace,
                                 struct error *error) {
    size_t nodes = cluster_node_count(cluster);
    struct buffer text = {0};
    buffer_append_format(&text, "CREATE KEYSPACE IF NOT EXISTS %s WITH replication = ", keyspace);
    buffer_append_format(&text, "{'class': 'NetworkTopologyStrategy', ");
    identifier_append_quoted(&text, bytes_of_text(cluster_data_center(cluster)), '\'');
    buffer_append_format(&text, ": %zu}", nodes < MOST_REPLICAS ? nodes : MOST_REPLICAS);
    enum status status = define(cluster, &text, error);

    static const char *const tables[] = {"ocpp.commands", "ocpp.command_ids"};
    for (size_t i = 0; i < ARRAY_LENGTH(tables) && status == STATUS_OK; i++) {
        buffer_append_format(&text, "CREATE TABLE IF NOT EXISTS %s%s", keyspace,
                             strchr(tables[i], '.'));
        buffer_append_bytes(&text, example_schema_definition(tables[i]));
        status = define(cluster, &text, error);
    }
    return status == STATUS_OK ? status : error_wrap(error, status, "creating the tables");
}

enum status store_open(const struct store_options *options, struct history_store *store,
                       struct error *error) {
    *store = (struct history_store){0};
    struct short_text keyspace = identifier_quoted(options->keyspace);
    uint32_t table_count = 0;

    enum status status = cluster_open(&options->cluster, &store->cluster, error);
    if (status == STATUS_OK) {
        status = count_tables(store->cluster, options->keyspace, &table_count, error);
    }
    if (status == STATUS_OK && table_count < 2) {
        status =
            options->creates_tables
                ? create_tables(store->cluster, keyspace.text, error)
                : error_set(error, STATUS_NOT_FOUND,
                            "the keyspace %s has no history; 'stationdb ocpp import' starts one",
                            keyspace.text);
    }

    for (size_t i = 0; i < STORE_STATEMENT_COUNT && status == STATUS_OK; i++) {
        char text[STATEMENT_BYTES];
        snprintf(text, sizeof(text), "%s %s.%s", statement_texts[i][0], keyspace.text,
                 statement_texts[i][1]);
        status = cluster_prepare(store->cluster, text, &store->statements[i], error);
    }
    return status;
}

void store_close(struct history_store *store) {
    cluster_close(store->cluster);
    store->cluster = NULL;
}

/* Absent values are left unset, since a null would write a tombstone. */
static struct wire_value optional_text(struct bytes text) {
    return text.length > 0 ? wire_value_of(text) : VALUE_UNSET;
}

/* The statements share their first markers, so each takes as many values as it needs. */
static enum status insert(struct history_store *store, enum store_statement which,
                          size_t value_count, const struct command *command, struct error *error) {
    const struct wire_value values[] = {
        wire_value_of(command->station),
        VALUE_DAY(moment_day(command->position.created_at)),
        wire_value_of(command->method),
        VALUE_BIGINT(command->position.created_at),
        VALUE_COMMAND_ID(&command->position),
        wire_value_of(command->message_id),
        command->connector_id != NO_NUMBER ? VALUE_INT(command->connector_id) : VALUE_UNSET,
        command->evse_id != NO_NUMBER ? VALUE_INT(command->evse_id) : VALUE_UNSET,
        optional_text(command->trigger_reason),
        wire_value_of(command->request),
        optional_text(command->response),
        command->response.length > 0 ? VALUE_BIGINT(command->responded_at) : VALUE_UNSET,
        VALUE_INT(command->ttl_seconds),
    };

    struct cluster_request request = STORE_REQUEST(store, which, values);
    request.value_count = value_count;
    request.least_timestamp = command->write_time + (command->write_time < INT64_MAX);
    return cluster_submit(store->cluster, &request, error);
}

enum status store_add(struct history_store *store, const struct command *command,
                      struct error *error) {
    enum status status = insert(store, INSERT_COMMAND, 12, command, error);
    return status == STATUS_OK ? insert(store, INSERT_COMMAND_ID, 6, command, error) : status;
}

enum status store_rewrite(struct history_store *store, const struct command *command,
                          struct error *error) {
    return insert(store, INSERT_COMMAND_WITH_TTL, 13, command, error);
}

struct fetch {
    struct command *command;
    struct arena *arena;
    bool *failed;
};

static struct bytes take_text(struct fetch *fetch, struct response *row) {
    return text_keep(fetch->arena, response_take_bytes(row), fetch->failed);
}

static void take_command(void *context, struct response *row) {
    struct fetch *fetch = context;
    struct command *command = fetch->command;
    command->is_stored = row->row_count > 0;
    if (!command->is_stored) {
        return;
    }

    command->message_id = take_text(fetch, row);
    command->connector_id = (int32_t)response_take_integer(row, NO_NUMBER);
    command->evse_id = (int32_t)response_take_integer(row, NO_NUMBER);
    command->trigger_reason = take_text(fetch, row);
    command->request = take_text(fetch, row);
    command->response = take_text(fetch, row);
    command->responded_at = response_take_integer(row, command->position.created_at);
    command->ttl_seconds = (int32_t)response_take_integer(row, 0);
    command->write_time = response_take_integer(row, 0);
}

enum status store_fetch(struct history_store *store, struct command *commands, size_t count,
                        struct arena *arena, struct error *error) {
    bool failed = false;
    for (size_t i = 0; i < count && !failed; i++) {
        struct command *command = &commands[i];
        struct fetch *fetch = arena_allocate(arena, sizeof(*fetch));
        if (fetch == NULL) {
            failed = true;
            break;
        }
        *fetch = (struct fetch){command, arena, &failed};

        const struct wire_value key[] = {
            wire_value_of(command->station),
            VALUE_DAY(moment_day(command->position.created_at)),
            wire_value_of(command->method),
            VALUE_BIGINT(command->position.created_at),
            VALUE_COMMAND_ID(&command->position),
        };
        struct cluster_request request = STORE_REQUEST(store, SELECT_COMMAND, key);
        request.on_result = take_command;
        request.context = fetch;
        enum status status = cluster_submit(store->cluster, &request, error);
        if (status != STATUS_OK) {
            return status;
        }
    }

    enum status status = cluster_drain(store->cluster, error);
    return status == STATUS_OK && failed ? error_no_memory(error) : status;
}
