/* When late rows move to the window that holds their neighbours, and when they stay. */
#include "tests/support/readings.h"
#include "tests/support/testing.h"

enum {
    STATION_COUNT = 3,
    MANY_STATIONS = 100,
    ROWS_PER_WINDOW = 400,
    LONG_TTL_SECONDS = 100000,
    SHORT_TTL_SECONDS = 10 * READINGS_WINDOW_SECONDS,
};

/* Each station's next readings, and then `late_count` of the first window's again. */
static void write_window(struct readings *readings, unsigned window, unsigned late_count,
                         uint32_t ttl_seconds) {
    for (unsigned station = 0; station < STATION_COUNT; station++) {
        assert_ok(
            readings_write(readings, (struct batch){station, window * ROWS_PER_WINDOW,
                                                    ROWS_PER_WINDOW, .ttl_seconds = ttl_seconds}));
        if (late_count > 0) {
            assert_ok(readings_write(
                readings, (struct batch){station, 100, late_count, .ttl_seconds = ttl_seconds}));
        }
    }
}

static void fill_window(struct readings *readings, unsigned window, unsigned late_count,
                        uint32_t ttl_seconds) {
    write_window(readings, window, late_count, ttl_seconds);
    readings_wait(readings, READINGS_WINDOW_SECONDS);
}

static void write_many_stations(struct readings *readings, struct batch batch) {
    for (batch.station = 0; batch.station < MANY_STATIONS; batch.station++) {
        assert_ok(readings_write(readings, batch));
    }
}

static void use_small_files(struct readings *readings) {
    simulation_kill(&readings->simulation);
    readings->simulation.options.file_bytes = (size_t)200 * READING_VALUE_BYTES;
    assert_ok(simulation_open(&readings->simulation));
}

static void compact(struct readings *readings) {
    assert_ok(simulation_run(&readings->simulation, engine_compact));
}

/* An overwritten row is stored twice until its late version has moved. */
static void assert_stored(struct readings *readings, unsigned window_count, unsigned twice_count) {
    struct table_usage usage = readings_usage(readings);
    assert_int_equal(usage.window_count, window_count);
    assert_int_equal(usage.row_count,
                     STATION_COUNT * (window_count * ROWS_PER_WINDOW + twice_count));
    for (unsigned station = 0; station < STATION_COUNT; station++) {
        assert_int_equal(readings_count(readings, station), window_count * ROWS_PER_WINDOW);
    }
}

static void one_in_a_hundred_moves_when_its_window_closes(void **state) {
    struct readings *readings = *state;
    fill_window(readings, 0, 0, LONG_TTL_SECONDS);
    fill_window(readings, 1, 0, LONG_TTL_SECONDS);
    fill_window(readings, 2, ROWS_PER_WINDOW / 100, LONG_TTL_SECONDS);
    assert_stored(readings, 3, 0);
}

static void a_single_one_waits_for_compact(void **state) {
    struct readings *readings = *state;
    fill_window(readings, 0, 0, LONG_TTL_SECONDS);
    fill_window(readings, 1, 1, LONG_TTL_SECONDS);
    assert_stored(readings, 2, 1);

    compact(readings);
    assert_stored(readings, 2, 0);

    uint64_t compacted_bytes = readings_usage(readings).compacted_bytes;
    compact(readings);
    assert_int_equal(readings_usage(readings).compacted_bytes, compacted_bytes);
}

static void a_large_part_of_a_window_stays(void **state) {
    struct readings *readings = *state;
    fill_window(readings, 0, 0, LONG_TTL_SECONDS);
    fill_window(readings, 1, ROWS_PER_WINDOW / 4, LONG_TTL_SECONDS);
    compact(readings);
    assert_stored(readings, 2, ROWS_PER_WINDOW / 4);
}

/* The two windows are cut into files at other tokens, so some files share only a few stations. */
static void a_large_part_of_a_window_of_many_files_stays(void **state) {
    struct readings *readings = *state;
    use_small_files(readings);
    for (unsigned count = 10; count <= 11; count++) {
        write_many_stations(readings, (struct batch){.count = count});
        readings_wait(readings, READINGS_WINDOW_SECONDS);
    }
    compact(readings);
    assert_int_equal(readings_usage(readings).row_count, MANY_STATIONS * (10 + 11));
}

static void one_row_is_not_worth_a_window_of_many_files(void **state) {
    struct readings *readings = *state;
    use_small_files(readings);
    write_many_stations(readings, (struct batch){.count = 10});
    readings_wait(readings, READINGS_WINDOW_SECONDS);
    write_many_stations(readings, (struct batch){.first = 10, .count = 10});
    assert_ok(readings_write(readings, (struct batch){7, 5, .count = 1}));
    readings_wait(readings, READINGS_WINDOW_SECONDS);
    assert_int_equal(readings_usage(readings).row_count, MANY_STATIONS * 20 + 1);

    compact(readings);
    assert_int_equal(readings_usage(readings).row_count, MANY_STATIONS * 20);
}

/* The deletion has both windows rewritten first, and the disk has room for only one at a time. */
static void compact_tells_of_a_move_that_failed(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    fill_window(readings, 0, 0, LONG_TTL_SECONDS);
    fill_window(readings, 1, 1, LONG_TTL_SECONDS);
    assert_ok(
        readings_write(readings, (struct batch){0, ROWS_PER_WINDOW - 1, 2, .is_deletion = true}));

    simulation->disk->capacity_bytes =
        simulated_disk_bytes(simulation->disk, "") + readings_usage(readings).file_bytes * 9 / 10;
    assert_int_equal(simulation_run(simulation, engine_compact), STATUS_NO_SPACE);
}

/* Rows may go back five windows. Those of window 9 reach window 5, whose one late row is for 0. */
static void rows_do_not_hop_further_than_they_may_move(void **state) {
    struct readings *readings = *state;
    static const unsigned late_counts[] = {[4] = 10, [5] = 1, [9] = 10};
    for (unsigned window = 0; window < ARRAY_LENGTH(late_counts); window++) {
        fill_window(readings, window, late_counts[window], 40 * READINGS_WINDOW_SECONDS);
    }
    compact(readings);
    assert_stored(readings, ARRAY_LENGTH(late_counts), 10);
}

/* Each window corrects one row of every earlier one, which is one in a hundred in all. */
static void compact_does_not_rewrite_every_pair_of_windows(void **state) {
    enum {
        WINDOW_COUNT = 40,
        ROW_COUNT = 100 * WINDOW_COUNT / 2
    };
    struct readings *readings = *state;
    for (unsigned window = 0; window < WINDOW_COUNT; window++) {
        struct batch batch = {0, window * ROW_COUNT, ROW_COUNT, .ttl_seconds = LONG_TTL_SECONDS};
        assert_ok(readings_write(readings, batch));
        for (batch.count = 1; batch.first > 0;) {
            batch.first -= ROW_COUNT;
            assert_ok(readings_write(readings, batch));
        }
        readings_wait(readings, READINGS_WINDOW_SECONDS);
    }

    compact(readings);
    struct table_usage usage = readings_usage(readings);
    assert_in_range(usage.compacted_bytes, usage.file_bytes, 2 * usage.file_bytes);
}

static void rows_that_would_hold_up_an_expiry_stay(void **state) {
    struct readings *readings = *state;
    for (unsigned window = 0; window < 4; window++) {
        fill_window(readings, window, window == 3 ? 10 : 0, SHORT_TTL_SECONDS);
    }
    compact(readings);
    assert_stored(readings, 4, 10);
}

static void rows_without_a_ttl_stay_out_of_a_window_that_expires(void **state) {
    struct readings *readings = *state;
    fill_window(readings, 0, 0, SHORT_TTL_SECONDS);
    fill_window(readings, 1, 10, 0);
    compact(readings);
    assert_stored(readings, 2, 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        readings_test(one_in_a_hundred_moves_when_its_window_closes),
        readings_test(a_single_one_waits_for_compact),
        readings_test(a_large_part_of_a_window_stays),
        readings_test(a_large_part_of_a_window_of_many_files_stays),
        readings_test(one_row_is_not_worth_a_window_of_many_files),
        readings_test(compact_tells_of_a_move_that_failed),
        readings_test(rows_do_not_hop_further_than_they_may_move),
        readings_test(compact_does_not_rewrite_every_pair_of_windows),
        readings_test(rows_that_would_hold_up_an_expiry_stay),
        readings_test(rows_without_a_ttl_stay_out_of_a_window_that_expires),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
