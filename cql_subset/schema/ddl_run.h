/* What the ddl_ files share while they apply a statement. */
#ifndef CQL_SUBSET_SCHEMA_DDL_RUN_H
#define CQL_SUBSET_SCHEMA_DDL_RUN_H

#include "cql_subset/schema/ddl.h"
#include "cql_subset/schema/options.h"
#include "cql_subset/schema/type_resolve.h"

/* One statement being applied. It is unchanged until a ddl_put_ function succeeds. */
struct ddl_run {
    struct ddl_call *call;
    const char *keyspace_name;
    const struct keyspace *keyspace; /* NULL if there is none of that name. */
    struct arena *arena;
    struct cql_error *error;
    enum ddl_outcome outcome;
};

/* One for each kind of statement. */
typedef bool ddl_applier(const struct ddl *ddl, struct ddl_run *run);

ddl_applier ddl_create_keyspace;
ddl_applier ddl_alter_keyspace;
ddl_applier ddl_drop_keyspace;
ddl_applier ddl_create_table;
ddl_applier ddl_add_columns;
ddl_applier ddl_drop_columns;
ddl_applier ddl_rename_columns;
ddl_applier ddl_alter_options;
ddl_applier ddl_alter_column_type;
ddl_applier ddl_drop_table;
ddl_applier ddl_truncate_table;
ddl_applier ddl_create_type;
ddl_applier ddl_alter_type;
ddl_applier ddl_drop_type;
ddl_applier ddl_create_index;
ddl_applier ddl_drop_index;

/* Whether the name is letters, digits and underscores. */
bool ddl_is_plain_name(const char *name);

/* Whether a new one may have this name. */
bool ddl_check_keyspace_name(const char *name, struct ddl_run *run);
bool ddl_check_table_name(const struct table *draft, struct cql_error *error);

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
