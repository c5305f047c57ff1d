/* Facts of the schema that rivals make and undo, and all the answers that can tell of them. */
#include "tests/support/rivals_state.h"

#include <sys/param.h>

#define REPLICATION "WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"

enum sign {
    SIGN_SUCCESS,
    SIGN_ROWS,
    SIGN_APPLIED,
    SIGN_PREPARED,
};

/* A request that changes no fact. Its reply shows the sign if the fact holds. */
struct probe {
    enum sign sign;
    const char *text;
};

struct fact {
    enum schema_change_target target;
    const char *name; /* As an event gives it. */
    /* By whether it is to hold. The "%s" takes IF [NOT] EXISTS, or nothing. */
    const char *changes[2];
    struct probe probes[6];
};

enum {
    FACT_ROW = RIVAL_FACT_COUNT - 1 /* A write makes it, and TRUNCATE undoes it. */
};

static const struct fact facts[RIVAL_FACT_COUNT] = {
    {SCHEMA_TARGET_KEYSPACE,
     "z",
     {"DROP KEYSPACE %s z", "CREATE KEYSPACE %s z " REPLICATION},
     {{SIGN_SUCCESS, "USE z"},
      {SIGN_SUCCESS, "DESCRIBE KEYSPACE z"},
      {SIGN_ROWS, "SELECT * FROM system_schema.keyspaces WHERE keyspace_name = 'z'"}}},
    {SCHEMA_TARGET_TABLE,
     "a",
     {"DROP TABLE %s a", "CREATE TABLE %s a (p int PRIMARY KEY, v int)"},
     {{SIGN_SUCCESS, "SELECT count(*) FROM a"},
      {SIGN_PREPARED, "SELECT * FROM a WHERE p = ?"},
      {SIGN_SUCCESS, "INSERT INTO a (p) VALUES (1)"},
      {SIGN_SUCCESS, "DELETE FROM a WHERE p IN ()"},
      {SIGN_SUCCESS, "UPDATE a SET v = 1 WHERE p = 2 IF EXISTS"},
      {SIGN_ROWS,
       "SELECT * FROM system_schema.tables WHERE keyspace_name = 'k' AND table_name = 'a'"}}},
    {SCHEMA_TARGET_TYPE,
     "u",
     {"DROP TYPE %s u", "CREATE TYPE %s u (n int)"},
     {{SIGN_SUCCESS, "DESCRIBE TYPE u"},
      {SIGN_ROWS, "SELECT * FROM system_schema.types WHERE keyspace_name = 'k'"}}},
    {SCHEMA_TARGET_TABLE,
     "altered",
     {"ALTER TABLE altered DROP %s extra", "ALTER TABLE altered ADD %s extra int"},
     {{SIGN_SUCCESS, "SELECT extra FROM altered WHERE p = 1"},
      {SIGN_PREPARED, "UPDATE altered SET extra = ? WHERE p = 1"},
      {SIGN_SUCCESS, "DELETE FROM altered WHERE p = 1 IF extra = 1"}}},
    {SCHEMA_TARGET_TABLE,
     "indexed",
     {"DROP INDEX %s i", "CREATE INDEX %s i ON indexed (v)"},
     {{SIGN_SUCCESS, "SELECT * FROM indexed WHERE v = 1"},
      {SIGN_ROWS, "SELECT * FROM system_schema.indexes WHERE keyspace_name = 'k'"}}},
    {SCHEMA_TARGET_TABLE,
     "emptied",
     {"TRUNCATE emptied"},
     {{SIGN_ROWS, "SELECT * FROM emptied WHERE p = 1"},
      {SIGN_ROWS, "SELECT * FROM emptied"},
      {SIGN_APPLIED, "UPDATE emptied SET v = 1 WHERE p = 1 IF EXISTS"}}},
};

static bool holds_after(int64_t change_count) {
    return change_count % 2 == 1;
}

/* It must have been so at some moment while the request was open, and is now promised. */
static void observe(struct rival_range *range, int64_t least, bool holds) {
    int64_t change_count = least + (holds_after(least) != holds);
    assert(change_count <= range->most);
    range->least = MAX(range->least, change_count);
}

static bool shows(enum sign sign, const struct rival_reply *reply) {
    return !reply->failed && (sign != SIGN_ROWS || reply->row_count > 0) &&
           (sign != SIGN_APPLIED || reply->values[0] == 1);
}

static void check_probe(struct rivals *rivals, const struct rival_request *request,
                        const struct rival_reply *reply) {
    observe(&rivals->facts[request->subject], request->least,
            shows((enum sign)request->argument, reply));
}

static void send_probe(struct rivals *rivals, size_t subject, const struct probe *probe) {
    rivals_send(rivals,
                (struct rival_request){check_probe, probe->sign == SIGN_PREPARED, subject,
                                       probe->sign, .least = rivals->facts[subject].least},
                "%s", probe->text);
}

/* Whether it did the change, found it done or was refused for that, it says the same. */
static void check_change(struct rivals *rivals, const struct rival_request *request,
                         const struct rival_reply *reply) {
    (void)reply;
    observe(&rivals->facts[request->subject], request->least, request->argument);
}

static void send_change(struct rivals *rivals, size_t subject, bool is_to_hold) {
    struct rival_range *range = &rivals->facts[subject];
    struct engine *engine = rivals->database.simulation.engine;
    uint64_t generation = engine_schema_generation(engine);
    bool is_change = holds_after(range->most) != is_to_hold;
    const char *guard = rivals_below(rivals, 3) == 0 ? ""
                        : is_to_hold                 ? "IF NOT EXISTS"
                                                     : "IF EXISTS";
    rivals_send(rivals,
                (struct rival_request){check_change, false, subject, is_to_hold,
                                       .least = is_change ? range->most + 1 : range->least},
                facts[subject].changes[is_to_hold], guard);
    range->most += is_change && engine_schema_generation(engine) != generation;
}

/* Only when all else is quiet, since a write takes its place among the changes when it commits. */
static void put_row_back(struct rivals *rivals) {
    struct rival_range *range = &rivals->facts[FACT_ROW];
    rivals_settle(rivals);
    if (range->least == range->most && !holds_after(range->most)) {
        range->most++;
        rivals->is_row_in_doubt =
            !rivals_ask(rivals, "INSERT INTO emptied (p, v) VALUES (1, 1)").is_known;
        range->least += !rivals->is_row_in_doubt;
    }
}

void rival_schema_send(struct rivals *rivals) {
    /* Rivals mostly go for the same fact. */
    if (rivals_below(rivals, 6) == 0) {
        rivals->contested_fact = rivals_below(rivals, RIVAL_FACT_COUNT);
    }

    size_t subject = rivals->contested_fact;
    const struct fact *fact = &facts[subject];
    const struct probe *probe = &fact->probes[rivals_below(rivals, ARRAY_LENGTH(fact->probes))];
    const struct rival_range *range = &rivals->facts[subject];
    if (probe->text != NULL && rivals_below(rivals, 3) > 0) {
        send_probe(rivals, subject, probe);
        return;
    }

    /* Two open changes would excuse almost any answer, so they are rare. */
    bool reverses = range->least == range->most || rivals_below(rivals, 8) == 0;
    bool is_to_hold = holds_after(range->most) != reverses;
    if (subject == FACT_ROW && is_to_hold) {
        put_row_back(rivals);
    } else if (subject != FACT_ROW || !rivals->is_row_in_doubt) {
        send_change(rivals, subject, is_to_hold);
    }
}

void rival_schema_on_event(void *context, const struct schema_change *change) {
    struct rivals *rivals = context;
    const char *name = change->target == SCHEMA_TARGET_KEYSPACE ? change->keyspace : change->name;
    for (size_t subject = 0; subject < RIVAL_FACT_COUNT && rivals_have_power(rivals); subject++) {
        if (facts[subject].target == change->target && strcmp(facts[subject].name, name) == 0 &&
            rivals->has_tables) {
            struct rival_range *range = &rivals->facts[subject];
            rivals->announced_counts[subject]++;
            range->least = MAX(range->least, rivals->announced_counts[subject]);
            assert(range->least <= range->most);
        }
    }
}

static void check_host(struct rivals *rivals, const struct rival_request *request,
                       const struct rival_reply *reply) {
    (void)request;
    assert(rivals->host_id == 0 || rivals->host_id == reply->values[0]);
    rivals->host_id = reply->values[0];
}

void rival_schema_ask_host(struct rivals *rivals) {
    rivals_send(rivals, (struct rival_request){.check = check_host},
                "SELECT host_id FROM system.local");
}

void rival_schema_create(struct rivals *rivals) {
    rivals_ask(rivals, "CREATE KEYSPACE k " REPLICATION);
    for (size_t subject = 0; subject < RIVAL_FACT_COUNT; subject++) {
        if (facts[subject].target == SCHEMA_TARGET_TABLE && strlen(facts[subject].name) > 1) {
            rivals_ask(rivals, "CREATE TABLE %s (p int PRIMARY KEY, v int)", facts[subject].name);
        }
    }
}

void rival_schema_recount(struct rivals *rivals) {
    for (size_t subject = 0; subject < RIVAL_FACT_COUNT; subject++) {
        struct rival_range *range = &rivals->facts[subject];
        send_probe(rivals, subject, facts[subject].probes);
        rivals_settle(rivals);
        range->most = range->least;
        rivals->announced_counts[subject] = range->least;
    }
    rivals->is_row_in_doubt = false;
}
