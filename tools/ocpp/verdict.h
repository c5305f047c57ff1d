/* How a command went. It follows from the payloads, so it needs no column. */
#ifndef TOOLS_OCPP_VERDICT_H
#define TOOLS_OCPP_VERDICT_H

#include "tools/ocpp/command.h"

/* Where several apply, the last one holds. */
enum command_verdict {
    VERDICT_OK,
    VERDICT_SENT, /* It awaits no answer. */
    VERDICT_UNANSWERED,
    VERDICT_REJECTED, /* The result's status is a refusal, or the caller refused the result. */
    VERDICT_ERROR,    /* The answer is an error frame. */
    VERDICT_FAULTED,  /* The station reports a fault in it. */
    VERDICT_COUNT,
};

extern const char *const verdict_names[VERDICT_COUNT];

struct judgement {
    enum command_verdict verdict;
    char reason[MESSAGE_NAME_BYTES + 32]; /* Such as "Blocked" or "GroundFailure". May be "". */
};

/* Only then does verdict_judge need the request. */
bool verdict_reads_request(struct bytes method);

void verdict_judge(const struct command *command, struct judgement *judgement_out);

#endif
