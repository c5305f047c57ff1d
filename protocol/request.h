/*
 * The bodies of requests: decoded for the server, appended for a client. A decoded request borrows
 * the frame's bytes and the arrays of its request_storage. Its statement text, names and keyspace
 * are valid UTF-8 and are not NUL-terminated.
 */
#ifndef PROTOCOL_REQUEST_H
#define PROTOCOL_REQUEST_H

#include "protocol/cql_error.h"
#include "protocol/frame.h"
#include "protocol/notation.h"

struct bound_values {
    const struct wire_value *items;
    const struct bytes *names; /* One for each item, or NULL when they go by position. */
    size_t count;
};

/* For a client, all zeros but the consistency is a plain, unpaged request. */
struct query_parameters {
    struct bound_values values; /* None in a batch: its statements have their own. */
    enum consistency consistency;
    enum consistency
        serial_consistency; /* If `has_serial_consistency`; decoded as SERIAL if not. */
    int32_t page_size;      /* Only a positive size pages. */
    bool skip_metadata;
    bool has_serial_consistency;
    bool has_page_size; /* Only decoded. */
    bool has_paging_state;
    bool has_timestamp;
    bool has_now;              /* v5. */
    uint32_t now_seconds;      /* v5: stands in for the server's clock. */
    int64_t timestamp;         /* Microseconds. Never INT64_MIN. */
    struct bytes paging_state; /* May be empty though present. */
    struct bytes keyspace;     /* v5, also in PREPARE: replaces the connection's unless empty. */
};

enum batch_type {
    BATCH_LOGGED,
    BATCH_UNLOGGED,
    BATCH_COUNTER,
};

struct batch_statement {
    bool is_prepared;
    struct bytes text_or_id;
    struct bound_values values; /* Never named. */
};

/* QUERY, PREPARE, EXECUTE or BATCH. The fields of the other opcodes mean nothing. */
struct request {
    enum opcode opcode;
    uint8_t version;
    size_t body_bytes; /* For the server, which claims memory by it. */
    struct query_parameters parameters;

    struct bytes text; /* QUERY and PREPARE. */

    struct bytes id;                 /* EXECUTE. */
    struct bytes result_metadata_id; /* EXECUTE in v5. */

    enum batch_type batch_type;
    const struct batch_statement *statements;
    size_t statement_count;
};

/* Reused from one request to the next, so that decoding stops calling malloc. Start with zeros. */
struct request_storage {
    struct buffer values;
    struct buffer names;
    struct buffer statements;
};

void request_storage_free(struct request_storage *storage);

/* `header` has one of the four opcodes and `body` is not compressed. Spare bytes are ignored. */
bool request_decode(struct frame_header header, struct bytes body, struct request_storage *storage,
                    struct request *request, struct cql_error *error);

/* Appends the whole frame. */
void request_append(struct buffer *out, int16_t stream, const struct request *request);

#endif
