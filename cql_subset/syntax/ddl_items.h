/* The grammar of the lists of columns and fields, which tables, types and indexes share. */
#ifndef CQL_SUBSET_SYNTAX_DDL_ITEMS_H
#define CQL_SUBSET_SYNTAX_DDL_ITEMS_H

#include "cql_subset/syntax/ddl.h"

/* Fails the parser if the name is too long. Returns it. */
const char *ddl_check_name(struct parser *parser, const char *name);

void ddl_add_item(struct parser *parser, struct ddl_items *list, struct ddl_item item);

/* An item that is only a name. */
struct ddl_item ddl_take_item(struct parser *parser);

/* A name, a type, and perhaps STATIC. */
struct ddl_item ddl_take_column(struct parser *parser);

/* Takes any number of commas, and returns whether another definition follows them. */
bool ddl_accept_separator(struct parser *parser);

/* `a TO b AND c TO d`, after an optional IF EXISTS. */
void ddl_parse_renamings(struct parser *parser, struct ddl *ddl);

#endif
