/* The `name = value` pairs after WITH. They live in the parser's arena. */
#ifndef CQL_SUBSET_SYNTAX_PROPERTIES_H
#define CQL_SUBSET_SYNTAX_PROPERTIES_H

#include "cql_subset/syntax/parser.h"
#include "types/identifier.h"

/* A list of these is a statement's properties, or the entries of a map that is one's value. */
struct properties {
    struct property *items;
    size_t count;
};

struct property {
    const char *name;
    const char *text; /* Any constant, as text. NULL for a map. */
    struct properties entries;
};

/* Adds one `name = value` to the list. */
void properties_parse_one(struct parser *parser, struct properties *properties);

/* One or more, with AND between them. */
void properties_parse(struct parser *parser, struct properties *properties);

const struct property *properties_find(struct properties properties, const char *name);

/* The text of a map's entry, or `fallback`. */
const char *properties_text(struct properties entries, const char *name, const char *fallback);

/* Whether the word is one of `words`, which have ", " between them. */
bool properties_is_one_of(const char *word, const char *words);

/* The same, in any case. */
bool properties_is_keyword(const char *word, const char *words);

/* The names that are not `known`, with ", " between them. Empty if there are none. */
struct short_text properties_unknown_names(struct properties properties,
                                           bool (*known)(const char *name, const void *context),
                                           const void *context);

/* A `known` whose context is words, as for properties_is_one_of. */
bool properties_is_listed(const char *name, const void *words);

/* These fail with Cassandra's syntax errors. */
bool property_check_map(const struct property *property, struct cql_error *error);
bool property_check_text(const struct property *property, struct cql_error *error);
bool property_to_boolean(const struct property *property, bool *value_out, struct cql_error *error);

#endif
