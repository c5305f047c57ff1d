#include "cql_subset/run/transaction.h"

#include "cql_subset/run/deferred.h"
#include "cql_subset/run/state.h"
#include "cql_subset/write/condition.h"

enum phase {
    PHASE_WAITING,
    PHASE_READING, /* On a reader thread, which also works out the rows. */
    PHASE_COMMITTING,
};

struct transaction {
    struct deferred deferred;
    struct job job;
    TAILQ_ENTRY(transaction) by_arrival;
    enum phase phase;
    struct stripes stripes;
    struct batch batch;
    struct batch_source *sources;
    struct writer writer;
    uint64_t ticket;
};

void transactions_start(struct transactions *transactions) {
    *transactions = (struct transactions){0};
    TAILQ_INIT(&transactions->by_arrival);
}

/* Adds `added` to `taken`, and returns whether all of it was free. */
static bool take_stripes(struct stripes *taken, const struct stripes *added) {
    uint64_t shared = 0;
    for (size_t index = 0; index < ARRAY_LENGTH(taken->words); index++) {
        shared |= taken->words[index] & added->words[index];
        taken->words[index] |= added->words[index];
    }
    return shared == 0;
}

static void free_stripes(struct stripes *taken, const struct stripes *freed) {
    for (size_t index = 0; index < ARRAY_LENGTH(taken->words); index++) {
        taken->words[index] &= ~freed->words[index];
    }
}

static bool find_stripes(struct execution *execution, const struct batch *batch,
                         struct stripes *stripes) {
    for (size_t entry = 0; entry < batch->count; entry++) {
        const struct restrictions *where = &batch->entries[entry].plan->where;
        execution->values = batch->entries[entry].values;
        struct partition_key *partitions;
        size_t count;
        if (!keys_list_partitions(execution, where, &partitions, &count) ||
            !keys_check_partitions(execution, partitions, count)) {
            return false;
        }

        for (size_t index = 0; index < count; index++) {
            uint64_t stripe =
                ((uint64_t)partitions[index].token ^ load_u32(where->table->id)) % STRIPE_COUNT;
            stripes->words[stripe / 64] |= UINT64_C(1) << stripe % 64;
        }
    }
    return true;
}

static bool work_out_rows(struct transaction *transaction, struct execution *execution) {
    const struct batch *batch = &transaction->batch;
    struct buffer *body = &transaction->deferred.later.body;
    bool applies = true;
    if (!batch->is_conditional) {
        result_append_void(body);
    } else if (!condition_decide(execution, batch, transaction->sources->snapshot,
                                 transaction->deferred.protocol_version, &applies, body)) {
        return false;
    }
    if (body->failed) {
        return cql_no_memory(execution->error);
    }
    return !applies || batch_run(execution, batch, transaction->sources, &transaction->writer);
}

static void run_reading(struct job *job) {
    struct transaction *transaction = CONTAINER_OF(job, struct transaction, job);
    struct deferred *deferred = &transaction->deferred;
    struct execution execution;
    deferred->later.failed = true;
    if (deferred_begin_execution(deferred, &execution)) {
        execution.arena = &deferred->arena;
        deferred->later.failed = !work_out_rows(transaction, &execution);
        deferred_end_execution(deferred, &execution);
    }
}

/* The table may have been truncated while the transaction waited. */
static uint64_t find_storage_id(const struct cql *cql, const struct table *table) {
    const struct table *current =
        schema_find_table(cql->catalog.schema, table->keyspace, table->name);
    bool is_same = current != NULL && memcmp(current->id, table->id, sizeof(table->id)) == 0;
    return (is_same ? current : table)->settings.storage_id;
}

static void begin_reading(struct cql *cql, struct transaction *transaction) {
    /* Two that read one partition at once would lose an update. */
    bool is_alone = take_stripes(&cql->transactions.held, &transaction->stripes);
    assert(is_alone);

    for (size_t index = 0; index < transaction->batch.count; index++) {
        uint64_t storage_id =
            find_storage_id(cql, transaction->batch.entries[index].plan->where.table);
        transaction->sources[index] =
            (struct batch_source){storage_id, engine_snapshot(cql->options.engine, storage_id)};
    }

    transaction->phase = PHASE_READING;
    cql->options.jobs->submit(cql->options.jobs, JOB_LANE_READ, &transaction->job);
}

/* Call after transactions have ended. */
static void admit_waiting(struct cql *cql) {
    struct transactions *transactions = &cql->transactions;
    transactions->wanted = (struct stripes){0};
    struct transaction *transaction;
    TAILQ_FOREACH(transaction, &transactions->by_arrival, by_arrival) {
        if (take_stripes(&transactions->wanted, &transaction->stripes) &&
            transaction->phase == PHASE_WAITING) {
            begin_reading(cql, transaction);
        }
    }
}

static void end(struct cql *cql, struct transaction *transaction) {
    free_stripes(&cql->transactions.held, &transaction->stripes);
    TAILQ_REMOVE(&cql->transactions.by_arrival, transaction, by_arrival);
    for (size_t index = 0; index < transaction->batch.count; index++) {
        statement_release(transaction->batch.entries[index].statement);
    }

    writer_free(&transaction->writer);
    deferred_finish(&transaction->deferred);
}

static void fail(struct transaction *transaction, enum status status, const struct error *error) {
    struct cql_later *later = &transaction->deferred.later;
    later->failed = true;
    cql_describe_write_failure(&later->error, status, error);
    later->error.write_type = transaction->batch.is_conditional ? WRITE_TYPE_CAS
                              : transaction->batch.has_counters ? WRITE_TYPE_COUNTER
                                                                : WRITE_TYPE_SIMPLE;
}

/* Returns whether there is now a commit to wait for. */
static bool write_rows(struct engine *engine, struct transaction *transaction) {
    const struct staged_row *rows = BUFFER_ITEMS(&transaction->writer.staged, struct staged_row);
    size_t count = BUFFER_COUNT(&transaction->writer.staged, struct staged_row);
    if (transaction->deferred.later.failed || count == 0) {
        return false;
    }

    for (size_t index = 0; index < count; index++) {
        engine_write_row(engine, rows[index].storage_id, rows[index].partition_key,
                         &rows[index].row);
    }

    struct error error;
    enum status status = engine_end_write(engine, &transaction->ticket, &error);
    if (status != STATUS_OK) {
        fail(transaction, status, &error);
    }
    return status == STATUS_OK;
}

static void finish_reading(struct job *job) {
    struct transaction *transaction = CONTAINER_OF(job, struct transaction, job);
    struct cql *cql = transaction->deferred.cql;
    for (size_t index = 0; index < transaction->batch.count; index++) {
        snapshot_release(&transaction->sources[index].snapshot);
    }

    if (write_rows(cql->options.engine, transaction)) {
        transaction->phase = PHASE_COMMITTING;
    } else {
        end(cql, transaction);
        admit_waiting(cql);
    }
}

void cql_on_commit(struct cql *cql, uint64_t ticket, enum status status,
                   const struct error *error) {
    ASSERT_OWNED(cql->owner);
    bool any_ended = false;
    struct transaction *next = TAILQ_FIRST(&cql->transactions.by_arrival);
    while (next != NULL) {
        struct transaction *transaction = next;
        next = TAILQ_NEXT(transaction, by_arrival);
        if (transaction->phase != PHASE_COMMITTING || transaction->ticket > ticket) {
            continue;
        }

        if (status != STATUS_OK) {
            fail(transaction, status, error);
        }
        end(cql, transaction);
        any_ended = true;
    }

    if (any_ended) {
        admit_waiting(cql);
    }
}

static bool copy_batch(struct transaction *transaction, const struct batch *batch) {
    struct deferred *deferred = &transaction->deferred;
    struct batch_entry *entries =
        arena_allocate_zeroed(&deferred->arena, batch->count, sizeof(*entries));
    transaction->sources =
        arena_allocate_zeroed(&deferred->arena, batch->count, sizeof(struct batch_source));
    if (entries == NULL || transaction->sources == NULL) {
        return false;
    }

    for (size_t index = 0; index < batch->count; index++) {
        const struct batch_entry *entry = &batch->entries[index];
        bool shares_values = index > 0 && entry->values == entry[-1].values &&
                             entry->statement == entry[-1].statement;
        entries[index] = *entry;
        entries[index].values =
            shares_values
                ? entries[index - 1].values
                : deferred_copy_values(deferred, entry->values, entry->statement->marker_count);
        if (entries[index].values == NULL) {
            return false;
        }
    }

    for (size_t index = 0; index < batch->count; index++) {
        statement_retain(entries[index].statement);
    }
    transaction->batch = *batch;
    transaction->batch.entries = entries;
    return true;
}

enum cql_outcome transaction_start(struct cql *cql, struct cql_call *call,
                                   struct execution *execution, const struct batch *batch) {
    struct transaction *transaction = deferred_create(cql, call, sizeof(*transaction));
    if (transaction == NULL) {
        return CQL_OUTCOME_FAILED;
    }
    if (!find_stripes(execution, batch, &transaction->stripes) ||
        !(copy_batch(transaction, batch) || cql_no_memory(call->error))) {
        deferred_discard(&transaction->deferred);
        return CQL_OUTCOME_FAILED;
    }

    enum cql_outcome outcome = deferred_start(&transaction->deferred, call);
    transaction->job = (struct job){.run = run_reading, .finish = finish_reading};
    TAILQ_INSERT_TAIL(&cql->transactions.by_arrival, transaction, by_arrival);
    if (take_stripes(&cql->transactions.wanted, &transaction->stripes)) {
        begin_reading(cql, transaction);
    }
    return outcome;
}
