#include "cql_subset/test_controls/faults.h"

#include <sys/param.h>

enum {
    MAX_FAULT_COUNT = 1000
};

#define INJECTED " (injected by STATIONDB FAIL)"

struct fault {
    struct statement *statement; /* Holds the rest. */
    const struct control *control;
    const char *keyspace; /* NULL for any. */
    int64_t fired_count;
};

/* Keeping them */

/* A misspelt name must not give a fault that never fires, and a test that passes without it. */
static bool check_target(struct qualified_name target, const char *session_keyspace,
                         const struct catalog *catalog, struct cql_error *error) {
    if (target.name != NULL) {
        return catalog_find_table(catalog, target, session_keyspace, error) != NULL;
    }
    return target.keyspace == NULL ||
           schema_find_keyspace(catalog->schema, target.keyspace) != NULL ||
           cql_invalid(error, "keyspace %s does not exist", target.keyspace);
}

bool faults_add(struct faults *faults, struct statement *statement, const struct catalog *catalog,
                struct cql_error *error) {
    const struct control *control = statement->syntax->control;
    struct qualified_name target = control->match.target;
    if (!check_target(target, statement->keyspace, catalog, error)) {
        return false;
    }
    if (BUFFER_COUNT(&faults->items, struct fault) == MAX_FAULT_COUNT) {
        return cql_invalid(error, "%d faults are waiting already: STATIONDB CLEAR FAULTS ends them",
                           MAX_FAULT_COUNT);
    }

    struct fault *fault = buffer_extend(&faults->items, sizeof(*fault));
    if (fault == NULL) {
        faults->items.failed = false;
        return cql_no_memory(error);
    }

    bool is_unqualified = target.name != NULL && target.keyspace == NULL;
    *fault = (struct fault){statement_retain(statement), control,
                            is_unqualified ? statement->keyspace : target.keyspace, 0};
    return true;
}

void faults_clear(struct faults *faults) {
    for (size_t index = 0; index < BUFFER_COUNT(&faults->items, struct fault); index++) {
        statement_release(BUFFER_ITEMS(&faults->items, struct fault)[index].statement);
    }
    buffer_free(&faults->items);
}

static void count_turn(struct faults *faults, struct fault *fault) {
    if (++fault->fired_count == fault->control->match.count) {
        statement_release(fault->statement);
        faults->items.length -= sizeof(*fault);
        memmove(fault, fault + 1,
                (size_t)(faults->items.data + faults->items.length - (uint8_t *)fault));
    }
}

/* Matching */

static bool is_in_scope(enum fault_scope scope, const struct statement *statement) {
    return scope == FAULT_SCOPE_ANY ||
           (scope == FAULT_SCOPE_READS ? statement->kind == STATEMENT_SELECT
                                       : statement_writes(statement));
}

static bool is_on_target(const struct fault *fault, const struct statement *statement) {
    if (fault->keyspace == NULL) {
        return !statement_reads_system_table(statement);
    }

    const char *name = fault->control->match.target.name;
    const struct table *table;
    for (size_t index = 0; (table = statement_table(statement, index)) != NULL; index++) {
        if (strcmp(table->keyspace, fault->keyspace) == 0 &&
            (name == NULL || strcmp(table->name, name) == 0)) {
            return true;
        }
    }
    return false;
}

static bool contains(struct bytes text, struct bytes part) {
    return part.length == 0 || memmem(text.data, text.length, part.data, part.length) != NULL;
}

static bool matches(const struct fault *fault, const struct sighting *sighting) {
    const struct fault_match *match = &fault->control->match;
    for (size_t index = 0; index < sighting->count; index++) {
        const struct sighted_statement *sighted = &sighting->statements[index];
        if (is_in_scope(match->scope, sighted->statement) &&
            is_on_target(fault, sighted->statement) && contains(sighted->text, match->text)) {
            return true;
        }
    }
    return false;
}

static struct fault *find_oldest(struct faults *faults, enum control_kind kind,
                                 const struct sighting *sighting) {
    for (size_t index = 0; index < BUFFER_COUNT(&faults->items, struct fault); index++) {
        struct fault *fault = &BUFFER_ITEMS(&faults->items, struct fault)[index];
        if (fault->control->kind == kind && matches(fault, sighting)) {
            return fault;
        }
    }
    return NULL;
}

struct verdict faults_judge(struct faults *faults, const struct sighting *sighting) {
    struct verdict verdict = {0};
    struct fault *fault = find_oldest(faults, CONTROL_FAIL, sighting);
    if (fault != NULL) {
        verdict.fails = true;
        verdict.failure = fault->control->failure;
        count_turn(faults, fault);
    }

    fault = find_oldest(faults, CONTROL_DELAY, sighting);
    if (fault != NULL) {
        verdict.delay_microseconds = fault->control->microseconds;
        count_turn(faults, fault);
    }
    return verdict;
}

/* Errors */

static int32_t find_replica_count(const struct sighting *sighting) {
    const struct statement *statement = sighting->statements->statement;
    if (sighting->writes != NULL) {
        return (int32_t)sighting->writes->entries->plan->replication_factor;
    }
    return statement->kind == STATEMENT_SELECT ? (int32_t)statement->select->replication_factor : 1;
}

static int32_t count_required(enum consistency consistency, int32_t replica_count) {
    switch (consistency) {
    case CONSISTENCY_TWO:
        return 2;
    case CONSISTENCY_THREE:
        return 3;
    case CONSISTENCY_ALL:
        return MAX(replica_count, 1);
    case CONSISTENCY_QUORUM:
    case CONSISTENCY_LOCAL_QUORUM:
    case CONSISTENCY_EACH_QUORUM:
    case CONSISTENCY_SERIAL:
    case CONSISTENCY_LOCAL_SERIAL:
        return replica_count / 2 + 1;
    default:
        return 1;
    }
}

static enum write_type choose_write_type(const struct failure *failure,
                                         const struct batch *writes) {
    if (failure->write_type != FAILURE_DEFAULT) {
        return (enum write_type)failure->write_type;
    }
    if (writes->is_conditional) {
        return WRITE_TYPE_CAS;
    }
    if (writes->has_counters) {
        return WRITE_TYPE_COUNTER;
    }
    if (writes->is_lone) {
        return WRITE_TYPE_SIMPLE;
    }
    return writes->type == BATCH_LOGGED ? WRITE_TYPE_BATCH : WRITE_TYPE_UNLOGGED_BATCH;
}

/* Each starts with Cassandra's words, for the clients that match on them. */
static void set_message(struct cql_error *error, enum cql_code code, enum consistency consistency,
                        int32_t answered_count) {
    switch (code) {
    case CQL_READ_TIMEOUT:
    case CQL_WRITE_TIMEOUT:
        cql_error_format(error, code, "Operation timed out - received only %d responses." INJECTED,
                         answered_count);
        break;
    case CQL_READ_FAILURE:
    case CQL_WRITE_FAILURE:
        cql_error_format(error, code,
                         "Operation failed - received %d responses and 1 failures" INJECTED,
                         answered_count);
        break;
    case CQL_UNAVAILABLE:
        cql_error_format(error, code, "Cannot achieve consistency level %s" INJECTED,
                         consistency_name(consistency));
        break;
    case CQL_OVERLOADED:
        cql_error_format(error, code, "Server is in overloaded state" INJECTED);
        break;
    default:
        cql_error_format(error, code, "Internal server error" INJECTED);
    }
}

void failure_describe(const struct failure *failure, const struct sighting *sighting,
                      struct cql_error *error) {
    bool is_of_write = failure->code == CQL_WRITE_TIMEOUT || failure->code == CQL_WRITE_FAILURE;
    enum write_type write_type =
        is_of_write ? choose_write_type(failure, sighting->writes) : WRITE_TYPE_SIMPLE;
    enum consistency consistency = write_type == WRITE_TYPE_CAS
                                       ? sighting->parameters->serial_consistency
                                       : sighting->parameters->consistency;
    int32_t required_count = failure->required_count != FAILURE_DEFAULT
                                 ? failure->required_count
                                 : count_required(consistency, find_replica_count(sighting));
    int32_t answered_count = failure->answered_count != FAILURE_DEFAULT
                                 ? failure->answered_count
                                 : MAX(required_count - 1, 0);

    set_message(error, failure->code, consistency, answered_count);
    error->consistency = consistency;
    error->required_count = required_count;
    error->answered_count = answered_count;
    error->is_data_present = failure->is_data_present;
    error->write_type = write_type;
}
