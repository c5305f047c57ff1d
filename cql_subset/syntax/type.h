/* Types as they are written in CQL, before the names in them are looked up. */
#ifndef CQL_SUBSET_SYNTAX_TYPE_H
#define CQL_SUBSET_SYNTAX_TYPE_H

#include "cql_subset/syntax/parser.h"
#include "types/schema.h"

struct type_syntax {
    enum type_kind kind;
    bool is_frozen;  /* Inside frozen<>, at any depth, or a tuple. */
    bool is_varchar; /* Messages keep this spelling of text. */
    struct qualified_name user_type;
    struct type_syntax *parameters;
    size_t parameter_count;
    int32_t dimension; /* Of a vector, which frozen<> does not reach into. */
};

/* Lives in the parser's arena. NULL only if the parser has failed. */
struct type_syntax *type_syntax_parse(struct parser *parser);

/* The name of a user type, as in CREATE TYPE. */
struct qualified_name type_syntax_take_name(struct parser *parser);

/* Cassandra prints a user type with its keyspace, once it has looked the type up. */
void type_syntax_qualify(struct type_syntax *type, const char *keyspace);

#endif
