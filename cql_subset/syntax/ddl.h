/* The grammar of the statements that change the schema: CREATE, ALTER, DROP and TRUNCATE. */
#ifndef CQL_SUBSET_SYNTAX_DDL_H
#define CQL_SUBSET_SYNTAX_DDL_H

#include "cql_subset/syntax/properties.h"
#include "cql_subset/syntax/type.h"
#include "types/schema.h"

enum {
    DDL_MAX_ITEMS = 4096,       /* Of one list, and the columns of one table. */
    DDL_MAX_NAME_BYTES = 65535, /* The protocol can send none longer. */
};

/* A member of a list in a statement: a column, a field, a renaming and so on. */
struct ddl_item {
    const char *name;
    const char *new_name;
    struct type_syntax *type;
    bool is_static;
    bool descending;
    enum index_target target;
};

struct ddl_items {
    struct ddl_item *items;
    size_t count;
};

enum ddl_kind {
    DDL_CREATE_KEYSPACE,
    DDL_ALTER_KEYSPACE,
    DDL_DROP_KEYSPACE,
    DDL_CREATE_TABLE,
    DDL_ADD_COLUMNS,
    DDL_DROP_COLUMNS,
    DDL_RENAME_COLUMNS,
    DDL_ALTER_OPTIONS,
    DDL_ALTER_COLUMN_TYPE,
    DDL_DROP_TABLE,
    DDL_TRUNCATE_TABLE,
    DDL_CREATE_TYPE,
    DDL_ALTER_TYPE,
    DDL_DROP_TYPE,
    DDL_CREATE_INDEX,
    DDL_DROP_INDEX,
};

struct ddl {
    enum ddl_kind kind;
    struct qualified_name name; /* A keyspace's own is in `keyspace`. */
    bool is_optional;           /* IF EXISTS or IF NOT EXISTS, for what is named. */
    bool are_items_optional;    /* The same, for the items. */
    struct ddl_items items;
    struct properties properties;

    /* CREATE TABLE. */
    size_t primary_key_count;
    struct ddl_items partition_key;
    struct ddl_items clustering_key;
    struct ddl_items clustering_order;

    const char *index_name;  /* CREATE INDEX, where `name` is the table's. NULL to have one made. */
    const char *index_class; /* NULL for a plain index. */
    bool has_timestamp;      /* Dropping columns. */
    int64_t timestamp;
};

/* Whether the statement at the cursor is one of these. */
bool ddl_is_next(const struct parser *parser);

/* Lives in the parser's arena, and means nothing if the parser has failed. Finish the parser. */
const struct ddl *ddl_parse(struct parser *parser);

/* The first item with the name, or NULL. */
const struct ddl_item *ddl_find_item(struct ddl_items list, const char *name);

/* Such as "keys". Empty for a simple index. */
const char *index_target_name(enum index_target target);

#endif
