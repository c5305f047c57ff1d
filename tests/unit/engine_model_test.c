/*
 * Random writes, deletes, TTLs, clock steps, flushes, compactions, truncations, full disks,
 * restarts and crashes, checked against the model. FIRST_SEED and SEED_COUNT choose other runs.
 */
#include "tests/support/model_check.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include <cmocka.h>

enum {
    TABLE_COUNT = 2,
    STEP_COUNT = 700,
    DEFAULT_SEED_COUNT = 40,
    GRACE_SECONDS = 40
};

struct open_write {
    uint64_t ticket;
    uint64_t number;
};

struct held_read {
    struct snapshot snapshot;
    struct model_query query;
};

struct world {
    struct simulation simulation;
    uint64_t storage_ids[1 + TABLE_COUNT]; /* The catalog. Table 0 holds the last write's number. */
    uint64_t durable_ids[1 + TABLE_COUNT];
    struct awaited schema_change;
    struct awaited maintenance;

    struct buffer changes;
    struct buffer open_writes;
    uint64_t last_write_number;
    uint64_t committed_write_number;
    uint64_t acknowledged_write_number; /* Committed before any cut of power. */
    struct held_read held;

    /* Each seed has its own mix. */
    int64_t timestamp_scale;
    unsigned lasting_odds;
    unsigned deletion_odds;
    unsigned restart_odds;
};

static unsigned below(struct world *world, unsigned limit) {
    return seeded_below(&world->simulation.random, limit);
}

static bool one_in(struct world *world, unsigned odds) {
    return below(world, odds) == 0;
}

static bool has_power(const struct world *world) {
    return world->simulation.disk->after_cut == NULL;
}

static void forget_writes(struct world *world, uint64_t first_number, uint64_t last_number) {
    struct change *changes = BUFFER_ITEMS(&world->changes, struct change);
    size_t kept = 0;
    for (size_t index = 0; index < BUFFER_COUNT(&world->changes, struct change); index++) {
        if (changes[index].write_number < first_number ||
            changes[index].write_number > last_number) {
            changes[kept++] = changes[index];
        }
    }
    world->changes.length = kept * sizeof(*changes);
}

static void on_commit(void *context, uint64_t ticket, enum status status,
                      const struct error *error) {
    /* Once the engine has failed for good, only the next start tells what was stored. */
    bool is_in_doubt = error != NULL && strstr(error->message, "restarted") != NULL;
    struct world *world = CONTAINER_OF(context, struct world, simulation);
    struct open_write *writes = BUFFER_ITEMS(&world->open_writes, struct open_write);
    assert_true(world->open_writes.length > 0 && writes[0].ticket == ticket);

    while (world->open_writes.length > 0 && writes[0].ticket == ticket) {
        if (status == STATUS_OK) {
            world->committed_write_number = writes[0].number;
        } else if (has_power(world) && !is_in_doubt) {
            forget_writes(world, writes[0].number, writes[0].number);
        }
        world->open_writes.length -= sizeof(*writes);
        memmove(writes, writes + 1, world->open_writes.length);
    }
    if (has_power(world)) {
        world->acknowledged_write_number = world->committed_write_number;
    }
}

static void on_schema_durable(struct engine_request *request, enum status status,
                              const struct error *error) {
    (void)error;
    struct world *world = CONTAINER_OF(request, struct world, schema_change.request);
    world->schema_change.is_done = true;
    if (status == STATUS_OK && has_power(world)) {
        memcpy(world->durable_ids, world->storage_ids, sizeof(world->durable_ids));
    }
}

static void change_schema(struct world *world) {
    struct table_settings settings[1 + TABLE_COUNT];
    for (size_t table = 0; table <= TABLE_COUNT; table++) {
        settings[table] = (struct table_settings){.storage_id = world->storage_ids[table],
                                                  .window_seconds = table == 1 ? 60 : 0,
                                                  .gc_grace_seconds = GRACE_SECONDS};
    }

    awaited_start(&world->schema_change)->done = on_schema_durable;
    struct bytes catalog = {(const uint8_t *)world->storage_ids, sizeof(world->storage_ids)};
    assert_int_equal(engine_change_schema(world->simulation.engine, catalog, settings,
                                          ARRAY_LENGTH(settings), &world->schema_change.request,
                                          &world->simulation.error),
                     STATUS_OK);
}

/* What may have left the disk no longer hides a later write, so new ones must be above it. */
static int64_t lowest_safe_timestamp(const struct world *world, const struct change *target) {
    int64_t lowest = INT64_MIN;
    for (size_t index = 0; index < BUFFER_COUNT(&world->changes, struct change); index++) {
        const struct change *change = &BUFFER_ITEMS(&world->changes, struct change)[index];
        int64_t ttl_seconds = change->stamp.ttl_seconds;
        int64_t wait_seconds = ttl_seconds > 0 ? MIN(ttl_seconds, GRACE_SECONDS) : GRACE_SECONDS;
        if (change->storage_id == target->storage_id && change->partition == target->partition &&
            change->stamp.expiry_seconds <=
                world->simulation.wall_seconds - (change->is_tombstone ? wait_seconds : 0)) {
            lowest = MAX(lowest, change->stamp.timestamp + 1);
        }
    }
    return lowest;
}

static struct change start_change(struct world *world) {
    static const uint32_t ttls[] = {3, 20, 20, 20, 90, 400};
    int64_t now_seconds = world->simulation.wall_seconds;
    struct change change = {.write_number = world->last_write_number,
                            .storage_id = world->storage_ids[1 + below(world, TABLE_COUNT)],
                            .partition = (int)below(world, MODEL_PARTITION_COUNT),
                            .row = (int)below(world, MODEL_ROW_COUNT + 2) - 2};
    change.row = MAX(change.row, MODEL_HEAD);
    change.end_row = change.row + 1;

    int64_t skew_seconds = one_in(world, 6) ? (int64_t)below(world, 100) - 80 : 0;
    int64_t timestamp = (now_seconds + skew_seconds) * world->timestamp_scale + below(world, 3);
    change.stamp.timestamp = MAX(timestamp, lowest_safe_timestamp(world, &change));
    change.stamp.ttl_seconds =
        one_in(world, world->lasting_odds) ? 0 : ttls[below(world, ARRAY_LENGTH(ttls))];
    return change;
}

/* Records the change, and returns its cell, whose bytes are put in `bytes`. */
static struct cell record(struct world *world, struct change change, struct buffer *bytes) {
    static const uint8_t paths[MODEL_ELEMENT_COUNT + 1] = {0, 1, 2, 3};
    int64_t now_seconds = world->simulation.wall_seconds;
    uint32_t ttl_seconds = change.stamp.ttl_seconds;
    change.stamp.expiry_seconds = ttl_seconds > 0 ? now_seconds + ttl_seconds : EXPIRY_NEVER;
    if (change.is_tombstone) {
        change.stamp.expiry_seconds = now_seconds;
    } else if (change.column_id != COLUMN_MARKER) {
        change.value = below(world, one_in(world, 2) ? 4 : 100000);
    }

    buffer_append(&world->changes, &change, sizeof(change));
    model_value_bytes(change.value, bytes);
    return (struct cell){change.stamp,
                         change.column_id,
                         change.is_tombstone ? CELL_TOMBSTONE : CELL_VALUE,
                         {&paths[change.element], change.element > 0},
                         buffer_bytes(bytes)};
}

static size_t make_cells(struct world *world, struct change change, struct cell *cells,
                         struct buffer *values) {
    size_t count = 0;
    uint32_t first_column = change.row == MODEL_HEAD ? COLUMN_FIRST_USER : COLUMN_MARKER;
    for (change.column_id = first_column; change.column_id <= MODEL_LAST_COLUMN;
         change.column_id++) {
        bool is_collection = change.column_id == MODEL_COLLECTION;
        for (change.element = 0; change.element <= (is_collection ? MODEL_ELEMENT_COUNT : 0);
             change.element++) {
            bool clears = is_collection && change.element == 0;
            change.is_tombstone = clears || (change.column_id != COLUMN_MARKER &&
                                             one_in(world, world->deletion_odds));
            if (one_in(world, clears ? world->deletion_odds : 2)) {
                cells[count] = record(world, change, &values[count]);
                count++;
            }
        }
    }
    return count;
}

static void write_random_row(struct world *world) {
    enum {
        MOST_CELLS = MODEL_LAST_COLUMN + MODEL_ELEMENT_COUNT
    };
    struct cell cells[MOST_CELLS];
    struct buffer values[MOST_CELLS] = {0};
    struct buffer key = {0};
    struct change change = start_change(world);
    struct row row = {change.row == MODEL_HEAD ? ROW_HEAD : ROW_REGULAR, {0}, cells, 1};
    if (row.kind == ROW_REGULAR) {
        model_clustering(change.row, &key);
    }

    if (!one_in(world, world->deletion_odds)) {
        row.cell_count = make_cells(world, change, cells, values);
    } else {
        change.is_tombstone = true;
        change.stamp.ttl_seconds = 0;
        if (row.kind == ROW_REGULAR && one_in(world, 2)) {
            row.kind = ROW_RANGE_DELETION;
            change.end_row += (int)below(world, (unsigned)(MODEL_ROW_COUNT - change.row));
            model_bound(change.row, below(world, 6), &key);
            model_bound(change.end_row, below(world, 6), &values[1]);
        }
        cells[0] = record(world, change, &values[0]);
        cells[0].value = buffer_bytes(&values[1]);
    }

    row.clustering = buffer_bytes(&key);
    engine_write_row(world->simulation.engine, change.storage_id,
                     model_partition_key(change.partition).bytes, &row);
    buffer_free(&key);
    for (size_t index = 0; index < MOST_CELLS; index++) {
        buffer_free(&values[index]);
    }
}

static void write_batch(struct world *world) {
    struct simulation *simulation = &world->simulation;
    struct open_write write = {.number = ++world->last_write_number};
    for (unsigned count = 1 + below(world, one_in(world, 20) ? 60 : 3); count > 0; count--) {
        write_random_row(world);
    }
    struct cell witness = {.stamp = {(int64_t)write.number, EXPIRY_NEVER, 0},
                           .column_id = COLUMN_MARKER};
    engine_write_row(simulation->engine, world->storage_ids[0], model_partition_key(0).bytes,
                     &(struct row){ROW_REGULAR, {0}, &witness, 1});

    if (one_in(world, 30)) {
        engine_abandon_write(simulation->engine);
    } else if (engine_end_write(simulation->engine, &write.ticket, &simulation->error) ==
               STATUS_OK) {
        buffer_append(&world->open_writes, &write, sizeof(write));
        return;
    }
    forget_writes(world, write.number, write.number);
}

static uint64_t read_last_write_number(struct world *world) {
    struct simulation *simulation = &world->simulation;
    struct snapshot snapshot = engine_snapshot(simulation->engine, world->storage_ids[0]);
    const struct row *row = NULL;
    reader_begin(simulation->reader, snapshot, &(struct read_options){0});
    assert_false(
        reader_open_partition(simulation->reader, model_partition_key(0), &simulation->error) ||
        reader_open_slice(simulation->reader, SLICE_ALL, false, &simulation->error) ||
        reader_next_row(simulation->reader, &row, &simulation->error));

    uint64_t number = row == NULL ? 0 : (uint64_t)row->cells[0].stamp.timestamp;
    reader_end(simulation->reader);
    snapshot_release(&snapshot);
    return number;
}

static struct held_read take_read(struct world *world, size_t table) {
    uint64_t storage_id = world->storage_ids[table];
    return (struct held_read){engine_snapshot(world->simulation.engine, storage_id),
                              {storage_id, (int)below(world, MODEL_PARTITION_COUNT),
                               world->committed_write_number, world->simulation.wall_seconds}};
}

static void finish_read(struct world *world, struct held_read *read, bool scans) {
    if (read->snapshot.sources != NULL) {
        (scans ? model_check_scan : model_check_partition)(&world->simulation, read->snapshot,
                                                           &world->changes, read->query);
        snapshot_release(&read->snapshot);
    }
}

static void check_all_tables(struct world *world) {
    for (size_t table = 1; table <= TABLE_COUNT; table++) {
        struct held_read read = take_read(world, table);
        finish_read(world, &read, true);
    }
}

static void open_engine(struct world *world) {
    if (simulation_open(&world->simulation) != STATUS_OK) {
        fail_msg("seed %ju: %s", (uintmax_t)world->simulation.random.seed,
                 world->simulation.error.message);
    }
}

/* What was not acknowledged may be there or not, but only in order and only whole. */
static void reopen(struct world *world) {
    open_engine(world);
    uint64_t stored_ids[1 + TABLE_COUNT];
    bytes_copy_to((uint8_t *)stored_ids, engine_catalog(world->simulation.engine));
    assert_true(memcmp(stored_ids, world->storage_ids, sizeof(stored_ids)) == 0 ||
                memcmp(stored_ids, world->durable_ids, sizeof(stored_ids)) == 0);

    /* A lost TRUNCATE's id may be given out again, but no write to it can have committed. */
    memcpy(world->storage_ids, stored_ids, sizeof(stored_ids));
    memcpy(world->durable_ids, stored_ids, sizeof(stored_ids));
    uint64_t last_number = read_last_write_number(world);
    assert_in_range(last_number, world->acknowledged_write_number, world->last_write_number);
    forget_writes(world, last_number + 1, UINT64_MAX);
    world->committed_write_number = world->acknowledged_write_number = last_number;

    for (size_t index = 0; index < BUFFER_COUNT(&world->changes, struct change); index++) {
        assert_true(BUFFER_ITEMS(&world->changes, struct change)[index].storage_id <=
                    MAX(stored_ids[1], stored_ids[2]));
    }
    check_all_tables(world);
}

static void restart(struct world *world) {
    struct simulation *simulation = &world->simulation;
    finish_read(world, &world->held, false);
    if (!has_power(world) || one_in(world, 3)) {
        simulation_cut_power(simulation);
    } else if (one_in(world, 2)) {
        simulation_kill(simulation);
    } else {
        simulation_stop(simulation);
        if (!has_power(world)) {
            simulation_cut_power(simulation);
        }
    }
    simulation->disk->capacity_bytes = 0;
    simulation->disk->changes_until_cut = 0;
    reopen(world);
}

static void pass_time(struct world *world) {
    /* A write that arrives after something has expired is a later write. */
    engine_commit(world->simulation.engine);
    while (world->open_writes.length > 0 && simulation_step(&world->simulation)) {
        engine_commit(world->simulation.engine);
    }
    assert_int_equal(world->open_writes.length, 0);
    if (has_power(world)) {
        simulation_pass_time(&world->simulation, 1 + below(world, one_in(world, 10) ? 200 : 8));
    }
}

static void disturb(struct world *world) {
    struct simulated_disk *disk = world->simulation.disk;
    unsigned choice = below(world, 8);
    if (choice < 2) {
        restart(world);
    } else if (choice < 5 && disk->changes_until_cut == 0) {
        disk->changes_until_cut = 1 + below(world, 30);
        disk->is_cut_a_kill = one_in(world, 3);
    } else if (choice == 5 && world->schema_change.is_done) {
        world->storage_ids[1 + below(world, TABLE_COUNT)] =
            engine_new_storage_id(world->simulation.engine);
        change_schema(world);
    } else if (choice == 6) {
        disk->capacity_bytes = simulated_disk_bytes(disk, "") + below(world, 8000);
    }
}

static void take_step(struct world *world) {
    struct simulation *simulation = &world->simulation;
    unsigned choice = below(world, 100);
    if (choice < 45 && engine_has_room(simulation->engine)) {
        write_batch(world);
    } else if (choice < 75) {
        engine_commit(simulation->engine);
        for (unsigned count = below(world, 12); count > 0 && has_power(world); count--) {
            simulation_step(simulation);
        }
    } else if (choice < 84) {
        pass_time(world);
    } else if (choice < 91 && world->maintenance.is_done) {
        (one_in(world, 8) ? engine_compact : engine_flush)(simulation->engine,
                                                           awaited_start(&world->maintenance));
    } else if (choice < 93) {
        simulation->disk->capacity_bytes = 0;
    } else {
        finish_read(world, &world->held, one_in(world, 4));
        world->held = take_read(world, 1 + below(world, TABLE_COUNT));
    }

    if (has_power(world) && one_in(world, world->restart_odds)) {
        disturb(world);
    }
    if (!has_power(world)) {
        restart(world);
    }
}

static void start_world(struct world *world, uint64_t seed) {
    struct simulation *simulation = &world->simulation;
    simulation_start(simulation, seed);
    simulation->options.on_commit = on_commit;
    simulation->options.block_bytes = (size_t)16 << below(world, 9);
    simulation->options.file_bytes = (size_t)200 << below(world, 8);
    simulation->budget.limit_bytes = (size_t)64 * 1024 << below(world, 10);
    world->timestamp_scale = one_in(world, 4) ? 1000 : MICROSECONDS_PER_SECOND;
    world->lasting_odds = 1 + below(world, one_in(world, 2) ? 4 : 300);
    world->deletion_odds = 3 + below(world, one_in(world, 2) ? 8 : 100);
    world->restart_odds = 8 + below(world, 60);
    world->maintenance.is_done = true;

    open_engine(world);
    for (size_t table = 0; table <= TABLE_COUNT; table++) {
        world->storage_ids[table] = engine_new_storage_id(simulation->engine);
    }
    change_schema(world);
    simulation_settle(simulation);
}

static void run_seed(uint64_t seed) {
    struct world world = {0};
    start_world(&world, seed);
    for (int step = 0; step < STEP_COUNT; step++) {
        take_step(&world);
    }

    restart(&world);
    assert_int_equal(simulation_run(&world.simulation, engine_compact), STATUS_OK);
    check_all_tables(&world);
    simulation_end(&world.simulation);
    buffer_free(&world.changes);
    buffer_free(&world.open_writes);
}

static uint64_t setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    return text == NULL ? fallback : strtoull(text, NULL, 10);
}

static void the_engine_answers_as_the_model_does(void **state) {
    (void)state;
    uint64_t first_seed = setting("FIRST_SEED", 1);
    for (uint64_t index = 0; index < setting("SEED_COUNT", DEFAULT_SEED_COUNT); index++) {
        print_message("%s%ju", index == 0 ? "seeds " : " ", (uintmax_t)(first_seed + index));
        run_seed(first_seed + index);
    }
    print_message("\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_engine_answers_as_the_model_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
