#include "tools/ocpp/statements.h"

/* In these texts, $ stands for the keyspace, and what is in braces is left out for old tables. */
#define LABELS "connector_id, evse_id, trigger_reason{, log_order, unconfirmed, result_error}"
#define CELLS                                                                                      \
    LABELS "{, direction}, message_id, request, response, responded_at, TTL(request), "            \
           "WRITETIME(request)"
#define KEY "created_at, command_id, method, station_id"
#define IN_DAY " FROM $.commands WHERE station_id = ? AND day_bucket = ? "
#define OLDER                                                                                      \
    IN_DAY "AND method = ? AND (created_at, command_id) < (?, ?) AND (created_at) >= (?) LIMIT ?"
#define UPDATE_STATION(column)                                                                     \
    "UPDATE $.stations USING TTL ? AND TIMESTAMP ? SET " column " = ? WHERE station_id = ?"
#define STATIONS                                                                                   \
    "SELECT station_id, last_heard, last_called, heartbeat_seconds, evse_id, connector_id, "       \
    "status, error_code, info, reported_at FROM $.stations"
#define PROBLEMS "SELECT station_id, created_at, verdict, method, reason FROM $.problems"

static const char *const texts[STORE_STATEMENT_COUNT] = {
    [INSERT_COMMAND] =
        "INSERT INTO $.commands (station_id, day_bucket, method, created_at, command_id, "
        "message_id, connector_id, evse_id, trigger_reason, request, response, responded_at"
        "{, log_order, direction, unconfirmed, result_error}) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?{, ?, ?, ?, ?}) USING TTL ?",
    [INSERT_COMMAND_ID] = "INSERT INTO $.command_ids (station_id, day_bucket, method, created_at, "
                          "command_id, message_id) VALUES (?, ?, ?, ?, ?, ?)",
    [SELECT_COMMAND] =
        "SELECT " CELLS IN_DAY "AND method = ? AND created_at = ? AND command_id = ?",
    [SELECT_ALL_COMMANDS] = "SELECT " KEY ", " CELLS " FROM $.commands",
    [SELECT_NEXT_METHOD] = "SELECT method" IN_DAY "AND method > ? LIMIT 1",
    [SELECT_OLDER_KEYS] = "SELECT created_at, command_id, " LABELS OLDER,
    [SELECT_OLDER_RESPONSES] = "SELECT created_at, command_id, " LABELS ", response" OLDER,
    [SELECT_OLDER_PAYLOADS] = "SELECT created_at, command_id, " LABELS ", response, request" OLDER,
    [SELECT_IDS] = "SELECT " KEY " FROM $.command_ids WHERE message_id = ? LIMIT ?",
    [SELECT_STATION_IDS] = "SELECT " KEY " FROM $.command_ids WHERE message_id = ? AND "
                           "station_id = ? AND command_id <= maxTimeuuid(?) LIMIT ?",
    [SELECT_DAY_CALLS] = "SELECT " KEY IN_DAY "AND message_id = ? ALLOW FILTERING",
    [SELECT_DAYS] = "SELECT DISTINCT station_id, day_bucket FROM $.commands LIMIT ?",

    [UPDATE_LAST_HEARD] = UPDATE_STATION("last_heard"),
    [UPDATE_LAST_CALLED] = UPDATE_STATION("last_called"),
    [UPDATE_HEARTBEAT] = UPDATE_STATION("heartbeat_seconds"),
    [INSERT_CONNECTOR] = "INSERT INTO $.stations (station_id, evse_id, connector_id, status, "
                         "error_code, info, reported_at, log_order) "
                         "VALUES (?, ?, ?, ?, ?, ?, ?, ?) USING TTL ? AND TIMESTAMP ?",
    [SELECT_CONNECTOR] = "SELECT WRITETIME(status), log_order FROM $.stations "
                         "WHERE station_id = ? AND evse_id = ? AND connector_id = ?",
    [SELECT_FLEET] = STATIONS,
    [SELECT_STATION] = STATIONS " WHERE station_id = ?",
    [INSERT_PROBLEM] = "INSERT INTO $.problems (station_id, created_at, command_id, method, "
                       "verdict, reason) VALUES (?, ?, ?, ?, ?, ?) USING TTL ?",
    [SELECT_FLEET_PROBLEMS] = PROBLEMS,
    [SELECT_STATION_PROBLEMS] = PROBLEMS " WHERE station_id = ?",
    [INSERT_CHARGE_EVENT] =
        "INSERT INTO $.transactions (station_id, transaction_id, slot, step, logged_at, "
        "happened_at, evse_id, connector_id, first_wh, last_wh, id_tag, stop_reason) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) USING TTL ? AND TIMESTAMP ?",
    [SELECT_CHARGE_EVENTS] =
        "SELECT transaction_id, step, logged_at, happened_at, evse_id, connector_id, first_wh, "
        "last_wh, id_tag, stop_reason FROM $.transactions WHERE station_id = ?",
    [INSERT_BOOKMARK] = "INSERT INTO $.bookmarks (name, value) VALUES (?, ?)",
    [SELECT_BOOKMARK] = "SELECT value FROM $.bookmarks WHERE name = ?",
};

static void expand(const char *text, const char *keyspace, bool is_current, struct buffer *out) {
    for (; *text != '\0'; text++) {
        if (*text == '$') {
            buffer_append_bytes(out, bytes_of_text(keyspace));
        } else if (*text == '{' && !is_current) {
            text += strcspn(text, "}");
        } else if (*text != '{' && *text != '}') {
            buffer_append_u8(out, (uint8_t)*text);
        }
    }
    buffer_append_u8(out, 0);
}

enum status store_prepare(struct history_store *store, const char *keyspace, struct error *error) {
    size_t count = store->is_current ? STORE_STATEMENT_COUNT : FIRST_CURRENT_STATEMENT;
    struct buffer text = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        buffer_clear(&text);
        expand(texts[i], keyspace, store->is_current, &text);
        status = text.failed ? error_no_memory(error)
                             : cluster_prepare(store->cluster, (const char *)text.data,
                                               &store->statements[i], error);
    }
    buffer_free(&text);
    return status;
}
