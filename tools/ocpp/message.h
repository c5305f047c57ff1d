/*
 * One OCPP-J frame of a log, in version 1.6 or 2.0.1:
 *
 *   [2, id, method, payload]               a call
 *   [3, id, payload]                       its result
 *   [4, id, code, description, details]    or its error
 */
#ifndef TOOLS_OCPP_MESSAGE_H
#define TOOLS_OCPP_MESSAGE_H

#include "base/buffer.h"
#include "base/status.h"

enum {
    MESSAGE_NAME_BYTES = 255, /* The limit for a station, a message id, a method or a reason. */
    NO_NUMBER = -1,
};

struct message {
    uint64_t line;
    int64_t time;
    bool is_call;
    struct bytes station;
    struct bytes id;
    struct bytes payload; /* Compact JSON. For an error it is the whole frame. */

    /* Only of a call. */
    struct bytes method;
    struct bytes trigger_reason; /* Or empty. */
    int32_t connector_id;        /* Or NO_NUMBER. */
    int32_t evse_id;             /* Or NO_NUMBER. */
};

/* Reused from one frame to the next. Start with zeros. */
struct message_storage {
    struct buffer id;
    struct buffer method;
    struct buffer trigger_reason;
    struct buffer payload;
};

void message_storage_free(struct message_storage *storage);

/*
 * Reads the frame that starts `rest` and moves past it. Sets all but the line, the time and the
 * station. The message borrows from the storage.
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
