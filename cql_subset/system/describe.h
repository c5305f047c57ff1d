/* DESCRIBE, whose output is CQL that makes the same schema again. */
#ifndef CQL_SUBSET_SYSTEM_DESCRIBE_H
#define CQL_SUBSET_SYSTEM_DESCRIBE_H

#include "cql_subset/syntax/describe.h"
#include "cql_subset/system/session.h"
#include "protocol/request.h"
#include "protocol/result.h"
#include "types/schema.h"

struct describe_call {
    const struct schema *schema;
    const char *session_keyspace; /* NULL or empty for none. */
    const struct cql_address *server;
    const struct request *request;
    struct buffer *out;
    struct cql_error *error;
};

/* Appends one page as the body of a RESULT. */
bool describe_execute(const struct describe *describe, const struct describe_call *call);

#endif
