#include "cql_subset/syntax/ddl_table.h"

#include "cql_subset/syntax/ddl_items.h"
#include "cql_subset/syntax/literal.h"

static void parse_primary_key(struct parser *parser, struct ddl *ddl) {
    parser_expect(parser, "(");
    bool is_composite = parser_accept(parser, "(");
    do {
        ddl_add_item(parser, &ddl->partition_key, ddl_take_item(parser));
    } while (is_composite && parser_accept(parser, ","));
    if (is_composite) {
        parser_expect(parser, ")");
    }

    while (parser_accept(parser, ",")) {
        ddl_add_item(parser, &ddl->clustering_key, ddl_take_item(parser));
    }
    parser_expect(parser, ")");
}

static bool accept_primary_key(struct parser *parser, struct ddl *ddl) {
    if (!parser_accept(parser, "primary")) {
        return false;
    }

    parser_expect(parser, "key");
    ddl->primary_key_count++;
    return true;
}

static void parse_definition(struct parser *parser, struct ddl *ddl) {
    if (accept_primary_key(parser, ddl)) {
        parse_primary_key(parser, ddl);
        return;
    }

    struct ddl_item column = ddl_take_column(parser);
    ddl_add_item(parser, &ddl->items, column);
    if (accept_primary_key(parser, ddl)) {
        ddl_add_item(parser, &ddl->partition_key, column);
    }
}

static void parse_clustering_order(struct parser *parser, struct ddl *ddl) {
    parser_expect(parser, "order");
    parser_expect(parser, "by");
    parser_expect(parser, "(");
    do {
        struct ddl_item item = ddl_take_item(parser);
        item.descending = parser_accept(parser, "desc");
        if (!item.descending && !parser_accept(parser, "asc")) {
            parser_fail_expected(parser, "ASC or DESC");
        }

        if (ddl_find_item(ddl->clustering_order, item.name) != NULL) {
            parser_fail(parser, CQL_INVALID,
                        "Duplicate column '%s' in CLUSTERING ORDER BY clause for table '%s'",
                        item.name, ddl->name.name);
        }
        ddl_add_item(parser, &ddl->clustering_order, item);
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

static void parse_table_property(struct parser *parser, struct ddl *ddl) {
    if (parser_accept(parser, "clustering")) {
        parse_clustering_order(parser, ddl);
    } else if (parser_at(parser, "compact")) {
        parser_fail(parser, CQL_INVALID, "stationdb does not support COMPACT STORAGE: remove it");
    } else {
        properties_parse_one(parser, &ddl->properties);
    }
}

void ddl_parse_create_table(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_CREATE_TABLE;
    ddl->is_optional = parser_accept_if_not_exists(parser);
    ddl->name = parser_take_qualified_name(parser, "a table name");

    parser_expect(parser, "(");
    do {
        parse_definition(parser, ddl);
    } while (ddl_accept_separator(parser));
    parser_expect(parser, ")");

    for (bool has_more = parser_accept(parser, "with"); has_more;
         has_more = parser_accept(parser, "and")) {
        parse_table_property(parser, ddl);
    }
}

void ddl_parse_drop_table(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_DROP_TABLE;
    ddl->is_optional = parser_accept_if_exists(parser);
    ddl->name = parser_take_qualified_name(parser, "a table name");
}

void ddl_parse_truncate(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_TRUNCATE_TABLE;
    if (!parser_accept(parser, "table")) {
        parser_accept(parser, "columnfamily");
    }
    ddl->name = parser_take_qualified_name(parser, "a table name");
}

/* One item, or several in parentheses. */
static void parse_items(struct parser *parser, struct ddl *ddl,
                        struct ddl_item (*take)(struct parser *parser)) {
    bool is_list = parser_accept(parser, "(");
    do {
        ddl_add_item(parser, &ddl->items, take(parser));
    } while (is_list && parser_accept(parser, ","));
    if (is_list) {
        parser_expect(parser, ")");
    }
}

static void parse_drop(struct parser *parser, struct ddl *ddl) {
    if (parser_at(parser, "compact") && token_is(parser_peek(parser, 1), "storage")) {
        parser_fail(parser, CQL_INVALID,
                    "DROP COMPACT STORAGE is disabled: stationdb has no such tables");
    }

    ddl->are_items_optional = parser_accept_if_exists(parser);
    parse_items(parser, ddl, ddl_take_item);
    ddl->has_timestamp = parser_accept(parser, "using");
    if (!ddl->has_timestamp) {
        return;
    }

    parser_expect(parser, "timestamp");
    struct constant constant;
    if (parser->token.kind != TOKEN_INTEGER || !parser_accept_constant(parser, &constant) ||
        !value_parse_integer((const char *)constant.text.data, INT64_MIN, INT64_MAX,
                             &ddl->timestamp)) {
        parser_fail_expected(parser, "a timestamp in microseconds");
    }
}

static void parse_alter_column(struct parser *parser) {
    parser_accept_if_exists(parser);
    ddl_take_item(parser);
    if (parser_at(parser, "masked") || parser_at(parser, "drop")) {
        parser_fail(parser, CQL_INVALID, "stationdb does not support masking");
    }
    parser_expect(parser, "type");
    type_syntax_parse(parser);
}

void ddl_parse_alter_table(struct parser *parser, struct ddl *ddl) {
    ddl->is_optional = parser_accept_if_exists(parser);
    ddl->name = parser_take_qualified_name(parser, "a table name");
    if (parser_accept(parser, "add")) {
        ddl->kind = DDL_ADD_COLUMNS;
        ddl->are_items_optional = parser_accept_if_not_exists(parser);
        parse_items(parser, ddl, ddl_take_column);
    } else if (parser_accept(parser, "drop")) {
        ddl->kind = DDL_DROP_COLUMNS;
        parse_drop(parser, ddl);
    } else if (parser_accept(parser, "rename")) {
        ddl->kind = DDL_RENAME_COLUMNS;
        ddl_parse_renamings(parser, ddl);
    } else if (parser_accept(parser, "with")) {
        ddl->kind = DDL_ALTER_OPTIONS;
        properties_parse(parser, &ddl->properties);
    } else if (parser_accept(parser, "alter")) {
        ddl->kind = DDL_ALTER_COLUMN_TYPE;
        parse_alter_column(parser);
    } else {
        parser_fail_expected(parser, "ADD, DROP, RENAME or WITH");
    }
}
