#include "tools/ocpp/message.h"

#include "protocol/notation.h"
#include "tools/common/text.h"
#include "tools/ocpp/payload.h"
#include "tools/records/json_walk.h"

enum {
    MOST_ITEMS = 5
};

struct frame_items {
    json_t *values[MOST_ITEMS];
    struct bytes texts[MOST_ITEMS];
    size_t count;
};

void message_storage_free(struct message_storage *storage) {
    buffer_free(&storage->id);
    buffer_free(&storage->method);
    buffer_free(&storage->payload);
    json_decref(storage->tree);
    storage->tree = NULL;
}

enum status message_check_name(struct bytes name, const char *what, struct error *error) {
    if (name.length == 0) {
        return error_set(error, STATUS_INVALID, "the %s is empty", what);
    }
    if (name.length > MESSAGE_NAME_BYTES) {
        return error_set(error, STATUS_INVALID, "the %s is longer than %d bytes", what,
                         MESSAGE_NAME_BYTES);
    }
    if (!wire_is_utf8(name) || memchr(name.data, 0, name.length) != NULL) {
        return error_set(error, STATUS_INVALID, "the %s is not UTF-8 text", what);
    }
    return STATUS_OK;
}

bool message_is_error(struct bytes response) {
    return response.length > 2 && response.data[0] == '[' && response.data[1] == '4';
}

static enum status take_items(struct bytes *rest, struct frame_items *items, struct error *error) {
    if (!json_walk_skip(rest, '[')) {
        return error_set(error, STATUS_INVALID, "the frame is not a JSON array: '%s'",
                         text_excerpt(*rest).text);
    }

    do {
        if (items->count == MOST_ITEMS) {
            return error_set(error, STATUS_INVALID, "the frame has too many items");
        }
        json_t *value = json_walk_take(rest, &items->texts[items->count], error);
        if (value == NULL) {
            return error_wrap(error, STATUS_INVALID, "the frame");
        }
        items->values[items->count++] = value;
    } while (json_walk_skip(rest, ','));

    if (!json_walk_skip(rest, ']')) {
        json_walk_refuse(*rest, "',' or ']'", error);
        return error_wrap(error, STATUS_INVALID, "the frame");
    }
    return STATUS_OK;
}

static void adopt_number(const json_t *value, int32_t *target) {
    if (*target == NO_NUMBER) {
        *target = payload_id(value);
    }
}

/*
 * The first of each field wins, and an object's own come before those nested in it. OCPP 2.0.1
 * names an EVSE at many depths, such as eventData[0].component.evse. Jansson bounds the depth.
 */
static void extract_fields(json_t *value, bool only_connector, struct message *message) {
    size_t index = 0;
    const char *key = NULL;
    json_t *inner = NULL;
    if (json_is_object(value)) {
        json_t *evse = json_object_get(value, "evse");
        adopt_number(json_object_get(value, "connectorId"), &message->connector_id);
        adopt_number(json_object_get(evse, "connectorId"), &message->connector_id);
        adopt_number(json_object_get(value, "evseId"), &message->evse_id);
        adopt_number(json_object_get(evse, "id"), &message->evse_id);

        struct bytes reason = json_string_bytes(json_object_get(value, "triggerReason"));
        if (message->trigger_reason.length == 0 && reason.length <= MESSAGE_NAME_BYTES) {
            message->trigger_reason = reason;
        }
        if (only_connector && message->connector_id != NO_NUMBER) {
            return;
        }
        json_object_foreach(value, key, inner) {
            extract_fields(inner, only_connector, message);
        }
    }
    json_array_foreach(value, index, inner) {
        extract_fields(inner, only_connector, message);
    }
}

/* Then the samples of OCPP 1.6's meter values need no search. An escape could hide a key. */
static bool may_name_only_connector(struct bytes payload) {
    return !text_contains(payload, "\"evse") && !text_contains(payload, "\"triggerReason") &&
           !text_contains(payload, "\\");
}

/* Some stacks send null or [] for an empty object. */
static bool is_payload(const json_t *value) {
    return json_is_object(value) || json_is_null(value) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

static enum status check_shape(const struct frame_items *items, struct error *error) {
    json_t *const *values = items->values;
    double type = json_number_value(values[0]);
    const char *expected = NULL;

    if (type == MESSAGE_CALL || type == MESSAGE_SEND) {
        bool fits = items->count == 4 && json_is_string(values[2]) && is_payload(values[3]);
        expected = fits ? NULL : "a call is [2 or 6, \"id\", \"method\", {payload}]";
    } else if (type == MESSAGE_RESULT) {
        bool fits = items->count == 3 && is_payload(values[2]);
        expected = fits ? NULL : "a result is [3, \"id\", {payload}]";
    } else if (type == MESSAGE_ERROR || type == MESSAGE_RESULT_ERROR) {
        bool fits = items->count >= 3 && json_is_string(values[2]);
        expected =
            fits ? NULL : "an error is [4 or 5, \"id\", \"code\", \"description\", {details}]";
    } else {
        return error_set(error, STATUS_INVALID, "the frame's type is %s, not 2, 3, 4, 5 or 6",
                         text_excerpt(items->texts[0]).text);
    }

    if (expected == NULL && !json_is_string(values[1]) && !json_is_number(values[1])) {
        expected = "its second item is the message id";
    }
    return expected == NULL
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "the frame is malformed: %s", expected);
}

static struct bytes keep(struct buffer *storage, struct bytes text) {
    buffer_clear(storage);
    buffer_append_bytes(storage, text);
    return buffer_bytes(storage);
}

static enum status fill_message(const struct frame_items *items, struct bytes frame,
                                struct message_storage *storage, struct message *message,
                                struct error *error) {
    const json_t *id = items->values[1];
    message->type = (enum message_type)json_number_value(items->values[0]);
    message->id = keep(&storage->id, json_is_string(id) ? json_string_bytes(id) : items->texts[1]);
    message->method = message->trigger_reason = (struct bytes){0};
    message->connector_id = message->evse_id = NO_NUMBER;

    bool is_error = message->type == MESSAGE_ERROR || message->type == MESSAGE_RESULT_ERROR;
    buffer_clear(&storage->payload);
    json_append_compact(&storage->payload, is_error ? frame : items->texts[items->count - 1]);
    message->payload = buffer_bytes(&storage->payload);

    json_decref(storage->tree);
    message->tree = storage->tree = message_is_call(message) ? json_incref(items->values[3]) : NULL;
    if (message_is_call(message)) {
        extract_fields(storage->tree, may_name_only_connector(message->payload), message);
        message->method = keep(&storage->method, json_string_bytes(items->values[2]));
    }
    if (storage->id.failed || storage->method.failed || storage->payload.failed) {
        return error_no_memory(error);
    }

    enum status status = message_check_name(message->id, "message id", error);
    return status == STATUS_OK && message_is_call(message)
               ? message_check_name(message->method, "method", error)
               : status;
}

enum status message_take_frame(struct bytes *rest, struct message_storage *storage,
                               struct message *message, struct error *error) {
    struct bytes frame = *rest;
    struct frame_items items = {0};
    enum status status = take_items(rest, &items, error);
    if (status == STATUS_OK) {
        status = check_shape(&items, error);
    }
    if (status == STATUS_OK) {
        frame.length -= rest->length;
        status = fill_message(&items, frame, storage, message, error);
    }

    for (size_t i = 0; i < items.count; i++) {
        json_decref(items.values[i]);
    }
    return status;
}

enum status message_parse_frame(struct bytes text, struct message_storage *storage,
                                struct message *message, struct error *error) {
    enum status status = message_take_frame(&text, storage, message, error);
    text = text_skip_spaces(text);
    if (status == STATUS_OK && text.length > 0) {
        return error_set(error, STATUS_INVALID, "'%s' follows the frame", text_excerpt(text).text);
    }
    return status;
}
