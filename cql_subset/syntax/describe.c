#include "cql_subset/syntax/describe.h"

bool describe_is_next(const struct parser *parser) {
    return parser_at(parser, "describe") || parser_at(parser, "desc");
}

static bool accept_plural(struct parser *parser, struct describe *describe) {
    static const struct {
        const char *word;
        enum describe_kind kind;
    } plurals[] = {
        {"cluster", DESCRIBE_CLUSTER},       {"keyspaces", DESCRIBE_KEYSPACES},
        {"tables", DESCRIBE_TABLES},         {"types", DESCRIBE_TYPES},
        {"functions", DESCRIBE_NOTHING},     {"aggregates", DESCRIBE_NOTHING},
        {"columnfamilies", DESCRIBE_TABLES},
    };

    for (size_t index = 0; index < ARRAY_LENGTH(plurals); index++) {
        if (!token_is(parser_peek(parser, 1), ".") && parser_accept(parser, plurals[index].word)) {
            describe->kind = plurals[index].kind;
            return true;
        }
    }
    return false;
}

static void parse_named(struct parser *parser, struct describe *describe) {
    static const struct {
        const char *word;
        enum describe_kind kind;
        const char *lacking;
    } kinds[] = {
        {"table", DESCRIBE_TABLE, NULL},
        {"columnfamily", DESCRIBE_TABLE, NULL},
        {"index", DESCRIBE_INDEX, NULL},
        {"type", DESCRIBE_TYPE, NULL},
        {"view", DESCRIBE_LACKING, "Materialized view"},
        {"function", DESCRIBE_LACKING, "User defined function"},
        {"aggregate", DESCRIBE_LACKING, "User defined aggregate"},
    };

    parser_accept(parser, "materialized");
    describe->kind = DESCRIBE_ANY;
    for (size_t index = 0; index < ARRAY_LENGTH(kinds) && describe->kind == DESCRIBE_ANY; index++) {
        if (token_is_name(parser_peek(parser, 1)) && parser_accept(parser, kinds[index].word)) {
            describe->kind = kinds[index].kind;
            describe->lacking = kinds[index].lacking;
        }
    }
    describe->name = parser_take_qualified_name(parser, "what to describe, such as TABLES");
}

static void parse_subject(struct parser *parser, struct describe *describe) {
    if (accept_plural(parser, describe)) {
        return;
    }

    describe->has_statements = true;
    describe->is_full = parser_accept(parser, "full");
    describe->is_only =
        token_is(parser_peek(parser, 1), "keyspace") && parser_accept(parser, "only");
    if (describe->is_full || parser_at(parser, "schema")) {
        parser_expect(parser, "schema");
        describe->kind = DESCRIBE_SCHEMA;
    } else if (parser_accept(parser, "keyspace")) {
        describe->kind = DESCRIBE_KEYSPACE;
        if (token_is_name(parser->token)) {
            describe->name.name = parser_take_name(parser, "a keyspace name");
        }
    } else {
        parse_named(parser, describe);
    }
}

const struct describe *describe_parse(struct parser *parser) {
    struct describe *describe = parser_allocate(parser, sizeof(*describe));
    if (describe == NULL) {
        return NULL;
    }

    parser_advance(parser);
    parse_subject(parser, describe);
    describe->with_internals = parser_accept(parser, "with");
    if (describe->with_internals) {
        parser_expect(parser, "internals");
    }
    return describe;
}
