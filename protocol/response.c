#include "protocol/response.h"

enum {
    DEEPEST_TYPE = 256
};

static struct bytes taken_since(const struct byte_reader *reader, const uint8_t *start) {
    return (struct bytes){start, (size_t)(reader->next - start)};
}

static enum wire_type take_type(struct byte_reader *reader, unsigned depth) {
    enum wire_type type = (enum wire_type)byte_reader_take_u16(reader);
    unsigned part_count = 0;
    if (depth > DEEPEST_TYPE) {
        byte_reader_fail(reader);
    } else if (type == WIRE_TYPE_CUSTOM) {
        wire_take_string(reader);
    } else if (type == WIRE_TYPE_LIST || type == WIRE_TYPE_SET) {
        part_count = 1;
    } else if (type == WIRE_TYPE_MAP) {
        part_count = 2;
    } else if (type == WIRE_TYPE_TUPLE) {
        part_count = byte_reader_take_u16(reader);
    } else if (type == WIRE_TYPE_USER) {
        wire_take_string(reader);
        wire_take_string(reader);
        part_count = byte_reader_take_u16(reader);
    }

    for (; part_count > 0 && !reader->failed; part_count--) {
        if (type == WIRE_TYPE_USER) {
            wire_take_string(reader);
        }
        take_type(reader, depth + 1);
    }
    return type;
}

/* `columns_out` may be NULL. */
static void take_columns(struct byte_reader *reader, const struct column_specs *specs,
                         struct response_column *columns_out) {
    for (uint32_t i = 0; i < specs->count && !reader->failed; i++) {
        if (i == 0 || !specs->global_table) {
            wire_take_string(reader);
            wire_take_string(reader);
        }

        struct bytes name = wire_take_string(reader);
        enum wire_type type = take_type(reader, 0);
        if (columns_out != NULL) {
            columns_out[i] = (struct response_column){name, type};
        }
    }
}

void response_list_columns(const struct column_specs *specs, struct response_column *columns_out) {
    struct byte_reader reader = byte_reader_of(specs->encoded);
    take_columns(&reader, specs, columns_out);
}

static void take_rows_head(struct byte_reader *reader, struct response *response) {
    uint32_t flags = byte_reader_take_u32(reader);
    response->columns.count = byte_reader_take_u32(reader);
    response->columns.global_table = flags & METADATA_GLOBAL_TABLE;
    response->has_more_pages = flags & METADATA_MORE_PAGES;
    if (response->has_more_pages) {
        response->paging_state = wire_value_bytes(wire_take_bytes(reader));
    }
    if (flags & METADATA_CHANGED) {
        response->result_metadata_id = wire_take_string(reader);
    }
    if (!(flags & METADATA_OMITTED)) {
        const uint8_t *start = reader->next;
        take_columns(reader, &response->columns, NULL);
        response->columns.encoded = taken_since(reader, start);
    }

    response->row_count = byte_reader_take_u32(reader);
    uint64_t value_count = (uint64_t)response->row_count * response->columns.count;
    if (value_count > reader->remaining_bytes / sizeof(uint32_t)) {
        byte_reader_fail(reader);
    }
}

static void take_prefixes(struct byte_reader *reader, uint8_t flags, struct response *response) {
    if (flags & FRAME_TRACING) {
        byte_reader_take(reader, FRAME_TRACING_ID_BYTES);
    }
    if (flags & FRAME_WARNINGS) {
        response->warning_count = byte_reader_take_u16(reader);
        const uint8_t *start = reader->next;
        for (size_t i = 0; i < response->warning_count; i++) {
            wire_take_string(reader);
        }
        response->warnings = taken_since(reader, start);
    }
    if (flags & FRAME_CUSTOM_PAYLOAD) {
        wire_skip_bytes_map(reader);
    }
}

bool response_decode(struct frame_header header, struct bytes body, struct response *response) {
    *response = (struct response){.opcode = header.opcode, .rest = byte_reader_of(body)};
    struct byte_reader *reader = &response->rest;
    take_prefixes(reader, header.flags, response);

    if (response->opcode == OPCODE_ERROR) {
        response->code = (enum cql_code)byte_reader_take_u32(reader);
        response->message = wire_take_string(reader);
    } else if (response->opcode == OPCODE_RESULT) {
        response->kind = (enum result_kind)byte_reader_take_u32(reader);
    }

    if (response->kind == RESULT_ROWS) {
        take_rows_head(reader, response);
    } else if (response->kind == RESULT_PREPARED) {
        response->id = wire_take_string(reader);
        if (header.version == (PROTOCOL_V5 | FRAME_RESPONSE_BIT)) {
            response->result_metadata_id = wire_take_string(reader);
        }
    }
    return !reader->failed && (header.version & FRAME_RESPONSE_BIT);
}
