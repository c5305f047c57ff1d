/* The grammar of the clauses that several statements share. */
#ifndef CQL_SUBSET_SYNTAX_CLAUSE_H
#define CQL_SUBSET_SYNTAX_CLAUSE_H

#include "cql_subset/syntax/expression.h"

struct target_syntax clause_parse_target(struct grammar *grammar);

/* What follows the word WHERE, or the word IF. */
struct relation_list clause_parse_where(struct grammar *grammar);
struct relation_list clause_parse_conditions(struct grammar *grammar);

/* A whole number or a marker, as for LIMIT. */
struct expression *clause_parse_integer(struct grammar *grammar);

/* An optional USING clause. */
struct using_syntax clause_parse_using(struct grammar *grammar, bool allows_ttl);

#endif
