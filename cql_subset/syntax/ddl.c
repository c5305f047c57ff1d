#include "cql_subset/syntax/ddl.h"

#include "cql_subset/syntax/ddl_items.h"
#include "cql_subset/syntax/ddl_table.h"

/* Keyspaces */

static void parse_name_and_properties(struct parser *parser, struct ddl *ddl) {
    ddl->name.keyspace = parser_take_name(parser, "a keyspace name");
    parser_expect(parser, "with");
    properties_parse(parser, &ddl->properties);
}

static void parse_create_keyspace(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_CREATE_KEYSPACE;
    ddl->is_optional = parser_accept_if_not_exists(parser);
    parse_name_and_properties(parser, ddl);
}

static void parse_alter_keyspace(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_ALTER_KEYSPACE;
    ddl->is_optional = parser_accept_if_exists(parser);
    parse_name_and_properties(parser, ddl);
}

static void parse_drop_keyspace(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_DROP_KEYSPACE;
    ddl->is_optional = parser_accept_if_exists(parser);
    ddl->name.keyspace = parser_take_name(parser, "a keyspace name");
}

/* Types */

static void parse_field(struct parser *parser, struct ddl *ddl) {
    struct ddl_item field = ddl_take_item(parser);
    field.type = type_syntax_parse(parser);
    ddl_add_item(parser, &ddl->items, field);
}

static void parse_create_type(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_CREATE_TYPE;
    ddl->is_optional = parser_accept_if_not_exists(parser);
    ddl->name = type_syntax_take_name(parser);
    ddl_check_name(parser, ddl->name.name);

    parser_expect(parser, "(");
    do {
        parse_field(parser, ddl);
    } while (ddl_accept_separator(parser));
    parser_expect(parser, ")");
}

static void parse_alter_type(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_ALTER_TYPE;
    ddl->is_optional = parser_accept_if_exists(parser);
    ddl->name = type_syntax_take_name(parser);
    if (parser_accept(parser, "add")) {
        ddl->are_items_optional = parser_accept_if_not_exists(parser);
        parse_field(parser, ddl);
    } else if (parser_accept(parser, "rename")) {
        ddl_parse_renamings(parser, ddl);
    } else if (parser_accept(parser, "alter")) {
        ddl_take_item(parser);
        parser_expect(parser, "type");
        type_syntax_parse(parser);
    } else {
        parser_fail_expected(parser, "ADD or RENAME");
    }
}

static void parse_drop_type(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_DROP_TYPE;
    ddl->is_optional = parser_accept_if_exists(parser);
    ddl->name = type_syntax_take_name(parser);
}

/* Indexes */

#define PLAIN_INDEX_CLASS "legacy_local_table"

const char *index_target_name(enum index_target target) {
    static const char *const functions[] = {"", "values", "keys", "entries", "full"};
    return functions[target];
}

static struct ddl_item take_target(struct parser *parser) {
    for (int target = INDEX_TARGET_VALUES; target <= INDEX_TARGET_FULL; target++) {
        if (token_is(parser_peek(parser, 1), "(") &&
            parser_accept(parser, index_target_name(target))) {
            parser_expect(parser, "(");
            struct ddl_item item = ddl_take_item(parser);
            item.target = target;
            parser_expect(parser, ")");
            return item;
        }
    }
    return ddl_take_item(parser);
}

static const char *take_index_class(struct parser *parser) {
    struct constant class_name;
    if (parser->token.kind != TOKEN_STRING || !parser_accept_constant(parser, &class_name)) {
        parser_fail_expected(parser, "the kind of index, as a string");
        return NULL;
    }
    return (const char *)class_name.text.data;
}

static void parse_create_index(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_CREATE_INDEX;
    ddl->is_optional = parser_accept_if_not_exists(parser);
    if (!parser_at(parser, "on")) {
        ddl->index_name = ddl_check_name(parser, parser_take_name(parser, "an index name, or ON"));
    }
    parser_expect(parser, "on");
    ddl->name = parser_take_qualified_name(parser, "a table name");

    parser_expect(parser, "(");
    for (bool has_more = !parser_at(parser, ")"); has_more; has_more = parser_accept(parser, ",")) {
        ddl_add_item(parser, &ddl->items, take_target(parser));
    }
    parser_expect(parser, ")");

    const char *class_name = parser_accept(parser, "using") ? take_index_class(parser) : NULL;
    if (class_name != NULL && !identifier_matches(bytes_of_text(class_name), PLAIN_INDEX_CLASS)) {
        ddl->index_class = class_name;
    }
    if (parser_accept(parser, "with")) {
        properties_parse(parser, &ddl->properties);
    }
}

static void parse_create_custom_index(struct parser *parser, struct ddl *ddl) {
    parser_expect(parser, "index");
    ddl->index_class = PLAIN_INDEX_CLASS; /* Which is no class, and is refused as such. */
    parse_create_index(parser, ddl);
}

static void parse_drop_index(struct parser *parser, struct ddl *ddl) {
    ddl->kind = DDL_DROP_INDEX;
    ddl->is_optional = parser_accept_if_exists(parser);
    ddl->name = parser_take_qualified_name(parser, "an index name");
}

/* Any of them */

static const struct {
    const char *verb;
    const char *noun;
    void (*parse)(struct parser *parser, struct ddl *ddl);
} statements[] = {
    {"create", "keyspace", parse_create_keyspace},
    {"alter", "keyspace", parse_alter_keyspace},
    {"drop", "keyspace", parse_drop_keyspace},
    {"create", "table", ddl_parse_create_table},
    {"alter", "table", ddl_parse_alter_table},
    {"drop", "table", ddl_parse_drop_table},
    {"create", "columnfamily", ddl_parse_create_table},
    {"alter", "columnfamily", ddl_parse_alter_table},
    {"drop", "columnfamily", ddl_parse_drop_table},
    {"create", "type", parse_create_type},
    {"alter", "type", parse_alter_type},
    {"drop", "type", parse_drop_type},
    {"create", "index", parse_create_index},
    {"create", "custom", parse_create_custom_index},
    {"drop", "index", parse_drop_index},
};

static const struct {
    const char *noun;
    const char *refusal;
} unsupported[] = {
    {"materialized", "materialized views: write to a second table in the same batch"},
    {"function", "user-defined functions: compute in the application"},
    {"aggregate", "user-defined aggregates: compute in the application"},
    {"or", "user-defined functions or aggregates: compute in the application"},
    {"trigger", "triggers: make the extra writes in the same batch"},
    {"role", "role statements"},
    {"user", "role statements"},
    {"identity", "role statements"},
};

bool ddl_is_next(const struct parser *parser) {
    return parser_at(parser, "create") || parser_at(parser, "alter") || parser_at(parser, "drop") ||
           parser_at(parser, "truncate");
}

static void parse_statement(struct parser *parser, struct ddl *ddl) {
    struct token verb = parser->token;
    parser_advance(parser);
    if (token_is(verb, "truncate")) {
        ddl_parse_truncate(parser, ddl);
        return;
    }

    for (size_t index = 0; index < ARRAY_LENGTH(statements); index++) {
        if (token_is(verb, statements[index].verb) &&
            parser_accept(parser, statements[index].noun)) {
            statements[index].parse(parser, ddl);
            return;
        }
    }

    for (size_t index = 0; index < ARRAY_LENGTH(unsupported); index++) {
        if (parser_at(parser, unsupported[index].noun)) {
            parser_fail(parser, CQL_INVALID, "stationdb does not support %s",
                        unsupported[index].refusal);
        }
    }
    parser_fail_expected(parser, "KEYSPACE, TABLE, TYPE or INDEX");
}

const struct ddl *ddl_parse(struct parser *parser) {
    struct ddl *ddl = parser_allocate(parser, sizeof(*ddl));
    if (ddl != NULL) {
        parse_statement(parser, ddl);
    }
    return ddl;
}

const struct ddl_item *ddl_find_item(struct ddl_items list, const char *name) {
    for (size_t index = 0; index < list.count; index++) {
        if (strcmp(list.items[index].name, name) == 0) {
            return &list.items[index];
        }
    }
    return NULL;
}
