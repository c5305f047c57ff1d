/* Storage-attached indexes (SAI): their options, and which relations one answers. */
#ifndef CQL_SUBSET_SCHEMA_ATTACHED_INDEX_H
#define CQL_SUBSET_SCHEMA_ATTACHED_INDEX_H

#include "cql_subset/schema/ddl_run.h"

/* Refuses a class other than SAI's, and options that it does not know. */
bool attached_index_check_class(const struct ddl *ddl, struct cql_error *error);

/* Checks the options and the column's type for an index that is not in the table yet. */
bool attached_index_check(const struct table *table, const struct table_index *index,
                          struct ddl_run *run);

/* Whether one on the column answers `<` and `>`. */
bool attached_index_has_order(const struct column *column);

/* How it compares text, as bits of `enum text_folding`. */
unsigned attached_index_folding(const struct table_index *index);

#endif
