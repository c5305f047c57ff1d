/* What the ddl_ files share. Each has the parser of some statements, beside what applies them. */
#ifndef CQL_SUBSET_SCHEMA_DDL_RUN_H
#define CQL_SUBSET_SCHEMA_DDL_RUN_H

#include "cql_subset/schema/ddl.h"
#include "cql_subset/syntax/properties.h"
#include "cql_subset/syntax/type.h"

enum {
    DDL_MAX_ITEMS = 4096, /* Of one list, and the columns of one table. */
    DDL_MAX_NAME_BYTES = 255,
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

/* One statement being applied. It is unchanged until a ddl_put_ function succeeds. */
struct ddl_run {
    struct ddl_call *call;
    const char *keyspace_name;
    const struct keyspace *keyspace; /* NULL if there is none of that name. */
    struct arena *arena;
    struct cql_error *error;
    enum ddl_outcome outcome;
};

struct ddl {
    bool (*apply)(const struct ddl *ddl, struct ddl_run *run);
    struct qualified_name name; /* A keyspace's own is in `keyspace`. */
    bool is_optional;           /* IF EXISTS or IF NOT EXISTS, for what is named. */
    bool are_items_optional;    /* The same, for the items. */
    bool creates_keyspace;
    struct ddl_items items;
    struct properties properties;

    /* CREATE TABLE. */
    size_t primary_key_count;
    struct ddl_items partition_key;
    struct ddl_items clustering_key;
    struct ddl_items clustering_order;

    const char *index_name; /* CREATE INDEX, where `name` is the table's. NULL to have one made. */
    bool has_timestamp;     /* Dropping columns. */
    int64_t timestamp;
};

/* Each starts after the words that name its statement. */
void ddl_parse_create_keyspace(struct parser *parser, struct ddl *ddl);
void ddl_parse_alter_keyspace(struct parser *parser, struct ddl *ddl);
void ddl_parse_drop_keyspace(struct parser *parser, struct ddl *ddl);
void ddl_parse_create_table(struct parser *parser, struct ddl *ddl);
void ddl_parse_alter_table(struct parser *parser, struct ddl *ddl);
void ddl_parse_drop_table(struct parser *parser, struct ddl *ddl);
void ddl_parse_truncate(struct parser *parser, struct ddl *ddl);
void ddl_parse_create_type(struct parser *parser, struct ddl *ddl);
void ddl_parse_alter_type(struct parser *parser, struct ddl *ddl);
void ddl_parse_drop_type(struct parser *parser, struct ddl *ddl);
void ddl_parse_create_index(struct parser *parser, struct ddl *ddl);
void ddl_parse_drop_index(struct parser *parser, struct ddl *ddl);

/* Parsing */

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

/* The first item with the name, or NULL. */
const struct ddl_item *ddl_find_item(struct ddl_items list, const char *name);

/* Applying */

/* Whether the name is letters, digits and underscores. */
bool ddl_is_plain_name(const char *name);

/* Fails unless `run->keyspace` exists. */
bool ddl_check_keyspace(struct ddl_run *run);

/* The table that the statement names, or NULL. */
const struct table *ddl_find_table(const struct ddl *ddl, const struct ddl_run *run);

/* The answer for a table that is not there: nothing, under IF EXISTS, or else the error. */
bool ddl_lack_table(const struct ddl *ddl, struct ddl_run *run);

/* A copy of an array with room for `extra_count` more, or NULL with the error set. */
void *ddl_copy_array(struct ddl_run *run, const void *items, size_t count, size_t extra_count,
                     size_t item_bytes);

/* A regular or static column, without its id. */
bool ddl_resolve_column(const struct ddl_item *item, struct ddl_run *run, struct column *column);

/* The checks that every table must pass, new or changed. */
bool ddl_check_table(const struct table *draft, struct ddl_run *run);

/* Refuses a static column in a table without clustering columns. */
bool ddl_check_static(const struct table *draft, const struct column *column,
                      struct cql_error *error);

/* Fills in a table from CREATE TABLE, except for its ids. It reads nothing of `run->call`. */
bool ddl_draft_table(const struct ddl *ddl, struct ddl_run *run, struct table *draft);

/*
 * Puts a keyspace in force in the place of `run->keyspace`, and releases it. NULL, which is how
 * the functions of schema.h fail, gives the error for lack of memory unless the keyspace is
 * dropped.
 */
bool ddl_put_keyspace(struct ddl_run *run, const struct keyspace *keyspace,
                      enum schema_change_kind kind, enum schema_change_target target,
                      const char *name);

/* Creates or updates a table, unless it is just as the draft says. */
bool ddl_put_table(struct ddl_run *run, const struct table *draft);

#endif
