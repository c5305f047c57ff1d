#include "cql_subset/syntax/expression.h"

#include "cql_subset/syntax/type.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CAST_NAME_MAX_BYTES = sizeof("cast_as_timestamp")
};

void grammar_refuse(struct grammar *grammar, const char *feature, const char *remedy) {
    parser_fail(&grammar->parser, CQL_INVALID, "%s is not supported by stationdb: %s", feature,
                remedy);
}

struct expression *expression_create(struct grammar *grammar, enum expression_kind kind) {
    struct expression *expression = parser_allocate(&grammar->parser, sizeof(*expression));
    if (expression != NULL) {
        expression->kind = kind;
        expression->in_selector = grammar->in_selector;
    }
    return expression;
}

static struct expression *create_named(struct grammar *grammar, enum expression_kind kind,
                                       const char *name) {
    struct expression *expression = expression_create(grammar, kind);
    if (expression != NULL) {
        expression->name = name;
    }
    return expression;
}

/* Returns the parent. */
static struct expression *add_item(struct grammar *grammar, struct expression *parent,
                                   struct expression *item) {
    if (parent == NULL) {
        return NULL;
    }

    struct expression **items =
        parser_grow(&grammar->parser, parent->items, parent->count, sizeof(struct expression *));
    if (items != NULL) {
        items[parent->count++] = item;
        parent->items = items;
    }

    /* A chain such as `1 + 1 + 1` or `a.b.c` deepens the tree though the parser does not recurse.
     */
    if (item != NULL && item->height >= parent->height) {
        parent->height = item->height + 1;
    }
    if (parent->height > PARSER_MAX_DEPTH) {
        parser_fail_too_deep(&grammar->parser);
    }
    return parent;
}

static struct expression *parse_items(struct grammar *grammar, struct expression *parent,
                                      const char *closer) {
    if (!parser_at(&grammar->parser, closer)) {
        do {
            add_item(grammar, parent, expression_parse(grammar));
        } while (parser_accept(&grammar->parser, ","));
    }

    parser_expect(&grammar->parser, closer);
    return parent;
}

struct expression *expression_parse_group(struct grammar *grammar, enum expression_kind kind) {
    parser_expect(&grammar->parser, "(");
    return parse_items(grammar, expression_create(grammar, kind), ")");
}

struct expression *expression_parse_selectors(struct grammar *grammar) {
    struct expression *list = expression_create(grammar, EXPRESSION_LIST);
    grammar->in_selector = true;
    do {
        add_item(grammar, list, expression_parse(grammar));
    } while (parser_accept(&grammar->parser, ","));
    grammar->in_selector = false;
    return list;
}

bool expression_is_marker_next(const struct grammar *grammar) {
    return parser_at(&grammar->parser, "?") || parser_at(&grammar->parser, ":");
}

static struct expression *parse_marker(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    bool is_named = parser_at(parser, ":");
    parser_advance(parser);

    const char *name = is_named ? parser_take_name(parser, "the name of a marker") : NULL;
    struct expression *marker = create_named(grammar, EXPRESSION_MARKER, name);
    if (marker != NULL) {
        marker->marker_index = (uint32_t)grammar->marker_count++;
    }
    return marker;
}

static struct expression *parse_fields(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    struct expression *fields = expression_create(grammar, EXPRESSION_FIELDS);
    do {
        const char *label = parser_take_name(parser, "a field name");
        parser_expect(parser, ":");
        struct expression *item = expression_parse(grammar);
        if (item != NULL) {
            item->label = label;
        }
        add_item(grammar, fields, item);
    } while (parser_accept(parser, ","));

    parser_expect(parser, "}");
    return fields;
}

static struct expression *parse_braces(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    if (token_is_name(parser->token) && token_is(parser_peek(parser, 1), ":")) {
        return parse_fields(grammar);
    }

    struct expression *braces = expression_create(grammar, EXPRESSION_SET);
    if (braces == NULL || parser_accept(parser, "}")) {
        return braces;
    }

    do {
        add_item(grammar, braces, expression_parse(grammar));
        if (braces->count == 1 && parser_at(parser, ":")) {
            braces->kind = EXPRESSION_MAP;
        }
        if (braces->kind == EXPRESSION_MAP) {
            parser_expect(parser, ":");
            add_item(grammar, braces, expression_parse(grammar));
        }
    } while (parser_accept(parser, ","));

    parser_expect(parser, "}");
    return braces;
}

static bool starts_value(struct token token) {
    if (token.kind == TOKEN_SYMBOL) {
        return strchr("?:([{", token.text.data[0]) != NULL;
    }
    return token.kind != TOKEN_END && !token_is(token, "from") && !token_is(token, "as");
}

/* Tells `(int) 1` from `(column)` and from a tuple. */
static bool is_hint_next(const struct grammar *grammar) {
    const struct parser *parser = &grammar->parser;
    struct token first = parser_peek(parser, 1);
    if (!token_is_name(first) && !token_is(first, "set")) {
        return false;
    }

    struct token second = parser_peek(parser, 2);
    unsigned closer = token_is(second, ".") ? 4 : 2;
    return token_is(second, "<") || (token_is(parser_peek(parser, closer), ")") &&
                                     starts_value(parser_peek(parser, closer + 1)));
}

static struct expression *parse_parentheses(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    if (!is_hint_next(grammar)) {
        if (token_is(parser_peek(parser, 1), ")")) {
            parser_advance(parser);
            parser_fail_expected(parser, "a value");
        }
        return expression_parse_group(grammar, EXPRESSION_TUPLE);
    }

    parser_advance(parser);
    struct expression *hint = expression_create(grammar, EXPRESSION_HINT);
    if (hint != NULL) {
        hint->hint = type_syntax_parse(parser);
    }
    parser_expect(parser, ")");
    return add_item(grammar, hint, expression_parse_simple(grammar));
}

static bool is_call_at(const struct parser *parser, unsigned distance) {
    struct token first = parser_peek(parser, distance);
    if ((!token_is_name(first) && !token_is(first, "token")) || token_is(first, "key")) {
        return false;
    }

    struct token second = parser_peek(parser, distance + 1);
    return token_is(token_is(second, ".") ? parser_peek(parser, distance + 3) : second, "(");
}

bool expression_is_column_at(const struct grammar *grammar, unsigned distance) {
    return token_is_name(parser_peek(&grammar->parser, distance)) &&
           !is_call_at(&grammar->parser, distance);
}

static const char *take_function_name(struct parser *parser) {
    return parser_accept(parser, "token") ? "token" : parser_take_name(parser, "a function name");
}

static struct expression *parse_stamp(struct grammar *grammar, const char *name) {
    struct parser *parser = &grammar->parser;
    if (!grammar->in_selector || !expression_is_column_at(grammar, 1)) {
        parser_fail_expected(parser, "a column of the selection in this function");
    }

    parser_advance(parser);
    struct expression *stamp = add_item(grammar, create_named(grammar, EXPRESSION_STAMP, name),
                                        expression_parse_simple(grammar));
    parser_expect(parser, ")");
    return stamp;
}

static struct expression *parse_cast(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    parser_expect(parser, "(");
    struct expression *cast =
        expression_create(grammar, grammar->in_selector ? EXPRESSION_CAST : EXPRESSION_CALL);
    add_item(grammar, cast,
             grammar->in_selector ? expression_parse(grammar) : expression_parse_simple(grammar));
    parser_expect(parser, "as");
    if (parser->token.kind != TOKEN_WORD || type_find_scalar(parser->token.text) == NULL) {
        parser_fail_expected(parser, "a scalar type, such as double");
    }

    struct type_syntax *type = type_syntax_parse(parser);
    char *name = parser_allocate(parser, CAST_NAME_MAX_BYTES);
    parser_expect(parser, ")");
    if (parser->failed) {
        return NULL;
    }

    (void)snprintf(name, CAST_NAME_MAX_BYTES, "cast_as_%s",
                   type->is_varchar ? "varchar" : type_kind_name(type->kind));
    cast->name = name;
    cast->hint = type;
    return cast;
}

static struct expression *parse_call(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    if (parser_accept(parser, "cast")) {
        return parse_cast(grammar);
    }

    const char *name = take_function_name(parser);
    if (parser_accept(parser, ".")) {
        const char *keyspace = name;
        name = take_function_name(parser);
        if (strcmp(keyspace, "system") != 0) {
            parser_fail(parser, CQL_INVALID,
                        grammar->in_selector ? "Unknown function '%s.%s': %s"
                                             : "Unknown function %s.%s called: %s",
                        keyspace, name,
                        "user functions are not supported by stationdb, so use a built-in one");
        }
    }

    if (strcmp(name, "ttl") == 0 || strcmp(name, "writetime") == 0 ||
        strcmp(name, "maxwritetime") == 0) {
        return parse_stamp(grammar, name);
    }

    parser_expect(parser, "(");
    bool is_count = grammar->in_selector && strcmp(name, "count") == 0;
    if (is_count && parser_accept(parser, "*")) {
        parser_expect(parser, ")");
        return create_named(grammar, EXPRESSION_CALL, "count_rows");
    }

    struct expression *call =
        parse_items(grammar, create_named(grammar, EXPRESSION_CALL, name), ")");
    if (is_count && !parser->failed && call->count == 1 &&
        call->items[0]->kind == EXPRESSION_CONSTANT) {
        return create_named(grammar, EXPRESSION_CALL, "count_rows");
    }
    return call;
}

static struct expression *parse_slice_bound(struct grammar *grammar, const char *unless) {
    return parser_at(&grammar->parser, unless) ? NULL : expression_parse(grammar);
}

static struct expression *parse_subscript(struct grammar *grammar, struct expression *collection) {
    struct parser *parser = &grammar->parser;
    bool in_selector = grammar->in_selector;
    grammar->in_selector = false;

    struct expression *first = parse_slice_bound(grammar, "..");
    bool is_slice = parser_accept(parser, "..");
    struct expression *subscript =
        expression_create(grammar, is_slice ? EXPRESSION_SLICE : EXPRESSION_ELEMENT);
    add_item(grammar, add_item(grammar, subscript, collection), first);
    if (is_slice) {
        add_item(grammar, subscript,
                 first == NULL ? expression_parse(grammar) : parse_slice_bound(grammar, "]"));
    }

    parser_expect(parser, "]");
    grammar->in_selector = in_selector;
    return subscript;
}

/* Fields, elements and slices. */
static struct expression *parse_suffixes(struct grammar *grammar, struct expression *whole) {
    struct parser *parser = &grammar->parser;
    while (grammar->in_selector) {
        if (parser_accept(parser, ".")) {
            const char *name = parser_take_name(parser, "a field name");
            whole = add_item(grammar, create_named(grammar, EXPRESSION_FIELD, name), whole);
        } else if (parser_accept(parser, "[")) {
            whole = parse_subscript(grammar, whole);
        } else {
            break;
        }
    }
    return whole;
}

/* The words Infinity and NaN have no E, and are short. */
static bool overflows_double(struct constant constant) {
    const char *text = (const char *)constant.text.data;
    return constant.kind == TOKEN_FLOAT &&
           (constant.text.length > DBL_MAX_10_EXP || strpbrk(text, "eE") != NULL) &&
           isinf(strtod(text, NULL));
}

/* NULL if there is none, or on failure. */
static struct expression *accept_constant(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    const char *name = NULL;
    if (token_is_loose_duration(parser->token)) {
        struct parser ahead = *parser;
        name = token_is_name(parser->token) ? parser_take_name(&ahead, "a name") : "";
    }

    struct constant constant;
    struct expression *expression = parser_accept_constant(parser, &constant)
                                        ? create_named(grammar, EXPRESSION_CONSTANT, name)
                                        : NULL;
    if (expression != NULL) {
        expression->constant = constant;
        if (overflows_double(constant)) {
            grammar->objection = "A number with a point or an exponent must be within a double's "
                                 "range: bind a larger decimal";
        }
    }
    return expression;
}

static struct expression *parse_atom(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    struct expression *constant = accept_constant(grammar);
    if (constant != NULL) {
        return constant;
    }
    if (expression_is_marker_next(grammar)) {
        return parse_marker(grammar);
    }
    if (parser_accept(parser, "null")) {
        return expression_create(grammar, EXPRESSION_NULL);
    }
    if (parser_accept(parser, "[")) {
        return parse_items(grammar, expression_create(grammar, EXPRESSION_LIST), "]");
    }
    if (parser_accept(parser, "{")) {
        return parse_braces(grammar);
    }
    if (parser_at(parser, "(")) {
        return parse_parentheses(grammar);
    }
    if (is_call_at(parser, 0)) {
        return parse_suffixes(grammar, parse_call(grammar));
    }
    if (!grammar->in_selector) {
        parser_fail_expected(parser, "a value; text goes in single quotes");
    }

    const char *name = parser_take_name(parser, "a column name or a value");
    return parse_suffixes(grammar, create_named(grammar, EXPRESSION_COLUMN, name));
}

struct expression *expression_parse_simple(struct grammar *grammar) {
    if (!parser_enter(&grammar->parser)) {
        return NULL;
    }

    struct expression *expression = parse_atom(grammar);
    parser_leave(&grammar->parser);
    return expression;
}

static struct expression *take_operator(struct grammar *grammar, const char *symbol) {
    const uint8_t *sign = grammar->parser.token.text.data;
    parser_advance(&grammar->parser);

    struct token next = grammar->parser.token;
    if (symbol[0] == '-' && next.kind == TOKEN_WORD && next.text.data == sign + 1 &&
        strchr("nNiI", next.text.data[0]) != NULL) {
        grammar->objection =
            "A minus sign before N or I starts -NaN or -Infinity: put a space after it";
    }
    return create_named(grammar, EXPRESSION_OPERATION, symbol);
}

static struct expression *parse_signed(struct grammar *grammar) {
    if (!parser_at(&grammar->parser, "-")) {
        return expression_parse_simple(grammar);
    }

    struct expression *negation = take_operator(grammar, "-");
    if (!grammar->in_selector || !parser_enter(&grammar->parser)) {
        return add_item(grammar, negation, expression_parse_simple(grammar));
    }

    /* Only a selector may have several signs. */
    add_item(grammar, negation, parse_signed(grammar));
    parser_leave(&grammar->parser);
    return negation;
}

/* The operator of this precedence at the cursor, or NULL. */
static const char *find_operator(const struct grammar *grammar, bool is_sum) {
    static const char *const symbols[] = {"+", "-", "*", "/", "%"};
    size_t end = is_sum ? 2 : ARRAY_LENGTH(symbols);
    for (size_t index = is_sum ? 0 : 2; index < end; index++) {
        if (parser_at(&grammar->parser, symbols[index])) {
            /* The `+ list` of a prepend belongs to the assignment. */
            bool is_prepend = !grammar->in_selector && expression_is_column_at(grammar, 1) &&
                              parser_peek(&grammar->parser, 1).kind != TOKEN_DURATION;
            return is_prepend ? NULL : symbols[index];
        }
    }
    return NULL;
}

static struct expression *parse_chain(struct grammar *grammar, bool is_sum) {
    struct expression *left = is_sum ? parse_chain(grammar, false) : parse_signed(grammar);
    for (const char *symbol = find_operator(grammar, is_sum); symbol != NULL;
         symbol = find_operator(grammar, is_sum)) {
        left = add_item(grammar, take_operator(grammar, symbol), left);
        add_item(grammar, left, is_sum ? parse_chain(grammar, false) : parse_signed(grammar));
    }
    return left;
}

struct expression *expression_parse(struct grammar *grammar) {
    return parse_chain(grammar, true);
}
