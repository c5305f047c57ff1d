#include "cql_subset/syntax/type.h"

#include "cql_subset/syntax/tree.h"
#include "types/value_parse.h"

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

static void parse_vector(struct parser *parser, struct type_syntax *syntax) {
    parser_expect(parser, "<");
    *syntax = (struct type_syntax){.kind = TYPE_VECTOR, .is_frozen = true};
    syntax->parameters = type_syntax_parse(parser);
    syntax->parameter_count = syntax->parameters != NULL;
    parser_expect(parser, ",");

    struct constant constant;
    int64_t dimension = 0;
    if (parser->token.kind != TOKEN_INTEGER || !parser_accept_constant(parser, &constant) ||
        !value_parse_integer((const char *)constant.text.data, INT32_MIN, INT32_MAX, &dimension)) {
        parser_fail_expected(parser, "the vector's dimension, a number of 32 bits");
    }
    syntax->dimension = (int32_t)dimension;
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
        parse_vector(parser, syntax);
        return;
    }
    if (parser->token.kind == TOKEN_STRING) {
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

void type_syntax_qualify(struct type_syntax *type, const char *keyspace) {
    if (type->kind == TYPE_USER && type->user_type.keyspace == NULL) {
        type->user_type.keyspace = keyspace;
    }
    for (size_t index = 0; index < type->parameter_count; index++) {
        type_syntax_qualify(&type->parameters[index], keyspace);
    }
}
