/* The statements of examples/schema.cql, which is built into the program. */
#ifndef TOOLS_COMMON_EXAMPLE_SCHEMA_H
#define TOOLS_COMMON_EXAMPLE_SCHEMA_H

#include "client/client.h"

/*
 * Creates the keyspace, or the table named as "keyspace.table", unless it exists. `suffix` is put
 * after the name, to make copies of a table.
 */
enum status example_schema_create(struct client *client, const char *name, const char *suffix,
                                  struct error *error);

/* What follows the name in the statement that creates "keyspace.table". */
struct bytes example_schema_definition(const char *name);

#endif
