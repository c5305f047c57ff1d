#include "tools/ocpp/answer.h"

#include <stdlib.h>

void history_answer_free(struct history_answer *answer) {
    json_decref(answer->json);
    json_decref(answer->notes);
    buffer_free(&answer->text);
}

/* Escaping all but ASCII keeps C1 and bidirectional controls from a terminal. */
static void append_json(struct buffer *out, const json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    out->failed |= text == NULL;
    buffer_append_bytes(out, bytes_of_text(text != NULL ? text : ""));
    free(text);
}

void history_answer_dump(struct history_answer *answer) {
    struct buffer *text = &answer->text;
    if (text->length == 0) {
        append_json(text, answer->json);
    }
    if (answer->notes != NULL && !text->failed) {
        text->length -= strlen("}");
        buffer_append_bytes(text, bytes_of_text(",\"notes\":"));
        append_json(text, answer->notes);
        buffer_append_u8(text, '}');
    }
}
