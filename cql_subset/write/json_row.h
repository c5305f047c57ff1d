/* INSERT JSON, which is compiled as an INSERT that lists every column. */
#ifndef CQL_SUBSET_WRITE_JSON_ROW_H
#define CQL_SUBSET_WRITE_JSON_ROW_H

#include "cql_subset/expression/term.h"

/* Gives the statement its changes, which lie in the compiler's arena. */
bool json_row_compile(struct compiler *compiler, struct write_syntax *syntax);

/* For a marker that `holds_row`: fills in the values of its columns. */
bool json_row_bind(struct execution *execution, const struct marker *marker, struct wire_value json,
                   struct wire_value *values);

#endif
