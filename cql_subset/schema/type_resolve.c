#include "cql_subset/schema/type_resolve.h"

#include "cql_subset/syntax/tree.h"

static bool find_user_type(struct qualified_name name, const struct keyspace *keyspace,
                           const struct type **type_out, struct cql_error *error) {
    if (name.keyspace != NULL && strcmp(name.keyspace, keyspace->name) != 0) {
        return cql_invalid(error,
                           "Statement on keyspace %s cannot refer to a user type in keyspace %s; "
                           "user types can only be used in the keyspace they are defined in",
                           keyspace->name, name.keyspace);
    }

    *type_out = keyspace_find_type(keyspace, name.name);
    return *type_out != NULL || cql_invalid(error, "Unknown type %s.%s", keyspace->name, name.name);
}

static bool check_parameter(const struct type_syntax *type, size_t index, struct cql_error *error) {
    const struct type_syntax *parameter = &type->parameters[index];
    if (parameter->kind >= TYPE_SCALAR_END && !parameter->is_frozen) {
        return cql_invalid(error,
                           "Non-frozen %s are not allowed inside collections: %s; put frozen<> "
                           "around the inner type",
                           parameter->kind == TYPE_USER ? "UDTs" : "collections",
                           type_syntax_text(type).text);
    }
    if (parameter->kind == TYPE_COUNTER) {
        return type->kind == TYPE_TUPLE
                   ? cql_invalid(error, "Counters are not allowed inside tuples")
                   : cql_invalid(error, "Counters are not allowed inside collections: %s",
                                 type_syntax_text(type).text);
    }
    if (parameter->kind == TYPE_DURATION && index == 0 &&
        (type->kind == TYPE_SET || type->kind == TYPE_MAP)) {
        return cql_invalid(error, "Durations are not allowed %s: %s",
                           type->kind == TYPE_SET ? "inside sets" : "as map keys",
                           type_syntax_text(type).text);
    }
    return true;
}

static bool make_vector(int32_t dimension, struct arena *arena, const struct type **type,
                        struct cql_error *error) {
    if (dimension <= 0) {
        return cql_invalid(error, "vectors may only have positive dimensions; given %d", dimension);
    }

    *type = type_create_vector(arena, *type, (uint32_t)dimension);
    return *type != NULL || cql_no_memory(error);
}

static bool resolve(const struct type_syntax *syntax, const struct keyspace *keyspace,
                    struct arena *arena, const struct type **type_out, struct cql_error *error) {
    if (syntax->kind == TYPE_VECTOR) {
        return resolve(syntax->parameters, keyspace, arena, type_out, error) &&
               make_vector(syntax->dimension, arena, type_out, error);
    }
    if (syntax->kind < TYPE_SCALAR_END) {
        *type_out = TYPE_SCALAR(syntax->kind);
        return true;
    }
    if (syntax->kind == TYPE_USER) {
        if (!find_user_type(syntax->user_type, keyspace, type_out, error)) {
            return false;
        }
        *type_out = syntax->is_frozen ? type_freeze(arena, *type_out) : *type_out;
        return *type_out != NULL || cql_no_memory(error);
    }

    size_t count = syntax->parameter_count;
    const struct type **parameters = arena_allocate_zeroed(arena, count, sizeof(void *));
    if (parameters == NULL) {
        return cql_no_memory(error);
    }

    for (size_t index = 0; index < count; index++) {
        if (!check_parameter(syntax, index, error) ||
            !resolve(&syntax->parameters[index], keyspace, arena, &parameters[index], error)) {
            return false;
        }
    }

    *type_out = type_create(arena, syntax->kind, !syntax->is_frozen, parameters, count);
    return *type_out != NULL || cql_no_memory(error);
}

bool type_syntax_check_limits(const struct type *type, struct cql_error *error) {
    return type_is_within_limits(type) ||
           cql_invalid(error,
                       "The types of a table or a user type may nest %d deep and have %d parts in "
                       "all: flatten them",
                       TYPE_MAX_DEPTH, TYPE_MAX_PARTS);
}

const struct type *type_syntax_resolve(const struct type_syntax *syntax,
                                       const struct keyspace *keyspace, struct arena *arena,
                                       struct cql_error *error) {
    const struct type *type = NULL;
    return resolve(syntax, keyspace, arena, &type, error) && type_syntax_check_limits(type, error)
               ? type
               : NULL;
}
