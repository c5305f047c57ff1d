/* The schema as CQL text, laid out as Cassandra lays it out. */
#ifndef CQL_SUBSET_SCHEMA_TEXT_H
#define CQL_SUBSET_SCHEMA_TEXT_H

#include "types/schema.h"

#define STRATEGY_PACKAGE "org.apache.cassandra.locator."

void schema_text_keyspace(struct buffer *text, const struct keyspace *keyspace);
void schema_text_type(struct buffer *text, const struct type *type);
void schema_text_index(struct buffer *text, const struct table *table,
                       const struct table_index *index);

/* The internals are the table's id, and statements that drop its dropped columns again. */
void schema_text_table(struct buffer *text, const struct table *table, bool with_internals);

/* A comment, since no statement can make one. */
void schema_text_virtual_table(struct buffer *text, const struct table *table);

/* Such as `keys(tags)`. */
void schema_text_index_target(struct buffer *text, const struct table_index *index);

#endif
