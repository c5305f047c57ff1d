/* From reply frames to sent bytes. */
#ifndef SERVER_OUTPUT_H
#define SERVER_OUTPUT_H

#include "server/state.h"

/* Where an answer goes. It fits the tags of a cql_later. */
struct reply_address {
    int16_t stream;
    bool is_traced;
    uint8_t tracing_id[FRAME_TRACING_ID_BYTES];
};

/* Starts a reply in the connection's version. Append the body, then call frame_end. */
static inline size_t output_begin(struct connection *connection, int16_t stream,
                                  enum opcode opcode) {
    return frame_begin(connection->replies, connection->version | FRAME_RESPONSE_BIT, stream,
                       opcode);
}

/* In place of frame_end, for a RESULT: also adds any warnings and the tracing id. */
void output_end_result(struct connection *connection, size_t start,
                       const struct reply_address *address, const struct warnings *warnings);

/* Appends a whole ERROR frame, and returns its offset. */
size_t output_error(struct connection *connection, uint8_t version, int16_t stream,
                    const struct cql_error *error);

/* Sends what the sockets of at most LOOP_MAX_TRANSFERS connections will take. Frees none. */
void output_send(struct connection *const *connections, size_t count);

/* Sends for, and settles, all of QUEUE_OUTPUT. */
void output_flush(struct server *server);

#endif
