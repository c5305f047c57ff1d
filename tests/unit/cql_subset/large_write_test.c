/* Writes that are large for the budget: what they reserve, what they wait for, where they run. */
#include "cql_subset/run/state.h"
#include "engine/state.h"
#include "tests/support/database.h"
#include "tests/support/testing.h"

enum {
    MIB = 1 << 20,
    BUDGET_BYTES = 16 * MIB,
    BLOCK_BYTES = 64 * 1024,
    ELEMENT_BYTES = 100,
};

static struct database database;
static struct buffer value;
static struct wire_value bound;
static size_t most_reserved_bytes;
static void (*submit_plainly)(struct jobs *jobs, enum job_lane lane, struct job *job);
static size_t job_counts[JOB_LANE_COUNT];

/* The log, a flush and a merge have each reserved their memory by now. */
static void submit_noting(struct jobs *jobs, enum job_lane lane, struct job *job) {
    size_t reserved_bytes = 0;
    for (int use = 0; use < BUDGET_USE_COUNT; use++) {
        reserved_bytes += budget_used_bytes(&database.simulation.budget, (enum budget_use)use);
    }
    most_reserved_bytes = MAX(most_reserved_bytes, reserved_bytes);
    job_counts[lane]++;
    submit_plainly(jobs, lane, job);
}

static int set_up(void **state) {
    (void)state;
    database_begin_empty(&database, 1);
    struct simulation *simulation = &database.simulation;
    simulation->budget.limit_bytes = BUDGET_BYTES;
    simulation->options.block_bytes = BLOCK_BYTES;
    submit_plainly = simulation->jobs.submit;
    simulation->jobs.submit = submit_noting;
    most_reserved_bytes = 0;

    assert_true(database_open(&database));
    database_expect(&database, "CREATE KEYSPACE k WITH replication = "
                               "{'class': 'SimpleStrategy', 'replication_factor': 1}");
    database_expect(&database, "CREATE TABLE t (p int, c decimal, b blob, l list<blob>,"
                               " s set<decimal>, m map<decimal, int>, PRIMARY KEY (p, c))");
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    database_end(&database);
    buffer_free(&value);
    return 0;
}

static void append_noise(size_t length) {
    for (; length > 0; length--) {
        buffer_append_u8(&value, (uint8_t)(1 + seeded_below(&database.simulation.random, 127)));
    }
}

static void make_blob(size_t length) {
    buffer_clear(&value);
    append_noise(length);
}

static void make_collection(uint32_t count, uint32_t element_bytes) {
    buffer_clear(&value);
    buffer_append_u32(&value, count);
    for (; count > 0; count--) {
        buffer_append_u32(&value, element_bytes);
        append_noise(element_bytes);
    }
}

static struct request with_value(const char *text) {
    struct request request = database_query(bytes_of_text(text));
    bound = wire_value_of(buffer_bytes(&value));
    request.parameters.values = (struct bound_values){&bound, NULL, 1};
    request.body_bytes += value.length;
    return request;
}

static bool run(const char *text) {
    struct request request = with_value(text);
    struct response response;
    return database_run(&database, &request, &response);
}

static enum cql_outcome start(const char *text) {
    struct request request = with_value(text);
    struct warnings warnings = {0};
    struct cql_call call = database_call(&database, &request, &warnings);
    return cql_run(database.cql, &call);
}

static void expect_stored(const char *text) {
    struct response response = database_expect(&database, text);
    assert_int_equal(response.row_count, 1);
    assert_true(
        bytes_equal(wire_value_bytes(wire_take_bytes(&response.rest)), buffer_bytes(&value)));
}

static void kill_and_replay(void) {
    cql_close(database.cql);
    database.cql = NULL;
    simulation_kill(&database.simulation);
    assert_true(database_open(&database));
}

static void carry_through(const char *update, const char *select, size_t slack_bytes) {
    for (int count = 0; count < 4; count++) {
        assert_true(run(update));
    }
    kill_and_replay();
    assert_true(run(update));
    database_expect(&database, "STATIONDB COMPACT");
    assert_in_range(most_reserved_bytes, 3 * value.length, BUDGET_BYTES + slack_bytes);
    expect_stored(select);
}

static void a_large_list_is_logged_replayed_and_merged_within_the_budget(void **state) {
    (void)state;
    make_collection(3 * MIB / ELEMENT_BYTES, ELEMENT_BYTES);
    carry_through("UPDATE t SET l = ? WHERE p = 0 AND c = 0", "SELECT l FROM t", 0);
}

static void so_is_the_largest_value(void **state) {
    (void)state;
    make_blob(database.cql->write_limits.cell_bytes - 100);
    carry_through("UPDATE t SET b = ? WHERE p = 0 AND c = 0", "SELECT b FROM t",
                  (size_t)12 * MIB + BLOCK_BYTES);
}

static void a_large_write_waits_until_flushes_have_made_room(void **state) {
    (void)state;
    struct engine *engine = database.simulation.engine;
    make_blob(MIB / 16);
    for (int count = 0; count < 40; count++) {
        assert_true(run("UPDATE t SET b = ? WHERE p = 0 AND c = 0"));
    }

    make_blob((size_t)2 * MIB);
    assert_true(engine_has_room(engine));
    assert_int_equal(start("UPDATE t SET b = ? WHERE p = 0 AND c = 0"), CQL_OUTCOME_NO_ROOM);
    assert_false(engine_has_room(engine));

    simulation_settle(&database.simulation);
    assert_int_equal(start("UPDATE t SET b = ? WHERE p = 0 AND c = 0"), CQL_OUTCOME_COMMITTING);
    assert_int_equal(start("UPDATE t SET b = ? WHERE p = 1 AND c = 0"), CQL_OUTCOME_NO_ROOM);

    /* The second client has left, so the room that it asked for goes back to the memtables. */
    simulation_settle(&database.simulation);
    simulation_pass_time(&database.simulation, 1);
    assert_int_equal(room_for_memtables(engine),
                     budget_share_bytes(&database.simulation.budget, BUDGET_MEMTABLES));
    expect_stored("SELECT b FROM t");
}

static void only_a_large_write_waits_for_a_large_merge(void **state) {
    (void)state;
    struct engine *engine = database.simulation.engine;
    make_blob((size_t)3 * MIB);
    for (int count = 0; count < 2; count++) {
        assert_true(run("UPDATE t SET b = ? WHERE p = 0 AND c = 0"));
        database_expect(&database, "STATIONDB FLUSH");
    }

    struct awaited compaction;
    engine_compact(engine, awaited_start(&compaction));
    while (engine->compaction == NULL) {
        assert_true(simulation_step(&database.simulation));
    }
    make_blob(MIB / 8);
    assert_int_equal(start("UPDATE t SET b = ? WHERE p = 1 AND c = 0"), CQL_OUTCOME_COMMITTING);
    make_blob(MIB);
    assert_int_equal(start("UPDATE t SET b = ? WHERE p = 1 AND c = 0"), CQL_OUTCOME_NO_ROOM);
    assert_int_equal(simulation_await(&database.simulation, &compaction), STATUS_OK);
    assert_true(run("UPDATE t SET b = ? WHERE p = 1 AND c = 0"));
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): GCC ships no header for it. */
size_t __sanitizer_get_current_allocated_bytes(void);

static void a_value_that_many_files_overwrite_is_not_held_for_each(void **state) {
    (void)state;
    struct simulation *simulation = &database.simulation;
    for (int count = 0; count < 10; count++) {
        make_blob(MIB);
        assert_true(run("UPDATE t SET b = ? WHERE p = 0 AND c = 0"));
        database_expect(&database, "STATIONDB FLUSH");
    }
    simulation->budget.limit_bytes = MIB; /* So that the cache keeps none. */

    const struct table *table = schema_find_table(cql_schema(database.cql), "k", "t");
    struct snapshot snapshot = engine_snapshot(simulation->engine, table->settings.storage_id);
    assert_int_equal(snapshot.sources->list.file_count, 10);
    size_t before_bytes = __sanitizer_get_current_allocated_bytes();

    static const uint8_t key[sizeof(int32_t)];
    struct error error;
    const struct row *row;
    reader_begin(simulation->reader, snapshot, &(struct read_options){0});
    assert_ok(reader_open_partition(simulation->reader,
                                    partition_key_of((struct bytes){key, sizeof(key)}), &error));
    assert_ok(reader_open_slice(simulation->reader, SLICE_ALL, false, &error));
    assert_ok(reader_next_row(simulation->reader, &row, &error));
    assert_true(__sanitizer_get_current_allocated_bytes() < before_bytes + (size_t)5 * MIB);
    reader_end(simulation->reader);
    snapshot_release(&snapshot);
    expect_stored("SELECT b FROM t");
}

static void expect_refusal(const char *text, const char *phrase) {
    assert_false(run(text));
    assert_int_equal(database.error.code, CQL_INVALID);
    assert_non_null(strstr(database.error.error.message, phrase));
    assert_non_null(strstr(database.error.error.message, "--memory"));
    assert_int_equal(database_expect(&database, "SELECT p FROM t").row_count, 0);
}

static void what_the_budget_cannot_carry_is_refused_whole(void **state) {
    (void)state;
    make_blob(database.cql->write_limits.cell_bytes);
    expect_refusal("UPDATE t SET b = ? WHERE p = 0 AND c = 0", "A value is larger");
    make_blob(MIB);
    expect_refusal("UPDATE t SET b = ? WHERE p = 0 AND c IN (1, 2, 3, 4, 5, 6, 7)",
                   "The write is larger");
    make_collection(MIB, 1);
    expect_refusal("UPDATE t SET l = ? WHERE p = 0 AND c = 0", "The write is larger");

    struct write_limits limits = engine_write_limits(&(struct budget){.limit_bytes = 256 << 20});
    assert_int_equal(limits.write_bytes, ENGINE_WRITE_MAX_BYTES);
    assert_true(limits.cell_bytes >= ENGINE_WRITE_MAX_BYTES);
}

static struct byte_reader select_list(const char *text, uint32_t count) {
    struct response response = database_expect(&database, text);
    struct byte_reader list = byte_reader_of(wire_value_bytes(wire_take_bytes(&response.rest)));
    assert_int_equal(byte_reader_take_u32(&list), count);
    return list;
}

/* As cells, its elements would take more than a request may compute. */
static void a_long_list_is_changed_by_index_and_keeps_its_write_times(void **state) {
    enum {
        COUNT = 700000
    };
    (void)state;
    database.simulation.budget.limit_bytes = (size_t)64 * MIB;
    database_restart(&database);
    make_collection(COUNT, 1);
    assert_true(run("UPDATE t USING TIMESTAMP 5 SET l = ? WHERE p = 0 AND c = 0"));
    database_expect(&database, "UPDATE t USING TIMESTAMP 7 SET l[9] = 0xFF, l[20] = 0xFE,"
                               " l = l - [0xFE] WHERE p = 0 AND c = 0");

    struct byte_reader times = select_list("SELECT writetime(l) FROM t", COUNT - 1);
    for (size_t index = 0; index < COUNT - 1; index++) {
        assert_int_equal(load_u64(wire_take_bytes(&times).data), index == 9 ? 7 : 5);
    }
}

static void a_slice_of_a_long_map_has_its_own_write_times(void **state) {
    (void)state;
    buffer_append_format(&value, "UPDATE t USING TIMESTAMP 5 SET m = {0: 0");
    for (int key = 1; key < 10000; key++) {
        buffer_append_format(&value, ",%d: 0", key);
    }
    buffer_append(&value, "} WHERE p = 0 AND c = 0", sizeof("} WHERE p = 0 AND c = 0"));
    database_expect(&database, (const char *)value.data);
    database_expect(&database, "UPDATE t USING TIMESTAMP 7 SET m[9001] = 1 WHERE p = 0 AND c = 0");

    struct byte_reader times = select_list("SELECT writetime(m[8999..9002]) FROM t", 4);
    for (size_t key = 8999; key <= 9002; key++) {
        assert_int_equal(load_u64(wire_take_bytes(&times).data), key == 9001 ? 7 : 5);
    }
}

static void ignore_answer(struct cql_later *later) {
    assert_false(later->failed);
}

static void long_selects_wait_while_others_hold_their_share(void **state) {
    (void)state;
    struct buffer text = {0};
    buffer_append_format(&text, "SELECT count(*) FROM t WHERE p IN (0");
    for (int key = 1; key < 5000; key++) {
        buffer_append_format(&text, ",%d", key);
    }
    buffer_append_u8(&text, ')');

    struct request request = database_query(buffer_bytes(&text));
    struct warnings warnings = {0};
    struct cql_call call = database_call(&database, &request, &warnings);
    size_t count = 0;
    for (; count < 100 && cql_run(database.cql, &call) == CQL_OUTCOME_LATER; count++) {
        call.later->done = ignore_answer;
    }
    assert_in_range(count, 2, 10);
    assert_int_equal(cql_run(database.cql, &call), CQL_OUTCOME_CROWDED);

    database_expect(&database, "SELECT p FROM t WHERE p = 0");
    assert_false(cql_is_crowded(database.cql));
    buffer_free(&warnings.strings);
    buffer_free(&text);
}

static void expect_large_lane(const char *text, size_t job_count) {
    job_counts[JOB_LANE_LARGE_READ] = 0;
    assert_true(run(text));
    assert_int_equal(job_counts[JOB_LANE_LARGE_READ], job_count);
}

static void only_long_decimals_leave_the_loop_thread(void **state) {
    (void)state;
    for (uint32_t is_long = 0; is_long < 2; is_long++) {
        uint32_t length = is_long ? 40000 : 100;
        make_blob(length);
        expect_large_lane("SELECT p FROM t WHERE p = 0 AND c > ?", is_long);
        expect_large_lane("UPDATE t SET m[?] = 1 WHERE p = 0 AND c = 0", is_long);
        make_collection(1, length);
        expect_large_lane("UPDATE t SET s = ? WHERE p = 0 AND c = 0", is_long);
        expect_stored("SELECT s FROM t");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            a_large_list_is_logged_replayed_and_merged_within_the_budget, set_up, tear_down),
        cmocka_unit_test_setup_teardown(so_is_the_largest_value, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_large_write_waits_until_flushes_have_made_room, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(only_a_large_write_waits_for_a_large_merge, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_value_that_many_files_overwrite_is_not_held_for_each,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(what_the_budget_cannot_carry_is_refused_whole, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_long_list_is_changed_by_index_and_keeps_its_write_times,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_slice_of_a_long_map_has_its_own_write_times, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(long_selects_wait_while_others_hold_their_share, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(only_long_decimals_leave_the_loop_thread, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
