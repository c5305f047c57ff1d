#include "tests/support/database.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

/* So small that a few rows fill several blocks. */
enum {
    BLOCK_BYTES = 128
};

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): a long statement takes two lines. */
static const char *const stored_statements[] = {
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TYPE k.place (name text, spot tuple<int, double>)",
    "CREATE TABLE k.series (p int, c int, d text, s int STATIC, v text, l list<int>,"
    " PRIMARY KEY (p, c, d)) WITH CLUSTERING ORDER BY (c DESC, d ASC)",
    "CREATE TABLE k.odd (p text, q bigint, c decimal, d frozen<list<timeuuid>>, e frozen<place>,"
    " m map<text, varint>, t set<inet>, u place, w duration, PRIMARY KEY ((p, q), c, d, e))",
    "CREATE TABLE k.counts (p int PRIMARY KEY, n counter)",
    "INSERT INTO k.series (p, c, d, s, v, l) VALUES (1, 1, 'a', 7, 'one', [1, 2])",
    "INSERT INTO k.series (p, c, d, v) VALUES (1, 2, 'a', 'two') USING TTL 100",
    "INSERT INTO k.series (p, c, d, v) VALUES (1, 2, 'b', 'three')",
    "INSERT INTO k.series (p, c, d, v) VALUES (2, 1, '', 'four')",
    "STATIONDB FLUSH",
    "INSERT INTO k.series (p, s) VALUES (3, 8)",
    "UPDATE k.series SET l = l + [3], v = null WHERE p = 1 AND c = 1 AND d = 'a'",
    "DELETE FROM k.series WHERE p = 1 AND c > 4 AND c < 9",
    "DELETE FROM k.series WHERE p = 4",
    "INSERT INTO k.odd (p, q, c, d, e, m) VALUES ('a', 1, 1.5, [], {name: 'x'}, {'a': 1})",
    "INSERT INTO k.odd (p, q, c, d, e) VALUES ('a', 1, -2e9, [minTimeuuid(0)], {spot: (1, 2)})",
    "UPDATE k.counts SET n = n + 1 WHERE p = 1",
    "UPDATE k.counts SET n = n + 2 WHERE p = 2",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

#define UNFLUSHED_ROWS                                                                             \
    "BEGIN BATCH INSERT INTO k.series (p, c, d, v) VALUES (1, 3, 'a', 'five')"                     \
    " DELETE FROM k.series WHERE p = 2 AND c > 1 APPLY BATCH"

static const struct cql_session first_session = {
    .server = {{127, 0, 0, 1}, 4, 9042}, .client = {{127, 0, 0, 1}, 4, 50000}, .keyspace = "k"};

static void on_commit(void *context, uint64_t ticket, enum status status,
                      const struct error *error) {
    struct database *database = context;
    assert(status == STATUS_OK || database->is_damaged);
    database->has_written = true;
    if (database->on_commit != NULL) {
        database->on_commit(database->context, ticket, status, error);
    } else if (database->cql != NULL) {
        cql_on_commit(database->cql, ticket, status, error);
    }
}

static void on_schema_change(void *context, const struct schema_change *change) {
    struct database *database = context;
    if (database->on_schema_change != NULL) {
        database->on_schema_change(database->context, change);
    }
}

static void settle(struct database *database) {
    do {
        simulation_settle(&database->simulation);
    } while (cql_is_busy(database->cql));
}

bool database_start(struct database *database) {
    struct simulation *simulation = &database->simulation;
    simulation->options.on_commit = on_commit;
    simulation->options.context = database;
    if (simulation_open(simulation) != STATUS_OK) {
        return false;
    }

    struct cql_options options = {.engine = simulation->engine,
                                  .jobs = &simulation->jobs,
                                  .clock = &simulation->clock,
                                  .budget = &simulation->budget,
                                  .io_backend = "none",
                                  .on_schema_change = on_schema_change,
                                  .context = database};
    if (cql_open(&options, &database->cql, &simulation->error) != STATUS_OK) {
        simulation_stop(simulation);
        return false;
    }
    return true;
}

bool database_open(struct database *database) {
    bool is_open = database_start(database);
    if (is_open) {
        settle(database);
    }
    return is_open;
}

static void start(struct database *database) {
    if (!database_open(database)) {
        fprintf(stderr, "opening the database: %s\n", database->simulation.error.message);
        abort();
    }
}

void database_close(struct database *database) {
    if (database->cql == NULL) {
        return;
    }

    settle(database);
    cql_close(database->cql);
    database->cql = NULL;
    enum status status = simulation_stop(&database->simulation);
    assert(status == STATUS_OK || database->is_damaged);
}

void database_begin_empty(struct database *database, uint64_t seed) {
    *database = (struct database){.session = first_session};
    simulation_start(&database->simulation, seed);
    database->simulation.options.block_bytes = BLOCK_BYTES;
}

void database_begin(struct database *database, const struct simulated_disk *disk) {
    database_begin_empty(database, 1);
    simulated_disk_destroy(database->simulation.disk);
    database->simulation.disk = simulated_disk_copy(disk);
}

void database_end(struct database *database) {
    database_close(database);
    simulation_end(&database->simulation);
    buffer_free(&database->reply);
}

/* Made once, since copying a disk is much quicker than filling one. */
static const struct simulated_disk *first_disk(void) {
    static struct database first;
    if (first.simulation.disk == NULL) {
        database_begin_empty(&first, 1);
        start(&first);
        for (size_t i = 0; i < ARRAY_LENGTH(stored_statements); i++) {
            database_expect(&first, stored_statements[i]);
        }
        database_close(&first);
    }
    return first.simulation.disk;
}

static uint64_t hash_catalog(const struct database *database) {
    struct bytes catalog = engine_catalog(database->simulation.engine);
    return XXH3_64bits(catalog.data, catalog.length);
}

bool database_has_changed(const struct database *database) {
    return database->has_written || hash_catalog(database) != database->first_catalog_hash;
}

struct database *database_take(void) {
    static struct database database;
    database.on_commit = NULL;
    database.on_schema_change = NULL;
    if (database.cql != NULL && database_has_changed(&database)) {
        database_end(&database);
    }

    if (database.cql == NULL) {
        database_begin(&database, first_disk());
        start(&database);
        database_expect(&database, UNFLUSHED_ROWS);
        database.has_written = false;
        database.first_catalog_hash = hash_catalog(&database);
    }

    database.session = first_session;
    return &database;
}

void database_restart(struct database *database) {
    database_close(database);
    start(database);
}

struct request database_query(struct bytes text) {
    return (struct request){
        .opcode = OPCODE_QUERY,
        .version = PROTOCOL_V4,
        .body_bytes = text.length,
        .text = text,
        .parameters = {.consistency = CONSISTENCY_ONE, .serial_consistency = CONSISTENCY_SERIAL},
    };
}

static void take_later(struct cql_later *later) {
    struct database *database = later->context;
    database->has_failed = later->failed;
    if (later->failed) {
        database->error = later->error;
    } else {
        buffer_assign(&database->reply, buffer_bytes(&later->body));
    }
}

/* Every value must lie within the reply, and nothing may follow the last. */
static void check_rows(const struct response *response) {
    struct byte_reader values = response->rest;
    for (uint64_t i = 0; i < (uint64_t)response->row_count * response->columns.count; i++) {
        wire_take_bytes(&values);
    }
    assert(!values.failed && values.remaining_bytes == 0);
}

struct cql_call database_call(struct database *database, const struct request *request,
                              struct warnings *warnings) {
    struct clock *clock = &database->simulation.clock;
    buffer_clear(&database->reply);
    return (struct cql_call){.session = &database->session,
                             .request = request,
                             .wall_microseconds = clock->wall_microseconds(clock),
                             .may_write = true,
                             .out = &database->reply,
                             .warnings = warnings,
                             .error = &database->error};
}

bool database_run(struct database *database, const struct request *request,
                  struct response *response) {
    struct warnings warnings = {0};
    struct cql_call call = database_call(database, request, &warnings);
    enum cql_outcome outcome;
    while ((outcome = cql_run(database->cql, &call)) == CQL_OUTCOME_NO_ROOM) {
        settle(database);
        assert(engine_has_room(database->simulation.engine));
    }
    buffer_free(&warnings.strings);

    database->has_failed = outcome == CQL_OUTCOME_FAILED;
    if (outcome == CQL_OUTCOME_LATER) {
        call.later->done = take_later;
        call.later->context = database;
    } else if (outcome == CQL_OUTCOME_COMMITTING) {
        result_append_void(&database->reply);
    }
    settle(database);

    if (database->has_failed && database->error.code == CQL_SERVER_ERROR && !database->is_damaged) {
        fprintf(stderr, "server error: %s\n", database->error.error.message);
        abort();
    }
    if (database->has_failed) {
        return false;
    }

    struct frame_header header = {request->version | FRAME_RESPONSE_BIT, 0, 0, OPCODE_RESULT, 0};
    bool is_well_formed = response_decode(header, buffer_bytes(&database->reply), response);
    assert(is_well_formed);
    if (response->kind == RESULT_ROWS) {
        check_rows(response);
    }
    return true;
}

struct response database_expect(struct database *database, const char *text) {
    struct request request = database_query(bytes_of_text(text));
    struct response response;
    if (!database_run(database, &request, &response)) {
        fprintf(stderr, "%s: %s\n", text, database->error.error.message);
        abort();
    }
    return response;
}
