/* Crashes, failing syncs and full disks, each told as one story on a simulated disk. */
#include "base/files.h"
#include "tests/support/faults.h"
#include "tests/support/readings.h"
#include "tests/support/testing.h"

#include <errno.h>

enum {
    GROUP_COUNT = 3,
    GROUP_ROWS = 50, /* Two pages of the log. */
    ALL_ROWS = GROUP_COUNT * GROUP_ROWS,
    GROUP_BYTES = 2 * FILE_PAGE_BYTES,
};

#define FIRST_SEGMENT "wal/0000000001.log"

static enum status write_group(struct readings *readings, unsigned group) {
    return readings_write(readings,
                          (struct batch){.first = group * GROUP_ROWS, .count = GROUP_ROWS});
}

/* Returns the log's one segment. */
static struct buffer *write_groups_and_kill(struct readings *readings) {
    assert_ok(readings_use_one_segment(readings));
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        assert_ok(write_group(readings, group));
    }
    simulation_kill(&readings->simulation);

    struct buffer *segment = simulated_disk_file(readings->simulation.disk, FIRST_SEGMENT, 0);
    assert_int_equal(segment->length, GROUP_COUNT * GROUP_BYTES);
    return segment;
}

/* The log must also take further writes, and give them back after the next crash. */
static void check_recovery(struct readings *readings, int row_count) {
    assert_ok(simulation_open(&readings->simulation));
    assert_int_equal(readings_count(readings, 0), row_count);
    assert_ok(write_group(readings, 1000));

    simulation_cut_power(&readings->simulation);
    assert_ok(simulation_open(&readings->simulation));
    assert_int_equal(readings_count(readings, 0), row_count + GROUP_ROWS);
}

static void an_empty_segment_is_harmless(void **state) {
    struct readings *readings = *state;
    write_groups_and_kill(readings);
    assert_ok(file_write_whole(&readings->simulation.disk->filesystem, "wal/0000000007.log",
                               (struct bytes){0}, &readings->simulation.error));
    check_recovery(readings, ALL_ROWS);
}

/* A short write over zeros can leave the four letters with a version of 0. */
static void a_segment_torn_inside_its_signature_is_harmless(void **state) {
    struct readings *readings = *state;
    uint8_t page[FILE_PAGE_BYTES] = {0};
    memcpy(page, write_groups_and_kill(readings)->data, FILE_MAGIC_BYTES + 1);
    assert_ok(file_write_whole(&readings->simulation.disk->filesystem, "wal/0000000002.log",
                               (struct bytes){page, sizeof(page)}, &readings->simulation.error));
    check_recovery(readings, ALL_ROWS);
}

static void half_a_group_at_the_end_is_harmless(void **state) {
    struct buffer *segment = write_groups_and_kill(*state);
    uint8_t half[GROUP_BYTES / 2 + 1];
    memcpy(half, segment->data, sizeof(half));
    buffer_append(segment, half, sizeof(half));
    check_recovery(*state, ALL_ROWS);
}

static void a_torn_group_is_left_out_whole(void **state) {
    write_groups_and_kill(*state)->length -= GROUP_BYTES / 2;
    check_recovery(*state, ALL_ROWS - GROUP_ROWS);
}

static void damage_to_the_synced_log_says_where(void **state) {
    struct readings *readings = *state;
    write_groups_and_kill(readings)->data[GROUP_BYTES + 100] ^= 1;
    assert_int_equal(simulation_open(&readings->simulation), STATUS_CORRUPT);
    assert_mentions(readings->simulation.error.message, "byte 8192 of " FIRST_SEGMENT);
}

static void both_logs_follow_the_folder_from_disk_to_disk(void **state) {
    static const size_t sector_pages[] = {1, 4, 16, 1, 16, 4};
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    simulation->options.manifest_log_bytes = (size_t)1 << 20;
    unsigned group = 0;
    for (size_t index = 0; index < ARRAY_LENGTH(sector_pages); index++) {
        simulation_cut_power(simulation);
        simulation->disk->filesystem.sector_bytes = sector_pages[index] * FILE_PAGE_BYTES;
        assert_ok(simulation_open(simulation));
        assert_ok(write_group(readings, group++));
        assert_ok(simulation_run(simulation, engine_flush));
        assert_ok(write_group(readings, group++));
        assert_ok(write_group(readings, group++));
    }
    simulation_cut_power(simulation);
    check_recovery(readings, (int)group * GROUP_ROWS);
}

/* Returns whether the disk ran out only in the zeros after the group, which is then taken. */
static bool fill_the_disk_within_a_sector_then_crash(struct readings *readings) {
    struct simulation *simulation = &readings->simulation;
    simulation->disk->filesystem.sector_bytes = (size_t)16 * FILE_PAGE_BYTES;
    assert_ok(simulation_open(simulation));
    assert_ok(readings_truncate(readings));
    assert_ok(readings_use_one_segment(readings));
    assert_ok(write_group(readings, 0));

    faults.disk = (struct fault_cue){.failing_count = 1};
    faults.disk_errno = ENOSPC;
    if (write_group(readings, 1) != STATUS_OK) {
        return false;
    }

    /* In the same file, this is between the next group's write and its sync. */
    simulation->disk->changes_until_cut = 2;
    assert_int_not_equal(write_group(readings, 2), STATUS_OK);
    simulation_cut_power(simulation);
    return true;
}

/* Where the write ends, and whether the cut tears the sector, are left to chance. */
static void a_group_in_a_sector_cut_short_survives_the_next_write(void **state) {
    (void)state;
    unsigned taken_count = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        struct readings *readings = readings_create(seed);
        if (fill_the_disk_within_a_sector_then_crash(readings)) {
            taken_count++;
            assert_ok(simulation_open(&readings->simulation));
            assert_in_range(readings_count(readings, 0), 2 * GROUP_ROWS, ALL_ROWS);
        }
        readings_destroy(readings);
    }
    assert_in_range(taken_count, 20, 40);
}

static void a_clean_stop_leaves_no_log(void **state) {
    struct readings *readings = *state;
    assert_ok(write_group(readings, 0));
    assert_ok(simulation_stop(&readings->simulation));
    assert_null(simulated_disk_file(readings->simulation.disk, "wal/0", 0));
    check_recovery(readings, GROUP_ROWS);
}

static void small_writes_do_not_grow_the_log_without_end(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    simulation->budget.limit_bytes = (size_t)1 << 20;
    for (unsigned index = 0; index < 1000; index++) {
        assert_ok(readings_write(readings, (struct batch){.first = index, .count = 1}));
        assert_in_range(simulated_disk_bytes(simulation->disk, "wal/"), 0, 1 << 20);
    }
    simulation_cut_power(simulation);
    check_recovery(readings, 1000);
}

/* The engine goes idle after each write, with the next segment already made. */
static void a_trickle_of_writes_does_not_make_a_segment_for_each(void **state) {
    enum {
        WRITE_COUNT = 50
    };
    struct readings *readings = *state;
    readings->table.window_seconds = 0;
    assert_ok(readings_truncate(readings));
    assert_ok(readings_use_one_segment(readings));

    readings->simulation.disk->sync_count = 0;
    for (unsigned index = 0; index < WRITE_COUNT; index++) {
        assert_ok(readings_write(readings, (struct batch){.first = index, .count = 1}));
        readings_wait(readings, 10);
    }
    assert_in_range(readings->simulation.disk->sync_count, WRITE_COUNT, WRITE_COUNT + 10);
}

/* A second sync could succeed without the lost pages, so the disk's recovery must change nothing.
 */
static void check_writes_stay_refused(struct readings *readings) {
    readings->simulation.disk->failing_sync_path = NULL;
    readings_wait(readings, 100);
    assert_int_equal(write_group(readings, 2), STATUS_IO_ERROR);
    assert_mentions(readings->simulation.error.message, "until the server is restarted");
    assert_int_equal(readings_count(readings, 0), GROUP_ROWS);
}

static void a_failed_log_sync_is_never_retried(void **state) {
    struct readings *readings = *state;
    assert_ok(write_group(readings, 0));
    readings->simulation.disk->failing_sync_path = FIRST_SEGMENT;
    assert_int_equal(write_group(readings, 1), STATUS_IO_ERROR);
    check_writes_stay_refused(readings);

    simulation_cut_power(&readings->simulation);
    assert_ok(simulation_open(&readings->simulation));
    int count = readings_count(readings, 0);
    assert_true(count == GROUP_ROWS || count == 2 * GROUP_ROWS);
}

static void a_failed_manifest_sync_is_never_retried(void **state) {
    struct readings *readings = *state;
    assert_ok(write_group(readings, 0));
    readings->simulation.disk->failing_sync_path = "manifest";
    assert_int_equal(simulation_run(&readings->simulation, engine_flush), STATUS_IO_ERROR);
    check_writes_stay_refused(readings);

    simulation_cut_power(&readings->simulation);
    check_recovery(readings, GROUP_ROWS);
}

static void a_failed_flush_starts_over_in_a_new_file(void **state) {
    struct readings *readings = *state;
    assert_ok(write_group(readings, 0));
    readings->simulation.disk->failing_sync_path = "tables/";
    assert_int_equal(simulation_run(&readings->simulation, engine_flush), STATUS_IO_ERROR);
    assert_ok(write_group(readings, 1));

    readings->simulation.disk->failing_sync_path = NULL;
    assert_ok(simulation_run(&readings->simulation, engine_flush));
    assert_null(simulated_disk_file(readings->simulation.disk, "tables/0000000001", 0));
    simulation_cut_power(&readings->simulation);
    check_recovery(readings, 2 * GROUP_ROWS);
}

static void truncating_is_cheap_and_leaves_nothing(void **state) {
    enum {
        ROUND_COUNT = 200
    };
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    simulation->disk->sync_count = 0;
    for (unsigned round = 0; round < ROUND_COUNT; round++) {
        assert_ok(readings_write(readings, (struct batch){.first = round, .count = 1}));
        assert_ok(readings_truncate(readings));
    }
    /* One for the write and one for the edit. The rest are for new segments and snapshots. */
    assert_in_range(simulation->disk->sync_count, 2 * ROUND_COUNT, 2.4 * ROUND_COUNT);

    simulation_kill(simulation);
    assert_ok(simulation_open(simulation));
    assert_int_equal(readings_count(readings, 0), 0);
    readings_wait(readings, 10);
    assert_int_equal(simulated_disk_bytes(simulation->disk, "tables/"), 0);
    assert_int_equal(simulated_disk_bytes(simulation->disk, "wal/0"), 0);
}

/* Returns how many rows were accepted. Station 1 gets a lasting row now and then, if asked. */
static int fill_disk(struct readings *readings, uint32_t ttl_seconds, bool has_lasting) {
    for (unsigned first = 0;; first += GROUP_ROWS) {
        if (has_lasting) {
            readings_write(readings, (struct batch){1, first, .count = 1});
        }
        enum status status = readings_write(
            readings, (struct batch){0, first, GROUP_ROWS, .ttl_seconds = ttl_seconds});
        if (status != STATUS_OK) {
            assert_int_equal(status, STATUS_NO_SPACE);
            return (int)first;
        }
        readings_wait(readings, 1);
    }
}

static void check_full_disk(uint64_t seed) {
    enum {
        TTL_SECONDS = 400
    };
    struct readings *readings = readings_create(seed);
    struct simulation *simulation = &readings->simulation;
    simulation->budget.limit_bytes = (size_t)256 * 1024 << seed % 3;
    simulation->disk->capacity_bytes = 400 * 1000 + seeded_below(&simulation->random, 100 * 1000);
    assert_ok(simulation_open(simulation));
    assert_ok(readings_truncate(readings));

    int row_count = fill_disk(readings, TTL_SECONDS, seed % 2 == 0);
    int lasting_count = readings_count(readings, 1);
    assert_in_range(row_count, 1000, 5000);
    assert_int_equal(readings_count(readings, 0), row_count);

    simulation_kill(simulation);
    assert_ok(simulation_open(simulation));
    assert_int_equal(readings_count(readings, 0), row_count);
    simulation_stop(simulation);
    assert_ok(simulation_open(simulation));
    assert_int_equal(readings_count(readings, 0), row_count);

    readings_wait(readings, TTL_SECONDS + 10);
    assert_int_equal(readings_count(readings, 1), lasting_count);
    assert_in_range(fill_disk(readings, TTL_SECONDS, false), 1000, 5000);
    readings_wait(readings, TTL_SECONDS + 10);
    assert_ok(write_group(readings, 0));
    readings_destroy(readings);
}

static void a_full_disk_refuses_writes_until_rows_expire(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 6; seed++) {
        check_full_disk(seed);
    }
}

/* There is room for the reserve and its probe, but not for the flush. */
static void fail_flush_for_room(struct readings *readings) {
    struct simulation *simulation = &readings->simulation;
    assert_ok(readings_write(readings, (struct batch){.count = 5000}));
    simulation->disk->capacity_bytes =
        simulated_disk_bytes(simulation->disk, "") + 4 * simulation->options.log_segment_bytes;
    assert_int_equal(simulation_run(simulation, engine_flush), STATUS_NO_SPACE);
}

static void writes_stay_refused_until_the_flush_fits(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    fail_flush_for_room(readings);
    for (int second = 0; second < 20; second++) {
        simulation_pass_time(simulation, 1);
        while (simulation_step(simulation)) {
            assert_int_equal(
                engine_end_write(simulation->engine, &(uint64_t){0}, &simulation->error),
                STATUS_NO_SPACE);
        }
    }

    simulation->disk->capacity_bytes = 0;
    readings_wait(readings, 2);
    assert_ok(write_group(readings, 1000));
}

static void truncating_ends_the_trouble_of_a_flush(void **state) {
    struct readings *readings = *state;
    fail_flush_for_room(readings);
    assert_ok(readings_truncate(readings));
    readings_wait(readings, 2);
    assert_null(engine_usage(readings->simulation.engine).trouble);
}

static void a_stop_with_no_room_to_flush_keeps_the_log(void **state) {
    struct readings *readings = *state;
    fail_flush_for_room(readings);
    assert_ok(simulation_stop(&readings->simulation));
    simulation_cut_power(&readings->simulation);
    assert_ok(simulation_open(&readings->simulation));
    assert_int_equal(readings_count(readings, 0), 5000);
}

static void check_expiry_after_flush(unsigned row_count) {
    enum {
        TTL_SECONDS = 100
    };
    struct readings *readings = readings_create(row_count);
    struct simulation *simulation = &readings->simulation;
    assert_ok(simulation_open(simulation));
    assert_ok(readings_truncate(readings));
    assert_ok(readings_write(readings, (struct batch){0, 0, 600, .ttl_seconds = TTL_SECONDS}));
    readings_wait(readings, READINGS_WINDOW_SECONDS + 1);
    assert_ok(readings_write(readings, (struct batch){1, .count = row_count}));
    simulation_settle(simulation);

    simulation->disk->capacity_bytes = simulated_disk_bytes(simulation->disk, "");
    simulation_run(simulation, engine_flush);
    readings_wait(readings, TTL_SECONDS);
    assert_ok(write_group(readings, 0));
    readings_destroy(readings);
}

/* Some of these flushes fit into what the reserve gave up, with less than a manifest to spare. */
static void a_flush_cannot_take_the_room_that_expiry_needs(void **state) {
    (void)state;
    for (unsigned row_count = 60; row_count < 180; row_count += 2) {
        check_expiry_after_flush(row_count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        readings_test(an_empty_segment_is_harmless),
        readings_test(a_segment_torn_inside_its_signature_is_harmless),
        readings_test(half_a_group_at_the_end_is_harmless),
        readings_test(a_torn_group_is_left_out_whole),
        readings_test(damage_to_the_synced_log_says_where),
        readings_test(both_logs_follow_the_folder_from_disk_to_disk),
        cmocka_unit_test(a_group_in_a_sector_cut_short_survives_the_next_write),
        readings_test(a_clean_stop_leaves_no_log),
        readings_test(small_writes_do_not_grow_the_log_without_end),
        readings_test(a_trickle_of_writes_does_not_make_a_segment_for_each),
        readings_test(a_failed_log_sync_is_never_retried),
        readings_test(a_failed_manifest_sync_is_never_retried),
        readings_test(a_failed_flush_starts_over_in_a_new_file),
        readings_test(truncating_is_cheap_and_leaves_nothing),
        readings_test(writes_stay_refused_until_the_flush_fits),
        readings_test(truncating_ends_the_trouble_of_a_flush),
        readings_test(a_stop_with_no_room_to_flush_keeps_the_log),
        cmocka_unit_test(a_flush_cannot_take_the_room_that_expiry_needs),
        cmocka_unit_test(a_full_disk_refuses_writes_until_rows_expire),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
