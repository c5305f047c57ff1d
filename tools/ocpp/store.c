#include "tools/ocpp/store.h"

#include "tools/common/moment.h"
#include "tools/ocpp/statements.h"
#include "tools/ocpp/tables.h"
#include "types/identifier.h"

/* INSERT_COMMAND_ID takes the first values of INSERT_COMMAND, whose last is the TTL. */
enum {
    LOOKUP_VALUES = 6,
    OLD_COMMAND_COLUMNS = 12,
};

enum status store_open(const struct store_options *options, struct history_store *store,
                       struct error *error) {
    *store = (struct history_store){0};
    enum status status = cluster_open(&options->cluster, &store->cluster, error);
    if (status == STATUS_OK) {
        status = tables_open(store, options, error);
    }
    return status == STATUS_OK
               ? store_prepare(store, identifier_quoted(options->keyspace).text, error)
               : status;
}

void store_close(struct history_store *store) {
    cluster_close(store->cluster);
    store->cluster = NULL;
}

enum status store_read(struct history_store *store, enum store_statement which,
                       struct bytes station, cluster_page_visitor *visit, void *context,
                       struct error *error) {
    assert(store->statements[which] != NULL);
    const struct wire_value key[] = {wire_value_of(station)};
    struct cluster_request request = STORE_REQUEST(store, which, key);
    request.value_count = station.length > 0;
    request.page_size = STORE_PAGE_ROWS;
    return cluster_read_pages(store->cluster, request, visit, context, error);
}

static enum status insert(struct history_store *store, const struct command *command, bool is_new,
                          struct error *error) {
    static const uint8_t yes = 1;
    const struct wire_value ttl = is_new ? VALUE_UNSET : VALUE_INT(command->ttl_seconds);
    struct wire_value values[] = {
        wire_value_of(command->station),
        VALUE_DAY(moment_day(command->position.created_at)),
        wire_value_of(command->method),
        VALUE_BIGINT(command->position.created_at),
        VALUE_COMMAND_ID(&command->position),
        wire_value_of(command->message_id),
        VALUE_OPTIONAL_ID(command->connector_id),
        VALUE_OPTIONAL_ID(command->evse_id),
        value_of_optional_text(command->trigger_reason),
        wire_value_of(command->request),
        value_of_optional_text(command->response),
        command->response.length > 0 ? VALUE_BIGINT(command->responded_at) : VALUE_UNSET,
        command->log_order != NO_NUMBER ? VALUE_BIGINT(command->log_order) : VALUE_UNSET,
        value_of_optional_text(bytes_of_text(direction_name(command->direction))),
        command->is_unconfirmed ? (struct wire_value){&yes, 1} : VALUE_UNSET,
        value_of_optional_text(command->result_error),
        ttl,
    };

    struct cluster_request request = STORE_REQUEST(store, INSERT_COMMAND, values);
    request.least_timestamp = command->write_time + (command->write_time < INT64_MAX);
    if (!store->is_current) {
        values[OLD_COMMAND_COLUMNS] = ttl;
        request.value_count = OLD_COMMAND_COLUMNS + 1;
    }
    enum status status = cluster_submit(store->cluster, &request, error);

    request.statement = store->statements[INSERT_COMMAND_ID];
    request.value_count = LOOKUP_VALUES;
    return status == STATUS_OK && is_new ? cluster_submit(store->cluster, &request, error) : status;
}

enum status store_add(struct history_store *store, const struct command *command,
                      struct error *error) {
    return insert(store, command, true, error);
}

enum status store_rewrite(struct history_store *store, const struct command *command,
                          struct error *error) {
    return insert(store, command, false, error);
}

void store_take_labels(const struct history_store *store, struct response *row,
                       struct command *command) {
    command->connector_id = (int32_t)response_take_integer(row, NO_NUMBER);
    command->evse_id = (int32_t)response_take_integer(row, NO_NUMBER);
    command->trigger_reason = response_take_bytes(row);
    command->log_order = NO_NUMBER;
    if (store->is_current) {
        command->log_order = response_take_integer(row, NO_NUMBER);
        command->is_unconfirmed = response_take_integer(row, 0) != 0;
        command->result_error = response_take_bytes(row);
    }
}

void store_take_cells(const struct history_store *store, struct response *row,
                      struct command *command) {
    store_take_labels(store, row, command);
    command->direction =
        store->is_current ? direction_parse(response_take_bytes(row)) : DIRECTION_NONE;
    command->message_id = response_take_bytes(row);
    command->request = response_take_bytes(row);
    command->response = response_take_bytes(row);
    command->responded_at = response_take_integer(row, command->position.created_at);
    command->ttl_seconds = (int32_t)response_take_integer(row, 0);
    command->write_time = response_take_integer(row, 0);
    command->is_stored = true;
}

struct fetch {
    const struct history_store *store;
    struct command *command;
    struct arena *arena;
    bool *failed;
};

static void take_command(void *context, struct response *row) {
    struct fetch *fetch = context;
    struct command *command = fetch->command;
    command->is_stored = false;
    if (row->row_count == 0) {
        return;
    }

    store_take_cells(fetch->store, row, command);
    struct bytes *texts[] = {&command->trigger_reason, &command->result_error, &command->message_id,
                             &command->request, &command->response};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        *texts[i] = text_keep(fetch->arena, *texts[i], fetch->failed);
    }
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
        *fetch = (struct fetch){store, command, arena, &failed};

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
