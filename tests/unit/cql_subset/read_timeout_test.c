/* A long read against its deadline, on a clock that leaps each time that it is looked at. */
#include "tests/support/database.h"
#include "tests/support/testing.h"

enum {
    ROW_COUNT = 5000,
    TIMEOUT_SECONDS = 10
};

static int64_t leap_seconds;

static int64_t leaping_microseconds(struct clock *clock) {
    struct simulation *simulation = CONTAINER_OF(clock, struct simulation, clock);
    simulation->steady_seconds += leap_seconds;
    return simulation->steady_seconds * MICROSECONDS_PER_SECOND;
}

/* Ends a statement by naming ROW_COUNT rows of one partition. The text lasts until the next call.
 */
static const char *on_many_rows(const char *start) {
    static struct buffer text;
    buffer_clear(&text);
    buffer_append_format(&text, "%s WHERE p = 1 AND c IN (0", start);
    for (int row = 1; row < ROW_COUNT; row++) {
        buffer_append_format(&text, ",%d", row);
    }
    buffer_append(&text, ")", sizeof(")"));
    return (const char *)text.data;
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

static void test_a_scan_that_runs_too_long_times_out(void **state) {
    (void)state;
    struct database *database = database_take();
    database->simulation.clock.steady_microseconds = leaping_microseconds;
    database_expect(database, "CREATE TABLE wide (p int, c int, v int, PRIMARY KEY (p, c))");
    expect_timeout_only_when_slow(database, on_many_rows("SELECT * FROM wide"));

    database_expect(database, on_many_rows("UPDATE wide SET v = 1"));
    expect_timeout_only_when_slow(database, "SELECT count(*) FROM wide");
    database_expect(database, "STATIONDB FLUSH");
    expect_timeout_only_when_slow(database, "SELECT * FROM wide WHERE v = 2 ALLOW FILTERING");

    /* Here no row is live, so the time is all spent below the CQL layer. */
    database_expect(database, on_many_rows("DELETE FROM wide"));
    expect_timeout_only_when_slow(database, "SELECT * FROM wide WHERE p = 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_scan_that_runs_too_long_times_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
