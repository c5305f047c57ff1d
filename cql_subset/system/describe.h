/* DESCRIBE, whose output is CQL that makes the same schema again. */
#ifndef CQL_SUBSET_SYSTEM_DESCRIBE_H
#define CQL_SUBSET_SYSTEM_DESCRIBE_H

#include "cql_subset/cql.h"
#include "cql_subset/syntax/parser.h"
#include "types/schema.h"

struct describe;

/* Whether the statement at the cursor is a DESCRIBE. */
bool describe_is_next(const struct parser *parser);

/* Lives in the parser's arena, and means nothing if the parser has failed. Finish the parser. */
const struct describe *describe_parse(struct parser *parser);

/* Appends one page as the body of a RESULT. `session_keyspace` is NULL or empty for none. */
bool describe_execute(const struct describe *describe, const struct schema *schema,
                      const char *session_keyspace, const struct cql_call *call);

#endif
