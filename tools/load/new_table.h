/* Makes a table that fits the files: the types come from their values. */
#ifndef TOOLS_LOAD_NEW_TABLE_H
#define TOOLS_LOAD_NEW_TABLE_H

#include "tools/load/load.h"

struct new_table;

/* Reads the options' key. The caller owns *table_out, even on failure. */
enum status new_table_start(const struct load_options *options, struct new_table **table_out,
                            struct error *error);

/* Accepts NULL. */
void new_table_free(struct new_table *table);

/* They borrow from the table. */
struct input_wishes new_table_wishes(const struct new_table *table);

/* Looks at all of the input, which uses it up, or only at its start. */
enum status new_table_survey(struct new_table *table, struct input *input, bool reads_all,
                             struct error *error);

/* Creates the keyspace too if it is missing, and prints the CQL. */
enum status new_table_create(struct new_table *table, struct cluster *cluster, struct error *error);

/* STATUS_INVALID if a table that exists has another key than the options'. */
enum status new_table_check_key(const struct load_options *options,
                                const struct table_definition *existing, struct error *error);

#endif
