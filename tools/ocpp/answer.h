/* The questions that the history answers, alike for the terminal and for the API. */
#ifndef TOOLS_OCPP_ANSWER_H
#define TOOLS_OCPP_ANSWER_H

#include "tools/ocpp/query.h"

/* Start with zeros but for `wants_json`. */
struct history_answer {
    bool wants_json;
    json_t *json;       /* An object, if that is wanted. */
    struct buffer text; /* Otherwise, or the text of that object if it is too long for a tree. */

    json_t *notes; /* See notes.h. NULL if there are none. */
    bool is_empty;
};

void history_answer_free(struct history_answer *answer);

/* Leaves the JSON in `text`, as ASCII and with the notes in it. Call it once. */
void history_answer_dump(struct history_answer *answer);

/* STATUS_NOT_FOUND if the query names a charge that there is not. */
typedef enum status history_question(struct history_store *store, const struct history_query *query,
                                     struct history_answer *answer, struct error *error);

history_question question_history;
history_question question_lookup;
history_question question_stations;
history_question question_transactions;
history_question question_transaction; /* One, with its meter's readings. */

#endif
