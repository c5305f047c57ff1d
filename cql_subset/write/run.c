#include "cql_subset/write/write.h"

#include "cql_subset/write/index_limit.h"

enum {
    TTL_MAX_SECONDS = 20 * 365 * 86400,
    /* Cassandra is shipped to write the files of version 4, which have no later one. */
    SHIPPED_LAST_EXPIRY_SECONDS = INT32_MAX - 1,
};

bool write_evaluate_timestamp(struct execution *execution, const struct term *term,
                              int64_t *timestamp) {
    struct wire_value value = VALUE_UNSET;
    if (term != NULL && !term_evaluate(execution, term, &value)) {
        return false;
    }
    if (value.length == WIRE_UNSET) {
        return true;
    }
    if (value.length <= 0) {
        return cql_invalid(execution->error,
                           "Invalid null value of timestamp: leave it unset for the default");
    }

    *timestamp = value_to_integer(wire_value_bytes(value));
    return *timestamp != TIMESTAMP_NONE ||
           cql_invalid(execution->error,
                       "Out of bound timestamp, must be in [-9223372036854775807, "
                       "9223372036854775807]");
}

static bool evaluate_ttl(struct execution *execution, const struct term *term,
                         uint32_t *ttl_seconds) {
    struct wire_value value;
    if (!term_evaluate(execution, term, &value)) {
        return false;
    }
    if (value.length == WIRE_UNSET) {
        return true;
    }

    int32_t seconds = (int32_t)value_to_integer(wire_value_bytes(value));
    if (seconds < 0) {
        return cql_invalid(execution->error, "A TTL must be greater or equal to 0, but was %d",
                           seconds);
    }

    *ttl_seconds = (uint32_t)seconds;
    return seconds <= TTL_MAX_SECONDS ||
           cql_invalid(execution->error,
                       "ttl is too large. requested (%d) maximum (%d). A TTL of 0 never expires",
                       seconds, TTL_MAX_SECONDS);
}

static bool check_expiry(struct execution *execution, const struct write_plan *plan, uint32_t ttl) {
    const struct table *table = plan->where.table;
    return execution->wall_microseconds / MICROSECONDS_PER_SECOND + ttl <=
               SHIPPED_LAST_EXPIRY_SECONDS ||
           execution_tolerate(execution, CQL_INVALID,
                              "Request on table %s.%s with %sttl of %u seconds exceeds maximum "
                              "supported expiration date of 2038-01-19T03:14:06+00:00. In order to "
                              "avoid this use a lower TTL",
                              table->keyspace, table->name, plan->ttl == NULL ? "default " : "",
                              ttl);
}

static bool set_stamps(struct row_builder *builder, const struct write_plan *plan,
                       int64_t timestamp) {
    struct execution *execution = builder->execution;
    uint32_t ttl = builder->table->default_ttl_seconds;
    if ((plan->timestamp != NULL &&
         !write_evaluate_timestamp(execution, plan->timestamp, &timestamp)) ||
        (plan->ttl != NULL && !evaluate_ttl(execution, plan->ttl, &ttl)) ||
        (ttl > 0 && !check_expiry(execution, plan, ttl))) {
        return false;
    }

    /* Cassandra checks the default TTL even of a DELETE, which has no use for it. */
    ttl = plan->kind == WRITE_DELETE ? 0 : ttl;
    int64_t now = execution->now_seconds;
    builder->timestamp = timestamp;
    builder->value_stamp = (struct stamp){timestamp, ttl == 0 ? EXPIRY_NEVER : now + ttl, ttl};
    builder->tombstone_stamp = (struct stamp){timestamp, now, ttl};
    return true;
}

/* Returns room for `count` cells, or NULL. */
static struct cell *start_row(struct row_builder *builder, enum row_kind kind,
                              struct bytes clustering, size_t count) {
    builder->kind = kind;
    builder->clustering = clustering;
    builder->current.table = NULL;
    builder->gathered_bytes = 0;

    struct buffer *cells = &builder->execution->workspace->cells;
    buffer_clear(cells);
    if (buffer_reserve(cells, count * sizeof(struct cell)) == NULL) {
        (void)cql_no_memory(builder->execution->error);
        return NULL;
    }
    return BUFFER_ITEMS(cells, struct cell);
}

/* Takes the cells that were put straight into the room, up to `end`, into the row. */
static void take_cells(struct row_builder *builder, const struct cell *end) {
    struct buffer *cells = &builder->execution->workspace->cells;
    cells->length = (size_t)((const uint8_t *)end - cells->data);
}

/* The room from `next` on holds a cell for each change. */
static bool finish_row(struct row_builder *builder, const struct change_list *changes,
                       struct cell *next) {
    const struct change *change = changes->items;
    const struct change *end = change + changes->count;
    for (; changes->are_plain && change < end; change++) {
        struct wire_value value;
        if (!term_evaluate(builder->execution, change->value, &value)) {
            return false;
        }
        if (value.length != WIRE_UNSET) {
            *next++ = row_builder_cell(builder, change->column_id, value);
        }
    }

    take_cells(builder, next);
    if (!changes->are_plain) {
        buffer_clear(&builder->execution->workspace->added_cells);
        arena_reset(&builder->execution->workspace->row_arena);
    }
    for (; change < end; change++) {
        if (!change_apply(builder, change)) {
            return false;
        }
    }
    return row_builder_flush(builder);
}

static bool outrank_row(struct row_builder *builder, struct bytes clustering) {
    struct slice slice;
    return keys_cover(builder->execution, clustering, &slice) &&
           row_builder_outrank(builder, false, slice);
}

static bool change_row(struct row_builder *builder, const struct write_plan *plan,
                       const struct prefix *prefix) {
    struct cell *next = start_row(builder, ROW_REGULAR, prefix->key, plan->regulars.count + 2);
    if (next == NULL || (builder->writer->must_outrank && !outrank_row(builder, prefix->key))) {
        return false;
    }

    if (prefix->spelling.length > 0 && plan->kind != WRITE_DELETE) {
        *next++ = row_builder_cell(builder, COLUMN_KEY_SPELLING, wire_value_of(prefix->spelling));
    }
    if (plan->kind == WRITE_INSERT) {
        *next++ = row_builder_cell(builder, COLUMN_MARKER, (struct wire_value){0});
    }
    return finish_row(builder, &plan->regulars, next);
}

static bool change_statics(struct row_builder *builder, const struct write_plan *plan) {
    if (plan->statics.count == 0) {
        return true;
    }

    struct cell *next = start_row(builder, ROW_HEAD, (struct bytes){0}, plan->statics.count);
    return next != NULL &&
           (!builder->writer->must_outrank ||
            row_builder_outrank(builder, true, (struct slice){0})) &&
           finish_row(builder, &plan->statics, next);
}

static bool outrank_deleted(struct row_builder *builder, struct bytes end) {
    if (builder->kind == ROW_REGULAR) {
        return outrank_row(builder, builder->clustering);
    }

    bool is_head = builder->kind == ROW_HEAD;
    if (!row_builder_outrank(builder, is_head,
                             is_head ? SLICE_ALL : (struct slice){builder->clustering, end})) {
        return false;
    }
    if (builder->writer->is_conditional) {
        builder->writer->deletion_timestamp = builder->tombstone_stamp.timestamp;
    }
    return true;
}

/* `end` is for a range. */
static bool delete_whole(struct row_builder *builder, enum row_kind kind, struct bytes clustering,
                         struct bytes end) {
    struct cell *cell = start_row(builder, kind, clustering, 1);
    if (cell == NULL || (builder->writer->must_outrank && !outrank_deleted(builder, end))) {
        return false;
    }

    *cell = row_builder_cell(builder, COLUMN_DELETION, VALUE_NULL);
    cell->value = end;

    /* In a conditional batch, deleting a range or a partition spares what the batch writes. */
    cell->stamp.timestamp -= kind != ROW_REGULAR && builder->writer->is_conditional;
    take_cells(builder, cell + 1);
    return row_builder_flush(builder);
}

static bool deletes_whole(const struct write_plan *plan) {
    return plan->kind == WRITE_DELETE && plan->regulars.count + plan->statics.count == 0;
}

bool write_deletes_span(const struct write_plan *plan) {
    return deletes_whole(plan) &&
           (plan->where.prefix_column_count == 0 || !restrictions_name_rows(&plan->where));
}

static bool write_row(struct row_builder *builder, const struct write_plan *plan,
                      const struct prefix *prefix) {
    if (deletes_whole(plan)) {
        return delete_whole(builder, plan->where.prefix_column_count == 0 ? ROW_HEAD : ROW_REGULAR,
                            prefix->key, (struct bytes){0});
    }
    return (plan->only_statics || change_row(builder, plan, prefix)) &&
           change_statics(builder, plan);
}

static void note_partition(struct writer *writer, const struct write_plan *plan) {
    if (!writer->names_partition || plan->replication_factor < writer->replication_factor) {
        writer->replication_factor = plan->replication_factor;
    }
    writer->names_partition = true;
}

static bool write_listed(struct row_builder *builder, const struct write_plan *plan,
                         bool is_range) {
    struct execution *execution = builder->execution;
    struct partition_key *partitions;
    struct prefix *prefixes = NULL;
    struct slice *slices = NULL;
    size_t partition_count;
    size_t count;
    if (!keys_list_partitions(execution, &plan->where, &partitions, &partition_count) ||
        !keys_check_partitions(execution, partitions, partition_count) ||
        !(is_range ? keys_list_slices(execution, &plan->where, &slices, &count)
                   : keys_list_prefixes(execution, &plan->where, &prefixes, &count)) ||
        !keys_check_combinations(execution, partition_count, count)) {
        return false;
    }

    for (size_t number = 0; number < partition_count * count; number++) {
        size_t index = number % count;
        note_partition(builder->writer, plan);
        builder->partition_key = partitions[number / count].bytes;
        if (!(is_range ? delete_whole(builder, ROW_RANGE_DELETION, slices[index].start,
                                      slices[index].end)
                       : write_row(builder, plan, &prefixes[index]))) {
            return false;
        }
    }
    return true;
}

bool write_run(struct execution *execution, const struct write_plan *plan, int64_t timestamp,
               struct writer *writer) {
    const struct restrictions *where = &plan->where;
    struct row_builder builder;
    builder.execution = execution;
    builder.writer = writer;
    builder.table = where->table;
    builder.reads_list = plan->reads_list;
    if (!set_stamps(&builder, plan, timestamp) ||
        (where->table->index_count > 0 && !index_limit_check(execution, plan))) {
        return false;
    }

    bool names_rows = restrictions_name_rows(where);
    if (!names_rows && !plan->only_statics && !deletes_whole(plan)) {
        return cql_invalid(execution->error,
                           "Range deletions are not supported for specific columns: "
                           "name whole rows, or delete every column");
    }

    bool is_range = !names_rows && where->restricts_clustering;
    if (is_range || where->key_terms == NULL) {
        return write_listed(&builder, plan, is_range);
    }

    note_partition(writer, plan);
    struct prefix prefix;
    return keys_evaluate_plain(execution, where, &builder.partition_key, &prefix) &&
           write_row(&builder, plan, &prefix);
}
