#include "cql_subset/test_controls/faults.h"

#include <sys/param.h>

enum {
    MAX_FAULT_COUNT = 1000
};

#define INJECTED " (injected by STATIONDB FAIL)"

struct fault {
    struct control control; /* A table that it names has its keyspace. */
    struct arena arena;     /* Holds the names and the text of its match. */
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

static bool own_name(struct arena *arena, const char **name) {
    if (*name == NULL) {
        return true;
    }

    *name = arena_copy(arena, bytes_of_text(*name));
    return *name != NULL;
}

static bool own_match(struct fault *fault) {
    struct fault_match *match = &fault->control.match;
    match->text.data = arena_copy(&fault->arena, match->text);
    return match->text.data != NULL && own_name(&fault->arena, &match->target.keyspace) &&
           own_name(&fault->arena, &match->target.name);
}

/* The fault still borrows its names and its text. False when out of memory. */
static bool append_fault(struct faults *faults, struct fault fault) {
    fault.arena = (struct arena){0};
    struct fault *slot = own_match(&fault) ? buffer_extend(&faults->items, sizeof(fault)) : NULL;
    if (slot == NULL) {
        faults->items.failed = false;
        arena_free(&fault.arena);
        return false;
    }

    *slot = fault;
    return true;
}

bool faults_add(struct faults *faults, const struct control *control, const char *session_keyspace,
                const struct catalog *catalog, struct cql_error *error) {
    struct qualified_name target = control->match.target;
    if (!check_target(target, session_keyspace, catalog, error)) {
        return false;
    }
    if (BUFFER_COUNT(&faults->items, struct fault) == MAX_FAULT_COUNT) {
        return cql_invalid(error, "%d faults are waiting already: STATIONDB CLEAR FAULTS ends them",
                           MAX_FAULT_COUNT);
    }

    struct fault fault = {.control = *control};
    if (target.name != NULL && target.keyspace == NULL) {
        fault.control.match.target.keyspace = session_keyspace;
    }
    return append_fault(faults, fault) || cql_no_memory(error);
}

bool faults_copy(struct faults *target, const struct faults *source) {
    for (size_t index = 0; index < BUFFER_COUNT(&source->items, struct fault); index++) {
        if (!append_fault(target, BUFFER_ITEMS(&source->items, struct fault)[index])) {
            faults_clear(target);
            return false;
        }
    }

    target->down_until_microseconds = source->down_until_microseconds;
    return true;
}

void faults_clear(struct faults *faults) {
    for (size_t index = 0; index < BUFFER_COUNT(&faults->items, struct fault); index++) {
        arena_free(&BUFFER_ITEMS(&faults->items, struct fault)[index].arena);
    }
    buffer_free(&faults->items);
    faults->down_until_microseconds = 0;
}

static void count_turn(struct faults *faults, struct fault *fault) {
    if (++fault->fired_count == fault->control.match.count) {
        arena_free(&fault->arena);
        faults->items.length -= sizeof(*fault);
        memmove(fault, fault + 1,
                (size_t)(faults->items.data + faults->items.length - (uint8_t *)fault));
    }
}

/* Matching */

static bool is_in_scope(enum fault_scope scope, const struct sighted_statement *sighted) {
    return scope == FAULT_SCOPE_ANY ||
           (scope == FAULT_SCOPE_READS ? sighted->select != NULL : sighted->writes != NULL);
}

static bool is_on_target(const struct fault *fault, const struct sighted_statement *sighted) {
    struct qualified_name target = fault->control.match.target;
    if (target.keyspace == NULL) {
        return !sighted_reads_system_table(sighted);
    }

    const struct table *table;
    for (size_t index = 0; (table = sighted_table(sighted, index)) != NULL; index++) {
        if (strcmp(table->keyspace, target.keyspace) == 0 &&
            (target.name == NULL || strcmp(table->name, target.name) == 0)) {
            return true;
        }
    }
    return false;
}

static bool contains(struct bytes text, struct bytes part) {
    return part.length == 0 || memmem(text.data, text.length, part.data, part.length) != NULL;
}

static bool matches(const struct fault *fault, const struct sighting *sighting) {
    const struct fault_match *match = &fault->control.match;
    for (size_t index = 0; index < sighting->count; index++) {
        const struct sighted_statement *sighted = &sighting->statements[index];
        if (is_in_scope(match->scope, sighted) && is_on_target(fault, sighted) &&
            contains(sighted->text, match->text)) {
            return true;
        }
    }
    return false;
}

static struct fault *find_oldest(struct faults *faults, enum control_kind kind,
                                 const struct sighting *sighting) {
    for (size_t index = 0; index < BUFFER_COUNT(&faults->items, struct fault); index++) {
        struct fault *fault = &BUFFER_ITEMS(&faults->items, struct fault)[index];
        if (fault->control.kind == kind && matches(fault, sighting)) {
            return fault;
        }
    }
    return NULL;
}

struct verdict faults_judge(struct faults *faults, struct clock *clock,
                            const struct sighting *sighting) {
    if (faults_is_down(faults, clock) && !sighted_reads_system_table(sighting->statements)) {
        return (struct verdict){.fails = true, .failure.disconnects = true};
    }

    struct verdict verdict = {0};
    struct fault *fault = find_oldest(faults, CONTROL_FAIL, sighting);
    if (fault != NULL) {
        verdict.fails = true;
        verdict.failure = fault->control.failure;
        count_turn(faults, fault);
    }

    fault = find_oldest(faults, CONTROL_DELAY, sighting);
    if (fault != NULL) {
        verdict.delay_microseconds = fault->control.microseconds;
        count_turn(faults, fault);
    }
    return verdict;
}

/* Errors */

static int32_t find_replica_count(const struct sighting *sighting) {
    const struct select_plan *select = sighting->statements->select;
    if (sighting->writes != NULL) {
        return (int32_t)sighting->writes->entries->plan->replication_factor;
    }
    return select != NULL ? (int32_t)select->replication_factor : 1;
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
