#include "cql_subset/write/batch.h"

#include "cql_subset/schema/replicas.h"
#include "cql_subset/write/counter.h"
#include "engine/timestamps.h"

/* Cassandra's defaults. Those on size hold only for a batch that spans partitions. */
enum {
    WARNING_BYTES = 5 * 1024,
    FAILURE_BYTES = 50 * 1024,
    UNLOGGED_WARNING_PARTITIONS = 10,
};

static const struct table *table_of(const struct batch *batch, size_t index) {
    return batch->entries[index].plan->where.table;
}

static bool check_timestamp(const struct batch *batch, struct cql_error *error) {
    if (batch->is_conditional || batch->type == BATCH_COUNTER) {
        return cql_invalid(error, "Cannot provide custom timestamp for %s BATCH",
                           batch->is_conditional ? "conditional" : "counter");
    }

    for (size_t index = 0; index < batch->count; index++) {
        if (batch->entries[index].plan->timestamp != NULL) {
            return cql_invalid(error,
                               "Timestamp must be set either on BATCH or individual statements");
        }
    }
    return !batch->has_counters ||
           cql_invalid(error, "Cannot provide custom timestamp for a BATCH containing counters");
}

bool batch_check(struct batch *batch, struct cql_error *error) {
    bool has_others = false;
    bool spans_tables = false;
    for (size_t index = 0; index < batch->count; index++) {
        const struct write_plan *plan = batch->entries[index].plan;
        batch->is_conditional |= plan->guard != GUARD_NONE;
        batch->has_counters |= plan->where.table->is_counter;
        batch->reads_first |= plan->reads_first;
        batch->has_lists_of_keys |= plan->where.has_partition_in || plan->where.has_clustering_in;
        has_others |= !plan->where.table->is_counter;
        spans_tables |= plan->where.table != table_of(batch, 0);
    }

    if (batch->is_lone) {
        return true;
    }
    if (batch->timestamp != NULL && !check_timestamp(batch, error)) {
        return false;
    }
    if (batch->type == BATCH_COUNTER && has_others) {
        return cql_invalid(error, "Cannot include non-counter statement in a counter batch");
    }
    if (batch->has_counters && has_others) {
        return cql_invalid(error,
                           "Counter and non-counter mutations cannot exist in the same batch");
    }
    if (batch->has_counters && batch->type == BATCH_LOGGED) {
        return cql_invalid(error, "Cannot include a counter statement in a logged batch: use BEGIN "
                                  "COUNTER BATCH");
    }
    return !batch->is_conditional || !spans_tables ||
           cql_invalid(error, "Batch with conditions cannot span multiple tables");
}

static bool check_list_read(const struct write_plan *plan, enum consistency consistency,
                            struct cql_error *error) {
    if (!plan->reads_list) {
        return true;
    }
    if (consistency == CONSISTENCY_ANY) {
        return cql_invalid(
            error, "Write operation require a read but consistency ANY is not supported on reads");
    }
    return replicas_check_available(consistency, plan->replication_factor, error);
}

bool batch_check_lone_consistency(const struct table *table, enum consistency consistency,
                                  struct cql_error *error) {
    if (table->is_counter && consistency == CONSISTENCY_ANY) {
        return cql_invalid(error, "Consistency level ANY is not yet supported for counter table %s",
                           table->name);
    }
    return !consistency_is_serial(consistency) ||
           cql_invalid(error, "%s",
                       table->is_counter
                           ? "Counter operations are inherently non-serializable"
                           : "You must use conditional updates for serializable writes: write at "
                             "QUORUM, or add an IF clause");
}

bool batch_check_replicas(const struct execution *execution, const struct writer *writer) {
    return !writer->names_partition ||
           replicas_check_available(execution->parameters->consistency, writer->replication_factor,
                                    execution->error);
}

static bool check_conditional_consistency(const struct write_plan *plan,
                                          const struct query_parameters *parameters,
                                          struct cql_error *error) {
    if (parameters->has_serial_consistency &&
        !consistency_is_serial(parameters->serial_consistency)) {
        return cql_invalid(error,
                           "Invalid consistency for conditional update. Must be one of SERIAL or "
                           "LOCAL_SERIAL");
    }
    if (consistency_is_serial(parameters->consistency)) {
        return cql_invalid(
            error,
            "%s is not supported as conditional update commit consistency. Use ANY if you "
            "mean \"make sure it is accepted but I don't care how many replicas commit it "
            "for non-SERIAL reads\"",
            consistency_name(parameters->consistency));
    }
    if (parameters->consistency == CONSISTENCY_EACH_QUORUM && !plan->knows_datacenters) {
        return cql_invalid(error,
                           "consistency level EACH_QUORUM not compatible with replication strategy "
                           "(org.apache.cassandra.locator.SimpleStrategy): use QUORUM");
    }
    return replicas_check_available(parameters->consistency, plan->replication_factor, error);
}

bool batch_check_consistency(const struct batch *batch, const struct query_parameters *parameters,
                             struct cql_error *error) {
    enum consistency consistency = parameters->consistency;
    if (batch->is_conditional) {
        return check_conditional_consistency(batch->entries[0].plan, parameters, error);
    }
    if (batch->is_lone && !batch_check_lone_consistency(table_of(batch, 0), consistency, error)) {
        return false;
    }

    for (size_t index = 0; index < batch->count; index++) {
        if (!check_list_read(batch->entries[index].plan, consistency, error)) {
            return false;
        }
    }
    return true;
}

int64_t batch_default_timestamp(const struct execution *execution) {
    return execution->parameters->has_timestamp
               ? execution->parameters->timestamp
               : ticker_take_timestamp(execution->ticker, execution->wall_microseconds);
}

static bool check_size(struct execution *execution, const struct batch *batch,
                       struct writer *writer) {
    size_t partition_count = writer_count_partitions(writer);
    size_t size_bytes = writer->written_bytes;
    if (partition_count < 2) {
        return true;
    }
    if (size_bytes > FAILURE_BYTES) {
        return cql_invalid(
            execution->error,
            "Batch too large: it has %zu bytes, and one that spans partitions may have "
            "%d. Batch by partition, or send the writes one by one",
            size_bytes, FAILURE_BYTES);
    }

    const struct table *table = table_of(batch, 0);
    if (size_bytes > WARNING_BYTES) {
        warnings_add(
            execution->warnings,
            "Batch for [%s.%s] is of size %zu, exceeding specified threshold of %d by %zu.",
            table->keyspace, table->name, size_bytes, WARNING_BYTES, size_bytes - WARNING_BYTES);
    }
    if (batch->type != BATCH_LOGGED && partition_count > UNLOGGED_WARNING_PARTITIONS) {
        warnings_add(
            execution->warnings,
            "Unlogged batch covering %zu partitions detected against table [%s.%s]. You should "
            "use a logged batch for atomicity, or asynchronous writes for performance.",
            partition_count, table->keyspace, table->name);
    }
    return true;
}

/* Whatever the clock and the clients have done, what such a write reads is what it replaces. */
static bool outranks_stored(const struct batch *batch) {
    return batch->is_conditional || batch->has_counters;
}

static bool run_entry(struct execution *execution, const struct batch *batch, size_t index,
                      const struct batch_source *sources, int64_t timestamp,
                      struct writer *writer) {
    const struct batch_entry *entry = &batch->entries[index];
    execution->values = entry->values;
    writer->storage_id = entry->plan->where.table->settings.storage_id;
    if (sources != NULL) {
        writer->storage_id = sources[index].storage_id;
        writer->snapshot = sources[index].snapshot;
        writer->must_outrank =
            outranks_stored(batch) && timestamps_bound(writer->snapshot) >= timestamp;
    }
    return write_run(execution, entry->plan, timestamp, writer);
}

/* Such a deletion spares what its batch writes, which must know how high it had to go. */
static bool goes_first(const struct batch *batch, size_t index) {
    return batch->is_conditional && write_deletes_span(batch->entries[index].plan);
}

bool batch_run(struct execution *execution, const struct batch *batch,
               const struct batch_source *sources, struct writer *writer) {
    int64_t timestamp = outranks_stored(batch)
                            ? ticker_take_present(execution->ticker, execution->wall_microseconds)
                            : batch_default_timestamp(execution);
    writer->keeps_tally = !batch->is_lone;
    writer->is_conditional = batch->is_conditional;
    writer->deletion_timestamp = TIMESTAMP_NONE;
    if (batch->count > 0) {
        execution->values = batch->entries->values;
        if (!write_evaluate_timestamp(execution, batch->timestamp, &timestamp)) {
            return false;
        }
    }

    for (int pass = 0; pass < 2; pass++) {
        for (size_t index = 0; index < batch->count; index++) {
            if (goes_first(batch, index) == (pass == 0) &&
                !run_entry(execution, batch, index, sources, timestamp, writer)) {
                return false;
            }
        }
    }
    return counter_write_totals(execution, writer) && check_size(execution, batch, writer) &&
           batch_check_replicas(execution, writer);
}
