#include "cql_subset/schema/replicas.h"
#include "cql_subset/select/select.h"

#include <sys/param.h>

enum {
    /* With more slices than this in all, a read leaves the loop thread. */
    SHORT_READ_MAX_SLICES = 64
};

static const char unpageable[] =
    "Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must "
    "either remove the ORDER BY or the IN and sort client side, or disable paging for this query";

static bool bind_limit(struct execution *execution, const struct term *term, uint64_t *limit_out) {
    struct wire_value value = VALUE_UNSET;
    if (term != NULL && !term_evaluate(execution, term, &value)) {
        return false;
    }
    if (value.length == WIRE_NULL) {
        return cql_invalid(execution->error,
                           "Invalid null value of limit: leave it unset for none");
    }

    int64_t limit =
        value.length == WIRE_UNSET ? INT64_MAX : value_to_integer(wire_value_bytes(value));
    *limit_out = (uint64_t)limit;
    return limit > 0 || cql_invalid(execution->error, "LIMIT must be strictly positive");
}

static bool check_selectors(struct execution *execution, const struct select_plan *plan) {
    for (size_t index = 0; plan->plain_indexes == NULL && index < plan->column_count; index++) {
        if (!term_check_selector(execution, plan->selectors[index])) {
            return false;
        }
    }
    return true;
}

static bool bind_filters(struct execution *execution, struct bound_select *select) {
    struct predicate_list filters = select->plan->where.filters;
    select->filters = execution_allocate(execution, filters.count, sizeof(*select->filters));
    for (size_t index = 0; select->filters != NULL && index < filters.count; index++) {
        if (!predicate_bind_filter(execution, filters.items[index], &select->filters[index])) {
            return false;
        }
    }
    return select->filters != NULL;
}

/* Drops the partitions that earlier pages have passed. */
static bool resume(struct execution *execution, struct bound_select *select) {
    const struct restrictions *where = &select->plan->where;
    struct paging *paging = &select->paging;
    if (!paging_decode(execution->parameters->paging_state, where->table->clustering_count, paging,
                       execution->error)) {
        return false;
    }

    select->resumes = true;
    paging->remaining_rows = MIN(paging->remaining_rows, select->limit);
    paging->remaining_partition_rows =
        MIN(paging->remaining_partition_rows, select->partition_limit);
    if (restrictions_scan(where) || paging->remaining_rows == 0) {
        return true;
    }

    /* As in Cassandra, a state from another partition goes on at its row, or among several ends. */
    if (select->partition_count == 1) {
        paging->partition_key = select->partitions->bytes;
    }
    while (select->partition_count > 0 &&
           !bytes_equal(select->partitions->bytes, paging->partition_key)) {
        select->partitions++;
        select->partition_count--;
    }
    return true;
}

static void warn(struct execution *execution, const struct select_plan *plan) {
    const struct restrictions *where = &plan->where;
    bool has_groups = plan->grouping.kind != GROUPING_NONE;
    if (has_groups && !where->restricts_partition) {
        warnings_add(execution->warnings, "Aggregation query used without partition key");
    } else if (has_groups && where->has_partition_in) {
        warnings_add(execution->warnings,
                     "Aggregation query used on multiple partition keys (IN restriction)");
    }

    if (where->uses_index) {
        warnings_add(
            execution->warnings,
            "stationdb records secondary indexes but does not build them, so this query "
            "scans %s.%s. For a large table, write a second one keyed by the indexed column",
            where->table->keyspace, where->table->name);
    }
}

static bool lacks_rows(const struct bound_select *select) {
    const struct restrictions *where = &select->plan->where;
    /* Cassandra reads every column for a query of keys alone. */
    bool reads_all = select->plan->selects_only_keys && where->table->static_count > 0;
    bool seeks_statics = restrictions_name_rows(where)
                             ? select->plan->reads_statics || reads_all
                             : select->plan->reads_statics && restrictions_scan(where);
    return select->slice_count == 0 && !seeks_statics;
}

/* Like Cassandra, it leaves tokens and empty partition keys unchecked if no row can match. */
static bool bind_keys(struct execution *execution, struct bound_select *select) {
    const struct restrictions *where = &select->plan->where;
    bool is_scan = restrictions_scan(where);
    if ((!is_scan &&
         !keys_list_partitions(execution, where, &select->partitions, &select->partition_count)) ||
        !keys_list_slices(execution, where, &select->slices, &select->slice_count)) {
        return false;
    }
    if (lacks_rows(select)) {
        return true;
    }
    return is_scan ? keys_evaluate_tokens(execution, where, &select->tokens)
                   : keys_check_partitions(execution, select->partitions, select->partition_count);
}

/* Cassandra answers such a query without a pager and without replicas. */
static bool names_nothing(const struct bound_select *select) {
    return lacks_rows(select) ||
           (restrictions_scan(&select->plan->where) ? select->tokens.has_crossed_bounds
                                                    : select->partition_count == 0);
}

/* Cassandra does not see that a range with an upper bound of null names nothing. */
static bool ends_at_null(struct execution *execution, const struct select_plan *plan) {
    const struct predicate *upper = plan->where.range.upper;
    struct wire_value bound;
    return upper != NULL && term_evaluate(execution, upper->operands[0], &bound) &&
           bound.length == WIRE_NULL;
}

static uint32_t count_page_rows(const struct select_plan *plan, int32_t page_size) {
    if (page_size <= 0 || plan->grouping.kind == GROUPING_ALL) {
        return 0;
    }
    /* Cassandra sends all such groups at once, so only their bytes end a page. */
    bool is_one_page = plan->is_distinct && plan->grouping.kind == GROUPING_BY_KEY;
    return is_one_page ? UINT32_MAX : (uint32_t)page_size;
}

bool select_bind(struct execution *execution, const struct select_plan *plan,
                 struct bound_select *select) {
    const struct query_parameters *parameters = execution->parameters;
    if (parameters->consistency == CONSISTENCY_ANY) {
        return cql_invalid(execution->error,
                           "ANY ConsistencyLevel is only supported for writes: read at ONE");
    }

    *select = (struct bound_select){.plan = plan};
    if (!bind_limit(execution, plan->limit, &select->limit) ||
        !bind_limit(execution, plan->partition_limit, &select->partition_limit) ||
        !check_selectors(execution, plan) ||
        !buckets_bind(execution, &plan->grouping, &select->buckets) ||
        !bind_filters(execution, select) || !bind_keys(execution, select)) {
        return false;
    }

    bool is_empty = names_nothing(select);
    bool has_groups = plan->grouping.kind != GROUPING_NONE;
    if (plan->sorted_column_count > 0 && parameters->page_size > 0 && (!is_empty || has_groups)) {
        return cql_invalid(execution->error, "%s", unpageable);
    }
    if (plan->sorted_column_count > 0 && parameters->page_size > 0 &&
        ends_at_null(execution, plan) &&
        !execution_tolerate(execution, CQL_INVALID, "%s", unpageable)) {
        return false;
    }

    /* A pager reads one partition at a time. */
    bool has_pager = has_groups ||
                     (parameters->page_size > 0 && select->limit > (uint64_t)parameters->page_size);
    if (!is_empty && !has_pager && consistency_is_serial(parameters->consistency) &&
        select->partition_count > 1) {
        return cql_invalid(execution->error,
                           "SERIAL/LOCAL_SERIAL consistency may only be requested "
                           "for one partition at a time");
    }

    /* No partition can give more of the sorted rows than the whole answer has. */
    if (plan->sorted_column_count > 0 && plan->grouping.kind != GROUPING_ALL) {
        select->partition_limit = MIN(select->partition_limit, select->limit);
    }

    warn(execution, plan);
    select->page_rows = count_page_rows(plan, parameters->page_size);
    return (is_empty || replicas_check_available(parameters->consistency, plan->replication_factor,
                                                 execution->error)) &&
           (select->page_rows == 0 || !parameters->has_paging_state || resume(execution, select));
}

bool select_is_long(const struct bound_select *select) {
    return restrictions_scan(&select->plan->where) ||
           select->partition_count * MAX(select->slice_count, 1) > SHORT_READ_MAX_SLICES;
}
