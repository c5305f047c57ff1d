#include "cql_subset/run/unstored_schema.h"

#include "cql_subset/run/deferred.h"

static bool are_tables_stored(const struct catalog *catalog, const struct batch *batch) {
    for (size_t index = 0; index < batch->count; index++) {
        if (!catalog_is_table_stored(catalog, batch->entries[index].plan->where.table)) {
            return false;
        }
    }
    return true;
}

bool unstored_schema_spares(const struct catalog *catalog, const struct statement *statement) {
    switch (statement->kind) {
    case STATEMENT_SELECT:
        return catalog_is_table_stored(catalog, statement->select->where.table);
    case STATEMENT_WRITE:
    case STATEMENT_BATCH:
        return are_tables_stored(catalog, &statement->batch);
    case STATEMENT_USE:
        return schema_find_keyspace(catalog->stored, statement->syntax->keyspace) != NULL &&
               schema_find_keyspace(catalog->schema, statement->syntax->keyspace) != NULL;
    case STATEMENT_DESCRIBE:
    case STATEMENT_CONTROL:
        return true;
    default:
        return false;
    }
}

/* These say nothing of the schema, and a driver needs Unprepared in order to go on. */
static bool is_telling(enum cql_code code) {
    return code != CQL_UNPREPARED && code != CQL_SYNTAX_ERROR && code != CQL_PROTOCOL_ERROR;
}

enum cql_outcome unstored_schema_hold(struct cql *cql, struct cql_call *call,
                                      enum cql_outcome outcome, size_t answer_offset) {
    if (outcome == CQL_OUTCOME_LATER) {
        deferred_rest_on_schema(CONTAINER_OF(call->later, struct deferred, later));
        return outcome;
    }

    /* The engine itself holds back a commit. */
    bool has_failed = outcome == CQL_OUTCOME_FAILED;
    if (has_failed ? !is_telling(call->error->code) : outcome != CQL_OUTCOME_ANSWERED) {
        return outcome;
    }

    struct deferred *held = deferred_create(cql, call, sizeof(*held));
    if (held == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    deferred_take_answer(held, call, has_failed, answer_offset);
    deferred_rest_on_schema(held);
    outcome = deferred_start(held, call);
    deferred_finish(held); /* It only starts the wait, since the schema is not durable. */
    return outcome;
}
