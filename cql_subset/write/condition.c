#include "cql_subset/write/condition.h"

#include "cql_subset/expression/columns.h"

#include <stdlib.h>

/* An entry's guard, with the row that it is about. */
struct check {
    const struct write_plan *plan;
    struct bound_predicate *conditions;
    struct bytes clustering;
    struct row_view found;
};

struct decision {
    struct execution *execution;
    const struct batch *batch;
    const struct table *table;
    struct bytes partition_key;
    struct check *checks;
    size_t check_count;

    /* By the column's index. Cassandra reads only these, so a refusal shows no others. */
    bool *is_read;
    bool writes_rows;

    /* What a refusal shows. */
    struct receiver *columns;
    size_t column_count;
    bool *is_shown; /* By the column's index. */
};

static bool refuse_in(const struct decision *decision, const struct write_plan *plan,
                      const char *key) {
    return cql_invalid(decision->execution->error,
                       "IN on the %s is not supported with conditional %s", key,
                       plan->kind == WRITE_DELETE ? "deletions" : "updates");
}

static bool join_partition(struct decision *decision, const struct write_plan *plan) {
    struct cql_error *error = decision->execution->error;
    if (decision->batch->is_lone && plan->where.has_partition_in) {
        return refuse_in(decision, plan, "partition key");
    }

    struct partition_key *partitions;
    size_t count;
    if (!keys_list_partitions(decision->execution, &plan->where, &partitions, &count)) {
        return false;
    }
    if (plan->where.has_partition_in || count != 1) {
        return cql_invalid(error,
                           "Batch with conditions cannot span multiple partitions (you cannot "
                           "use IN on the partition key)");
    }
    if (decision->partition_key.length > 0 &&
        !bytes_equal(decision->partition_key, partitions->bytes)) {
        return cql_invalid(error, "Batch with conditions cannot span multiple partitions");
    }

    decision->partition_key = partitions->bytes;
    return !plan->where.has_clustering_in || refuse_in(decision, plan, "clustering key columns");
}

static bool add_check(struct decision *decision, const struct write_plan *plan,
                      struct bytes clustering) {
    struct execution *execution = decision->execution;
    struct check *check = &decision->checks[decision->check_count++];
    *check = (struct check){.plan = plan,
                            .clustering = clustering,
                            .conditions = execution_allocate(execution, plan->condition_count,
                                                             sizeof(*check->conditions))};
    if (check->conditions == NULL) {
        return false;
    }

    for (size_t index = 0; index < plan->condition_count; index++) {
        if (!predicate_bind_condition(execution, &plan->conditions[index],
                                      &check->conditions[index])) {
            return false;
        }
    }
    return true;
}

/* A bad key is refused whether or not the conditions hold. */
static bool add_statement(struct decision *decision, const struct write_plan *plan) {
    struct prefix *prefixes;
    size_t count;
    return join_partition(decision, plan) &&
           keys_list_prefixes(decision->execution, &plan->where, &prefixes, &count) &&
           (plan->guard == GUARD_NONE || add_check(decision, plan, prefixes->key));
}

/* Whether the guard is about a row, and not just about the static cells. */
static bool is_about_row(const struct check *check) {
    const struct write_plan *plan = check->plan;
    return !plan->only_statics &&
           (plan->guard != GUARD_COLUMNS || write_count_conditions(plan, COLUMN_KIND_REGULAR) > 0);
}

/* Those about the static cells come first, then those about rows, in order. */
static int compare_checks(const void *left_check, const void *right_check) {
    const struct check *left = left_check;
    const struct check *right = right_check;
    if (!is_about_row(left) || !is_about_row(right)) {
        return (int)is_about_row(left) - (int)is_about_row(right);
    }
    return bytes_compare(left->clustering, right->clustering);
}

static bool check_mixture(const struct decision *decision, enum guard first, enum guard second) {
    struct cql_error *error = decision->execution->error;
    if (first == second || first == GUARD_NONE || second == GUARD_NONE) {
        return true;
    }
    if (first != GUARD_COLUMNS && second != GUARD_COLUMNS) {
        return cql_invalid(error,
                           "Cannot mix IF EXISTS and IF NOT EXISTS conditions for the same row");
    }
    return cql_invalid(error, "Cannot mix IF conditions and IF %sEXISTS for the same row",
                       second == GUARD_EXISTS ? "" : "NOT ");
}

/* The static cells count as a row of their own. */
static bool check_static_guards(const struct decision *decision) {
    enum guard first = GUARD_NONE;
    for (size_t index = 0; index < decision->check_count; index++) {
        const struct write_plan *plan = decision->checks[index].plan;
        bool is_static = plan->only_statics || write_count_conditions(plan, COLUMN_KIND_STATIC) > 0;
        enum guard guard = is_static ? plan->guard : GUARD_NONE;
        if (!check_mixture(decision, first, guard)) {
            return false;
        }
        first = first == GUARD_NONE ? guard : first;
    }
    return true;
}

/* For checks that have been sorted. */
static bool check_row_guards(const struct decision *decision) {
    for (size_t index = 1; index < decision->check_count; index++) {
        const struct check *check = &decision->checks[index];
        if (is_about_row(check) && compare_checks(check - 1, check) == 0 &&
            !check_mixture(decision, check[-1].plan->guard, check->plan->guard)) {
            return false;
        }
    }
    return true;
}

static bool holds(const struct check *check) {
    const struct write_plan *plan = check->plan;
    if (plan->guard != GUARD_COLUMNS) {
        bool exists = (plan->only_statics ? check->found.statics : check->found.row) != NULL;
        return exists == (plan->guard == GUARD_EXISTS);
    }

    for (size_t index = 0; index < plan->condition_count; index++) {
        if (!predicate_holds(&check->conditions[index], &check->found)) {
            return false;
        }
    }
    return true;
}

static void show(struct decision *decision, const struct column *column) {
    if (!decision->is_shown[column->index]) {
        decision->is_shown[column->index] = true;
        decision->columns[decision->column_count++] = receiver_of_column(column);
    }
}

static void show_conditions(struct decision *decision, const struct write_plan *plan,
                            enum column_kind kind) {
    for (size_t index = 0; index < plan->condition_count; index++) {
        if (plan->conditions[index].column->kind == kind) {
            show(decision, plan->conditions[index].column);
        }
    }
}

/*
 * The key and the tested columns; all regular ones if the batch writes a row, and all static ones
 * if a statement with a guard writes one.
 */
static bool find_read_columns(struct decision *decision) {
    const struct table *table = decision->table;
    decision->is_read = execution_allocate(decision->execution, table->column_count, sizeof(bool));
    if (decision->is_read == NULL) {
        return false;
    }

    memset(decision->is_read, 0, table->column_count);
    bool writes_statics = false;
    for (size_t entry = 0; entry < decision->batch->count; entry++) {
        const struct write_plan *plan = decision->batch->entries[entry].plan;
        writes_statics |= plan->guard != GUARD_NONE && plan->statics.count > 0;
        decision->writes_rows |= table->clustering_count == 0 || plan->where.restricts_clustering;
        for (size_t index = 0; index < plan->condition_count; index++) {
            decision->is_read[plan->conditions[index].column->index] = true;
        }
    }

    for (size_t index = 0; index < table->column_count; index++) {
        enum column_kind kind = table->columns[index].kind;
        decision->is_read[index] |= kind == COLUMN_KIND_STATIC
                                        ? writes_statics
                                        : kind != COLUMN_KIND_REGULAR || decision->writes_rows;
    }
    return true;
}

static bool has_read_statics(const struct decision *decision, const struct row_view *view) {
    const struct table *table = decision->table;
    size_t first = table->partition_count + table->clustering_count;
    for (size_t index = first; index < first + table->static_count; index++) {
        if (decision->is_read[index] && view->values[index].length >= 0) {
            return true;
        }
    }
    return false;
}

/* The tested columns, after the key in a batch; but all of them if a row's existence was tested. */
static void choose_columns(struct decision *decision) {
    const struct table *table = decision->table;
    const struct batch *batch = decision->batch;
    size_t leading_count = batch->is_lone ? 0 : table->partition_count + table->clustering_count;
    for (size_t index = 0; index < decision->check_count; index++) {
        if (decision->checks[index].plan->guard != GUARD_COLUMNS) {
            leading_count = table->column_count;
        }
    }

    for (size_t index = 0; index < leading_count; index++) {
        show(decision, &table->columns[index]);
    }
    for (size_t index = 0; index < batch->count; index++) {
        show_conditions(decision, batch->entries[index].plan, COLUMN_KIND_REGULAR);
        show_conditions(decision, batch->entries[index].plan, COLUMN_KIND_STATIC);
    }
}

/* Moves the checks whose rows a refusal shows to the front, and says how many there are. */
static size_t choose_rows(struct decision *decision) {
    struct check *checks = decision->checks;
    struct check last = checks[decision->check_count - 1];
    bool has_row_checks = is_about_row(&last);
    size_t count = 0;
    for (size_t index = 0; index < decision->check_count; index++) {
        struct check *check = &checks[index];
        if (check->found.row != NULL && is_about_row(check) == has_row_checks &&
            (count == 0 || compare_checks(&checks[count - 1], check) != 0)) {
            checks[count++] = *check;
        }
    }

    if (count == 0 && has_read_statics(decision, &last.found)) {
        checks[count++] = last;
    }
    return count;
}

static void append_row(const struct decision *decision, const struct check *check, bool applies,
                       struct buffer *out) {
    wire_append_bytes(out, (struct bytes){&(uint8_t){applies}, 1});
    for (size_t index = 1; index < decision->column_count; index++) {
        const struct column *column = decision->columns[index].column;
        wire_append_value(out, decision->is_read[column->index] ? check->found.values[column->index]
                                                                : VALUE_NULL);
    }
}

static bool append_answer(struct decision *decision, bool applies, uint8_t protocol_version,
                          struct buffer *out) {
    struct execution *execution = decision->execution;
    size_t column_count = decision->table->column_count;
    decision->columns = execution_allocate(execution, column_count + 1, sizeof(struct receiver));
    decision->is_shown = execution_allocate(execution, column_count, sizeof(bool));
    if (decision->columns == NULL || decision->is_shown == NULL) {
        return false;
    }

    memset(decision->is_shown, 0, column_count);
    decision->columns[decision->column_count++] =
        (struct receiver){"[applied]", TYPE_SCALAR(TYPE_BOOLEAN), NULL};

    size_t row_count = 1;
    if (!applies) {
        choose_columns(decision);
        row_count = choose_rows(decision);
    }
    if (row_count == 0) {
        decision->column_count = row_count = 1;
    }

    struct buffer *encoded = execution_scratch(execution);
    struct column_specs specs = columns_encode(encoded, protocol_version, decision->table,
                                               decision->columns, decision->column_count);
    struct rows_result rows = result_begin_rows(out, &specs, false, (struct bytes){0});
    for (size_t index = 0; index < row_count; index++) {
        append_row(decision, &decision->checks[index], applies, out);
    }
    result_end_rows(out, rows, (uint32_t)row_count, (struct bytes){0});
    return (!encoded->failed && !out->failed) || cql_no_memory(execution->error);
}

bool condition_decide(struct execution *execution, const struct batch *batch,
                      struct snapshot snapshot, uint8_t protocol_version, bool *applies_out,
                      struct buffer *out) {
    struct decision decision = {
        .execution = execution,
        .batch = batch,
        .table = batch->entries[0].plan->where.table,
        .checks = execution_allocate(execution, batch->count, sizeof(struct check))};
    if (decision.checks == NULL) {
        return false;
    }

    for (size_t index = 0; index < batch->count; index++) {
        execution->values = batch->entries[index].values;
        if (!add_statement(&decision, batch->entries[index].plan)) {
            return false;
        }
    }

    if (!check_static_guards(&decision)) {
        return false;
    }

    qsort(decision.checks, decision.check_count, sizeof(struct check), compare_checks);
    if (!check_row_guards(&decision) || !find_read_columns(&decision)) {
        return false;
    }

    *applies_out = true;
    for (size_t index = 0; index < decision.check_count; index++) {
        struct check *check = &decision.checks[index];
        struct wanted_row wanted = {decision.partition_key,
                                    is_about_row(check) ? &check->clustering : NULL,
                                    !decision.writes_rows, false};
        if (!writer_read_row(execution, snapshot, decision.table, wanted, &check->found)) {
            return false;
        }
        *applies_out &= holds(check);
    }
    return append_answer(&decision, *applies_out, protocol_version, out);
}
