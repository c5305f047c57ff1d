/*
 * One OCPP-J frame of a log, in version 1.6, 2.0.1 or 2.1:
 *
 *   [2, id, method, payload]               a call
 *   [3, id, payload]                       its result
 *   [4, id, code, description, details]    or its error
 *   [5, id, code, description, details]    the caller's refusal of the result
 *   [6, id, method, payload]               a call that awaits no answer
 */
#ifndef TOOLS_OCPP_MESSAGE_H
#define TOOLS_OCPP_MESSAGE_H

#include "base/buffer.h"
#include "base/status.h"
#include "tools/ocpp/direction.h"

#include <jansson.h>

enum {
    MESSAGE_NAME_BYTES = 255, /* The limit for a station, a message id, a method or a reason. */
    NO_NUMBER = -1,
};

enum message_type {
    MESSAGE_CALL = 2,
    MESSAGE_RESULT = 3,
    MESSAGE_ERROR = 4,
    MESSAGE_RESULT_ERROR = 5,
    MESSAGE_SEND = 6,
};

struct message {
    const char *source; /* The log's name. It outlives the import. */
    uint64_t line;
    int64_t order; /* Rises from each frame of an import to the next. */
    int64_t time;
    struct bytes station;
    enum direction direction;
    bool is_direction_firm; /* Otherwise it is from a field that may mean something else. */

    enum message_type type;
    struct bytes id;
    struct bytes payload; /* Compact JSON. For either kind of error it is the whole frame. */

    /* Only of a call. */
    struct bytes method;
    struct bytes trigger_reason; /* Or empty. */
    int32_t connector_id;        /* Or NO_NUMBER. */
    int32_t evse_id;             /* Or NO_NUMBER. */
    const json_t *tree;          /* The payload, parsed. */
};

static inline bool message_is_call(const struct message *message) {
    return message->type == MESSAGE_CALL || message->type == MESSAGE_SEND;
}

/* Reused from one frame to the next. Start with zeros. */
struct message_storage {
    struct buffer id;
    struct buffer method;
    struct buffer payload;
    json_t *tree;
};

void message_storage_free(struct message_storage *storage);

/*
 * Reads the frame that starts `rest` and moves past it. Sets the type and the fields after it.
 * The message borrows from the storage.
 */
enum status message_take_frame(struct bytes *rest, struct message_storage *storage,
                               struct message *message, struct error *error);

/* The same for text that holds a frame and nothing else. */
enum status message_parse_frame(struct bytes text, struct message_storage *storage,
                                struct message *message, struct error *error);

/* STATUS_INVALID unless the text can be a key. `what` names it in the message. */
enum status message_check_name(struct bytes name, const char *what, struct error *error);

/* Whether a stored response is an error rather than a result. */
bool message_is_error(struct bytes response);

#endif
