/* Reads responses, for a client. What is decoded borrows the frame's bytes. */
#ifndef PROTOCOL_RESPONSE_H
#define PROTOCOL_RESPONSE_H

#include "protocol/cql_error.h"
#include "protocol/result.h"

/* The fields of other opcodes and kinds are zero. */
struct response {
    enum opcode opcode;
    struct bytes warnings; /* `warning_count` [string]s. */
    size_t warning_count;

    enum cql_code code; /* ERROR. */
    struct bytes message;

    enum result_kind kind; /* RESULT. */

    struct bytes id; /* Prepared. */
    struct bytes result_metadata_id;

    /* Rows. `columns.encoded` is empty if the metadata was skipped; `count` is always set. */
    struct column_specs columns;
    bool has_more_pages;
    struct bytes paging_state;
    uint32_t row_count;

    /* What follows the above: for rows, a wire_take_bytes for each column of each row. */
    struct byte_reader rest;
};

/* `body` is not compressed. False if it is malformed. */
bool response_decode(struct frame_header header, struct bytes body, struct response *response);

struct response_column {
    struct bytes name;
    enum wire_type type;
};

/* Fills `columns_out` with `specs->count` columns, from decoded metadata that was not skipped. */
void response_list_columns(const struct column_specs *specs, struct response_column *columns_out);

#endif
