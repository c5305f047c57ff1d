/* A row of the `commands` table: a call, and its response once there is one. */
#ifndef TOOLS_OCPP_COMMAND_H
#define TOOLS_OCPP_COMMAND_H

#include "base/arena.h"
#include "client/values.h"
#include "tools/ocpp/message.h"

/* A command's place in its table. Among equal times, `log_order` comes before the id. */
struct command_position {
    int64_t created_at;
    uint8_t command_id[UUID_BYTES];
};

/* The row's day is that of `position.created_at`. */
struct command {
    struct bytes station;
    struct bytes method;
    struct command_position position;

    struct bytes message_id;
    int32_t connector_id;        /* Or NO_NUMBER. */
    int32_t evse_id;             /* Or NO_NUMBER. */
    struct bytes trigger_reason; /* Or empty. */
    struct bytes request;
    struct bytes response; /* Empty while there is none. */
    int64_t responded_at;

    int64_t log_order; /* Or NO_NUMBER. */
    enum direction direction;
    bool is_unconfirmed;       /* It awaits no response. */
    struct bytes result_error; /* The frame with which the caller refused the result, or empty. */

    /* Of a row that was read. */
    bool is_stored;
    int32_t ttl_seconds; /* What remains, or 0 if it never expires. */
    int64_t write_time;
};

/* The command id comes from the call's content, so the same call always gets the same row. */
struct command command_of_call(const struct message *call);

/* Negative if `left` is older, in the order of the table's clustering columns. */
int position_compare(const struct command_position *left, const struct command_position *right);

/* Above every position of an earlier millisecond, and below every one of this. */
struct command_position position_before(int64_t milliseconds);

/* Reads the columns created_at and command_id. */
struct command_position position_take(struct response *rows);

enum sender {
    SENDER_UNKNOWN,
    SENDER_STATION,
    SENDER_BACKEND,
};

/* Most methods are made by one side only. The direction tells for the others. */
enum sender command_sender(const struct command *command);

/* A copy of the text in the arena. Sets *failed if there is no memory. */
struct bytes text_keep(struct arena *arena, struct bytes text, bool *failed);

#endif
