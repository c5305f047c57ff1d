/* Runs a SELECT on the loop thread if it is short and cached, and on a reader thread if not. */
#include "cql_subset/run/state.h"

#include <sys/param.h>

/* An answer that is not paged may take a quarter of the budget, within these. */
enum {
    UNPAGED_LEAST_BYTES = 32 << 20,
    UNPAGED_MOST_BYTES = 256 << 20,
};

enum {
    LOOP_ANSWER_BYTES = 1 << 20,
    /* A scan for no more rows than this starts among the short work. */
    SHORT_SCAN_ROWS = 1000,
};

static struct answer_format choose_format(const struct cql *cql, const struct request *request,
                                          const struct statement *statement,
                                          const struct prepared *prepared) {
    struct answer_format format = {
        .columns = &statement->columns[request->version - PROTOCOL_V3],
        .skip_metadata = request->parameters.skip_metadata,
        .unpaged_max_bytes = MIN(MAX(cql->options.budget->limit_bytes / 4, UNPAGED_LEAST_BYTES),
                                 UNPAGED_MOST_BYTES)};
    if (prepared == NULL) {
        return format;
    }

    struct bytes id = {statement->result_metadata_id, STATEMENT_ID_BYTES};
    if (request->version < PROTOCOL_V5) {
        format.skip_metadata &= !prepared->columns_have_changed;
    } else if (!bytes_equal(request->result_metadata_id, id)) {
        format.new_metadata_id = id;
    }
    return format;
}

static bool make_system_snapshot(struct cql *cql, const struct cql_call *call,
                                 struct execution *execution, const struct bound_select *select,
                                 struct snapshot *snapshot) {
    struct system_scope scope = {select->partition_count == 1 ? select->partitions : NULL,
                                 SLICE_ALL};
    if (select->slice_count > 0) {
        scope.slice =
            (struct slice){select->slices[0].start, select->slices[select->slice_count - 1].end};
    }
    return execution_check(
        execution, system_tables_snapshot(&cql->system, select->plan->where.table, call->session,
                                          scope, snapshot, &call->error->error));
}

static enum walk_outcome walk_at_once(struct execution *execution,
                                      const struct bound_select *select,
                                      const struct answer_format *format, struct snapshot snapshot,
                                      size_t most_bytes, struct buffer *out) {
    struct read_options options = {.must_not_block = most_bytes < SIZE_MAX,
                                   .is_modest = most_bytes < SIZE_MAX};
    struct walk_room room = {most_bytes, most_bytes, NULL};
    struct select_walk walk;
    enum walk_outcome outcome = select_walk_begin(&walk, execution, select, format, out)
                                    ? select_walk_take_turn(&walk, snapshot, options, &room)
                                    : WALK_FAILED;
    if (outcome == WALK_DONE && !select_walk_finish(&walk)) {
        outcome = WALK_FAILED;
    }
    select_walk_free(&walk);
    return outcome;
}

static enum walk_outcome try_on_loop(struct cql *cql, struct cql_call *call,
                                     struct execution *execution, const struct bound_select *select,
                                     const struct answer_format *format) {
    const struct table *table = select->plan->where.table;
    struct snapshot snapshot = {0};
    enum walk_outcome outcome = WALK_WOULD_BLOCK;
    if (table->is_system) {
        outcome = make_system_snapshot(cql, call, execution, select, &snapshot)
                      ? walk_at_once(execution, select, format, snapshot, SIZE_MAX, call->out)
                      : WALK_FAILED;
    } else if (!select_is_long(select) && !cql->options.pauses_often &&
               !cql->options.reads_row_by_row) {
        size_t most_bytes =
            reply_memory_is_short(&cql->reads.memory) ? REPLY_SMALL_BYTES : LOOP_ANSWER_BYTES;
        snapshot = engine_snapshot(cql->options.engine, table->settings.storage_id);
        outcome = walk_at_once(execution, select, format, snapshot, most_bytes, call->out);
    }
    snapshot_release(&snapshot);
    return outcome;
}

static bool is_scan(const struct bound_select *select) {
    const struct select_plan *plan = select->plan;
    uint64_t row_count =
        select->page_rows > 0 ? MIN(select->limit, select->page_rows) : select->limit;
    return select_is_long(select) &&
           (row_count > SHORT_SCAN_ROWS || plan->grouping.kind != GROUPING_NONE ||
            plan->where.filters.count > 0);
}

enum cql_outcome run_select(struct cql *cql, struct cql_call *call, struct execution *execution,
                            struct statement *statement, const struct prepared *prepared) {
    struct answer_format format = choose_format(cql, call->request, statement, prepared);
    if (cql->has_long_numbers && !statement->select->where.table->is_system) {
        return long_read_start(cql, call, statement, execution->values, &format, true);
    }

    struct bound_select select;
    if (!select_bind(execution, statement->select, &select)) {
        return CQL_OUTCOME_FAILED;
    }

    enum walk_outcome outcome = try_on_loop(cql, call, execution, &select, &format);
    if (outcome == WALK_WOULD_BLOCK) {
        return long_read_start(cql, call, statement, execution->values, &format, is_scan(&select));
    }
    return outcome == WALK_DONE ? CQL_OUTCOME_ANSWERED : CQL_OUTCOME_FAILED;
}
