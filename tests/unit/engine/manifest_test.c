/* A manifest that is wrong behind a good checksum is refused before anything relies on it. */
#include "engine/manifest.h"
#include "tests/support/database.h"
#include "tests/support/testing.h"

/* Stores the engine's state as it would be with `value` in `field`, and starts on that. */
static void expect_refused(const struct database *original, uint64_t *field, uint64_t value) {
    const struct engine *engine = original->simulation.engine;
    struct database database;
    database_begin(&database, original->simulation.disk);
    uint64_t true_value = *field;
    *field = value;
    manifest_encode(engine, engine_replay_position(engine), engine->manifest.number,
                    simulated_disk_file(database.simulation.disk, MANIFEST_PATH, 0));
    *field = true_value;

    assert_false(database_open(&database));
    assert_mentions(database.simulation.error.message, "malformed");
    database_end(&database);
}

static uint64_t *file_number(const struct engine *engine, size_t table, size_t file) {
    const struct source_list *sources = &engine->tables[table].sources->list;
    assert_true(table < engine->table_count && file < sources->file_count);
    return (uint64_t *)&sources->files[file].summary.number;
}

static void test_counters_that_would_reuse_a_number(void **state) {
    (void)state;
    struct database *database = database_take();
    struct engine *engine = database->simulation.engine;
    expect_refused(database, &engine->next_storage_id, 1);
    expect_refused(database, &engine->next_file_number, 1);
}

static void test_a_file_that_is_listed_twice(void **state) {
    (void)state;
    struct database *database = database_take();
    struct engine *engine = database->simulation.engine;
    expect_refused(database, file_number(engine, 0, 1), *file_number(engine, 0, 0));
    expect_refused(database, file_number(engine, 1, 0), *file_number(engine, 0, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counters_that_would_reuse_a_number),
        cmocka_unit_test(test_a_file_that_is_listed_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
