/* The statements of examples/schema.cql, which is built into the program. */
#ifndef TOOLS_COMMON_EXAMPLE_SCHEMA_H
#define TOOLS_COMMON_EXAMPLE_SCHEMA_H

#include "base/bytes.h"

/* What follows the name in the statement that creates "keyspace.table". */
struct bytes example_schema_definition(const char *name);

#endif
