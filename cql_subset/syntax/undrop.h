/* STATIONDB UNDROP keyspace [ID number] [AS keyspace], or the same with keyspace.table for both. */
#ifndef CQL_SUBSET_SYNTAX_UNDROP_H
#define CQL_SUBSET_SYNTAX_UNDROP_H

#include "cql_subset/syntax/parser.h"

struct undrop_syntax {
    struct qualified_name source; /* The table's name is NULL for a whole keyspace. */
    uint64_t id;                  /* 0 if it is not given. */
    struct qualified_name target; /* Each part is NULL if it is not given. */
};

/* Parses what follows UNDROP. The result lives in the parser's arena. */
const struct undrop_syntax *undrop_parse(struct parser *parser);

#endif
