#include "cql_subset/syntax/ddl_items.h"

const char *ddl_check_name(struct parser *parser, const char *name) {
    if (strlen(name) > DDL_MAX_NAME_BYTES) {
        parser_fail(parser, CQL_INVALID, "The name '%.40s...' is too long: the limit is %d bytes",
                    name, DDL_MAX_NAME_BYTES);
    }
    return name;
}

void ddl_add_item(struct parser *parser, struct ddl_items *list, struct ddl_item item) {
    if (list->count == DDL_MAX_ITEMS) {
        parser_fail(parser, CQL_INVALID, "A statement may list at most %d columns or fields",
                    DDL_MAX_ITEMS);
    }

    struct ddl_item *items = parser_grow(parser, list->items, list->count, sizeof(item));
    if (items != NULL) {
        list->items = items;
        items[list->count++] = item;
    }
}

struct ddl_item ddl_take_item(struct parser *parser) {
    const char *name = parser_take_name(parser, "the name of a column or field");
    return (struct ddl_item){.name = ddl_check_name(parser, name)};
}

struct ddl_item ddl_take_column(struct parser *parser) {
    struct ddl_item column = ddl_take_item(parser);
    column.type = type_syntax_parse(parser);
    column.is_static = parser_accept(parser, "static");
    if (parser_at(parser, "masked")) {
        parser_fail(parser, CQL_INVALID, "stationdb does not support masking: remove MASKED WITH");
    }
    return column;
}

bool ddl_accept_separator(struct parser *parser) {
    bool has_comma = false;
    while (parser_accept(parser, ",")) {
        has_comma = true;
    }
    return has_comma && !parser_at(parser, ")");
}

void ddl_parse_renamings(struct parser *parser, struct ddl *ddl) {
    ddl->are_items_optional = parser_accept_if_exists(parser);
    do {
        struct ddl_item renaming = ddl_take_item(parser);
        parser_expect(parser, "to");
        renaming.new_name = ddl_take_item(parser).name;
        ddl_add_item(parser, &ddl->items, renaming);
    } while (parser_accept(parser, "and"));
}
