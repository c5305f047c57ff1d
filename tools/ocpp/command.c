#include "tools/ocpp/command.h"

#include "tools/common/text.h"
#include "types/value_order.h"

#include <xxhash.h>

enum {
    TICKS_PER_MILLISECOND = 1000 * TIMEUUID_TICKS_PER_MICROSECOND
};

static uint64_t first_tick(int64_t milliseconds) {
    return TIMEUUID_EPOCH_TICKS + (uint64_t)milliseconds * TICKS_PER_MILLISECOND;
}

/* Stored rows depend on this hash: with another, a repeated import would double them. */
static void derive_id(const struct message *call, uint8_t *id_out) {
    const struct bytes parts[] = {call->station, call->id, call->method, call->payload};
    XXH128_hash_t hash = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        hash = XXH3_128bits_withSeed(parts[i].data, parts[i].length, hash.low64);
    }

    timeuuid_store(id_out, first_tick(call->time) + hash.high64 % TICKS_PER_MILLISECOND,
                   hash.low64);
    uuid_set_version(id_out, 1);
}

struct command command_of_call(const struct message *call) {
    struct command command = {
        .station = call->station,
        .method = call->method,
        .position.created_at = call->time,
        .message_id = call->id,
        .connector_id = call->connector_id,
        .evse_id = call->evse_id,
        .trigger_reason = call->trigger_reason,
        .request = call->payload,
        .log_order = call->order,
        .direction = call->direction,
        .is_unconfirmed = call->type == MESSAGE_SEND,
    };
    derive_id(call, command.position.command_id);
    return command;
}

int position_compare(const struct command_position *left, const struct command_position *right) {
    if (left->created_at != right->created_at) {
        return left->created_at < right->created_at ? -1 : 1;
    }

    uint8_t first[UUID_BYTES];
    uint8_t second[UUID_BYTES];
    value_order_uuid(left->command_id, ORDER_SIGNED_BYTES, first);
    value_order_uuid(right->command_id, ORDER_SIGNED_BYTES, second);
    return memcmp(first, second, UUID_BYTES);
}

struct command_position position_before(int64_t milliseconds) {
    struct command_position position = {.created_at = milliseconds};
    timeuuid_store(position.command_id, 0, ORDER_SIGNED_BYTES);
    return position;
}

struct command_position position_take(struct response *rows) {
    struct command_position position = position_before(response_take_integer(rows, 0));
    struct bytes id = response_take_bytes(rows);
    if (id.length == UUID_BYTES) {
        bytes_copy_to(position.command_id, id);
    }
    return position;
}

static bool starts_with_any(struct bytes method, const char *const *starts) {
    while (*starts != NULL && !text_starts_with(method, *starts)) {
        starts++;
    }
    return *starts != NULL;
}

enum sender command_sender(const struct command *command) {
    /* By how their names start. The stations' list goes first, and "GetCertificate" relies on it.
     */
    /* clang-format off */
    static const char *const of_stations[] = {
        "Heartbeat", "MeterValues", "TransactionEvent", "Authorize", "StartTransaction",
        "StopTransaction", "NotifyC", "NotifyD", "NotifyE", "NotifyM", "NotifyP", "NotifyR",
        "NotifyS", "SignCertificate", "Report", "ClearedChargingLimit", "Get15118",
        "GetCertificate", "ReservationStatusUpdate", "BatterySwap", "OpenPeriodic",
        "ClosePeriodic", "PullDynamic", "VatNumber", NULL};
    static const char *const of_backends[] = {
        "Get", "Set", "Change", "Clear", "Remote", "Request", "Reset", "Reserve", "Cancel",
        "Unlock", "Trigger", "ExtendedTrigger", "Update", "SignedUpdate", "Send", "Install",
        "Delete", "CertificateSigned", "CostUpdated", "CustomerInformation", "PublishFirmware",
        "Unpublish", "NotifyAllowed", "NotifyWebPayment", NULL};
    /* clang-format on */

    struct bytes method = command->method;
    if (starts_with_any(method, of_stations) || text_ends_with(method, "Notification")) {
        return SENDER_STATION;
    }
    if (starts_with_any(method, of_backends) || command->direction == DIRECTION_OUT) {
        return SENDER_BACKEND;
    }
    return command->direction == DIRECTION_IN ? SENDER_STATION : SENDER_UNKNOWN;
}

struct bytes text_keep(struct arena *arena, struct bytes text, bool *failed) {
    const uint8_t *copy = text.length == 0 ? NULL : arena_copy(arena, text);
    *failed |= copy == NULL && text.length > 0;
    return (struct bytes){copy, copy == NULL ? 0 : text.length};
}
