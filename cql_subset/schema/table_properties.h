/*
 * Checks a table's options as Cassandra does, and puts them in the form that Cassandra shows.
 * Storage obeys default_time_to_live, gc_grace_seconds and the time window; the rest are only kept.
 */
#ifndef CQL_SUBSET_SCHEMA_TABLE_PROPERTIES_H
#define CQL_SUBSET_SCHEMA_TABLE_PROPERTIES_H

#include "cql_subset/schema/options.h"
#include "types/schema.h"

/* Sets the options that are given, with values in the arena. `id` is left to the caller. */
bool table_properties_apply(struct properties properties, struct table *draft, struct arena *arena,
                            struct cql_error *error);

/* What Cassandra checks before it looks for the table: each value's form, but not its range. */
bool table_properties_check_forms(struct properties properties, struct arena *arena,
                                  struct cql_error *error);

/* Its parts. Each fills a text map, which the caller frees even after a failure. */

struct compaction_choice {
    int64_t window_seconds;
    bool is_leveled;
};

bool table_properties_compaction(struct properties entries, struct buffer *map,
                                 struct compaction_choice *choice_out, struct cql_error *error);
bool table_properties_compression(struct properties entries, struct buffer *map,
                                  struct cql_error *error);

#endif
