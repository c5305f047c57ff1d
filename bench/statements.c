#include "bench/statements.h"

struct bytes statements_keep(struct statements *statements, struct buffer *text) {
    struct bytes kept = {text->failed ? NULL : arena_copy(&statements->arena, buffer_bytes(text)),
                         text->length};
    buffer_free(text);
    return kept;
}

enum status statements_prepare(struct statements *statements, struct client *client,
                               bool are_checks, struct error *error) {
    for (size_t i = 0; i < statements->count; i++) {
        struct bench_statement *statement = &statements->items[i];
        struct bytes text = are_checks ? statement->check_text : statement->text;
        if (text.length == 0) {
            continue;
        }

        struct response response;
        struct request request = client_request(OPCODE_PREPARE, text);
        enum status status = client_call(client, &request, &response, error);
        if (status != STATUS_OK) {
            return error_wrap(error, status, "preparing %s", (const char *)text.data);
        }

        statement->id =
            (struct bytes){arena_copy(&statements->arena, response.id), response.id.length};
        if (statement->id.data == NULL) {
            return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

void statements_free(struct statements *statements) {
    arena_free(&statements->arena);
}
