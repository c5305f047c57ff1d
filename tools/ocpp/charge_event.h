/* What one command tells of a charge, which is also a row of the `transactions` table. */
#ifndef TOOLS_OCPP_CHARGE_EVENT_H
#define TOOLS_OCPP_CHARGE_EVENT_H

#include "tools/ocpp/command.h"

/* In their order within one millisecond. */
enum charge_step {
    STEP_START,
    STEP_FIRST, /* The earliest update of a day. Only the table has these. */
    STEP_LAST,  /* An update, and in the table the latest of a day. */
    STEP_STOP,
    STEP_COUNT,
};

extern const char *const charge_step_names[STEP_COUNT];

/* What the command does not tell is empty, NO_NUMBER or NaN. */
struct charge_event {
    enum charge_step step;
    struct bytes transaction_id; /* Not set by charge_event_read, since a result may give it. */
    int64_t logged_at;
    int64_t happened_at;
    int32_t evse_id;
    int32_t connector_id;
    double first_wh; /* A reading of the register that the charge may have begun with. */
    double last_wh;
    struct bytes id_tag;
    struct bytes stop_reason;
};

/* Whether commands with this method can be events of a charge. */
bool charge_event_has_method(struct bytes method);

/* `request` is the command's, parsed. The event borrows from it. */
struct charge_event charge_event_read(const struct command *command, const json_t *request);

/* The transaction that a command names, or empty. It borrows from the command. */
struct bytes charge_event_transaction_id(const struct command *command);

#endif
