/* The golden folder of format 1 is opened, written to and converted, with a crash at every step. */
#include "engine/state.h"
#include "tests/support/findings.h"
#include "tests/support/testing.h"

#include <glob.h>
#include <stdio.h>

#define GOLDEN_FOLDER "tests/golden/format-1/data/"

enum {
    CRASHES_PER_STEP = 2
};

/* With stdio, since opening the golden folder as a data folder would put a lock file in it. */
static void copy_files(const char *pattern, struct filesystem *disk) {
    static uint8_t contents[1 << 22];
    struct error error;
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t index = 0; index < found.gl_pathc; index++) {
        FILE *file = fopen(found.gl_pathv[index], "rb");
        assert_non_null(file);
        struct bytes bytes = {contents, fread(contents, 1, sizeof(contents), file)};
        assert_true(feof(file));
        fclose(file);
        assert_ok(
            file_write_whole(disk, found.gl_pathv[index] + strlen(GOLDEN_FOLDER), bytes, &error));
    }
    globfree(&found);
}

/* Leaves the engine open, with its clock at the time of the folder's last manifest. */
static void load_golden(struct simulation *simulation) {
    struct filesystem *disk = &simulation->disk->filesystem;
    assert_ok(disk->make_folder(disk, "tables", &simulation->error));
    assert_ok(disk->make_folder(disk, "wal", &simulation->error));
    copy_files(GOLDEN_FOLDER "*/*", disk);
    copy_files(GOLDEN_FOLDER "manifest", disk);
    assert_ok(disk->sync_folder(disk, "tables", &simulation->error));
    assert_ok(disk->sync_folder(disk, "wal", &simulation->error));
    assert_ok(disk->sync_folder(disk, ".", &simulation->error));

    assert_ok(simulation_open(simulation));
    simulation->wall_seconds = simulation->engine->clock_guard.wall_seconds;
}

static void append_row(struct buffer *dump, const struct row *row) {
    if (row->cell_count > 0) {
        row_append(dump, row);
    }
}

static void dump_table(struct simulation *simulation, uint64_t storage_id, struct buffer *dump) {
    struct reader *reader = simulation->reader;
    struct snapshot snapshot = engine_snapshot(simulation->engine, storage_id);
    const struct partition_key *key;
    const struct row *row;
    reader_begin(reader, snapshot, &(struct read_options){.now_seconds = simulation->wall_seconds});
    assert_ok(reader_scan_from(reader, PARTITION_KEY_FIRST, INT64_MAX, &simulation->error));
    while (reader_next_partition(reader, &key, &simulation->error) == STATUS_OK && key != NULL) {
        size_t before_bytes = dump->length;
        append_row(dump, reader_static_row(reader));
        assert_ok(reader_open_slice(reader, SLICE_ALL, false, &simulation->error));
        while (reader_next_row(reader, &row, &simulation->error) == STATUS_OK && row != NULL) {
            append_row(dump, row);
        }
        buffer_append(dump, key->bytes.data, dump->length > before_bytes ? key->bytes.length : 0);
    }
    reader_end(reader);
    snapshot_release(&snapshot);
}

/* Every live cell, and the catalog. Also says how much is still in format 1. */
static uint64_t hash_contents(struct simulation *simulation, uint64_t *old_bytes_out) {
    struct buffer dump = {0};
    buffer_assign(&dump, engine_catalog(simulation->engine));
    *old_bytes_out = 0;
    for (uint64_t id = 1; id < simulation->engine->next_storage_id; id++) {
        dump_table(simulation, id, &dump);
        *old_bytes_out += engine_table_usage(simulation->engine, id).old_format_bytes;
    }
    assert_true(dump.length > 2 * engine_catalog(simulation->engine).length);
    uint64_t hash = XXH3_64bits(dump.data, dump.length);
    buffer_free(&dump);
    return hash;
}

/* Returns whether it got to its end before the crash that was cued. */
static bool upgrade(struct simulation *simulation) {
    if (simulation_open(simulation) == STATUS_OK) {
        simulation_run(simulation, engine_compact);
    }
    return simulation->disk->after_cut == NULL;
}

static void a_crash_at_any_step_loses_nothing(void **state) {
    (void)state;
    struct simulation simulation;
    simulation_start(&simulation, 1);
    load_golden(&simulation);
    struct simulated_disk *golden = simulated_disk_copy(simulation.disk);
    uint64_t old_bytes;
    uint64_t expected = hash_contents(&simulation, &old_bytes);
    assert_int_equal(old_bytes, simulated_disk_bytes(golden, "tables/"));

    for (unsigned attempt = 0, is_done = false; !is_done; attempt++) {
        simulation_kill(&simulation);
        simulated_disk_destroy(simulation.disk);
        simulation.disk = simulated_disk_copy(golden);
        simulation.disk->changes_until_cut = 1 + attempt / CRASHES_PER_STEP;
        simulation.disk->is_cut_a_kill = attempt % (2 * CRASHES_PER_STEP) == 0;
        is_done = upgrade(&simulation);
        simulation_cut_power(&simulation);

        assert_int_equal(findings_collect(&simulation, false).result.damage_count, 0);
        assert_ok(simulation_open(&simulation));
        assert_int_equal(hash_contents(&simulation, &old_bytes), expected);
    }
    assert_int_equal(old_bytes, 0);
    simulated_disk_destroy(golden);
    simulation_end(&simulation);
}

static void an_unlisted_file_of_format_1_is_moved_aside(void **state) {
    (void)state;
    struct simulation simulation;
    simulation_start(&simulation, 1);
    load_golden(&simulation);
    simulation_kill(&simulation);
    struct buffer contents = {0};
    buffer_assign(&contents, buffer_bytes(simulated_disk_file(simulation.disk, "tables/", 0)));
    assert_ok(file_write_whole(&simulation.disk->filesystem, "tables/0000000099.sst",
                               buffer_bytes(&contents), &simulation.error));

    assert_ok(simulation_open(&simulation));
    assert_null(simulated_disk_file(simulation.disk, "tables/0000000099", 0));
    assert_int_equal(simulated_disk_bytes(simulation.disk, "damaged/0000000099.sst"),
                     contents.length);
    buffer_free(&contents);
    simulation_end(&simulation);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_at_any_step_loses_nothing),
        cmocka_unit_test(an_unlisted_file_of_format_1_is_moved_aside),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
