/* Work that must not grow with the number of windows, tables or deleted rows. It is counted. */
#include "tests/support/readings.h"
#include "tests/support/testing.h"

#include <limits.h>

enum {
    WINDOW_COUNT = 150,
    STATION_COUNT = 8,
    ROWS_PER_WINDOW = 2,
    LONG_TTL_SECONDS = 1000000,
    FAR_AHEAD = 100000000,

    SKEWED_STATION = STATION_COUNT,
    SILENT_STATION,
    /* The signature, the root, the filter, the index and a block. */
    READS_PER_FILE = 5,
};

static void flush(struct readings *readings) {
    assert_ok(simulation_run(&readings->simulation, engine_flush));
    simulation_settle(&readings->simulation);
}

/* With an empty cache. */
static void restart(struct readings *readings) {
    assert_ok(simulation_stop(&readings->simulation));
    assert_ok(simulation_open(&readings->simulation));
    readings->simulation.disk->table_read_count = 0;
}

static void fill_windows(struct readings *readings, uint32_t ttl_seconds) {
    assert_ok(
        readings_write(readings, (struct batch){SILENT_STATION, 0, 1, .ttl_seconds = ttl_seconds}));
    for (unsigned window = 0; window < WINDOW_COUNT; window++) {
        for (unsigned station = 0; station <= SKEWED_STATION; station++) {
            unsigned first = window * ROWS_PER_WINDOW + (station == SKEWED_STATION ? FAR_AHEAD : 0);
            assert_ok(readings_write(readings, (struct batch){station, first, ROWS_PER_WINDOW,
                                                              .ttl_seconds = ttl_seconds}));
        }
        simulation_pass_time(&readings->simulation, READINGS_WINDOW_SECONDS);
        simulation_settle(&readings->simulation);
    }
}

static void the_newest_row_opens_one_file(void **state) {
    struct readings *readings = *state;
    fill_windows(readings, LONG_TTL_SECONDS);
    assert_int_equal(readings_usage(readings).file_count, WINDOW_COUNT);

    for (unsigned station = 0; station <= SKEWED_STATION; station += SKEWED_STATION / 2) {
        unsigned number;
        restart(readings);
        assert_ok(readings_find_newest(readings, station, &number));
        assert_int_equal(number % FAR_AHEAD, WINDOW_COUNT * ROWS_PER_WINDOW - 1);
        assert_in_range(readings->simulation.disk->table_read_count, 1, READS_PER_FILE);
    }

    unsigned count;
    restart(readings);
    assert_ok(
        readings_read(readings, (struct batch){0, WINDOW_COUNT, .count = ROWS_PER_WINDOW}, &count));
    assert_int_equal(count, ROWS_PER_WINDOW);
    assert_in_range(readings->simulation.disk->table_read_count, 1, READS_PER_FILE);
}

/* After one look at every filter, and with all of them gone from the cache again. */
static void a_silent_station_is_remembered(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    fill_windows(readings, LONG_TTL_SECONDS);
    restart(readings);
    size_t limit_bytes = simulation->budget.limit_bytes;
    simulation->budget.limit_bytes = 1;

    unsigned number;
    assert_ok(readings_find_newest(readings, SILENT_STATION, &number));
    simulation->disk->table_read_count = 0;
    assert_ok(readings_find_newest(readings, SILENT_STATION, &number));
    assert_int_equal(number, 0);
    assert_in_range(simulation->disk->table_read_count, 1, WINDOW_COUNT / 4);
    simulation->budget.limit_bytes = limit_bytes;
}

static void windows_without_a_ttl_are_merged_into_longer_ones(void **state) {
    struct readings *readings = *state;
    fill_windows(readings, 0);
    struct table_usage usage = readings_usage(readings);
    assert_in_range(usage.file_count, 3, 18);
    assert_in_range(usage.compacted_bytes, usage.file_bytes, 5 * usage.file_bytes);
    assert_int_equal(readings_count(readings, 0), WINDOW_COUNT * ROWS_PER_WINDOW);
}

/* Fills two windows, of which station 0 has `count` rows in each, and deletes those in a third. */
static uint64_t delete_from_old_windows(struct readings *readings, unsigned count, bool by_range) {
    for (unsigned window = 0; window < 2; window++) {
        assert_ok(readings_write(readings, (struct batch){0, window * count, .count = count}));
        assert_ok(readings_write(readings, (struct batch){1, window * 1000, .count = 1000}));
        readings_wait(readings, READINGS_WINDOW_SECONDS);
    }

    uint64_t before_bytes = readings_usage(readings).file_bytes;
    assert_ok(readings_write(
        readings, (struct batch){0, 0, by_range ? 2 * count : UINT_MAX, .is_deletion = true}));
    flush(readings);
    assert_int_equal(readings_count(readings, 0), 0);
    assert_int_equal(readings_count(readings, 1), 2000);
    return before_bytes;
}

static void a_deleted_partition_leaves_the_disk(void **state) {
    struct readings *readings = *state;
    uint64_t before_bytes = delete_from_old_windows(readings, 1000, false);
    assert_in_range(readings_usage(readings).file_bytes, before_bytes * 45 / 100,
                    before_bytes * 55 / 100);

    simulation_pass_time(&readings->simulation, READINGS_GRACE_SECONDS);
    readings_wait(readings, 10);
    assert_int_equal(readings_usage(readings).file_count, 2);
}

static void a_deleted_range_leaves_the_disk(void **state) {
    struct readings *readings = *state;
    uint64_t before_bytes = delete_from_old_windows(readings, 1000, true);
    assert_in_range(readings_usage(readings).file_bytes, before_bytes * 45 / 100,
                    before_bytes * 55 / 100);
}

static void a_few_deleted_rows_wait_for_compact_and_cost_reads_nothing(void **state) {
    struct readings *readings = *state;
    uint64_t before_bytes = delete_from_old_windows(readings, 50, false);
    assert_true(readings_usage(readings).file_bytes > before_bytes);

    restart(readings);
    assert_int_equal(readings_count(readings, 0), 0);
    assert_in_range(readings->simulation.disk->table_read_count, 1, READS_PER_FILE);

    assert_ok(simulation_run(&readings->simulation, engine_compact));
    assert_true(readings_usage(readings).file_bytes < before_bytes - 90 * READING_VALUE_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        readings_test(the_newest_row_opens_one_file),
        readings_test(a_silent_station_is_remembered),
        readings_test(windows_without_a_ttl_are_merged_into_longer_ones),
        readings_test(a_deleted_partition_leaves_the_disk),
        readings_test(a_deleted_range_leaves_the_disk),
        readings_test(a_few_deleted_rows_wait_for_compact_and_cost_reads_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
