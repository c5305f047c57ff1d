/* How the native protocol describes a type. One that it has no number for goes by its Java class.
 */
#include "types/type.h"

#include <sys/param.h>

#define CLASS_PACKAGE "org.apache.cassandra.db.marshal."

enum {
    OPTION_CUSTOM = 0
};

static const struct {
    const char *name;
    int first_version; /* Of the protocol that has a number for it. */
} classes[TYPE_VECTOR + 1] = {
    [TYPE_ASCII] = {"Ascii", 1},
    [TYPE_BIGINT] = {"Long", 1},
    [TYPE_BLOB] = {"Bytes", 1},
    [TYPE_BOOLEAN] = {"Boolean", 1},
    [TYPE_COUNTER] = {"CounterColumn", 1},
    [TYPE_DECIMAL] = {"Decimal", 1},
    [TYPE_DOUBLE] = {"Double", 1},
    [TYPE_FLOAT] = {"Float", 1},
    [TYPE_INT] = {"Int32", 1},
    [TYPE_TIMESTAMP] = {"Timestamp", 1},
    [TYPE_UUID] = {"UUID", 1},
    [TYPE_TEXT] = {"UTF8", 1},
    [TYPE_VARINT] = {"Integer", 1},
    [TYPE_TIMEUUID] = {"TimeUUID", 1},
    [TYPE_INET] = {"InetAddress", 1},
    [TYPE_DATE] = {"SimpleDate", 4},
    [TYPE_TIME] = {"Time", 4},
    [TYPE_SMALLINT] = {"Short", 4},
    [TYPE_TINYINT] = {"Byte", 4},
    [TYPE_DURATION] = {"Duration", 5},
    [TYPE_LIST] = {"List", 1},
    [TYPE_MAP] = {"Map", 1},
    [TYPE_SET] = {"Set", 1},
    [TYPE_USER] = {"User", 3},
    [TYPE_TUPLE] = {"Tuple", 3},
    [TYPE_VECTOR] = {"Vector", INT32_MAX},
};

static void append_string(struct buffer *body, struct bytes text) {
    text.length = MIN(text.length, UINT16_MAX);
    buffer_append_u16(body, (uint16_t)text.length);
    buffer_append_bytes(body, text);
}

static void append_name_in_hex(struct buffer *text, const char *name) {
    for (; *name != 0; name++) {
        buffer_append_format(text, "%02x", (uint8_t)*name);
    }
}

/* Only the outermost of the types that are frozen says so. */
static void append_class(struct buffer *text, const struct type *type, bool is_inside_frozen) {
    bool is_frozen = !type->is_multi_cell && (type_is_collection(type) || type->kind == TYPE_USER);
    bool says_frozen = is_frozen && !is_inside_frozen;
    buffer_append_format(text, "%s" CLASS_PACKAGE "%sType%s",
                         says_frozen ? CLASS_PACKAGE "FrozenType(" : "", classes[type->kind].name,
                         type_is_scalar(type) ? "" : "(");
    if (type->kind == TYPE_USER) {
        buffer_append_format(text, "%s,", type->keyspace);
        append_name_in_hex(text, type->name);
    }

    for (size_t index = 0; index < type->parameter_count && text->length <= UINT16_MAX; index++) {
        buffer_append_format(text, "%s", index > 0 || type->kind == TYPE_USER ? "," : "");
        if (type->kind == TYPE_USER) {
            append_name_in_hex(text, type->field_names[index]);
            buffer_append_u8(text, ':');
        }
        append_class(text, type->parameters[index],
                     is_inside_frozen || is_frozen || type->kind == TYPE_TUPLE);
    }

    if (type->kind == TYPE_VECTOR) {
        buffer_append_format(text, " , %u", type->dimension);
    }
    buffer_append_format(text, "%s%s", type_is_scalar(type) ? "" : ")", says_frozen ? ")" : "");
}

static void append_custom(struct buffer *body, const struct type *type) {
    struct buffer name = {0};
    append_class(&name, type, false);
    buffer_append_u16(body, OPTION_CUSTOM);
    append_string(body, buffer_bytes(&name));
    body->failed |= name.failed;
    buffer_free(&name);
}

void type_append_option(struct buffer *body, const struct type *type, int protocol_version) {
    if (protocol_version < classes[type->kind].first_version) {
        append_custom(body, type);
        return;
    }

    buffer_append_u16(body, (uint16_t)type->kind);
    if (type->kind == TYPE_USER) {
        append_string(body, bytes_of_text(type->keyspace));
        append_string(body, bytes_of_text(type->name));
    }
    if (type->kind == TYPE_USER || type->kind == TYPE_TUPLE) {
        buffer_append_u16(body, (uint16_t)type->parameter_count);
    }

    for (size_t index = 0; index < type->parameter_count; index++) {
        if (type->kind == TYPE_USER) {
            append_string(body, bytes_of_text(type->field_names[index]));
        }
        type_append_option(body, type->parameters[index], protocol_version);
    }
}
