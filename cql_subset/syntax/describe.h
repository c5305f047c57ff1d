/* The grammar of DESCRIBE. */
#ifndef CQL_SUBSET_SYNTAX_DESCRIBE_H
#define CQL_SUBSET_SYNTAX_DESCRIBE_H

#include "cql_subset/syntax/parser.h"

enum describe_kind {
    DESCRIBE_CLUSTER,
    DESCRIBE_SCHEMA,
    DESCRIBE_KEYSPACES,
    DESCRIBE_TABLES,
    DESCRIBE_TYPES,
    DESCRIBE_NOTHING, /* FUNCTIONS and AGGREGATES. */
    DESCRIBE_KEYSPACE,
    DESCRIBE_TABLE,
    DESCRIBE_INDEX,
    DESCRIBE_TYPE,
    DESCRIBE_LACKING, /* One view, function or aggregate. */
    DESCRIBE_ANY,     /* A bare name. */
};

struct describe {
    enum describe_kind kind;
    struct qualified_name name;
    bool has_statements;
    bool with_internals;
    bool is_only;        /* The keyspace without what is in it. */
    bool is_full;        /* The schema with the system keyspaces. */
    const char *lacking; /* The kind of a thing that cannot exist here. */
};

/* Whether the statement at the cursor is a DESCRIBE. */
bool describe_is_next(const struct parser *parser);

/* Lives in the parser's arena, and means nothing if the parser has failed. Finish the parser. */
const struct describe *describe_parse(struct parser *parser);

#endif
