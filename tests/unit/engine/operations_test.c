/* Backups, the reasons that status gives for dead data, and a container's memory limit. */
#include "base/container.h"
#include "base/files.h"
#include "engine/backup.h"
#include "engine/window_usage.h"
#include "tests/support/readings.h"
#include "tests/support/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TTL_SECONDS = 100,
    DAY_SECONDS = 24 * 3600,
    SEED_COUNT = 20,
};

static void write_and_flush(struct readings *readings, struct batch batch) {
    assert_ok(readings_write(readings, batch));
    assert_ok(simulation_run(&readings->simulation, engine_flush));
}

static size_t table_bytes(const struct readings *readings) {
    return simulated_disk_bytes(readings->simulation.disk, "tables/");
}

/* Backups */

struct awaited_backup {
    struct backup_request backup;
    bool is_done;
    uint64_t file_bytes;
    size_t file_count;
};

static void note_files(struct engine_request *request, enum status status,
                       const struct error *error) {
    (void)error;
    struct awaited_backup *awaited = CONTAINER_OF(request, struct awaited_backup, backup.request);
    assert_ok(status);
    awaited->is_done = true;
    awaited->file_count = awaited->backup.file_count - 1;
    awaited->file_bytes = 0;
    for (size_t index = 1; index < awaited->backup.file_count; index++) {
        awaited->file_bytes += awaited->backup.files[index].size_bytes;
    }
}

static void begin(struct simulation *simulation, struct awaited_backup *awaited) {
    *awaited = (struct awaited_backup){.backup.request.done = note_files};
    assert_ok(backup_begin(simulation->engine, &awaited->backup, &simulation->error));
}

static void test_a_backup_holds_nothing_that_came_after_it(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        struct readings *readings = readings_create(seed);
        struct simulation *simulation = &readings->simulation;
        assert_ok(simulation_open(simulation));
        assert_ok(readings_truncate(readings));
        assert_ok(readings_write(readings, (struct batch){.count = 10}));

        struct awaited_backup awaited;
        begin(simulation, &awaited);
        write_and_flush(readings, (struct batch){.first = 10, .count = 1000});
        assert_ok(simulation_run(simulation, engine_compact));

        assert_true(awaited.is_done);
        assert_int_equal(awaited.file_count, 1);
        assert_in_range(awaited.file_bytes, 10 * READING_VALUE_BYTES, 100 * READING_VALUE_BYTES);
        simulation_settle(simulation);
        assert_int_equal(table_bytes(readings),
                         readings_usage(readings).file_bytes + awaited.file_bytes);
        assert_ok(simulation_stop(simulation));
        readings_destroy(readings);
    }
}

static void test_a_backup_keeps_expired_files_only_while_it_is_read(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    assert_ok(readings_write(readings, (struct batch){.count = 10, .ttl_seconds = 1}));

    struct awaited_backup awaited;
    begin(simulation, &awaited);
    simulation_settle(simulation);
    struct backup_place place = {awaited.backup.id, 1, 0};
    for (int round = 0; round < 3; round++) {
        readings_wait(readings, BACKUP_LEASE_SECONDS - 1);
        assert_int_equal(readings_usage(readings).file_count, 0);
        assert_ok(backup_read(simulation->engine, place, &awaited.backup, &simulation->error));
        assert_int_equal(backup_read(simulation->engine, place, NULL, &simulation->error),
                         STATUS_INVALID);
        simulation_settle(simulation);
        assert_int_equal(awaited.backup.chunk.length, table_bytes(readings));
    }

    readings_wait(readings, BACKUP_LEASE_SECONDS + 1);
    assert_int_equal(table_bytes(readings), 0);
    assert_int_equal(backup_read(simulation->engine, place, NULL, &simulation->error),
                     STATUS_INVALID);
    assert_mentions(simulation->error.message, "has ended");
}

static void test_the_idlest_backup_gives_way_to_a_new_one(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    struct awaited_backup all[BACKUP_MAX_COUNT + 1];
    for (size_t index = 0; index < BACKUP_MAX_COUNT; index++) {
        begin(simulation, &all[index]);
        readings_wait(readings, 1);
    }
    assert_int_equal(
        backup_begin(simulation->engine, &(struct backup_request){0}, &simulation->error),
        STATUS_INVALID);

    readings_wait(readings, BACKUP_CROWDED_LEASE_SECONDS);
    begin(simulation, &all[BACKUP_MAX_COUNT]);
    simulation_settle(simulation);
    for (size_t index = 0; index < ARRAY_LENGTH(all); index++) {
        struct backup_request *request = &all[index].backup;
        struct backup_place place = {request->id, BACKUP_MANIFEST_NUMBER, 0};
        assert_int_equal(backup_read(simulation->engine, place, request, &simulation->error),
                         index == 0 ? STATUS_INVALID : STATUS_OK);
        simulation_settle(simulation);
    }
}

/* Dead data */

static enum lingering oldest_lingering(const struct readings *readings) {
    struct buffer windows = {0};
    engine_window_usage(readings->simulation.engine, readings->table.storage_id, &windows);
    struct window_usage oldest = {.start_seconds = INT64_MAX};
    for (size_t index = 0; index < BUFFER_COUNT(&windows, struct window_usage); index++) {
        struct window_usage window = BUFFER_ITEMS(&windows, struct window_usage)[index];
        oldest = window.start_seconds < oldest.start_seconds ? window : oldest;
    }
    buffer_free(&windows);
    return oldest.lingering;
}

static void test_dead_data_in_memory_and_among_live_data(void **state) {
    struct readings *readings = *state;
    assert_ok(readings_write(readings, (struct batch){.count = 1, .ttl_seconds = 1}));
    assert_int_equal(oldest_lingering(readings), LINGERING_NONE);
    readings_wait(readings, 1);
    assert_int_equal(oldest_lingering(readings), LINGERING_UNFLUSHED);

    assert_ok(readings_write(readings, (struct batch){.count = 1, .ttl_seconds = TTL_SECONDS}));
    write_and_flush(readings, (struct batch){.first = 1, .count = 100});
    assert_int_equal(oldest_lingering(readings), LINGERING_NONE);
    readings_wait(readings, TTL_SECONDS);
    assert_int_equal(oldest_lingering(readings), LINGERING_AMONG_LIVE_DATA);
}

static void test_dead_data_that_may_hide_an_older_write(void **state) {
    struct readings *readings = *state;
    struct simulation *simulation = &readings->simulation;
    write_and_flush(readings, (struct batch){.count = 1, .ttl_seconds = TTL_SECONDS});
    simulation->wall_seconds += TTL_SECONDS;
    assert_int_equal(oldest_lingering(readings), LINGERING_DUE);

    simulation->wall_seconds--;
    assert_ok(readings_write(readings, (struct batch){.count = 1, .timestamp = 1}));
    simulation->wall_seconds++;
    assert_int_equal(oldest_lingering(readings), LINGERING_HIDES_MEMTABLE);

    simulation->wall_seconds--;
    assert_ok(simulation_run(simulation, engine_flush));
    simulation->wall_seconds++;
    assert_int_equal(oldest_lingering(readings), LINGERING_HIDES_FILE);
}

static void test_dead_data_after_a_leap_of_the_clock(void **state) {
    struct readings *readings = *state;
    write_and_flush(readings, (struct batch){.count = 1, .ttl_seconds = TTL_SECONDS});
    readings->simulation.wall_seconds += 2 * DAY_SECONDS;
    readings_wait(readings, 1);
    assert_int_equal(oldest_lingering(readings), LINGERING_CLOCK_LEAP);
}

/* Containers */

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

/* `files` alternates paths and contents, and ends with NULL. */
static uint64_t limit_with(const char *const *files) {
    static const char *const folders[] = {"proc",
                                          "proc/self",
                                          "sys",
                                          "sys/fs",
                                          "sys/fs/cgroup",
                                          "sys/fs/cgroup/memory",
                                          "sys/fs/cgroup/pod",
                                          "sys/fs/cgroup/pod/app"};
    char root[] = "/tmp/stationdb-cgroup-XXXXXX";
    struct filesystem *filesystem = NULL;
    struct error error;
    assert_non_null(mkdtemp(root));
    assert_ok(filesystem_open_folder(root, &filesystem, &error));
    for (size_t index = 0; index < ARRAY_LENGTH(folders); index++) {
        assert_ok(filesystem->make_folder(filesystem, folders[index], &error));
    }
    for (; *files != NULL; files += 2) {
        assert_ok(file_write_whole(filesystem, files[0], bytes_of_text(files[1]), &error));
    }

    uint64_t limit_bytes = container_memory_limit_bytes(root);
    filesystem_close_folder(filesystem);
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    return limit_bytes;
}

#define LIMIT_WITH(...) limit_with((const char *const[]){__VA_ARGS__, NULL})

static void test_the_lowest_memory_limit_of_a_control_group_counts(void **state) {
    (void)state;
    const char *groups = "proc/self/cgroup";
    const char *top = "sys/fs/cgroup/memory.max";
    const char *pod = "sys/fs/cgroup/pod/memory.max";
    const char *app = "sys/fs/cgroup/pod/app/memory.max";
    assert_int_equal(LIMIT_WITH(top, "1000\n"), UINT64_MAX);
    assert_int_equal(LIMIT_WITH(groups, "0::/\n", top, "max\n"), UINT64_MAX);
    assert_int_equal(LIMIT_WITH(groups, "0::/\n", top, "1000\n"), 1000);
    assert_int_equal(LIMIT_WITH(groups, "0::/pod/app\n", pod, "2000\n", app, "max\n"), 2000);
    assert_int_equal(LIMIT_WITH(groups, "0::/pod/app\n", pod, "2000\n", app, "500\n"), 500);

    /* Version 1 names the group as the host sees it, and mounts that group at the top. */
    assert_int_equal(LIMIT_WITH(groups, "5:cpu,cpuacct:/x\n4:memory:/docker/1f\n0::/\n",
                                "sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n"),
                     3000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_backup_holds_nothing_that_came_after_it),
        readings_test(test_a_backup_keeps_expired_files_only_while_it_is_read),
        readings_test(test_the_idlest_backup_gives_way_to_a_new_one),
        readings_test(test_dead_data_in_memory_and_among_live_data),
        readings_test(test_dead_data_that_may_hide_an_older_write),
        readings_test(test_dead_data_after_a_leap_of_the_clock),
        cmocka_unit_test(test_the_lowest_memory_limit_of_a_control_group_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
