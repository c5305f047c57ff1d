/*
 * QUERY    text, parameters
 * PREPARE  text; in v5 also [int] flags and an optional keyspace
 * EXECUTE  id, in v5 the result metadata id, parameters
 * BATCH    type, [short] count, each statement's kind, text or id, and values; then parameters
 *
 * Parameters are a consistency, flags (a byte; an [int] in v5) and each flagged field, in the
 * order of the flags.
 */
#include "protocol/request.h"

enum parameter_flag {
    HAS_VALUES = 0x01,
    SKIPS_METADATA = 0x02,
    HAS_PAGE_SIZE = 0x04,
    HAS_PAGING_STATE = 0x08,
    HAS_SERIAL_CONSISTENCY = 0x10,
    HAS_TIMESTAMP = 0x20,
    HAS_NAMES = 0x40,
    HAS_KEYSPACE = 0x80,
    HAS_NOW = 0x100,

    PREPARE_HAS_KEYSPACE = 0x01,
};

enum {
    SMALLEST_BATCH_STATEMENT_BYTES = 5
};

struct decoder {
    struct byte_reader reader;
    uint8_t version;
    struct request_storage *storage;
    struct cql_error *error;
};

#define refuse(decoder, ...) cql_fail((decoder)->error, CQL_PROTOCOL_ERROR, __VA_ARGS__)

/* For a sound frame. Cassandra sends a protocol error, on which drivers close the connection. */
#define refuse_content(decoder, ...) cql_invalid((decoder)->error, __VA_ARGS__)

static bool refuse_short_body(struct decoder *decoder) {
    return refuse(decoder, "Not enough bytes: the request's body ends before its last field");
}

void request_storage_free(struct request_storage *storage) {
    buffer_free(&storage->values);
    buffer_free(&storage->names);
    buffer_free(&storage->statements);
}

/* Call it on the text just taken. */
static bool check_text(struct decoder *decoder, struct bytes text) {
    if (decoder->reader.failed) {
        return refuse(decoder, "Not enough bytes to read an UTF8 string: the request's body ends "
                               "before the string does");
    }
    return wire_is_utf8(text) || refuse_content(decoder, "Cannot decode string as UTF8");
}

static bool take_consistency(struct decoder *decoder, enum consistency *consistency_out) {
    unsigned code = byte_reader_take_u16(&decoder->reader);
    *consistency_out = (enum consistency)code;
    return code < CONSISTENCY_COUNT ||
           refuse_content(decoder, "Unknown code %u for a consistency level", code);
}

/* Every bound value passes through here, so it works on a reader that can stay in registers. */
static inline bool take_value(struct decoder *decoder, struct byte_reader *reader,
                              struct wire_value *value) {
    int32_t length = (int32_t)byte_reader_take_u32(reader);
    *value = (struct wire_value){reader->next, length};
    if (length >= 0) {
        if ((size_t)length > reader->remaining_bytes) {
            return refuse(decoder, "Cannot read value of length %d, only %zu bytes remaining",
                          length, reader->remaining_bytes);
        }
        byte_reader_take(reader, (size_t)length);
    } else if (decoder->version < PROTOCOL_V4) {
        value->length = WIRE_NULL;
    } else if (length < WIRE_UNSET) {
        return refuse(decoder, "Invalid ByteBuf length %d: -1 is null and -2 is unset", length);
    }
    return true;
}

static bool take_named_values(struct decoder *decoder, struct wire_value *items, size_t count,
                              const struct bytes **names_out) {
    buffer_clear(&decoder->storage->names);
    struct bytes *names = buffer_extend(&decoder->storage->names, count * sizeof(*names));
    if (names == NULL) {
        return cql_no_memory(decoder->error);
    }

    for (size_t i = 0; i < count; i++) {
        names[i] = wire_take_string(&decoder->reader);
        if (!check_text(decoder, names[i]) || !take_value(decoder, &decoder->reader, &items[i])) {
            return false;
        }
    }
    *names_out = names;
    return true;
}

/* The items stay where they are only until the next values are taken. */
static inline bool take_values(struct decoder *decoder, bool named, struct bound_values *values) {
    size_t count = byte_reader_take_u16(&decoder->reader);
    if (count > decoder->reader.remaining_bytes / sizeof(uint32_t)) {
        return refuse_short_body(decoder);
    }

    struct wire_value *items = buffer_extend(&decoder->storage->values, count * sizeof(*items));
    if (items == NULL) {
        return cql_no_memory(decoder->error);
    }

    *values = (struct bound_values){items, NULL, count};
    if (named) {
        return take_named_values(decoder, items, count, &values->names);
    }

    struct byte_reader reader = decoder->reader;
    for (size_t i = 0; i < count; i++) {
        if (!take_value(decoder, &reader, &items[i])) {
            return false;
        }
    }
    decoder->reader = reader;
    return true;
}

static bool take_keyspace(struct decoder *decoder, struct query_parameters *parameters) {
    parameters->keyspace = wire_take_string(&decoder->reader);
    return check_text(decoder, parameters->keyspace);
}

static bool take_parameters(struct decoder *decoder, struct query_parameters *parameters) {
    struct byte_reader *reader = &decoder->reader;
    if (!take_consistency(decoder, &parameters->consistency)) {
        return false;
    }

    bool is_v5 = decoder->version >= PROTOCOL_V5;
    uint32_t flags = is_v5 ? byte_reader_take_u32(reader) : byte_reader_take_u8(reader);
    parameters->skip_metadata = flags & SKIPS_METADATA;
    if ((flags & HAS_VALUES) && !take_values(decoder, flags & HAS_NAMES, &parameters->values)) {
        return false;
    }
    if (flags & HAS_PAGE_SIZE) {
        parameters->has_page_size = true;
        parameters->page_size = (int32_t)byte_reader_take_u32(reader);
    }
    if (flags & HAS_PAGING_STATE) {
        struct wire_value state = wire_take_bytes(reader);
        parameters->has_paging_state = state.length != WIRE_NULL;
        parameters->paging_state = wire_value_bytes(state);
    }
    if (flags & HAS_SERIAL_CONSISTENCY) {
        parameters->has_serial_consistency = true;
        if (!take_consistency(decoder, &parameters->serial_consistency)) {
            return false;
        }
    }
    if (flags & HAS_TIMESTAMP) {
        parameters->has_timestamp = true;
        parameters->timestamp = (int64_t)byte_reader_take_u64(reader);
        if (parameters->timestamp == INT64_MIN) {
            return refuse_content(
                decoder, "Out of bound timestamp, must be in [%lld, %lld] (got %lld)",
                (long long)INT64_MIN + 1, (long long)INT64_MAX, (long long)INT64_MIN);
        }
    }
    if (is_v5 && (flags & HAS_KEYSPACE) && !take_keyspace(decoder, parameters)) {
        return false;
    }
    if (flags & HAS_NOW) {
        parameters->has_now = true;
        parameters->now_seconds = byte_reader_take_u32(reader);
    }
    return true;
}

static bool take_text(struct decoder *decoder, struct bytes *text_out) {
    *text_out = wire_take_long_string(&decoder->reader);
    return check_text(decoder, *text_out);
}

static bool take_prepare(struct decoder *decoder, struct request *request) {
    if (!take_text(decoder, &request->text)) {
        return false;
    }

    uint32_t flags = decoder->version >= PROTOCOL_V5 ? byte_reader_take_u32(&decoder->reader) : 0;
    return !(flags & PREPARE_HAS_KEYSPACE) || take_keyspace(decoder, &request->parameters);
}

static bool take_batch_statement(struct decoder *decoder, struct batch_statement *statement) {
    unsigned kind = byte_reader_take_u8(&decoder->reader);
    if (kind > 1) {
        return refuse(decoder, "Invalid query kind in BATCH messages. Must be 0 or 1 but got %u",
                      kind);
    }

    statement->is_prepared = kind == 1;
    if (statement->is_prepared) {
        statement->text_or_id = wire_take_string(&decoder->reader);
    } else if (!take_text(decoder, &statement->text_or_id)) {
        return false;
    }
    return take_values(decoder, false, &statement->values);
}

static bool take_batch(struct decoder *decoder, struct request *request) {
    unsigned type = byte_reader_take_u8(&decoder->reader);
    size_t count = byte_reader_take_u16(&decoder->reader);
    if (type > BATCH_COUNTER) {
        return refuse(decoder, "Invalid BATCH message type %u", type);
    }
    if (count > decoder->reader.remaining_bytes / SMALLEST_BATCH_STATEMENT_BYTES) {
        return refuse_short_body(decoder);
    }

    struct request_storage *storage = decoder->storage;
    buffer_clear(&storage->statements);
    struct batch_statement *statements =
        buffer_extend(&storage->statements, count * sizeof(*statements));
    if (statements == NULL) {
        return cql_no_memory(decoder->error);
    }

    for (size_t i = 0; i < count; i++) {
        if (!take_batch_statement(decoder, &statements[i])) {
            return false;
        }
    }

    request->batch_type = (enum batch_type)type;
    request->statements = statements;
    request->statement_count = count;
    return true;
}

/* The array of values may have moved while it grew. */
static void settle_batch_values(struct request_storage *storage, struct request *request) {
    struct batch_statement *statements = BUFFER_ITEMS(&storage->statements, struct batch_statement);
    const struct wire_value *next = BUFFER_ITEMS(&storage->values, struct wire_value);
    for (size_t i = 0; i < request->statement_count; i++) {
        statements[i].values.items = next;
        next += statements[i].values.count;
    }
    request->parameters.values = (struct bound_values){0};
}

/* All that comes before the parameters. */
static bool take_subject(struct decoder *decoder, struct request *request) {
    if (request->opcode == OPCODE_EXECUTE) {
        request->id = wire_take_string(&decoder->reader);
        request->result_metadata_id = decoder->version >= PROTOCOL_V5
                                          ? wire_take_string(&decoder->reader)
                                          : (struct bytes){0};
        return true;
    }
    return request->opcode == OPCODE_QUERY ? take_text(decoder, &request->text)
                                           : take_batch(decoder, request);
}

/* In parts, because gcc clears the whole with `rep stos`, which costs as much as decoding. */
static void clear_parameters(struct query_parameters *parameters) {
    memset(parameters, 0, offsetof(struct query_parameters, timestamp));
    parameters->serial_consistency = CONSISTENCY_SERIAL;
    parameters->timestamp = 0;
    parameters->paging_state = (struct bytes){0};
    parameters->keyspace = (struct bytes){0};
}

bool request_decode(struct frame_header header, struct bytes body, struct request_storage *storage,
                    struct request *request, struct cql_error *error) {
    struct decoder decoder = {byte_reader_of(body), header.version, storage, error};
    request->opcode = (enum opcode)header.opcode;
    request->version = header.version;
    request->body_bytes = body.length;
    clear_parameters(&request->parameters);
    buffer_clear(&storage->values);

    if (header.flags & FRAME_CUSTOM_PAYLOAD) {
        if (header.version < PROTOCOL_V4) {
            return refuse(&decoder, "Received frame with CUSTOM_PAYLOAD flag for native protocol "
                                    "version < 4");
        }
        wire_skip_bytes_map(&decoder.reader);
    }

    bool is_taken =
        request->opcode == OPCODE_PREPARE
            ? take_prepare(&decoder, request)
            : take_subject(&decoder, request) && take_parameters(&decoder, &request->parameters);
    if (!is_taken) {
        return false;
    }

    if (request->opcode == OPCODE_BATCH) {
        settle_batch_values(storage, request);
    }
    return !decoder.reader.failed || refuse_short_body(&decoder);
}

static void append_values(struct buffer *out, const struct bound_values *values) {
    buffer_append_u16(out, (uint16_t)values->count);
    for (size_t i = 0; i < values->count; i++) {
        if (values->names != NULL) {
            wire_append_string(out, values->names[i]);
        }
        wire_append_value(out, values->items[i]);
    }
}

static uint32_t parameter_flags(uint8_t version, const struct query_parameters *parameters) {
    uint32_t flags = (parameters->values.count > 0 ? HAS_VALUES : 0) |
                     (parameters->values.names != NULL ? HAS_NAMES : 0) |
                     (parameters->skip_metadata ? SKIPS_METADATA : 0) |
                     (parameters->page_size > 0 ? HAS_PAGE_SIZE : 0) |
                     (parameters->has_paging_state ? HAS_PAGING_STATE : 0) |
                     (parameters->has_serial_consistency ? HAS_SERIAL_CONSISTENCY : 0) |
                     (parameters->has_timestamp ? HAS_TIMESTAMP : 0);
    if (version >= PROTOCOL_V5) {
        flags |= (parameters->keyspace.length > 0 ? HAS_KEYSPACE : 0) |
                 (parameters->has_now ? HAS_NOW : 0);
    }
    return flags;
}

static void append_parameters(struct buffer *out, uint8_t version,
                              const struct query_parameters *parameters) {
    uint32_t flags = parameter_flags(version, parameters);
    buffer_append_u16(out, (uint16_t)parameters->consistency);
    if (version >= PROTOCOL_V5) {
        buffer_append_u32(out, flags);
    } else {
        buffer_append_u8(out, (uint8_t)flags);
    }

    if (flags & HAS_VALUES) {
        append_values(out, &parameters->values);
    }
    if (flags & HAS_PAGE_SIZE) {
        buffer_append_u32(out, (uint32_t)parameters->page_size);
    }
    if (flags & HAS_PAGING_STATE) {
        wire_append_bytes(out, parameters->paging_state);
    }
    if (flags & HAS_SERIAL_CONSISTENCY) {
        buffer_append_u16(out, (uint16_t)parameters->serial_consistency);
    }
    if (flags & HAS_TIMESTAMP) {
        buffer_append_u64(out, (uint64_t)parameters->timestamp);
    }
    if (flags & HAS_KEYSPACE) {
        wire_append_string(out, parameters->keyspace);
    }
    if (flags & HAS_NOW) {
        buffer_append_u32(out, parameters->now_seconds);
    }
}

static void append_prepare(struct buffer *out, const struct request *request) {
    struct bytes keyspace = request->parameters.keyspace;
    wire_append_bytes(out, request->text);
    if (request->version >= PROTOCOL_V5) {
        buffer_append_u32(out, keyspace.length > 0 ? PREPARE_HAS_KEYSPACE : 0);
        if (keyspace.length > 0) {
            wire_append_string(out, keyspace);
        }
    }
}

static void append_batch(struct buffer *out, const struct request *request) {
    buffer_append_u8(out, (uint8_t)request->batch_type);
    buffer_append_u16(out, (uint16_t)request->statement_count);
    for (size_t i = 0; i < request->statement_count; i++) {
        const struct batch_statement *statement = &request->statements[i];
        buffer_append_u8(out, statement->is_prepared);
        if (statement->is_prepared) {
            wire_append_string(out, statement->text_or_id);
        } else {
            wire_append_bytes(out, statement->text_or_id);
        }
        append_values(out, &statement->values);
    }
}

void request_append(struct buffer *out, int16_t stream, const struct request *request) {
    size_t start = frame_begin(out, request->version, stream, request->opcode);
    if (request->opcode == OPCODE_EXECUTE) {
        wire_append_string(out, request->id);
        if (request->version >= PROTOCOL_V5) {
            wire_append_string(out, request->result_metadata_id);
        }
    } else if (request->opcode == OPCODE_QUERY) {
        wire_append_bytes(out, request->text);
    } else if (request->opcode == OPCODE_BATCH) {
        append_batch(out, request);
    } else {
        append_prepare(out, request);
    }

    if (request->opcode != OPCODE_PREPARE) {
        append_parameters(out, request->version, &request->parameters);
    }
    frame_end(out, start);
}
