/* Reads that leave the loop thread: their turns, their end, and the memory of their answers. */
#include "cql_subset/run/state.h"
#include "tests/support/database.h"
#include "tests/support/testing.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    ROW_COUNT = 5000,
    TIMEOUT_SECONDS = 10,
    READ_COUNT = 40,
    VALUE_BYTES = 1000,
};

static int64_t leap_seconds;

static int64_t leaping_microseconds(struct clock *clock) {
    struct simulation *simulation = CONTAINER_OF(clock, struct simulation, clock);
    simulation->steady_seconds += leap_seconds;
    return simulation->steady_seconds * MICROSECONDS_PER_SECOND;
}

/* Ends a statement by naming ROW_COUNT rows of one partition. It lasts until the next call. */
static const char *on_rows_from(const char *start, int first) {
    static struct buffer text;
    buffer_clear(&text);
    buffer_append_format(&text, "%s WHERE p = 1 AND c IN (%d", start, first);
    for (int row = 1; row < ROW_COUNT; row++) {
        buffer_append_format(&text, ",%d", first + row);
    }
    buffer_append(&text, ")", sizeof(")"));
    return (const char *)text.data;
}

static const char *on_many_rows(const char *start) {
    return on_rows_from(start, 0);
}

static int set_up(void **state) {
    char update[VALUE_BYTES + 64];
    snprintf(update, sizeof(update), "UPDATE wide SET v = 1, t = '%0*d'", VALUE_BYTES, 0);
    struct database *database = database_take();
    database_expect(database,
                    "CREATE TABLE wide (p int, c int, v int, t text, PRIMARY KEY (p, c))");
    database_expect(database, on_many_rows(update));
    *state = database;
    return 0;
}

static void expect_timeout_only_when_slow(struct database *database, const char *text) {
    struct request request = database_query(bytes_of_text(text));
    struct response response;
    leap_seconds = TIMEOUT_SECONDS + 1;
    assert_false(database_run(database, &request, &response));
    assert_int_equal(database->error.code, CQL_READ_TIMEOUT);
    assert_int_equal(database->error.consistency, CONSISTENCY_ONE);

    leap_seconds = 0;
    assert_true(database_run(database, &request, &response));
}

static void a_scan_that_runs_too_long_times_out(void **state) {
    struct database *database = *state;
    database->simulation.clock.steady_microseconds = leaping_microseconds;
    expect_timeout_only_when_slow(database, on_many_rows("SELECT * FROM wide"));
    expect_timeout_only_when_slow(database, "SELECT max(t) FROM wide");
    database_expect(database, "STATIONDB FLUSH");
    expect_timeout_only_when_slow(database, "SELECT * FROM wide WHERE t = '' ALLOW FILTERING");

    /* Here no row is live, so the time is all spent below the CQL layer. */
    database_expect(database, on_many_rows("DELETE FROM wide"));
    expect_timeout_only_when_slow(database, "SELECT * FROM wide WHERE p = 1");
}

/* A client that keeps what it is sent, unread until it says otherwise. */
struct client {
    struct database *database;
    struct cql_outlet outlet;
    size_t unread_bytes;
    unsigned answer_count;
    unsigned failure_count;
    struct response last;
};

static void take_answer(struct cql_later *later) {
    struct client *client = later->context;
    struct frame_header header = {PROTOCOL_V4 | FRAME_RESPONSE_BIT, 0, 0, OPCODE_RESULT, 0};
    client->answer_count++;
    client->failure_count += later->failed;
    assert_true(later->failed ||
                response_decode(header, buffer_bytes(&later->body), &client->last));
    client->unread_bytes += later->body.length;
    cql_note_unsent(client->database->cql, &client->outlet, client->unread_bytes);
}

static void read_all(struct client *client) {
    client->unread_bytes = 0;
    cql_note_unsent(client->database->cql, &client->outlet, 0);
}

static void send(struct client *client, const char *text, int32_t page_size) {
    struct database *database = client->database;
    struct request request = database_query(bytes_of_text(text));
    struct warnings warnings = {0};
    struct cql_call call = {
        &client->outlet,         &database->session,    &request,
        .out = &database->reply, .warnings = &warnings, .error = &database->error};
    request.parameters.page_size = page_size;
    assert_int_equal(cql_run(database->cql, &call), CQL_OUTCOME_LATER);
    call.later->done = take_answer;
    call.later->context = client;
    buffer_free(&warnings.strings);
}

static size_t count_steps(struct database *database) {
    size_t count = 0;
    while (simulation_step(&database->simulation)) {
        count++;
    }
    return count;
}

static void many_rows_of_a_memtable_leave_the_loop(void **state) {
    struct client client = {.database = *state};
    database_expect(client.database, "TRUNCATE wide");
    for (int first = 0; first < 3 * ROW_COUNT; first += ROW_COUNT) {
        database_expect(client.database, on_rows_from("UPDATE wide SET v = 1", first));
    }

    /* The first read leaves it anyway, to sort them. */
    database_expect(client.database, "SELECT sum(v) FROM wide WHERE p = 1");
    send(&client, "SELECT sum(v) FROM wide WHERE p = 1", 0);
    count_steps(client.database);
    assert_int_equal(client.answer_count, 1);
    assert_int_equal(client.failure_count, 0);
    read_all(&client);
}

static void short_work_passes_the_scans(void **state) {
    struct client scanner = {.database = *state};
    struct client other = {.database = *state};
    scanner.database->cql->options.pauses_often = true;
    for (int count = 0; count < READ_COUNT; count++) {
        send(&scanner, "SELECT count(*) FROM wide", 0);
    }

    send(&other, "SELECT v FROM wide WHERE p = 1 AND c = 7", 0);
    send(&other, "SELECT v FROM wide LIMIT 1", 0);
    for (int count = 0; count < READ_COUNT; count++) {
        simulation_step(&other.database->simulation);
    }
    assert_int_equal(other.answer_count, 2);
    assert_int_equal(scanner.answer_count, 0);

    /* They end with their client, each after one turn. */
    scanner.outlet.has_left = true;
    assert_in_range(count_steps(scanner.database), 1, 2 * READ_COUNT);
    assert_int_equal(scanner.failure_count, READ_COUNT);
}

static void a_lone_aggregate_uses_the_free_threads(void **state) {
    struct client client = {.database = *state};
    struct cql *cql = client.database->cql;
    cql->options.pauses_often = true;
    cql->options.jobs->scan_thread_count = 4;
    send(&client, "SELECT sum(v) FROM wide WHERE p = 1", 0);

    size_t most_count = 0;
    while (simulation_step(&client.database->simulation)) {
        most_count = MAX(most_count, cql->reads.scan_count);
    }
    assert_in_range(most_count, 4, 7);
    assert_int_equal(client.answer_count - client.failure_count, 1);
}

static void reads_wait_for_their_own_client(void **state) {
    struct client client = {.database = *state};
    for (int count = 0; count < READ_COUNT; count++) {
        send(&client, "SELECT * FROM wide", ROW_COUNT);
    }

    for (unsigned round = 1; round <= READ_COUNT; round++) {
        count_steps(client.database);
        assert_int_equal(client.answer_count, round);
        assert_in_range(client.unread_bytes, WALK_PAGE_BYTES, WALK_PAGE_BYTES + 2 * VALUE_BYTES);
        client.database->simulation.steady_seconds += TIMEOUT_SECONDS;
        read_all(&client);
    }
    assert_int_equal(client.failure_count, 0);
}

/* Has many clients ask at once, and read only when nothing moves. Returns the most left unread. */
static size_t ask_together(struct database *database, int32_t page_size, struct client *clients) {
    for (size_t index = 0; index < READ_COUNT; index++) {
        clients[index] = (struct client){.database = database};
        send(&clients[index], "SELECT * FROM wide", page_size);
    }

    size_t most_bytes = 0;
    while (cql_is_busy(database->cql)) {
        assert_true(simulation_step(&database->simulation));
        while (simulation_step(&database->simulation)) {
            size_t held_bytes = budget_used_bytes(&database->simulation.budget, BUDGET_CONNECTIONS);
            most_bytes = MAX(most_bytes, held_bytes + database->cql->reads.memory.unsent_bytes);
        }
        for (size_t index = 0; index < READ_COUNT; index++) {
            assert_int_equal(clients[index].failure_count, 0);
            read_all(&clients[index]);
        }
    }
    return most_bytes;
}

static void pages_get_shorter_and_the_unpaged_take_turns(void **state) {
    struct database *database = *state;
    struct client clients[READ_COUNT];
    size_t share_bytes = budget_share_bytes(&database->simulation.budget, BUDGET_CONNECTIONS);
    database->cql->options.pauses_often = true;

    assert_in_range(ask_together(database, ROW_COUNT, clients), share_bytes / 4, 2 * share_bytes);
    for (size_t index = 0; index < READ_COUNT; index++) {
        assert_true(clients[index].last.has_more_pages && clients[index].last.row_count > 0);
    }

    assert_in_range(ask_together(database, 0, clients), share_bytes, 5 * share_bytes / 2);
    for (size_t index = 0; index < READ_COUNT; index++) {
        assert_int_equal(clients[index].last.row_count, ROW_COUNT);
    }
}

static void a_row_that_is_large_for_the_budget_is_read(void **state) {
    struct database *database = *state;
    database_expect(database, "ALTER TABLE wide ADD l list<text>");
    for (int count = 0; count < 300; count++) {
        char update[VALUE_BYTES + 64];
        snprintf(update, sizeof(update), "UPDATE wide SET l = l + ['%0*d'] WHERE p = 2 AND c = 0",
                 VALUE_BYTES, count);
        database_expect(database, update);
    }

    for (int round = 0; round < 2; round++) {
        size_t limit_bytes = database->simulation.budget.limit_bytes;
        database->simulation.budget.limit_bytes = 1 << 20;
        struct response response =
            database_expect(database, "SELECT l FROM wide WHERE p IN (2, 3)");
        assert_int_equal(wire_take_bytes(&response.rest).length, 4 + 300 * (4 + VALUE_BYTES));
        database->simulation.budget.limit_bytes = limit_bytes;
        database_expect(database, "STATIONDB FLUSH");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_scan_that_runs_too_long_times_out, set_up),
        cmocka_unit_test_setup(many_rows_of_a_memtable_leave_the_loop, set_up),
        cmocka_unit_test_setup(short_work_passes_the_scans, set_up),
        cmocka_unit_test_setup(a_lone_aggregate_uses_the_free_threads, set_up),
        cmocka_unit_test_setup(reads_wait_for_their_own_client, set_up),
        cmocka_unit_test_setup(pages_get_shorter_and_the_unpaged_take_turns, set_up),
        cmocka_unit_test_setup(a_row_that_is_large_for_the_budget_is_read, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
