/* The grammar of the DDL about tables. Each starts after the words that name its statement. */
#ifndef CQL_SUBSET_SYNTAX_DDL_TABLE_H
#define CQL_SUBSET_SYNTAX_DDL_TABLE_H

#include "cql_subset/syntax/ddl.h"

void ddl_parse_create_table(struct parser *parser, struct ddl *ddl);
void ddl_parse_alter_table(struct parser *parser, struct ddl *ddl);
void ddl_parse_drop_table(struct parser *parser, struct ddl *ddl);
void ddl_parse_truncate(struct parser *parser, struct ddl *ddl);

#endif
