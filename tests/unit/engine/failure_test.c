/* Troubles that meet each other, which the simulator reaches only once in many thousand worlds. */
#include "engine/state.h"
#include "tests/support/readings.h"
#include "tests/support/testing.h"

/* A write waits for a schema whose manifest lacked memory, and meanwhile the log fails for good. */
static void test_a_failure_refuses_the_writes_that_wait_for_a_manifest(void **state) {
    struct simulation *simulation = &((struct readings *)*state)->simulation;
    struct engine *engine = simulation->engine;
    uint64_t ticket = 0;
    engine->schema_generation = ++engine->generation;
    engine->checkpoint.is_postponed = true;
    assert_ok(engine_end_write(engine, &ticket, &simulation->error));

    engine_fail(engine, STATUS_IO_ERROR, &(struct error){"the log is lost"});
    engine_advance(engine);
    assert_int_equal(simulation->committed_ticket, ticket);
    assert_int_equal(simulation->commit_status, STATUS_IO_ERROR);
}

/* The start has so little memory that it flushes before it has read the older write. */
static void test_an_expired_cell_hides_an_older_write_later_in_the_log(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    struct batch newer = {.count = 500, .ttl_seconds = 3, .timestamp = 200};
    assert_ok(readings_write(readings, newer));
    assert_ok(readings_write(readings, (struct batch){.count = 1, .timestamp = 100}));
    assert_int_equal(readings_usage(readings).file_bytes, 0);
    simulation_kill(simulation);

    simulation->wall_seconds += 10;
    simulation->budget.limit_bytes = (size_t)32 * 1024;
    assert_ok(simulation_open(simulation));
    assert_int_equal(readings_count(readings, 0), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        readings_test(test_an_expired_cell_hides_an_older_write_later_in_the_log),
        readings_test(test_a_failure_refuses_the_writes_that_wait_for_a_manifest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
