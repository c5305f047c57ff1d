/* One table, as a server describes it, and the CQL that names it and its columns. */
#ifndef TOOLS_COMMON_TABLE_DEFINITION_H
#define TOOLS_COMMON_TABLE_DEFINITION_H

#include "client/cluster.h"
#include "client/columns.h"

enum {
    PLAIN_NAME_BYTES = 224
};

struct table_name {
    char keyspace[PLAIN_NAME_BYTES];
    char table[PLAIN_NAME_BYTES]; /* Empty if only a keyspace was named. */
};

/* Takes KEYSPACE or KEYSPACE.TABLE. As in CQL, a name keeps its case only in double quotes. */
bool table_name_parse(const char *text, struct table_name *name_out);

/* With its keyspace, as CQL writes it. */
void table_name_append(struct buffer *text, const struct table_name *name);
struct short_text table_name_text(const struct table_name *name);

/* Start with zeros. All that it points to is in its arena. */
struct table_definition {
    struct arena arena;
    struct table_name name;
    struct typed_columns columns; /* The partition key, the clustering key, statics, the rest. */
    size_t partition_count;
    size_t key_count;
    size_t static_count;
    bool has_counters;
};

/* STATUS_NOT_FOUND if there is no such table. It reads none of the table's rows. */
enum status table_definition_read(struct cluster *cluster, const struct table_name *name,
                                  struct table_definition *table, struct error *error);

static inline bool table_is_static(const struct table_definition *table, size_t column) {
    return column >= table->key_count && column < table->key_count + table->static_count;
}

enum status keyspace_exists(struct cluster *cluster, const char *plain_name, bool *exists_out,
                            struct error *error);

/* These append statements about the listed columns, which start with those of the key. */

/* With a marker for each. */
void table_append_insert(struct buffer *text, const struct table_definition *table,
                         const size_t *columns, size_t count);

/* Adds to the counters. Their markers come before those of the key. */
void table_append_addition(struct buffer *text, const struct table_definition *table,
                           const size_t *columns, size_t count);

/* Selects the columns after the key, with a marker for each of the key's. */
void table_append_lookup(struct buffer *text, const struct table_definition *table,
                         const size_t *columns, size_t count);

/* " WHERE a = ? AND b = ?", for the table's first `count` columns. */
void table_append_condition(struct buffer *text, const struct table_definition *table,
                            size_t count);

#endif
