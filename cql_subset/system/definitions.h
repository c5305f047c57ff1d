/* The system keyspaces and the shapes of their tables, and what this node says of itself. */
#ifndef CQL_SUBSET_SYSTEM_DEFINITIONS_H
#define CQL_SUBSET_SYSTEM_DEFINITIONS_H

#include "types/schema.h"

#define SYSTEM_PARTITIONER "Murmur3Partitioner"

/* The node's one token. With the lowest, the whole ring is a single range that does not wrap. */
#define SYSTEM_TOKEN "-9223372036854775808"

/* Swaps the caller's reference to *schema for one to a schema with the system keyspaces too. */
enum status system_definitions_add(const struct schema **schema, struct error *error);

#endif
