/* A manifest that is older than its folder, or has lost edits, never costs a file. */
#include "engine/manifest.h"
#include "tests/support/findings.h"
#include "tests/support/readings.h"
#include "tests/support/testing.h"

enum {
    ROW_COUNT = 20,
    LATER_FILE_COUNT = 5,
};

static struct buffer *file_of(struct readings *readings, const char *path) {
    return simulated_disk_file(readings->simulation.disk, path, 0);
}

static void flush_station(struct readings *readings, unsigned station) {
    assert_ok(readings_write(readings, (struct batch){station, .count = ROW_COUNT}));
    assert_ok(simulation_run(&readings->simulation, engine_flush));
}

/* Flushes station 0, and returns a copy of the manifest of a clean stop. */
static struct buffer save_manifest(struct readings *readings) {
    struct buffer saved = {0};
    flush_station(readings, 0);
    assert_ok(simulation_stop(&readings->simulation));
    buffer_assign(&saved, buffer_bytes(file_of(readings, MANIFEST_PATH)));
    assert_ok(simulation_open(&readings->simulation));
    return saved;
}

static void put_back(struct readings *readings, struct buffer *saved, bool loses_copy) {
    assert_ok(simulation_stop(&readings->simulation));
    buffer_assign(file_of(readings, MANIFEST_PATH), buffer_bytes(saved));
    buffer_free(saved);
    if (loses_copy) {
        file_discard(&readings->simulation.disk->filesystem, MANIFEST_COPY_PATH);
    }
}

static struct findings refuse_and_salvage(struct readings *readings) {
    struct simulation *simulation = &readings->simulation;
    size_t size_bytes = simulated_disk_bytes(simulation->disk, "tables/");
    assert_int_equal(simulation_open(simulation), STATUS_CORRUPT);
    assert_mentions(simulation->error.message, "--salvage");
    assert_int_equal(simulated_disk_bytes(simulation->disk, "tables/"), size_bytes);
    assert_true(findings_collect(simulation, false).result.damage_count > 0);

    struct findings findings = findings_collect(simulation, true);
    assert_ok(findings.status);
    simulation_cut_power(simulation);
    assert_int_equal(findings_collect(simulation, false).result.damage_count, 0);
    assert_ok(simulation_open(simulation));
    return findings;
}

static void expect_stations(struct readings *readings, unsigned count) {
    for (unsigned station = 0; station < count; station++) {
        assert_int_equal(readings_count(readings, station), ROW_COUNT);
    }

    /* New writes take up the log past all that came back. */
    flush_station(readings, count);
    assert_ok(simulation_run(&readings->simulation, engine_compact));
    simulation_kill(&readings->simulation);
    assert_ok(simulation_open(&readings->simulation));
    assert_int_equal(readings_count(readings, count), ROW_COUNT);
}

static void play_old_manifest(struct readings *readings, unsigned later_count, bool compacts,
                              bool loses_copy) {
    struct buffer saved = save_manifest(readings);
    for (unsigned station = 1; station <= later_count; station++) {
        flush_station(readings, station);
    }
    if (compacts) {
        assert_ok(simulation_run(&readings->simulation, engine_compact));
    }
    put_back(readings, &saved, loses_copy);
    refuse_and_salvage(readings);
    expect_stations(readings, later_count + 1);
}

static void the_copy_tells_and_mends_it(void **state) {
    play_old_manifest(*state, LATER_FILE_COUNT, false, false);
}

static void without_the_copy_later_files_tell(void **state) {
    play_old_manifest(*state, LATER_FILE_COUNT, false, true);
}

static void one_later_file_is_enough(void **state) {
    play_old_manifest(*state, 1, false, true);
}

static void so_is_one_that_only_replaced_another(void **state) {
    play_old_manifest(*state, 0, true, true);
}

static void a_file_of_an_unknown_table_is_kept_aside(void **state) {
    struct readings *readings = *state;
    struct buffer saved = save_manifest(readings);
    assert_ok(readings_truncate(readings));
    flush_station(readings, 1);
    size_t size_bytes = simulated_disk_bytes(readings->simulation.disk, "tables/");

    put_back(readings, &saved, true);
    refuse_and_salvage(readings);
    assert_int_equal(simulated_disk_bytes(readings->simulation.disk, "damaged/0"), size_bytes);
}

static void a_lost_manifest_comes_back_from_its_copy(void **state) {
    struct readings *readings = *state;
    flush_station(readings, 0);
    simulation_kill(&readings->simulation);
    file_discard(&readings->simulation.disk->filesystem, MANIFEST_PATH);
    assert_int_equal(refuse_and_salvage(readings).first.loss, LOSS_NONE);
    expect_stations(readings, 1);
}

static void a_flip_in_any_edit_loses_nothing(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    flush_station(readings, 0);
    assert_ok(readings_truncate(readings));
    simulation_kill(simulation);
    struct simulated_disk *sound = simulated_disk_copy(simulation->disk);

    for (size_t offset = 0; offset < simulated_disk_bytes(sound, MANIFEST_LOG_PATH);
         offset += offset % FILE_PAGE_BYTES < 64 ? 1 : FILE_PAGE_BYTES - 64) {
        simulated_disk_destroy(simulation->disk);
        simulation->disk = simulated_disk_copy(sound);
        file_of(readings, MANIFEST_LOG_PATH)->data[offset] ^= 4;
        assert_ok(simulation_open(simulation));
        assert_memory_equal(engine_catalog(simulation->engine).data, &readings->table.storage_id,
                            sizeof(uint64_t));
        simulation_kill(simulation);
    }
    simulated_disk_destroy(sound);
}

static void a_lost_edit_is_refused_and_its_files_come_back(void **state) {
    struct readings *readings = *state;
    for (unsigned station = 0; station < 3; station++) {
        flush_station(readings, station);
    }
    simulation_kill(&readings->simulation);
    size_t edit_bytes = manifest_log_room_bytes(&readings->simulation.disk->filesystem, 1);
    memset(file_of(readings, MANIFEST_LOG_PATH)->data + edit_bytes, 0, edit_bytes);

    assert_int_equal(refuse_and_salvage(readings).first.loss, LOSS_EDITS);
    expect_stations(readings, 3);
}

static void an_edit_costs_what_it_changed(void **state) {
    enum {
        TABLE_COUNT = 1000,
        CATALOG_BYTES = 300000
    };
    static struct table_settings tables[TABLE_COUNT];
    static uint8_t catalog[CATALOG_BYTES];
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    for (size_t index = 0; index < CATALOG_BYTES; index++) {
        catalog[index] = (uint8_t)seeded_next(&simulation->random);
    }
    tables[0] = readings->table;
    for (size_t index = 1; index < TABLE_COUNT; index++) {
        tables[index].storage_id = engine_new_storage_id(simulation->engine);
    }

    /* The first makes the tables, and the next changes the catalog's start and cuts its middle. */
    for (size_t cut_bytes = 0; cut_bytes <= 100; cut_bytes += 100) {
        struct awaited awaited;
        catalog[20]++;
        memmove(catalog + CATALOG_BYTES / 2, catalog + CATALOG_BYTES / 2 + cut_bytes,
                CATALOG_BYTES / 2 - cut_bytes);
        assert_ok(engine_change_schema(simulation->engine,
                                       (struct bytes){catalog, CATALOG_BYTES - cut_bytes}, tables,
                                       TABLE_COUNT, awaited_start(&awaited), &simulation->error));
        assert_ok(simulation_await(simulation, &awaited));
        if (cut_bytes == 0) {
            assert_ok(simulation_stop(simulation));
            assert_ok(simulation_open(simulation));
        }
    }
    flush_station(readings, 0);
    assert_int_equal(simulated_disk_bytes(simulation->disk, MANIFEST_LOG_PATH),
                     2 * manifest_log_room_bytes(&simulation->disk->filesystem, 1));

    simulation_cut_power(simulation);
    assert_ok(simulation_open(simulation));
    assert_true(bytes_equal(engine_catalog(simulation->engine),
                            (struct bytes){catalog, CATALOG_BYTES - 100}));
    assert_int_equal(readings_count(readings, 0), ROW_COUNT);

    /* Its reserve has grown with it, so a full disk holds up neither an edit nor a snapshot. */
    flush_station(readings, 1);
    readings_wait(readings, 2);
    for (int round = 0; round < 100; round++) {
        struct awaited awaited;
        simulation->disk->capacity_bytes = simulated_disk_bytes(simulation->disk, "");
        tables[1].storage_id = engine_new_storage_id(simulation->engine);
        assert_ok(engine_change_schema(simulation->engine,
                                       (struct bytes){catalog, CATALOG_BYTES - 100}, tables,
                                       TABLE_COUNT, awaited_start(&awaited), &simulation->error));
        assert_ok(simulation_await(simulation, &awaited));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        readings_test(the_copy_tells_and_mends_it),
        readings_test(without_the_copy_later_files_tell),
        readings_test(one_later_file_is_enough),
        readings_test(so_is_one_that_only_replaced_another),
        readings_test(a_file_of_an_unknown_table_is_kept_aside),
        readings_test(a_lost_manifest_comes_back_from_its_copy),
        readings_test(a_flip_in_any_edit_loses_nothing),
        readings_test(a_lost_edit_is_refused_and_its_files_come_back),
        readings_test(an_edit_costs_what_it_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
