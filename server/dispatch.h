/* Which frames a connection may send, and the answers to all that are not statements. */
#ifndef SERVER_DISPATCH_H
#define SERVER_DISPATCH_H

#include "server/state.h"

enum {
    STATEMENT_OPCODES =
        1 << OPCODE_QUERY | 1 << OPCODE_PREPARE | 1 << OPCODE_EXECUTE | 1 << OPCODE_BATCH
};

/* Whether the header is that of a statement, with nothing wrong. */
static inline bool dispatch_is_statement(const struct connection *connection,
                                         struct frame_header header) {
    return header.version == connection->statement_version && header.version != 0 &&
           header.opcode <= OPCODE_BATCH && (STATEMENT_OPCODES >> header.opcode & 1) &&
           header.body_bytes <= FRAME_MAX_BODY_BYTES;
}

/* For every other header. If it is refused, this answers it, and its body is to be skipped. */
bool dispatch_check_header(struct connection *connection, struct frame_header header);

/* Refuses the v1 or v2 frame at `source`. Returns the bytes used: 0 for half a header. */
size_t dispatch_old_header(struct connection *connection, struct bytes source);

/* Answers a frame that passed dispatch_check_header. */
void dispatch_control(struct connection *connection, struct frame_header header, struct bytes body);

void dispatch_damaged_segment(struct connection *connection);

/* Replaces a compressed *body by one that is valid until the next call. Sets the server's error. */
bool dispatch_expand_body(struct connection *connection, struct frame_header header,
                          struct bytes *body);

/* Tells the connections that registered for it. `context` is the server. */
void dispatch_schema_change(void *context, const struct schema_change *change);

#endif
