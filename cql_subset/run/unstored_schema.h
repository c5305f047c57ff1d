/*
 * A change of the schema is in force before it is durable, and a request runs against it at once.
 * But an answer that could tell of the change, an error too, waits until a crash cannot undo it.
 * It all belongs to the loop thread.
 */
#ifndef CQL_SUBSET_RUN_UNSTORED_SCHEMA_H
#define CQL_SUBSET_RUN_UNSTORED_SCHEMA_H

#include "cql_subset/cql.h"
#include "cql_subset/run/statement.h"

/* Whether the statement does the same whether or not the unstored changes survive. */
bool unstored_schema_spares(const struct catalog *catalog, const struct statement *statement);

/* For a request that is not spared. What it has answered starts at `answer_offset`. */
enum cql_outcome unstored_schema_hold(struct cql *cql, struct cql_call *call,
                                      enum cql_outcome outcome, size_t answer_offset);

#endif
