/* The tables of a keyspace, as far as copying needs to know them, from system_schema. */
#ifndef TOOLS_COPY_TABLE_H
#define TOOLS_COPY_TABLE_H

#include "base/arena.h"
#include "client/cluster.h"

/* In the order in which a table lists its columns. */
enum column_role {
    ROLE_PARTITION,
    ROLE_CLUSTERING,
    ROLE_STATIC,
    ROLE_REGULAR,
};

/* How a value is divided into cells, each of which has its own write time and TTL. */
enum column_form {
    FORM_SINGLE,
    FORM_COUNTER,
    FORM_LIST,
    FORM_SET,
    FORM_MAP,
    FORM_FIELDS, /* A user type that is not frozen. */
};

/* Names are as CQL writes them, quoted if need be. */
struct copy_type {
    const char *name;
    const char **fields;
    size_t field_count;
    struct bytes definition; /* Equal for equal types. */
};

struct copy_column {
    const char *name;
    const char *type;
    enum column_role role;
    int64_t position; /* Within a key. */
    enum column_form form;
    const struct copy_type *user_type; /* Of FORM_FIELDS. */
};

struct copy_table {
    const char *plain_name;
    const char *name; /* With its keyspace. */
    struct bytes id;

    struct copy_column *columns;
    size_t column_count;
    size_t partition_count;
    size_t key_count;
    bool has_counters;
    bool has_lists;
};

/* Start with zeros. All that it points to is in its arena. */
struct copy_keyspace {
    struct arena arena;
    struct copy_type *types;
    size_t type_count;
    struct copy_table *tables; /* By name. */
    size_t table_count;
};

/* The names are plain. A keyspace that does not exist has no tables. */
enum status copy_keyspace_read(struct cluster *cluster, const char *name,
                               struct copy_keyspace *keyspace, struct error *error);

/* Or NULL. */
const struct copy_table *copy_keyspace_find(const struct copy_keyspace *keyspace,
                                            const char *plain_name);

/* STATUS_INVALID, with the difference, unless the target can hold the table's values as they are.
 */
enum status copy_table_check_fit(const struct copy_keyspace *source, const struct copy_table *table,
                                 const struct copy_keyspace *target, struct error *error);

/* Appends the first `count` columns, each followed by `suffix`, with `separator` between them. */
void copy_table_append_names(struct buffer *text, const struct copy_table *table, size_t count,
                             const char *suffix, const char *separator);

#endif
