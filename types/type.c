#include "types/type.h"

#include <sys/param.h>

#define SCALAR(type_kind) [type_kind] = {.kind = (type_kind)}

const struct type type_scalars[TYPE_SCALAR_END] = {
    SCALAR(TYPE_ASCII),   SCALAR(TYPE_BIGINT),    SCALAR(TYPE_BLOB),    SCALAR(TYPE_BOOLEAN),
    SCALAR(TYPE_COUNTER), SCALAR(TYPE_DECIMAL),   SCALAR(TYPE_DOUBLE),  SCALAR(TYPE_FLOAT),
    SCALAR(TYPE_INT),     SCALAR(TYPE_TIMESTAMP), SCALAR(TYPE_UUID),    SCALAR(TYPE_TEXT),
    SCALAR(TYPE_VARINT),  SCALAR(TYPE_TIMEUUID),  SCALAR(TYPE_INET),    SCALAR(TYPE_DATE),
    SCALAR(TYPE_TIME),    SCALAR(TYPE_SMALLINT),  SCALAR(TYPE_TINYINT), SCALAR(TYPE_DURATION),
};

static const struct {
    const char *name;
    uint8_t fixed_bytes;
} traits[TYPE_VECTOR + 1] = {
    [TYPE_ASCII] = {"ascii", 0},     [TYPE_BIGINT] = {"bigint", 8},
    [TYPE_BLOB] = {"blob", 0},       [TYPE_BOOLEAN] = {"boolean", 1},
    [TYPE_COUNTER] = {"counter", 8}, [TYPE_DECIMAL] = {"decimal", 0},
    [TYPE_DOUBLE] = {"double", 8},   [TYPE_FLOAT] = {"float", 4},
    [TYPE_INT] = {"int", 4},         [TYPE_TIMESTAMP] = {"timestamp", 8},
    [TYPE_UUID] = {"uuid", 16},      [TYPE_TEXT] = {"text", 0},
    [TYPE_VARINT] = {"varint", 0},   [TYPE_TIMEUUID] = {"timeuuid", 16},
    [TYPE_INET] = {"inet", 0},       [TYPE_DATE] = {"date", 4},
    [TYPE_TIME] = {"time", 8},       [TYPE_SMALLINT] = {"smallint", 2},
    [TYPE_TINYINT] = {"tinyint", 1}, [TYPE_DURATION] = {"duration", 0},
    [TYPE_LIST] = {"list", 0},       [TYPE_MAP] = {"map", 0},
    [TYPE_SET] = {"set", 0},         [TYPE_TUPLE] = {"tuple", 0},
    [TYPE_VECTOR] = {"vector", 0},
};

const struct type *type_find_scalar(struct bytes name) {
    for (int kind = 0; kind < TYPE_SCALAR_END; kind++) {
        if (traits[kind].name != NULL && identifier_matches(name, traits[kind].name)) {
            return TYPE_SCALAR(kind);
        }
    }
    return identifier_matches(name, "varchar") ? TYPE_SCALAR(TYPE_TEXT) : NULL;
}

const struct type *type_create(struct arena *arena, enum type_kind kind, bool is_multi_cell,
                               const struct type *const *parameters, size_t parameter_count) {
    struct type *type = arena_allocate(arena, sizeof(*type));
    struct bytes array = {(const uint8_t *)parameters, parameter_count * sizeof(void *)};
    const struct type *const *copy = arena_copy(arena, array);
    if (type == NULL || copy == NULL) {
        return NULL;
    }

    *type = (struct type){.kind = kind,
                          .is_multi_cell = is_multi_cell,
                          .parameter_count = parameter_count,
                          .parameters = copy};
    return type;
}

const struct type *type_create_vector(struct arena *arena, const struct type *element,
                                      uint32_t dimension) {
    struct type *type = (struct type *)type_create(arena, TYPE_VECTOR, false, &element, 1);
    if (type != NULL) {
        type->dimension = dimension;
    }
    return type;
}

const struct type *type_freeze(struct arena *arena, const struct type *type) {
    if (!type->is_multi_cell) {
        return type;
    }

    struct type *frozen = arena_allocate(arena, sizeof(*frozen));
    if (frozen != NULL) {
        *frozen = *type;
        frozen->is_multi_cell = false;
    }
    return frozen;
}

/* Updates user types to `changed`, or makes tuples of them all if that is NULL. */
static const struct type *rewrite(struct arena *arena, const struct type *type,
                                  const struct type *changed) {
    if (changed == NULL ? !type_contains(type, TYPE_USER)
                        : !type_contains_user_type(type, changed->name)) {
        return type;
    }
    if (changed != NULL && type->kind == TYPE_USER && strcmp(type->name, changed->name) == 0) {
        return type->is_multi_cell ? changed : type_freeze(arena, changed);
    }

    struct type *copy = arena_allocate(arena, sizeof(*copy));
    const struct type **parameters =
        arena_allocate_zeroed(arena, type->parameter_count, sizeof(void *));
    if (copy == NULL || parameters == NULL) {
        return NULL;
    }

    for (size_t index = 0; index < type->parameter_count; index++) {
        parameters[index] = rewrite(arena, type->parameters[index], changed);
        if (parameters[index] == NULL) {
            return NULL;
        }
    }

    *copy = *type;
    copy->parameters = parameters;
    if (changed == NULL && type->kind == TYPE_USER) {
        copy->kind = TYPE_TUPLE;
    }
    return copy;
}

const struct type *type_with_user_type(struct arena *arena, const struct type *type,
                                       const struct type *changed) {
    return rewrite(arena, type, changed);
}

const struct type *type_without_user_types(struct arena *arena, const struct type *type) {
    return rewrite(arena, type, NULL);
}

size_t type_fixed_bytes(const struct type *type) {
    return traits[type->kind].fixed_bytes;
}

size_t type_packed_bytes(const struct type *type) {
    if (type->kind == TYPE_VECTOR) {
        /* No value is longer than that, and the bound keeps nested vectors from overflowing. */
        return MIN(type_packed_bytes(type->parameters[0]) * type->dimension, (size_t)UINT32_MAX);
    }

    bool has_length = type->kind == TYPE_TINYINT || type->kind == TYPE_SMALLINT ||
                      type->kind == TYPE_DATE || type->kind == TYPE_TIME ||
                      type->kind == TYPE_COUNTER;
    return has_length ? 0 : type_fixed_bytes(type);
}

static bool parameters_match(const struct type *left, const struct type *right,
                             bool (*match)(const struct type *, const struct type *)) {
    for (size_t index = 0; index < right->parameter_count; index++) {
        if (!match(left->parameters[index], right->parameters[index])) {
            return false;
        }
    }
    return true;
}

bool type_equal(const struct type *left, const struct type *right) {
    return left->kind == right->kind && left->parameter_count == right->parameter_count &&
           left->dimension == right->dimension &&
           (left->kind != TYPE_USER || strcmp(left->name, right->name) == 0) &&
           parameters_match(left, right, type_equal);
}

/* The keys of a set or a map must also sort alike. */
static bool keeps_order(const struct type *target, const struct type *source) {
    bool is_text = source->kind == TYPE_ASCII || source->kind == TYPE_TEXT;
    return target->kind == source->kind ||
           (is_text && (target->kind == TYPE_TEXT || target->kind == TYPE_BLOB));
}

bool type_accepts(const struct type *target, const struct type *source) {
    if (target->kind == TYPE_VECTOR) {
        return type_equal(target, source);
    }
    if (target->kind == source->kind) {
        bool has_keys = target->kind == TYPE_SET || target->kind == TYPE_MAP;
        if (has_keys && !keeps_order(target->parameters[0], source->parameters[0])) {
            return false;
        }
        return (target->kind != TYPE_USER || strcmp(target->name, source->name) == 0) &&
               source->parameter_count <= target->parameter_count &&
               parameters_match(target, source, type_accepts);
    }

    switch (target->kind) {
    case TYPE_BLOB:
        return true;
    case TYPE_TEXT:
        return source->kind == TYPE_ASCII;
    case TYPE_UUID:
        return source->kind == TYPE_TIMEUUID;
    case TYPE_VARINT:
        return source->kind == TYPE_INT || source->kind == TYPE_BIGINT ||
               source->kind == TYPE_TIMESTAMP;
    case TYPE_BIGINT:
        return source->kind == TYPE_TIMESTAMP;
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return source->kind == TYPE_BIGINT;
    case TYPE_DATE:
        return source->kind == TYPE_INT;
    default:
        return false;
    }
}

bool type_contains(const struct type *type, enum type_kind kind) {
    bool found = type->kind == kind;
    for (size_t index = 0; !found && index < type->parameter_count; index++) {
        found = type_contains(type->parameters[index], kind);
    }
    return found;
}

bool type_shows_duration(const struct type *type) {
    bool found = type->kind == TYPE_DURATION;
    size_t first = type->kind == TYPE_SET || type->kind == TYPE_MAP || type->kind == TYPE_VECTOR;
    for (size_t index = first; !found && index < type->parameter_count; index++) {
        found = type_shows_duration(type->parameters[index]);
    }
    return found;
}

bool type_contains_user_type(const struct type *type, const char *name) {
    bool found = type->kind == TYPE_USER && strcmp(type->name, name) == 0;
    for (size_t index = 0; !found && index < type->parameter_count; index++) {
        found = type_contains_user_type(type->parameters[index], name);
    }
    return found;
}

static bool fits(const struct type *type, size_t depth, size_t *part_count) {
    bool fitting = depth <= TYPE_MAX_DEPTH && ++*part_count <= TYPE_MAX_PARTS;
    for (size_t index = 0; fitting && index < type->parameter_count; index++) {
        fitting = fits(type->parameters[index], depth + 1, part_count);
    }
    return fitting;
}

bool type_is_within_limits(const struct type *type) {
    size_t part_count = 0;
    return fits(type, 1, &part_count);
}

int type_find_field(const struct type *type, const char *name) {
    for (size_t index = 0; index < type->parameter_count; index++) {
        if (strcmp(type->field_names[index], name) == 0) {
            return (int)index;
        }
    }
    return -1;
}

const char *type_kind_name(unsigned kind) {
    return kind < ARRAY_LENGTH(traits) ? traits[kind].name : NULL;
}

static void append_unfrozen_name(struct buffer *text, const struct type *type) {
    if (type->kind == TYPE_USER) {
        identifier_append(text, type->name);
        return;
    }

    buffer_append_bytes(text, bytes_of_text(traits[type->kind].name));
    for (size_t index = 0; index < type->parameter_count; index++) {
        buffer_append_bytes(text, bytes_of_text(index == 0 ? "<" : ", "));
        type_append_name(text, type->parameters[index]);
    }
    if (type->kind == TYPE_VECTOR) {
        buffer_append_format(text, ", %u", type->dimension);
    }
    if (type->parameter_count > 0) {
        buffer_append_u8(text, '>');
    }
}

void type_append_name(struct buffer *text, const struct type *type) {
    if (type_is_scalar(type) || type->is_multi_cell || type->kind == TYPE_VECTOR) {
        append_unfrozen_name(text, type);
        return;
    }

    buffer_append_bytes(text, bytes_of_text("frozen<"));
    append_unfrozen_name(text, type);
    buffer_append_u8(text, '>');
}

struct short_text type_name(const struct type *type) {
    struct buffer text = {0};
    type_append_name(&text, type);
    return short_text_take(&text);
}

enum column_hint type_hint(const struct type *type) {
    if (type->is_multi_cell && (type->kind == TYPE_LIST || type->kind == TYPE_MAP)) {
        type = type->parameters[type->parameter_count - 1];
    }

    switch (type->kind) {
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
    case TYPE_BIGINT:
    case TYPE_COUNTER:
    case TYPE_TIMESTAMP:
        return HINT_INTEGER;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return HINT_REAL;
    default:
        return HINT_BYTES;
    }
}
