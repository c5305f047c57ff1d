/* When expired rows leave the disk, and what that costs, on a simulated disk and clock. */
#include "tests/support/readings.h"
#include "tests/support/testing.h"

enum {
    WINDOW_COUNT = 4,
    FLUSHES_PER_WINDOW = 3,
    ROWS_PER_FLUSH = 300,
    ROWS_PER_WINDOW = FLUSHES_PER_WINDOW * ROWS_PER_FLUSH,
    TTL_SECONDS = 300,
    PROMISED_SECONDS = 10,
    DAY_SECONDS = 24 * 3600,
    EXPIRING = 0, /* Stations. */
    LASTING = 1,
};

typedef int64_t timestamp_rule(int64_t now_seconds);

static int64_t in_microseconds(int64_t now_seconds) {
    return now_seconds * MICROSECONDS_PER_SECOND;
}

static int64_t in_milliseconds(int64_t now_seconds) {
    return now_seconds * 1000;
}

static int64_t in_the_year_2200(int64_t now_seconds) {
    return in_microseconds(now_seconds + INT64_C(173) * 365 * DAY_SECONDS);
}

static size_t table_bytes(const struct readings *readings) {
    return simulated_disk_bytes(readings->simulation.disk, "tables/");
}

static void write_and_flush(struct readings *readings, struct batch batch) {
    assert_ok(readings_write(readings, batch));
    assert_ok(simulation_run(&readings->simulation, engine_flush));
}

/* Returns when the last row expires. Ends just as the last window closes. */
static int64_t fill_windows(struct readings *readings, timestamp_rule *stamp, bool has_lasting) {
    int64_t last_expiry_seconds = 0;
    for (unsigned flush = 0; flush < WINDOW_COUNT * FLUSHES_PER_WINDOW; flush++) {
        int64_t now_seconds = readings->simulation.wall_seconds;
        if (has_lasting && flush % FLUSHES_PER_WINDOW == 0) {
            assert_ok(readings_write(readings, (struct batch){LASTING, flush, .count = 1}));
        }
        write_and_flush(readings, (struct batch){EXPIRING, flush * ROWS_PER_FLUSH, ROWS_PER_FLUSH,
                                                 TTL_SECONDS, .timestamp = stamp(now_seconds)});
        last_expiry_seconds = now_seconds + TTL_SECONDS;
        readings_wait(readings, READINGS_WINDOW_SECONDS / FLUSHES_PER_WINDOW);
    }
    return last_expiry_seconds;
}

static void wait_until(struct readings *readings, int64_t wall_seconds) {
    readings_wait(readings, wall_seconds - readings->simulation.wall_seconds);
}

static void check_windows_go_unread(struct readings *readings, timestamp_rule *stamp) {
    int64_t last_expiry_seconds = fill_windows(readings, stamp, false);
    assert_int_equal(readings_usage(readings).file_count, WINDOW_COUNT);
    assert_int_equal(readings_count(readings, EXPIRING), WINDOW_COUNT * ROWS_PER_WINDOW);

    readings->simulation.disk->table_read_count = 0;
    for (int left = WINDOW_COUNT - 1; left >= 0; left--) {
        int64_t end_seconds = last_expiry_seconds - left * READINGS_WINDOW_SECONDS;
        wait_until(readings, end_seconds - 1);
        assert_int_equal(readings_usage(readings).file_count, left + 1);
        wait_until(readings, end_seconds + PROMISED_SECONDS);
        assert_int_equal(readings_usage(readings).file_count, left);
    }
    assert_int_equal(table_bytes(readings), 0);
    assert_int_equal(readings->simulation.disk->table_read_count, 0);
}

static void expired_files_go_unread_with_no_traffic(void **state) {
    check_windows_go_unread(*state, in_microseconds);
}

static void timestamps_in_milliseconds_change_nothing(void **state) {
    check_windows_go_unread(*state, in_milliseconds);
}

static void timestamps_in_the_year_2200_change_nothing(void **state) {
    check_windows_go_unread(*state, in_the_year_2200);
}

static void files_expire_after_a_restart_too(void **state) {
    struct readings *readings = *state;
    int64_t last_expiry_seconds = fill_windows(readings, in_microseconds, false);
    simulation_cut_power(&readings->simulation);
    assert_ok(simulation_open(&readings->simulation));
    /* The start looks at any file whose unlinking the cut has undone. */
    readings->simulation.disk->table_read_count = 0;

    wait_until(readings, last_expiry_seconds + PROMISED_SECONDS);
    assert_int_equal(table_bytes(readings), 0);
    assert_int_equal(readings->simulation.disk->table_read_count, 0);
}

static void rows_that_were_never_flushed_leave_the_log(void **state) {
    struct readings *readings = *state;
    readings->table.window_seconds = 0;
    assert_ok(readings_truncate(readings));
    assert_ok(readings_write(readings, (struct batch){.count = 5000, .ttl_seconds = 20}));

    readings_wait(readings, 20 + PROMISED_SECONDS);
    assert_in_range(simulated_disk_bytes(readings->simulation.disk, ""), 0, 32 * 1024);
}

static void check_lasting_rows_pin_nothing(struct readings *readings, timestamp_rule *stamp) {
    int64_t last_expiry_seconds = fill_windows(readings, stamp, true);
    size_t full_bytes = table_bytes(readings);

    wait_until(readings, last_expiry_seconds + PROMISED_SECONDS);
    assert_int_equal(readings_count(readings, LASTING), WINDOW_COUNT);
    assert_int_equal(readings_count(readings, EXPIRING), 0);
    assert_in_range(table_bytes(readings), 1, full_bytes / 100);
}

static void a_lasting_row_in_each_window_stays_alone(void **state) {
    check_lasting_rows_pin_nothing(*state, in_microseconds);
}

static void lasting_rows_do_not_pin_rows_from_the_year_2200(void **state) {
    check_lasting_rows_pin_nothing(*state, in_the_year_2200);
}

static void a_closed_window_is_merged_once(void **state) {
    struct readings *readings = *state;
    fill_windows(readings, in_microseconds, false);
    readings_wait(readings, READINGS_WINDOW_SECONDS);

    struct table_usage usage = readings_usage(readings);
    assert_int_equal(usage.file_count, WINDOW_COUNT);
    assert_int_equal(usage.compacted_bytes, usage.file_bytes);
}

/* In percent, and counting the flush as once. */
static uint64_t count_writes_of_a_window(struct readings *readings, unsigned flush_count) {
    assert_ok(readings_truncate(readings));
    for (unsigned flush = 0; flush < flush_count; flush++) {
        write_and_flush(readings,
                        (struct batch){0, flush * ROWS_PER_FLUSH, .count = ROWS_PER_FLUSH});
        simulation_settle(&readings->simulation);
    }
    readings_wait(readings, READINGS_WINDOW_SECONDS);

    struct table_usage usage = readings_usage(readings);
    assert_int_equal(usage.file_count, 1);
    return 100 + 100 * usage.compacted_bytes / usage.file_bytes;
}

static void only_a_window_of_32_flushes_is_written_a_third_time(void **state) {
    assert_int_equal(count_writes_of_a_window(*state, 31), 200);
    assert_in_range(count_writes_of_a_window(*state, 70), 201, 300);
}

static void backdated_rows_leave_the_old_file_alone(void **state) {
    struct readings *readings = *state;
    int64_t old_timestamp = in_microseconds(readings->simulation.wall_seconds);
    write_and_flush(readings, (struct batch){.count = 5000, .ttl_seconds = DAY_SECONDS});
    readings_wait(readings, 2 * READINGS_WINDOW_SECONDS);
    struct table_usage before = readings_usage(readings);

    for (unsigned round = 0; round < 20; round++) {
        write_and_flush(readings, (struct batch){EXPIRING, 5000 + round, 1, DAY_SECONDS,
                                                 .timestamp = old_timestamp});
        readings_wait(readings, READINGS_WINDOW_SECONDS / 4);
    }
    assert_int_equal(readings_count(readings, EXPIRING), 5020);
    assert_in_range(readings_usage(readings).compacted_bytes - before.compacted_bytes, 0,
                    before.file_bytes / 20);
}

static void an_expired_row_keeps_hiding_an_older_one(void **state) {
    struct readings *readings = *state;
    write_and_flush(readings, (struct batch){.count = 100});
    readings_wait(readings, READINGS_WINDOW_SECONDS);
    write_and_flush(readings, (struct batch){.first = 90, .count = 1000, .ttl_seconds = 100});

    readings_wait(readings, 100 + PROMISED_SECONDS);
    assert_int_equal(readings_count(readings, EXPIRING), 90);
    assert_in_range(table_bytes(readings), 1, 120 * READING_VALUE_BYTES);
}

static void deletions_wait_for_their_grace(void **state) {
    struct readings *readings = *state;
    readings->table.gc_grace_seconds = 200;
    assert_ok(readings_truncate(readings));
    write_and_flush(readings, (struct batch){.count = 10, .is_deletion = true});

    readings_wait(readings, 199);
    assert_int_equal(readings_usage(readings).file_count, 1);
    readings_wait(readings, PROMISED_SECONDS);
    assert_int_equal(table_bytes(readings), 0);
}

static void leap_past_the_ttl(struct readings *readings, bool restarts) {
    write_and_flush(readings, (struct batch){.count = 100, .ttl_seconds = DAY_SECONDS});
    assert_ok(readings_write(readings, (struct batch){EXPIRING, 100, 100, .ttl_seconds = 7200}));
    if (restarts) {
        simulation_kill(&readings->simulation);
    }
    readings->simulation.wall_seconds += 30 * DAY_SECONDS;
    if (restarts) {
        assert_ok(simulation_open(&readings->simulation));
    }

    readings_wait(readings, 3590);
    assert_int_equal(readings_count(readings, EXPIRING), 0);
    assert_true(table_bytes(readings) > 200 * READING_VALUE_BYTES);
}

static void a_wrong_clock_that_is_put_right_erases_nothing(void **state) {
    struct readings *readings = *state;
    leap_past_the_ttl(readings, false);
    readings->simulation.wall_seconds -= 30 * DAY_SECONDS;
    readings_wait(readings, 100);
    assert_int_equal(readings_count(readings, EXPIRING), 200);
}

static void a_leap_at_start_is_believed_after_an_hour(void **state) {
    struct readings *readings = *state;
    leap_past_the_ttl(readings, true);
    readings_wait(readings, 11 + PROMISED_SECONDS);
    assert_int_equal(table_bytes(readings), 0);
}

static void compact_believes_a_leap_at_once(void **state) {
    struct readings *readings = *state;
    leap_past_the_ttl(readings, false);
    assert_ok(simulation_run(&readings->simulation, engine_compact));
    assert_int_equal(table_bytes(readings), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        readings_test(expired_files_go_unread_with_no_traffic),
        readings_test(timestamps_in_milliseconds_change_nothing),
        readings_test(timestamps_in_the_year_2200_change_nothing),
        readings_test(files_expire_after_a_restart_too),
        readings_test(rows_that_were_never_flushed_leave_the_log),
        readings_test(a_lasting_row_in_each_window_stays_alone),
        readings_test(lasting_rows_do_not_pin_rows_from_the_year_2200),
        readings_test(a_closed_window_is_merged_once),
        readings_test(only_a_window_of_32_flushes_is_written_a_third_time),
        readings_test(backdated_rows_leave_the_old_file_alone),
        readings_test(an_expired_row_keeps_hiding_an_older_one),
        readings_test(deletions_wait_for_their_grace),
        readings_test(a_wrong_clock_that_is_put_right_erases_nothing),
        readings_test(a_leap_at_start_is_believed_after_an_hour),
        readings_test(compact_believes_a_leap_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
