#include "cql_subset/syntax/undrop.h"

#include "types/value_parse.h"

static uint64_t take_id(struct parser *parser) {
    struct constant constant;
    int64_t id = 0;
    if (parser->token.kind != TOKEN_INTEGER || !parser_accept_constant(parser, &constant) ||
        parser->failed ||
        !value_parse_integer((const char *)constant.text.data, 1, INT64_MAX, &id)) {
        parser_fail_expected(parser, "an id that `stationdb status` shows");
    }
    return (uint64_t)id;
}

const struct undrop_syntax *undrop_parse(struct parser *parser) {
    struct undrop_syntax *syntax = parser_allocate(parser, sizeof(*syntax));
    if (syntax == NULL) {
        return NULL;
    }

    syntax->source.keyspace = parser_take_name(parser, "a keyspace name");
    if (parser_accept(parser, ".")) {
        syntax->source.name = parser_take_name(parser, "a table name");
    }
    if (parser_accept(parser, "id")) {
        syntax->id = take_id(parser);
    }
    if (!parser_accept(parser, "as")) {
        return syntax;
    }

    if (syntax->source.name != NULL) {
        syntax->target = parser_take_qualified_name(parser, "a table name");
    } else {
        syntax->target.keyspace = parser_take_name(parser, "a keyspace name");
    }
    return syntax;
}
