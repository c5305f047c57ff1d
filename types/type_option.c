/* How the native protocol describes a type. One that it has no number for goes by its Java class.
 */
#include "types/type_class.h"

#include <stdlib.h>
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

static bool accept_text(const char **text, const char *wanted) {
    *text += strspn(*text, " ");
    bool is_there = strncmp(*text, wanted, strlen(wanted)) == 0;
    *text += is_there ? strlen(wanted) : 0;
    return is_there;
}

static const char *take_name_in_hex(struct arena *arena, const char **text) {
    size_t length = strspn(*text, "0123456789abcdef") / 2;
    char *name = arena_allocate_zeroed(arena, length + 1, 1);
    for (size_t index = 0; name != NULL && index < length; index++, *text += 2) {
        name[index] = (char)strtol((char[]){(*text)[0], (*text)[1], '\0'}, NULL, 16);
    }
    return name;
}

static const struct type *take_class(struct arena *arena, const char **text, unsigned depth);

/* Takes what stands between the brackets. */
static bool take_parameters(struct arena *arena, const char **text, unsigned depth,
                            struct type *type) {
    struct buffer parameters = {0};
    struct buffer names = {0};
    bool is_valid = true;
    do {
        const char *name = type->kind == TYPE_USER ? take_name_in_hex(arena, text) : "";
        is_valid = name != NULL && (type->kind != TYPE_USER || accept_text(text, ":"));
        const struct type *parameter = is_valid ? take_class(arena, text, depth + 1) : NULL;
        is_valid = parameter != NULL;
        buffer_append(&parameters, &parameter, sizeof(void *));
        buffer_append(&names, &name, sizeof(name));
    } while (is_valid && accept_text(text, ",") && type->kind != TYPE_VECTOR);

    type->parameter_count = BUFFER_COUNT(&parameters, void *);
    type->parameters = arena_copy(arena, buffer_bytes(&parameters));
    type->field_names = arena_copy(arena, buffer_bytes(&names));
    is_valid &= !parameters.failed && !names.failed && type->parameters != NULL &&
                type->field_names != NULL;
    buffer_free(&parameters);
    buffer_free(&names);
    return is_valid &&
           (!type_is_collection(type) || type->parameter_count == 1U + (type->kind == TYPE_MAP));
}

static const struct type *take_composite_class(struct arena *arena, const char **text,
                                               unsigned depth, enum type_kind kind) {
    struct type *type = arena_allocate_zeroed(arena, 1, sizeof(*type));
    if (type == NULL || !accept_text(text, "(")) {
        return NULL;
    }

    type->kind = kind;
    if (kind == TYPE_USER) {
        size_t length = strcspn(*text, ",");
        type->keyspace = arena_copy(arena, (struct bytes){(const uint8_t *)*text, length});
        *text += length;
        type->name = accept_text(text, ",") ? take_name_in_hex(arena, text) : NULL;
        if (type->keyspace == NULL || type->name == NULL || !accept_text(text, ",")) {
            return NULL;
        }
    }
    if (!take_parameters(arena, text, depth, type)) {
        return NULL;
    }

    if (kind == TYPE_VECTOR) {
        char *end = NULL;
        long dimension = strtol(*text, &end, 10);
        *text = dimension > 0 && dimension <= INT32_MAX ? end : "";
        type->dimension = (uint32_t)dimension;
    }
    return accept_text(text, ")") ? type : NULL;
}

static const struct type *take_class(struct arena *arena, const char **text, unsigned depth) {
    if (depth > TYPE_MAX_DEPTH || !accept_text(text, CLASS_PACKAGE)) {
        return NULL;
    }
    if (accept_text(text, "FrozenType(") || accept_text(text, "ReversedType(")) {
        const struct type *type = take_class(arena, text, depth + 1);
        return accept_text(text, ")") ? type : NULL;
    }

    for (unsigned kind = 0; kind < ARRAY_LENGTH(classes); kind++) {
        const char *rest = *text;
        if (classes[kind].name != NULL && accept_text(&rest, classes[kind].name) &&
            accept_text(&rest, "Type")) {
            *text = rest;
            return kind < TYPE_SCALAR_END ? TYPE_SCALAR(kind)
                                          : take_composite_class(arena, text, depth, kind);
        }
    }
    return NULL;
}

const struct type *type_from_class(struct arena *arena, const char *class_name) {
    const struct type *type = take_class(arena, &class_name, 0);
    return *class_name == '\0' ? type : NULL;
}
