/*
 * A statement, compiled against the schema of one moment. It is immutable, so any thread may run
 * it, but only the loop thread counts its references.
 */
#ifndef CQL_SUBSET_RUN_STATEMENT_H
#define CQL_SUBSET_RUN_STATEMENT_H

#include "base/owner.h"
#include "cql_subset/select/select.h"
#include "cql_subset/write/batch.h"

enum {
    STATEMENT_ID_BYTES = 16
};

struct statement {
    enum statement_kind kind;
    struct marker *markers;
    size_t marker_count;
    size_t value_count; /* Those of the markers, and then those that binding takes out of JSON. */
    bool has_composite_markers;
    const char *objection; /* Why Cassandra could not parse it, or NULL. */

    /* For STATEMENT_WRITE and STATEMENT_BATCH. Its entries have no values. */
    struct batch batch;

    struct select_plan *select;
    struct column_specs columns[PROTOCOL_V5 - PROTOCOL_V3 + 1]; /* By protocol version. */
    uint8_t result_metadata_id[STATEMENT_ID_BYTES];

    const struct statement_syntax *syntax; /* For the kinds that have no plan. */
    const char *keyspace; /* The session's if the statement depends on it, or else empty. */

    const struct schema *schema;
    struct owner owner; /* Of the count. */
    size_t references;
    struct arena arena;
};

/* The caller owns one reference to the result. NULL on failure. */
struct statement *statement_compile(const struct catalog *catalog, const char *session_keyspace,
                                    struct bytes text, struct cql_error *error);

static inline struct statement *statement_retain(struct statement *statement) {
    ASSERT_OWNED(statement->owner);
    assert(statement->references > 0);
    statement->references++;
    return statement;
}

/* Accepts NULL. */
void statement_release(struct statement *statement);

static inline bool statement_writes(const struct statement *statement) {
    return statement->kind == STATEMENT_WRITE || statement->kind == STATEMENT_BATCH;
}

/* Checks a request's values against the markers, and makes them the execution's. */
bool statement_bind(struct execution *execution, const struct statement *statement,
                    const struct bound_values *values, enum opcode opcode);

/* Why Cassandra would refuse values that have been bound, as a static string, or NULL. */
const char *statement_object_to_values(const struct statement *statement,
                                       const struct wire_value *values);

/* Of the decimals and varints among the values, but for those of a usual size. */
size_t statement_count_number_bytes(const struct statement *statement,
                                    const struct wire_value *values);

/* Appends the body of the RESULT that answers PREPARE. */
void statement_append_prepared(const struct statement *statement, struct bytes id,
                               uint8_t protocol_version, struct buffer *out);

#endif
