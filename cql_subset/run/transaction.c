#include "cql_subset/run/transaction.h"

#include "cql_subset/run/round.h"
#include "cql_subset/run/state.h"
#include "cql_subset/run/write_memory.h"

enum {
    /* Each member reads the versions that those before it wrote, and the job holds a thread. */
    ROUND_MEMBER_COUNT = 128
};

/* A transaction's place in the queue of one stripe. */
struct claim {
    struct transaction *transaction;
    struct claim *earlier;
    struct claim *later;
    size_t stripe;
};

struct transaction {
    struct round_member member;
    struct claim *claims;
    size_t claim_count;
    size_t claimed_bytes;
    struct transaction *leader; /* The first of its round, or NULL while it waits. */

    /* A leader's. */
    struct job job;
    struct buffer mutations;
    struct round_member *left_out;
    uint64_t ticket;
    struct transaction *next_committing;
};

static struct transaction *transaction_of(struct round_member *member) {
    return CONTAINER_OF(member, struct transaction, member);
}

/* Queues */

struct stripes {
    uint64_t words[STRIPE_COUNT / 64];
    size_t count;
};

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
            uint64_t bit = UINT64_C(1) << stripe % 64;
            stripes->count += !(stripes->words[stripe / 64] & bit);
            stripes->words[stripe / 64] |= bit;
        }
    }
    return true;
}

/* The transaction has room for a claim on each. */
static void join_queues(struct transactions *transactions, struct transaction *transaction,
                        const struct stripes *stripes) {
    for (size_t word = 0; word < ARRAY_LENGTH(stripes->words); word++) {
        for (uint64_t bits = stripes->words[word]; bits != 0; bits &= bits - 1) {
            size_t stripe = 64 * word + (size_t)__builtin_ctzll(bits);
            struct claim *claim = &transaction->claims[transaction->claim_count++];
            *claim = (struct claim){transaction, transactions->last_claims[stripe], NULL, stripe};
            if (claim->earlier != NULL) {
                claim->earlier->later = claim;
            }
            transactions->last_claims[stripe] = claim;
        }
    }
}

/* Whether it waits for nobody outside that round. */
static bool may_join(const struct transaction *transaction, const struct transaction *leader) {
    for (size_t index = 0; index < transaction->claim_count; index++) {
        const struct claim *earlier = transaction->claims[index].earlier;
        if (earlier != NULL && earlier->transaction->leader != leader) {
            return false;
        }
    }
    return transaction->leader == NULL;
}

/* Starting a round */

/* The table may have been truncated or dropped while the transaction waited. */
static struct batch_source take_source(struct deferred *deferred, const struct table *table) {
    const struct table *current = deferred_rest_on_table(deferred, table);
    if (current == NULL) {
        return (struct batch_source){0};
    }

    uint64_t storage_id = current->settings.storage_id;
    return (struct batch_source){storage_id,
                                 engine_snapshot(deferred->cql->options.engine, storage_id)};
}

static void enlist(struct transaction *transaction, struct transaction *leader) {
    struct round_member *member = &transaction->member;
    transaction->leader = leader;
    member->next = NULL;
    for (size_t index = 0; index < member->batch.count; index++) {
        member->sources[index] =
            take_source(&member->deferred, member->batch.entries[index].plan->where.table);
    }
}

static void run_round(struct job *job) {
    struct transaction *leader = CONTAINER_OF(job, struct transaction, job);
    leader->left_out = round_work_out(&leader->member, &leader->mutations);
}

static void finish_reading(struct job *job);

static void start_if_first(struct transaction *leader) {
    if (!may_join(leader, leader)) {
        return;
    }

    enlist(leader, leader);
    struct round_member *last = &leader->member;
    struct claim *claim = leader->claim_count == 0 ? NULL : leader->claims->later;
    for (size_t count = 1;
         count < ROUND_MEMBER_COUNT && claim != NULL && may_join(claim->transaction, leader);
         count++, claim = claim->later) {
        enlist(claim->transaction, leader);
        last = last->next = &claim->transaction->member;
    }

    struct jobs *jobs = leader->member.deferred.cql->options.jobs;
    leader->job = (struct job){.run = run_round, .finish = finish_reading};
    jobs->submit(jobs, leader->member.is_large ? JOB_LANE_LARGE_READ : JOB_LANE_READ, &leader->job);
}

/* Ending a round */

/* It is the first at each of its stripes. */
static void leave_queues(struct transactions *transactions, struct transaction *transaction) {
    for (size_t index = 0; index < transaction->claim_count; index++) {
        const struct claim *claim = &transaction->claims[index];
        assert(claim->earlier == NULL);
        *(claim->later != NULL ? &claim->later->earlier
                               : &transactions->last_claims[claim->stripe]) = NULL;
    }
}

static void fail(struct round_member *member, enum status status, const struct error *error) {
    struct cql_later *later = &member->deferred.later;
    later->failed = true;
    cql_describe_write_failure(&later->error, status, error);
    later->error.write_type = member->batch.is_conditional ? WRITE_TYPE_CAS
                              : member->batch.has_counters ? WRITE_TYPE_COUNTER
                                                           : WRITE_TYPE_SIMPLE;
}

static void start_those_behind(const struct transaction *transaction) {
    for (size_t index = 0; index < transaction->claim_count; index++) {
        const struct claim *later = transaction->claims[index].later;
        if (later != NULL) {
            start_if_first(later->transaction);
        }
    }
}

/* `status` is that of the round's rows. */
static void end_round(struct transaction *leader, enum status status, const struct error *error) {
    struct round_member *member = &leader->member;
    for (; member != NULL; member = member->next) {
        leave_queues(&member->deferred.cql->transactions, transaction_of(member));
    }

    for (struct round_member *next = &leader->member; next != NULL;) {
        member = next;
        next = member->next;
        if (status != STATUS_OK && member->rests_on_rows) {
            fail(member, status, error);
        }

        write_memory_return(member->deferred.cql, &transaction_of(member)->claimed_bytes);
        start_those_behind(transaction_of(member));
        for (size_t index = 0; index < member->batch.count; index++) {
            statement_release(member->batch.entries[index].statement);
        }
        deferred_finish(&member->deferred);
    }
}

/* Those that were left out go back to waiting. */
static void release_sources(struct transaction *leader) {
    bool is_left_out = false;
    for (struct round_member *next = &leader->member; next != NULL;) {
        struct round_member *member = next;
        next = member->next;
        for (size_t index = 0; index < member->batch.count; index++) {
            snapshot_release(&member->sources[index].snapshot);
        }

        is_left_out |= member == leader->left_out;
        transaction_of(member)->leader = is_left_out ? NULL : leader;
        member->next = next == leader->left_out ? NULL : next;
    }
}

static void finish_reading(struct job *job) {
    struct transaction *leader = CONTAINER_OF(job, struct transaction, job);
    struct cql *cql = leader->member.deferred.cql;
    release_sources(leader);
    if (leader->leader == NULL) {
        start_if_first(leader);
        return;
    }
    if (leader->mutations.length == 0) {
        end_round(leader, STATUS_OK, NULL);
        return;
    }

    struct error error;
    engine_write_mutations(cql->options.engine, &leader->mutations);
    buffer_free(&leader->mutations);
    enum status status = engine_end_write(cql->options.engine, &leader->ticket, &error);
    if (status != STATUS_OK) {
        end_round(leader, status, &error);
        return;
    }

    struct transactions *transactions = &cql->transactions;
    *(transactions->first_committing == NULL ? &transactions->first_committing
                                             : &transactions->last_committing->next_committing) =
        leader;
    transactions->last_committing = leader;
}

void cql_on_commit(struct cql *cql, uint64_t ticket, enum status status,
                   const struct error *error) {
    ASSERT_OWNED(cql->owner);
    struct transactions *transactions = &cql->transactions;
    while (transactions->first_committing != NULL &&
           transactions->first_committing->ticket <= ticket) {
        struct transaction *leader = transactions->first_committing;
        transactions->first_committing = leader->next_committing;
        end_round(leader, status, error);
    }
}

/* Arriving */

static bool copy_batch(struct round_member *member, const struct batch *batch) {
    struct deferred *deferred = &member->deferred;
    struct batch_entry *entries =
        arena_allocate_zeroed(&deferred->arena, batch->count, sizeof(*entries));
    member->sources =
        arena_allocate_zeroed(&deferred->arena, batch->count, sizeof(struct batch_source));
    if (entries == NULL || member->sources == NULL) {
        return false;
    }

    for (size_t index = 0; index < batch->count; index++) {
        const struct batch_entry *entry = &batch->entries[index];
        bool shares_values = index > 0 && entry->values == entry[-1].values &&
                             entry->statement == entry[-1].statement;
        entries[index] = *entry;
        entries[index].values = shares_values ? entries[index - 1].values
                                              : deferred_copy_values(deferred, entry->values,
                                                                     entry->statement->value_count);
        if (entries[index].values == NULL) {
            return false;
        }
    }

    for (size_t index = 0; index < batch->count; index++) {
        statement_retain(entries[index].statement);
    }
    member->batch = *batch;
    member->batch.entries = entries;
    return true;
}

enum cql_outcome transaction_start(struct cql *cql, struct cql_call *call,
                                   struct execution *execution, const struct batch *batch) {
    struct stripes stripes = {0};
    struct transaction *transaction =
        !batch->reads_first || find_stripes(execution, batch, &stripes)
            ? deferred_create(cql, call, sizeof(*transaction))
            : NULL;
    if (transaction == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    struct deferred *deferred = &transaction->member.deferred;
    transaction->claims =
        arena_allocate_zeroed(&deferred->arena, stripes.count, sizeof(struct claim));
    if (transaction->claims == NULL || !copy_batch(&transaction->member, batch)) {
        deferred_discard(deferred);
        (void)cql_no_memory(call->error);
        return CQL_OUTCOME_FAILED;
    }

    /* A plain write keeps its place among those around it. */
    if (!batch->reads_first) {
        deferred->parameters.timestamp = batch_default_timestamp(execution);
        deferred->parameters.has_timestamp = true;
    }
    transaction->member.is_large = cql->has_long_numbers;
    transaction->claimed_bytes = cql->claimed_bytes;
    cql->claimed_bytes = 0;

    if (batch->count > 0) {
        deferred_charge_statement(deferred, call, batch->entries->statement);
    }
    enum cql_outcome outcome = deferred_start(deferred, call);
    join_queues(&cql->transactions, transaction, &stripes);
    start_if_first(transaction);
    return outcome;
}
