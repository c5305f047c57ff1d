#include "client/prepared.h"

#include "row/key.h"

#include <stdlib.h>

void client_statement_free(struct client_statement *statement) {
    while (statement != NULL) {
        struct client_statement *next = statement->next;
        buffer_free(&statement->text);
        buffer_free(&statement->id);
        buffer_free(&statement->description);
        buffer_free(&statement->key_markers);
        free(statement);
        statement = next;
    }
}

enum status client_statement_adopt(struct client_statement *statement, struct response *prepared,
                                   struct error *error) {
    struct byte_reader *reader = &prepared->rest;
    buffer_assign(&statement->description, (struct bytes){reader->next, reader->remaining_bytes});
    byte_reader_take(reader, 2 * sizeof(uint32_t)); /* The flags and the number of markers. */

    buffer_clear(&statement->key_markers);
    for (uint32_t count = byte_reader_take_u32(reader); count > 0 && !reader->failed; count--) {
        uint16_t marker = byte_reader_take_u16(reader);
        buffer_append(&statement->key_markers, &marker, sizeof(marker));
    }
    if (prepared->kind != RESULT_PREPARED || reader->failed) {
        return error_set(error, STATUS_CORRUPT, "the server's answer to PREPARE is malformed");
    }

    buffer_assign(&statement->id, prepared->id);
    return statement->id.failed || statement->description.failed || statement->key_markers.failed
               ? error_no_memory(error)
               : STATUS_OK;
}

bool client_statement_token(const struct client_statement *statement,
                            const struct wire_value *values, size_t value_count,
                            struct buffer *scratch, int64_t *token_out) {
    const uint16_t *markers = BUFFER_ITEMS(&statement->key_markers, uint16_t);
    size_t count = BUFFER_COUNT(&statement->key_markers, uint16_t);

    buffer_clear(scratch);
    for (size_t i = 0; i < count; i++) {
        if (markers[i] >= value_count) {
            return false;
        }

        struct bytes part = wire_value_bytes(values[markers[i]]);
        if (count == 1) {
            *token_out = key_token(part);
            return true;
        }
        wire_append_string(scratch, part);
        buffer_append_u8(scratch, 0);
    }
    if (count == 0 || scratch->failed) {
        return false;
    }

    *token_out = key_token(buffer_bytes(scratch));
    return true;
}
