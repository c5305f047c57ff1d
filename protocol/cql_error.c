#include "protocol/cql_error.h"

#include "protocol/frame.h"
#include "protocol/notation.h"

#include <bsd/string.h>
#include <stdarg.h>
#include <stdio.h>

const char *write_type_name(enum write_type type) {
    static const char *const names[WRITE_TYPE_COUNT] = {"SIMPLE",  "BATCH", "UNLOGGED_BATCH",
                                                        "COUNTER", "CAS",   "BATCH_LOG"};
    return names[type];
}

void cql_error_set_code(struct cql_error *error, enum cql_code code) {
    error->code = code;
    error->consistency = CONSISTENCY_ONE;
    error->required_count = 1;
    error->answered_count = 0;
    error->is_data_present = false;
    error->write_type = WRITE_TYPE_SIMPLE;
    error->keyspace[0] = '\0';
    error->name[0] = '\0';
    error->id_length = 0;
}

void cql_error_format(struct cql_error *error, enum cql_code code, const char *format, ...) {
    /* An argument may be the message that this one replaces. */
    struct error formatted;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(formatted.message, sizeof(formatted.message), format, arguments);
    va_end(arguments);

    strlcpy(error->error.message, formatted.message, sizeof(error->error.message));
    cql_error_set_code(error, code);
}

void cql_error_from_status(struct cql_error *error, enum status status) {
    switch (status) {
    case STATUS_INVALID:
        cql_error_set_code(error, CQL_INVALID);
        break;
    case STATUS_NO_MEMORY:
        cql_error_set_code(error, CQL_OVERLOADED);
        break;
    case STATUS_TIMEOUT:
        cql_error_set_code(error, CQL_READ_TIMEOUT);
        break;
    default:
        cql_error_set_code(error, CQL_SERVER_ERROR);
    }
}

void cql_error_already_exists(struct cql_error *error, const char *keyspace, const char *table) {
    if (table[0] == '\0') {
        cql_error_format(error, CQL_ALREADY_EXISTS, "Cannot add existing keyspace \"%s\"",
                         keyspace);
    } else {
        cql_error_format(error, CQL_ALREADY_EXISTS,
                         "Cannot add already existing table \"%s\" to keyspace \"%s\"", table,
                         keyspace);
    }
    strlcpy(error->keyspace, keyspace, sizeof(error->keyspace));
    strlcpy(error->name, table, sizeof(error->name));
}

void cql_error_unprepared(struct cql_error *error, struct bytes id) {
    if (id.length > sizeof(error->id)) {
        id.length = sizeof(error->id);
    }

    char digits[2 * sizeof(error->id) + 1] = "";
    for (size_t i = 0; i < id.length; i++) {
        (void)snprintf(digits + 2 * i, 3, "%02x", id.data[i]);
    }

    cql_error_format(error, CQL_UNPREPARED,
                     "Prepared query with ID %s not found: prepare the statement again", digits);
    bytes_copy_to(error->id, id);
    error->id_length = id.length;
}

void cql_error_unavailable(struct cql_error *error, enum consistency consistency,
                           int32_t required_count, int32_t alive_count) {
    cql_error_format(error, CQL_UNAVAILABLE, "Cannot achieve consistency level %s",
                     consistency_name(consistency));
    error->consistency = consistency;
    error->required_count = required_count;
    error->answered_count = alive_count;
}

static enum cql_code code_in_version(enum cql_code code, uint8_t version) {
    if (version >= PROTOCOL_V4) {
        return code;
    }

    switch (code) {
    case CQL_READ_FAILURE:
        return CQL_READ_TIMEOUT;
    case CQL_WRITE_FAILURE:
        return CQL_WRITE_TIMEOUT;
    case CQL_FUNCTION_FAILURE:
        return CQL_INVALID;
    default:
        return code;
    }
}

/* What the timeouts and the failures start with. */
static void append_replicas(struct buffer *out, uint8_t version, enum cql_code code,
                            const struct cql_error *error) {
    buffer_append_u16(out, (uint16_t)error->consistency);
    buffer_append_u32(out, (uint32_t)error->answered_count);
    buffer_append_u32(out, (uint32_t)error->required_count);
    if (code != CQL_READ_FAILURE && code != CQL_WRITE_FAILURE) {
        return;
    }

    /* One replica failed. v5 wants its [inetaddr] and a reason, for which 0 is "unknown". */
    buffer_append_u32(out, 1);
    if (version >= PROTOCOL_V5) {
        static const uint8_t this_node[] = {4, 127, 0, 0, 1};
        buffer_append(out, this_node, sizeof(this_node));
        buffer_append_u16(out, 0);
    }
}

/* v3 has no code for a function's failure, so Cassandra names it in the message. */
static void append_message(struct buffer *out, enum cql_code code, const struct cql_error *error) {
    static const char label[] = "ERROR FUNCTION_FAILURE: ";
    if (error->code != CQL_FUNCTION_FAILURE || code == CQL_FUNCTION_FAILURE) {
        wire_append_message(out, error->error.message);
        return;
    }

    char message[sizeof(label) + sizeof(error->error.message)];
    (void)snprintf(message, sizeof(message), "%s%s", label, error->error.message);
    wire_append_message(out, message);
}

void cql_error_append(struct buffer *out, uint8_t version, const struct cql_error *error) {
    enum cql_code code = code_in_version(error->code, version);
    buffer_append_u32(out, code);
    append_message(out, code, error);

    switch (code) {
    case CQL_UNAVAILABLE:
        buffer_append_u16(out, (uint16_t)error->consistency);
        buffer_append_u32(out, (uint32_t)error->required_count);
        buffer_append_u32(out, (uint32_t)error->answered_count);
        break;
    case CQL_READ_TIMEOUT:
    case CQL_READ_FAILURE:
        append_replicas(out, version, code, error);
        buffer_append_u8(out, error->is_data_present);
        break;
    case CQL_WRITE_TIMEOUT:
    case CQL_WRITE_FAILURE:
        append_replicas(out, version, code, error);
        wire_append_text(out, write_type_name(error->write_type));
        if (version >= PROTOCOL_V5 && code == CQL_WRITE_TIMEOUT &&
            error->write_type == WRITE_TYPE_CAS) {
            buffer_append_u16(out, 0); /* Contentions. */
        }
        break;
    case CQL_FUNCTION_FAILURE:
    case CQL_ALREADY_EXISTS:
        wire_append_message(out, error->keyspace);
        wire_append_message(out, error->name);
        if (code == CQL_FUNCTION_FAILURE) {
            buffer_append_u16(out, 0); /* Argument types. */
        }
        break;
    case CQL_UNPREPARED:
        wire_append_string(out, (struct bytes){error->id, error->id_length});
        break;
    default:
        break;
    }
}
