/* A few lives of rival requests, of which tests/simulation runs many, and a schema that is stuck.
 */
#include "tests/support/database.h"
#include "tests/support/rivals.h"
#include "tests/support/testing.h"
#include "types/value_time.h"

enum {
    SEED_COUNT = 8
};

static void no_answer_rests_on_what_a_crash_undoes(void **state) {
    (void)state;
    struct world_tally tally = {0};
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        rivals_run((struct world_plan){seed, .step_count = 250, .calm_step_count = 5, true},
                   &tally);
    }
    assert_true(tally.power_cut_count > SEED_COUNT && tally.kill_count > SEED_COUNT);
}

static bool succeeds(struct database *database, const char *text) {
    struct request request = database_query(bytes_of_text(text));
    struct response response;
    return database_run(database, &request, &response);
}

static void a_change_that_cannot_be_stored_stops_only_what_would_tell_of_it(void **state) {
    (void)state;
    struct database *database = database_take();
    database->is_damaged = true;
    database->simulation.disk->failing_sync_path = "manifest";
    assert_false(succeeds(database, "DROP TABLE counts"));

    assert_false(succeeds(database, "DROP TABLE IF EXISTS counts"));
    assert_false(succeeds(database, "SELECT * FROM counts"));
    assert_mentions(database->error.error.message, "not stored");

    assert_int_equal(database_expect(database, "SELECT * FROM series WHERE p = 2").row_count, 1);
    assert_true(succeeds(database, "USE k"));
    assert_true(succeeds(database, "SELECT * FROM system.local"));
    assert_true(succeeds(database, "DESCRIBE TABLE counts"));
    database_end(database);
}

static int64_t take_time(struct database *database, uint64_t *tail_out) {
    struct response response = database_expect(database, "SELECT now() FROM counts LIMIT 1");
    struct wire_value uuid = wire_take_bytes(&response.rest);
    *tail_out = load_u64(uuid.data + sizeof(uint64_t));
    return (int64_t)timeuuid_ticks(uuid.data);
}

static void timeuuids_rise_through_a_small_step_back_and_follow_a_large_one(void **state) {
    (void)state;
    struct database *database = database_take();
    uint64_t tails[2];
    int64_t first = take_time(database, &tails[0]);
    database->simulation.wall_seconds -= 60;
    assert_true(take_time(database, &tails[1]) > first);

    database->simulation.wall_seconds -= 86400;
    assert_true(take_time(database, &tails[1]) < first);
    assert_int_not_equal(tails[0], tails[1]);
    database_end(database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_answer_rests_on_what_a_crash_undoes),
        cmocka_unit_test(a_change_that_cannot_be_stored_stops_only_what_would_tell_of_it),
        cmocka_unit_test(timeuuids_rise_through_a_small_step_back_and_follow_a_large_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
