/* The grammar of terms and selectors, for the grammar of statements. */
#ifndef CQL_SUBSET_SYNTAX_EXPRESSION_H
#define CQL_SUBSET_SYNTAX_EXPRESSION_H

#include "cql_subset/syntax/tree.h"

struct grammar {
    struct parser parser;
    size_t marker_count;
    const char *objection; /* As in a statement's syntax. */
    bool in_selector;      /* Where a bare name is a column. */
};

/* Each gives NULL only if the parser has failed. */
struct expression *expression_parse(struct grammar *grammar);

/* The same, without operators. */
struct expression *expression_parse_simple(struct grammar *grammar);
struct expression *expression_create(struct grammar *grammar, enum expression_kind kind);

/* `(a, b)`, perhaps empty, as an expression of this kind. */
struct expression *expression_parse_group(struct grammar *grammar, enum expression_kind kind);

/* Selectors with commas between them, as the items of a list. */
struct expression *expression_parse_selectors(struct grammar *grammar);

bool expression_is_marker_next(const struct grammar *grammar);

/* Whether the token at `distance` is a name that starts no function call. */
bool expression_is_column_at(const struct grammar *grammar, unsigned distance);

/* Fails with Invalid for something that Cassandra has and stationdb leaves out. */
void grammar_refuse(struct grammar *grammar, const char *feature, const char *remedy);

#endif
