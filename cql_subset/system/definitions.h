/* The system keyspaces and the shapes of their tables, and what this node says of itself. */
#ifndef CQL_SUBSET_SYSTEM_DEFINITIONS_H
#define CQL_SUBSET_SYSTEM_DEFINITIONS_H

#include "types/schema.h"

#define SYSTEM_PARTITIONER "Murmur3Partitioner"

enum {
    SYSTEM_TOKEN_COUNT = 16
};

/* The node's tokens rise evenly. As in Cassandra, the range from the last to the first wraps. */
static inline int64_t system_token(int index) {
    int64_t half_range = INT64_MAX / SYSTEM_TOKEN_COUNT + 1;
    return (2 * index + 1 - SYSTEM_TOKEN_COUNT) * half_range;
}

struct short_text system_token_text(int64_t token);

/*
 * Swaps the caller's reference to *schema for one to a schema with the system keyspaces too.
 * A user's keyspace that has the name of one stays as it is.
 */
enum status system_definitions_add(const struct schema **schema, struct error *error);

#endif
