/* What reading the options of a keyspace and of a table share. */
#ifndef CQL_SUBSET_SCHEMA_OPTIONS_H
#define CQL_SUBSET_SCHEMA_OPTIONS_H

#include "cql_subset/syntax/properties.h"

#define cql_misconfigured(error, ...) cql_fail((error), CQL_CONFIG_ERROR, __VA_ARGS__)

/* Whether all of the text is one number. */
bool properties_parse_real(const char *text, double *number_out);

/* A Java class's name, with `package` put in front unless it has one. */
struct short_text properties_class_name(const char *package, const char *name);

/* Builds a map<text, text> in a buffer that starts empty. A later key replaces an earlier one. */
void text_map_put(struct buffer *map, const char *key, const char *text);
void text_map_put_all(struct buffer *map, struct properties entries);

/* Moves the map into the arena as a value, and frees the buffer. */
bool text_map_finish(struct buffer *map, struct arena *arena, struct bytes *value_out,
                     struct cql_error *error);

/* The text under a key of such a value, or else bytes whose data is NULL. */
struct bytes text_map_find(struct bytes map, const char *key);

#endif
