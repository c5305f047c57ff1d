/* Flipped, cut and missing files: what reads, merges, a check and a salvage make of them. */
#include "tests/support/faults.h"
#include "tests/support/findings.h"
#include "tests/support/random_rows.h"
#include "tests/support/readings.h"
#include "tests/support/testing.h"

#include <stdlib.h>

enum {
    GROUP_COUNT = 3,
    GROUP_ROWS = 50,
    GROUP_BYTES = 2 * FILE_PAGE_BYTES,
    FILE_ROWS = 2000,      /* Several blocks. */
    SMALL_BLOCK_ROWS = 11, /* In a block of 1 KiB. */
    TTL_SECONDS = 1000,
    CUTS_PER_MOMENT = 10,
    VERSION_OFFSET = FILE_SIGNATURE_BYTES - 1,
};

#define FIRST_SEGMENT "wal/0000000001.log"
#define SECOND_SEGMENT "wal/0000000002.log"
#define FIRST_TABLE "tables/0000000001.sst"

static struct buffer *file_of(struct readings *readings, const char *path) {
    return simulated_disk_file(readings->simulation.disk, path, 0);
}

static void write_and_flush(struct readings *readings, struct batch batch) {
    assert_ok(readings_write(readings, batch));
    assert_ok(simulation_run(&readings->simulation, engine_flush));
}

static void write_groups_and_kill(struct readings *readings) {
    assert_ok(readings_use_one_segment(readings));
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        assert_ok(
            readings_write(readings, (struct batch){0, group * GROUP_ROWS, .count = GROUP_ROWS}));
        readings->simulation.wall_seconds++;
    }
    simulation_kill(&readings->simulation);
}

/* Leaves the engine open. The salvage must outlast a power cut. */
static struct finding salvage(struct simulation *simulation) {
    struct findings findings = findings_collect(simulation, true);
    assert_ok(findings.status);
    assert_int_equal(findings.count, 1);

    simulation_cut_power(simulation);
    struct findings later = findings_collect(simulation, false);
    assert_ok(later.status);
    assert_int_equal(later.result.damage_count, 0);
    assert_ok(simulation_open(simulation));
    return findings.first;
}

/* Makes the disk a fresh copy of `sound` with one bit flipped. */
static void flip_in_copy(struct simulation *simulation, const struct simulated_disk *sound,
                         const char *prefix, size_t file_index, size_t offset) {
    simulation_kill(simulation);
    simulated_disk_destroy(simulation->disk);
    simulation->disk = simulated_disk_copy(sound);
    simulated_disk_file(simulation->disk, prefix, file_index)->data[offset] ^= 1U << offset % 8;
}

static void every_flip_in_the_log_is_noticed(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    write_groups_and_kill(readings);
    struct simulated_disk *sound = simulated_disk_copy(simulation->disk);

    /* Every byte of each header, and a sample of the rest. */
    for (size_t offset = 0; offset < GROUP_COUNT * GROUP_BYTES;
         offset += offset % GROUP_BYTES < 64 ? 1 : 508) {
        bool is_last = offset / GROUP_BYTES == GROUP_COUNT - 1;
        flip_in_copy(simulation, sound, FIRST_SEGMENT, 0, offset);
        assert_int_equal(simulation_open(simulation) == STATUS_OK, is_last);
        simulation_kill(simulation);

        struct finding finding = salvage(simulation);
        assert_int_equal(finding.offset, offset / GROUP_BYTES * GROUP_BYTES);
        assert_int_equal(finding.loss, is_last ? LOSS_UNFINISHED : LOSS_WRITES);
        assert_int_equal(readings_count(readings, 0), (GROUP_COUNT - 1) * GROUP_ROWS);
    }
    simulated_disk_destroy(sound);
}

static void a_salvage_keeps_the_original_and_says_when(void **state) {
    struct readings *readings = *state;
    int64_t start_seconds = readings->simulation.wall_seconds;
    write_groups_and_kill(readings);
    file_of(readings, FIRST_SEGMENT)->data[GROUP_BYTES + 100] ^= 1;
    struct buffer original = {0};
    buffer_assign(&original, buffer_bytes(file_of(readings, FIRST_SEGMENT)));

    struct finding finding = salvage(&readings->simulation);
    assert_int_equal(finding.earlier_seconds, start_seconds);
    assert_int_equal(finding.later_seconds, start_seconds + 2);
    assert_true(bytes_equal(buffer_bytes(file_of(readings, "damaged/0000000001.log")),
                            buffer_bytes(&original)));
    buffer_free(&original);
}

static void the_original_outlasts_a_power_cut(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    write_and_flush(readings, (struct batch){.count = GROUP_ROWS});
    assert_ok(simulation_stop(simulation));
    struct simulated_disk *sound = simulated_disk_copy(simulation->disk);

    for (unsigned round = 0; round < 20; round++) {
        flip_in_copy(simulation, sound, FIRST_TABLE, 0, 100);
        salvage(simulation);
        assert_int_equal(simulated_disk_bytes(simulation->disk, "damaged/0"),
                         simulated_disk_bytes(sound, FIRST_TABLE));
        assert_non_null(file_of(readings, "damaged/manifest"));
    }
    simulated_disk_destroy(sound);
}

static void a_missing_segment_is_named(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    write_groups_and_kill(readings);
    assert_ok(simulation_open(simulation));
    assert_ok(readings_write(readings, (struct batch){1, .count = 1}));
    simulation_kill(simulation);

    file_discard(&simulation->disk->filesystem, FIRST_SEGMENT);
    assert_int_equal(simulation_open(simulation), STATUS_CORRUPT);
    assert_mentions(simulation->error.message, FIRST_SEGMENT);
    assert_mentions(simulation->error.message, "--salvage");
    assert_int_equal(salvage(simulation).loss, LOSS_WRITES);
    assert_int_equal(readings_count(readings, 1), 1);
}

static void every_flip_in_the_manifest_is_refused_and_mended(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    write_and_flush(readings, (struct batch){.count = GROUP_ROWS});
    assert_ok(simulation_stop(simulation));
    struct simulated_disk *sound = simulated_disk_copy(simulation->disk);

    for (size_t offset = 0; offset < simulated_disk_file(sound, "manifest", 0)->length; offset++) {
        flip_in_copy(simulation, sound, "manifest", 0, offset);
        assert_int_not_equal(simulation_open(simulation), STATUS_OK);
        assert_int_equal(salvage(simulation).offset, offset);
        assert_int_equal(readings_count(readings, 0), GROUP_ROWS);
    }
    simulated_disk_destroy(sound);
}

static void a_manifest_beyond_mending_changes_nothing(void **state) {
    struct readings *readings = *state;
    write_and_flush(readings, (struct batch){.count = GROUP_ROWS});
    simulation_kill(&readings->simulation);
    file_of(readings, "manifest")->data[20] ^= 3;
    file_of(readings, "manifest.copy")->data[20] ^= 3;

    size_t size_bytes = simulated_disk_bytes(readings->simulation.disk, "");
    assert_int_equal(findings_collect(&readings->simulation, true).status, STATUS_CORRUPT);
    assert_int_equal(simulation_open(&readings->simulation), STATUS_CORRUPT);
    assert_int_equal(simulated_disk_bytes(readings->simulation.disk, ""), size_bytes);
}

static void newer_formats_are_refused_by_name(void **state) {
    static const char *const paths[] = {"manifest", SECOND_SEGMENT, FIRST_TABLE};
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    write_and_flush(readings, (struct batch){1, .count = 1});
    write_groups_and_kill(readings);

    for (size_t index = 0; index < ARRAY_LENGTH(paths); index++) {
        file_of(readings, paths[index])->data[VERSION_OFFSET] = FILE_FORMAT_VERSION + 1;
        assert_true(simulation_open(simulation) != STATUS_OK || readings_count(readings, 1) < 0);
        assert_mentions(simulation->error.message, paths[index]);
        assert_mentions(simulation->error.message, "format version 3");
        simulation_kill(simulation);
        file_of(readings, paths[index])->data[VERSION_OFFSET] = FILE_FORMAT_VERSION;
    }
}

static void write_damaged_file(struct readings *readings, uint32_t ttl_seconds) {
    write_and_flush(readings, (struct batch){0, 0, FILE_ROWS, .ttl_seconds = ttl_seconds});
    struct buffer *file = file_of(readings, FIRST_TABLE);
    file->data[file->length / 2] ^= 1;
}

static void a_damaged_block_fails_only_the_reads_that_touch_it(void **state) {
    struct readings *readings = *state;
    write_damaged_file(readings, 0);

    unsigned failed_count = 0;
    for (unsigned first = 0; first < FILE_ROWS; first++) {
        unsigned count;
        if (readings_read(readings, (struct batch){0, first, .count = 1}, &count) == STATUS_OK) {
            assert_int_equal(count, 1);
        } else {
            assert_mentions(readings->simulation.error.message, FIRST_TABLE " at byte");
            failed_count++;
        }
    }
    assert_in_range(failed_count, 1, FILE_ROWS / 5);

    simulation_kill(&readings->simulation);
    assert_int_equal(salvage(&readings->simulation).loss, LOSS_ROWS);
    assert_in_range(readings_count(readings, 0), FILE_ROWS - failed_count, FILE_ROWS - 1);
}

static void merges_and_expiry_go_on_around_damage(void **state) {
    struct readings *readings = *state;
    write_damaged_file(readings, TTL_SECONDS);
    for (unsigned first = 0; first < 5; first++) {
        write_and_flush(readings, (struct batch){1, first, 1, .ttl_seconds = TTL_SECONDS});
    }

    readings_wait(readings, READINGS_WINDOW_SECONDS + 1);
    assert_int_equal(readings_usage(readings).file_count, 2);
    readings->simulation.disk->table_read_count = 0;
    readings_wait(readings, TTL_SECONDS);
    assert_int_equal(simulated_disk_bytes(readings->simulation.disk, "tables/"), 0);
    assert_int_equal(readings->simulation.disk->table_read_count, 0);
}

static void compact_does_the_rest_and_names_the_damage(void **state) {
    struct readings *readings = *state;
    write_damaged_file(readings, 0);
    for (unsigned first = 0; first < 5; first++) {
        write_and_flush(readings, (struct batch){1, first, .count = 1});
    }

    for (int attempt = 0; attempt < 2; attempt++) {
        assert_int_equal(simulation_run(&readings->simulation, engine_compact), STATUS_CORRUPT);
        assert_mentions(readings->simulation.error.message, FIRST_TABLE);
        assert_int_equal(readings_usage(readings).file_count, 2);
    }
}

static void a_flush_keeps_what_may_hide_a_row_in_a_damaged_block(void **state) {
    struct readings *readings = *state;
    write_damaged_file(readings, 0);
    readings_wait(readings, 1);
    assert_ok(readings_write(readings, (struct batch){0, 0, FILE_ROWS, .ttl_seconds = 1}));
    readings->simulation.wall_seconds += 2;
    assert_ok(simulation_run(&readings->simulation, engine_flush));

    struct buffer *file = file_of(readings, FIRST_TABLE);
    file->data[file->length / 2] ^= 1;
    assert_int_equal(readings_count(readings, 0), 0);
}

static void a_cut_file_gives_up_its_start(void **state) {
    struct readings *readings = *state;
    write_and_flush(readings, (struct batch){.count = FILE_ROWS});
    simulation_kill(&readings->simulation);
    file_of(readings, FIRST_TABLE)->length /= 2;
    assert_int_equal(salvage(&readings->simulation).loss, LOSS_ROWS);
    assert_in_range(readings_count(readings, 0), FILE_ROWS / 3, FILE_ROWS / 2);
}

static void a_missing_file_is_given_up(void **state) {
    struct readings *readings = *state;
    write_and_flush(readings, (struct batch){.count = 1});
    file_discard(&readings->simulation.disk->filesystem, FIRST_TABLE);
    assert_int_equal(readings_count(readings, 0), -1);

    simulation_kill(&readings->simulation);
    assert_int_equal(salvage(&readings->simulation).loss, LOSS_ROWS);
    assert_int_equal(readings_count(readings, 0), 0);
}

static void a_salvage_that_loses_power_can_be_run_again(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    simulation->options.block_bytes = 1024;
    assert_ok(readings_use_one_segment(readings));
    write_and_flush(readings, (struct batch){1, .count = GROUP_ROWS});
    write_groups_and_kill(readings);
    file_of(readings, SECOND_SEGMENT)->data[GROUP_BYTES + 100] ^= 1;
    struct simulated_disk *before = simulated_disk_copy(simulation->disk);

    /* Each moment gets several cuts, since chance decides what survives one. */
    for (unsigned attempt = 0, is_done = false; !is_done; attempt++) {
        flip_in_copy(simulation, before, FIRST_TABLE, 0, 100);
        simulation->disk->changes_until_cut = 1 + attempt / CUTS_PER_MOMENT;
        is_done = findings_collect(simulation, true).status == STATUS_OK;
        simulation_cut_power(simulation);

        assert_ok(findings_collect(simulation, true).status);
        assert_ok(simulation_open(simulation));
        assert_int_equal(readings_count(readings, 0), (GROUP_COUNT - 1) * GROUP_ROWS);
        assert_in_range(readings_count(readings, 1), GROUP_ROWS - SMALL_BLOCK_ROWS, GROUP_ROWS - 1);
        assert_non_null(file_of(readings, "damaged/0000000001.sst"));
    }
    simulated_disk_destroy(before);
}

static void write_random_files(struct readings *readings, struct random_rows *rows) {
    struct simulation *simulation = &readings->simulation;
    simulation->options.block_bytes = 256;
    assert_ok(simulation_open(simulation));
    assert_ok(readings_truncate(readings));
    random_rows_start(rows, simulation);
    rows->deletion_odds = 4;

    for (int file = 0; file < 2; file++) {
        for (int row = 0; row < 30; row++) {
            random_rows_write(rows, readings->table.storage_id, 1);
        }
        assert_ok(simulation_commit(simulation));
        assert_ok(simulation_run(simulation, engine_flush));
        simulation->wall_seconds++;
    }
    assert_ok(simulation_stop(simulation));
}

/* Compares each partition with the model, but those that the finding says have lost something. */
static void check_partitions(struct readings *readings, const struct random_rows *rows,
                             struct finding finding) {
    struct simulation *simulation = &readings->simulation;
    struct model_query query = {readings->table.storage_id, 0, 1, simulation->wall_seconds};
    struct snapshot snapshot = engine_snapshot(simulation->engine, query.storage_id);
    for (; query.partition < MODEL_PARTITION_COUNT; query.partition++) {
        int64_t token = model_partition_key(query.partition).token;
        if (finding.loss == LOSS_NONE || token < finding.first_token ||
            token > finding.last_token) {
            model_check_partition(simulation, snapshot, &rows->changes, query);
        }
    }
    snapshot_release(&snapshot);
}

static void flip_table_bytes(uint64_t seed, size_t stride_bytes) {
    struct readings *readings = readings_create(seed);
    struct simulation *simulation = &readings->simulation;
    struct random_rows rows;
    write_random_files(readings, &rows);
    struct simulated_disk *sound = simulated_disk_copy(simulation->disk);

    size_t file_bytes = simulated_disk_file(sound, "tables/", 1)->length;
    for (size_t offset = seed % stride_bytes; offset < file_bytes; offset += stride_bytes) {
        flip_in_copy(simulation, sound, "tables/", 1, offset);
        assert_ok(simulation_open(simulation));
        faults.is_file_damaged = true;
        check_partitions(readings, &rows, (struct finding){.loss = LOSS_NONE});
        faults.is_file_damaged = false;
        simulation_kill(simulation);

        struct finding finding = salvage(simulation);
        assert_in_range(offset - finding.offset, 0, 2000);
        check_partitions(readings, &rows, finding);
        assert_ok(simulation_run(simulation, engine_compact));
        check_partitions(readings, &rows, finding);
    }
    simulated_disk_destroy(sound);
    random_rows_free(&rows);
    readings_destroy(readings);
}

static void no_flip_in_a_table_file_gives_a_wrong_answer(void **state) {
    (void)state;
    bool is_thorough = getenv("FLIP_EVERY_BYTE") != NULL;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        flip_table_bytes(seed, is_thorough ? 1 : 97);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        readings_test(every_flip_in_the_log_is_noticed),
        readings_test(a_salvage_keeps_the_original_and_says_when),
        readings_test(the_original_outlasts_a_power_cut),
        readings_test(a_missing_segment_is_named),
        readings_test(every_flip_in_the_manifest_is_refused_and_mended),
        readings_test(a_manifest_beyond_mending_changes_nothing),
        readings_test(newer_formats_are_refused_by_name),
        readings_test(a_damaged_block_fails_only_the_reads_that_touch_it),
        readings_test(merges_and_expiry_go_on_around_damage),
        readings_test(compact_does_the_rest_and_names_the_damage),
        readings_test(a_flush_keeps_what_may_hide_a_row_in_a_damaged_block),
        readings_test(a_cut_file_gives_up_its_start),
        readings_test(a_missing_file_is_given_up),
        readings_test(a_salvage_that_loses_power_can_be_run_again),
        cmocka_unit_test(no_flip_in_a_table_file_gives_a_wrong_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
