/* A statement that a server has prepared, and the token to which its values lead. */
#ifndef CLIENT_PREPARED_H
#define CLIENT_PREPARED_H

#include "protocol/response.h"

struct client_statement {
    struct client_statement *next;
    struct buffer text;
    struct buffer id;
    struct buffer description; /* Of its markers and its rows, for client/columns.h. */
    struct buffer key_markers; /* A uint16_t for each partition key column, or none. */
};

/* Accepts NULL. Frees the statements after it too. */
void client_statement_free(struct client_statement *statement);

/* Takes the id and the key's markers from the answer to a PREPARE. */
enum status client_statement_adopt(struct client_statement *statement, struct response *prepared,
                                   struct error *error);

/* False unless the values give the whole partition key. `scratch` is overwritten. */
bool client_statement_token(const struct client_statement *statement,
                            const struct wire_value *values, size_t value_count,
                            struct buffer *scratch, int64_t *token_out);

#endif
