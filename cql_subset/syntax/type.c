#include "cql_subset/syntax/type.h"

#include "cql_subset/syntax/tree.h"

/* Held back by Cassandra for types of its own. */
static const char *const reserved_type_names[] = {"bitstring", "byte",     "complex",
                                                  "enum",      "interval", "macaddr"};

/* Words that may name a column, but a user type only when they are quoted. */
static const char *const function_names[] = {"cast", "count",     "distinct",    "json",
                                             "ttl",  "writetime", "maxwritetime"};

static bool is_among(struct token token, const char *const *words, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (token_is(token, words[index])) {
            return true;
        }
    }
    return false;
}

struct qualified_name type_syntax_take_name(struct parser *parser) {
    struct qualified_name name = {0};
    if (token_is(parser_peek(parser, 1), ".")) {
        name.keyspace = parser_take_name(parser, "a keyspace name");
        parser_expect(parser, ".");
    }

    struct token token = parser->token;
    if (is_among(token, reserved_type_names, ARRAY_LENGTH(reserved_type_names))) {
        parser_fail(parser, CQL_SYNTAX_ERROR, "Invalid (reserved) user type name %.*s: quote it",
                    (int)token.text.length, (const char *)token.text.data);
    } else if (is_among(token, function_names, ARRAY_LENGTH(function_names)) ||
               (token.kind == TOKEN_WORD && type_find_scalar(token.text) != NULL)) {
        parser_fail_expected(parser, "a type name that is not a keyword");
    }
    name.name = parser_take_name(parser, "a type name");
    return name;
}

static void parse_into(struct parser *parser, struct type_syntax *syntax, bool is_frozen);

static void parse_parameters(struct parser *parser, struct type_syntax *syntax) {
    size_t wanted_count = syntax->kind == TYPE_MAP ? 2 : 1;
    parser_expect(parser, "<");
    for (bool has_more = true; has_more;) {
        syntax->parameters = parser_grow(parser, syntax->parameters, syntax->parameter_count,
                                         sizeof(*syntax->parameters));
        if (syntax->parameters == NULL) {
            return;
        }
        parse_into(parser, &syntax->parameters[syntax->parameter_count++], syntax->is_frozen);

        has_more = syntax->parameter_count < wanted_count;
        if (has_more) {
            parser_expect(parser, ",");
        } else {
            has_more = syntax->kind == TYPE_TUPLE && parser_accept(parser, ",");
        }
    }
    parser_expect(parser, ">");
}

static bool accept_generic(struct parser *parser, const char *name) {
    return parser_at(parser, name) && token_is(parser_peek(parser, 1), "<") &&
           parser_accept(parser, name);
}

static void parse_unfrozen(struct parser *parser, struct type_syntax *syntax) {
    static const enum type_kind generic_kinds[] = {TYPE_LIST, TYPE_MAP, TYPE_SET, TYPE_TUPLE};
    const struct type *scalar =
        parser->token.kind == TOKEN_WORD ? type_find_scalar(parser->token.text) : NULL;
    if (scalar != NULL && !token_is(parser_peek(parser, 1), ".")) {
        syntax->kind = scalar->kind;
        syntax->is_varchar = token_is(parser->token, "varchar");
        parser_advance(parser);
        return;
    }

    for (size_t index = 0; index < ARRAY_LENGTH(generic_kinds); index++) {
        if (accept_generic(parser, type_kind_name(generic_kinds[index]))) {
            syntax->kind = generic_kinds[index];
            syntax->is_frozen |= syntax->kind == TYPE_TUPLE;
            parse_parameters(parser, syntax);
            return;
        }
    }

    if (accept_generic(parser, "vector")) {
        parser_fail(parser, CQL_INVALID,
                    "stationdb does not support vectors: use frozen<list<float>> or a blob");
    } else if (parser->token.kind == TOKEN_STRING) {
        parser_fail(parser, CQL_INVALID,
                    "stationdb does not support custom types: use a CQL type, such as blob");
    }
    syntax->kind = TYPE_USER;
    syntax->user_type = type_syntax_take_name(parser);
}

static void parse_into(struct parser *parser, struct type_syntax *syntax, bool is_frozen) {
    if (!parser_enter(parser)) {
        return;
    }

    size_t frozen_count = 0;
    for (; accept_generic(parser, "frozen"); frozen_count++) {
        parser_expect(parser, "<");
    }
    syntax->is_frozen = is_frozen || frozen_count > 0;
    parse_unfrozen(parser, syntax);

    if (frozen_count > 0 && syntax->kind < TYPE_SCALAR_END) {
        parser_fail(parser, CQL_SYNTAX_ERROR,
                    "frozen<> is only allowed on collections, tuples, and user-defined types "
                    "(got %s)",
                    type_syntax_text(syntax).text);
    }
    for (; frozen_count > 0; frozen_count--) {
        parser_expect(parser, ">");
    }
    parser_leave(parser);
}

struct type_syntax *type_syntax_parse(struct parser *parser) {
    struct type_syntax *syntax = parser_allocate(parser, sizeof(*syntax));
    if (syntax != NULL) {
        parse_into(parser, syntax, false);
    }
    return syntax;
}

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

static bool resolve(const struct type_syntax *syntax, const struct keyspace *keyspace,
                    struct arena *arena, const struct type **type_out, struct cql_error *error) {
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

    /* Cassandra checks a map's value and key before it looks inside either. */
    bool is_map = syntax->kind == TYPE_MAP;
    if (is_map && !check_parameter(syntax, 1, error)) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        size_t inner = is_map ? 1 - index : index;
        if (!check_parameter(syntax, index, error) ||
            !resolve(&syntax->parameters[inner], keyspace, arena, &parameters[inner], error)) {
            return false;
        }
    }

    *type_out = type_create(arena, syntax->kind, !syntax->is_frozen, parameters, count);
    return *type_out != NULL || cql_no_memory(error);
}

void type_syntax_qualify(struct type_syntax *type, const char *keyspace) {
    if (type->kind == TYPE_USER && type->user_type.keyspace == NULL) {
        type->user_type.keyspace = keyspace;
    }
    for (size_t index = 0; index < type->parameter_count; index++) {
        type_syntax_qualify(&type->parameters[index], keyspace);
    }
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
