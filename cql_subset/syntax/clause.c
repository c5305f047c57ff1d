#include "cql_subset/syntax/clause.h"

struct target_syntax clause_parse_target(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    struct target_syntax target = {.column = parser_take_name(parser, "a column name")};
    if (parser_accept(parser, "[")) {
        target.element = expression_parse(grammar);
        parser_expect(parser, "]");
    } else if (parser_accept(parser, ".")) {
        target.field = parser_take_name(parser, "a field name");
    }
    return target;
}

static void parse_column_names(struct parser *parser, struct relation_syntax *relation) {
    parser_expect(parser, "(");
    do {
        const char **columns =
            parser_grow(parser, relation->columns, relation->column_count, sizeof(*columns));
        if (columns == NULL) {
            return;
        }
        columns[relation->column_count++] = parser_take_name(parser, "a column name");
        relation->columns = columns;
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

/* Which comparisons may follow, besides the six of order. */
enum {
    ALLOWS_IN = 1,
    ALLOWS_CONTAINS = 2,
    ALLOWS_INDEX_ONLY = 4,
};

static enum comparison parse_comparison(struct parser *parser, unsigned allowed) {
    for (enum comparison next = COMPARISON_EQUAL; next <= COMPARISON_NOT_EQUAL; next++) {
        if (parser_accept(parser, comparison_name(next))) {
            return next;
        }
    }

    if ((allowed & ALLOWS_IN) && parser_accept(parser, "in")) {
        return COMPARISON_IN;
    }
    if ((allowed & ALLOWS_CONTAINS) && parser_accept(parser, "contains")) {
        return parser_accept(parser, "key") ? COMPARISON_CONTAINS_KEY : COMPARISON_CONTAINS;
    }
    if ((allowed & ALLOWS_INDEX_ONLY) && parser_accept(parser, "like")) {
        return COMPARISON_LIKE;
    }
    if ((allowed & ALLOWS_INDEX_ONLY) && parser_accept(parser, "is")) {
        parser_expect(parser, "not");
        if (!parser_at(parser, "null")) {
            parser_fail_expected(parser, "NULL");
        }
        return COMPARISON_IS_NOT;
    }

    parser_fail_expected(parser, "a comparison such as =, < or IN");
    return COMPARISON_EQUAL;
}

static void parse_right_side(struct grammar *grammar, struct relation_syntax *relation,
                             unsigned allowed) {
    relation->comparison = parse_comparison(&grammar->parser, allowed);
    bool is_list = relation->comparison == COMPARISON_IN && !expression_is_marker_next(grammar);
    relation->value =
        is_list ? expression_parse_group(grammar, EXPRESSION_LIST) : expression_parse(grammar);
    if (!grammar->parser.failed && relation->comparison == COMPARISON_IN && !is_list &&
        relation->value->kind != EXPRESSION_MARKER) {
        parser_fail_expected(&grammar->parser, "just a marker, or values in parentheses, after IN");
    }
}

/* The values of a relation on several columns are all tuples, or all markers. */
static void check_tuples(struct parser *parser, const struct relation_syntax *relation) {
    bool is_list =
        relation->value->kind == EXPRESSION_LIST && relation->comparison == COMPARISON_IN;
    struct expression *const *values = is_list ? relation->value->items : &relation->value;
    size_t count = is_list ? relation->value->count : 1;
    for (size_t index = 0; index < count; index++) {
        enum expression_kind kind = values[index]->kind;
        if ((kind != EXPRESSION_TUPLE && kind != EXPRESSION_MARKER) || kind != values[0]->kind) {
            parser_fail_expected(parser, "tuples or markers to compare with several columns");
        }
    }
}

static bool is_column_tuple_next(const struct parser *parser) {
    struct token third = parser_peek(parser, 2);
    return token_is_name(parser_peek(parser, 1)) && (token_is(third, ",") || token_is(third, ")"));
}

static void parse_restriction(struct grammar *grammar, struct relation_syntax *relation) {
    struct parser *parser = &grammar->parser;
    if (parser_accept(parser, "token")) {
        relation->kind = RELATION_TOKEN;
        parse_column_names(parser, relation);
        parse_right_side(grammar, relation, 0);
    } else if (parser_at(parser, "(") && is_column_tuple_next(parser)) {
        relation->kind = RELATION_TUPLE;
        parse_column_names(parser, relation);
        parse_right_side(grammar, relation, ALLOWS_IN);
        if (!parser->failed) {
            check_tuples(parser, relation);
        }
    } else if (parser_accept(parser, "(")) {
        if (parser_enter(parser)) {
            parse_restriction(grammar, relation);
            parser_leave(parser);
        }
        parser_expect(parser, ")");
    } else if (parser_at(parser, "expr") && token_is(parser_peek(parser, 1), "(")) {
        grammar_refuse(grammar, "A custom index expression", "restrict the key columns instead");
    } else {
        relation->target = clause_parse_target(grammar);
        if (relation->target.field != NULL) {
            parser_fail_expected(parser, "a whole column; WHERE cannot restrict a field");
        }
        bool is_whole = relation->target.element == NULL;
        parse_right_side(grammar, relation,
                         is_whole ? ALLOWS_IN | ALLOWS_CONTAINS | ALLOWS_INDEX_ONLY : 0);
    }
}

static void parse_condition(struct grammar *grammar, struct relation_syntax *relation) {
    relation->target = clause_parse_target(grammar);
    bool is_whole = relation->target.element == NULL && relation->target.field == NULL;
    parse_right_side(grammar, relation, is_whole ? ALLOWS_IN | ALLOWS_CONTAINS : ALLOWS_IN);
}

static struct relation_list parse_relations(struct grammar *grammar,
                                            void (*parse)(struct grammar *grammar,
                                                          struct relation_syntax *relation)) {
    struct relation_list list = {0};
    do {
        list.items = parser_grow(&grammar->parser, list.items, list.count, sizeof(*list.items));
        if (list.items == NULL) {
            return (struct relation_list){0};
        }
        parse(grammar, &list.items[list.count++]);
    } while (parser_accept(&grammar->parser, "and"));
    return list;
}

struct relation_list clause_parse_where(struct grammar *grammar) {
    return parse_relations(grammar, parse_restriction);
}

struct relation_list clause_parse_conditions(struct grammar *grammar) {
    return parse_relations(grammar, parse_condition);
}

struct expression *clause_parse_integer(struct grammar *grammar) {
    if (grammar->parser.token.kind != TOKEN_INTEGER && !expression_is_marker_next(grammar)) {
        parser_fail_expected(&grammar->parser, "a whole number or a marker");
    }

    struct expression *integer = expression_parse(grammar);
    if (integer != NULL && integer->kind == EXPRESSION_OPERATION) {
        parser_fail_expected(&grammar->parser, "a whole number or a marker, without arithmetic");
    }
    return integer;
}

struct using_syntax clause_parse_using(struct grammar *grammar, bool allows_ttl) {
    struct parser *parser = &grammar->parser;
    struct using_syntax using = {0};
    if (!parser_accept(parser, "using")) {
        return using;
    }

    do {
        if (parser_accept(parser, "timestamp")) {
            using.timestamp = clause_parse_integer(grammar);
        } else if (allows_ttl && parser_accept(parser, "ttl")) {
            using.ttl = clause_parse_integer(grammar);
        } else {
            parser_fail_expected(parser, allows_ttl ? "TTL or TIMESTAMP" : "TIMESTAMP");
        }
    } while (allows_ttl && parser_accept(parser, "and"));
    return using;
}
