#include "tests/support/world.h"

#include "tests/support/faults.h"
#include "tests/support/findings.h"
#include "tests/support/kept_model.h"
#include "tests/support/random_rows.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WITNESS_TABLE = 0, /* Holds the last write's number. */
    TABLE_COUNT = 3,
    DROPPED = 0,
    ENDLESS_TICK_COUNT = 100,
};

struct catalog {
    uint64_t storage_ids[TABLE_COUNT];
    struct kept_slot dropped[TABLE_COUNT]; /* The last one of each. */
    uint64_t highest_id;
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
    struct world_plan plan;
    struct world_tally *tally;
    struct simulation simulation;
    struct random_rows rows;
    struct kept_model kept;
    unsigned disturbance_odds;

    struct catalog catalog;
    struct buffer possible_catalogs; /* The last that was said to be durable, and all since. */
    struct awaited schema_change;
    struct awaited maintenance;

    struct buffer open_writes;
    uint64_t last_write_number;
    uint64_t committed_write_number;
    uint64_t acknowledged_write_number; /* Committed before any cut of power. */
    struct held_read held;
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

static size_t any_table(struct world *world) {
    return 1 + below(world, TABLE_COUNT - 1);
}

static void settle_catalog(struct world *world, struct catalog catalog) {
    ALLOCATIONS_MAY_FAIL(false);
    world->catalog = catalog;
    buffer_assign(&world->possible_catalogs,
                  (struct bytes){(const uint8_t *)&catalog, sizeof(catalog)});
}

static bool is_possible_catalog(const struct world *world, const struct catalog *catalog) {
    for (size_t offset = 0; offset < world->possible_catalogs.length; offset += sizeof(*catalog)) {
        if (memcmp(world->possible_catalogs.data + offset, catalog, sizeof(*catalog)) == 0) {
            return true;
        }
    }
    return false;
}

static void on_commit(void *context, uint64_t ticket, enum status status,
                      const struct error *error) {
    /* Once the engine has failed for good, only the next start tells what was stored. */
    bool is_in_doubt = error != NULL && strstr(error->message, "restarted") != NULL;
    struct world *world = CONTAINER_OF(context, struct world, simulation);
    struct open_write *writes = BUFFER_ITEMS(&world->open_writes, struct open_write);
    assert(world->open_writes.length > 0 && writes[0].ticket == ticket);

    while (world->open_writes.length > 0 && writes[0].ticket == ticket) {
        if (status == STATUS_OK) {
            world->committed_write_number = writes[0].number;
        } else if (has_power(world) && !is_in_doubt) {
            random_rows_forget(&world->rows, writes[0].number, writes[0].number);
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
        settle_catalog(world, world->catalog);
    }
}

static void change_schema(struct world *world, struct catalog catalog) {
    ALLOCATIONS_MAY_FAIL(true);
    static const uint8_t hints[] = {[COLUMN_FIRST_USER] = HINT_INTEGER, HINT_REAL, HINT_INTEGER};
    struct table_settings settings[TABLE_COUNT];
    size_t count = 0;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        settings[count] = (struct table_settings){.storage_id = catalog.storage_ids[table],
                                                  .window_seconds = table == 1 ? 60 : 0,
                                                  .gc_grace_seconds = RANDOM_ROWS_GRACE_SECONDS,
                                                  .hints = {hints, sizeof(hints)}};
        count += catalog.storage_ids[table] != DROPPED;
    }

    awaited_start(&world->schema_change)->done = on_schema_durable;
    struct bytes encoded = {(const uint8_t *)&catalog, sizeof(catalog)};
    if (engine_change_schema(world->simulation.engine, encoded, settings, count,
                             &world->schema_change.request,
                             &world->simulation.error) == STATUS_OK) {
        ALLOCATIONS_MAY_FAIL(false);
        world->catalog = catalog;
        buffer_append(&world->possible_catalogs, &catalog, sizeof(catalog));
    } else {
        world->schema_change.is_done = true;
    }
}

static void create_missing_tables(struct world *world, struct catalog catalog) {
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (catalog.storage_ids[table] == DROPPED) {
            catalog.highest_id = engine_new_storage_id(world->simulation.engine);
            catalog.storage_ids[table] = catalog.highest_id;
        }
    }
    change_schema(world, catalog);
}

static void drop_or_truncate(struct world *world) {
    struct catalog catalog = world->catalog;
    size_t table = any_table(world);
    catalog.dropped[table] = kept_model_mark(&world->kept, catalog.storage_ids[table]);
    catalog.storage_ids[table] = DROPPED;
    (one_in(world, 3) ? change_schema : create_missing_tables)(world, catalog);
}

static void undrop(struct world *world, size_t table) {
    struct catalog catalog = world->catalog;
    struct kept_slot wanted = catalog.dropped[table];
    if (kept_model_check(&world->kept, wanted)) {
        catalog.dropped[table] = kept_model_mark(&world->kept, catalog.storage_ids[table]);
        catalog.storage_ids[table] = wanted.storage_id;
        change_schema(world, catalog);
        world->tally->return_count++;
    } else {
        drop_or_truncate(world);
    }
}

static void roll_back(struct world *world) {
    struct catalog catalog = world->catalog;
    uint64_t storage_id = kept_model_copy_saved(&world->kept);
    if (storage_id != DROPPED) {
        catalog.storage_ids[world->kept.saved_table] = catalog.highest_id = storage_id;
        change_schema(world, catalog);
        kept_model_end_rollback(&world->kept, storage_id, world->catalog.highest_id == storage_id);
        world->tally->return_count++;
    }
}

static bool end_write(struct world *world, struct open_write *write) {
    ALLOCATIONS_MAY_FAIL(true);
    struct simulation *simulation = &world->simulation;
    struct cell witness = {.stamp = {(int64_t)write->number, EXPIRY_NEVER, 0},
                           .column_id = COLUMN_MARKER};
    engine_write_row(simulation->engine, world->catalog.storage_ids[WITNESS_TABLE],
                     model_partition_key(0).bytes, &(struct row){ROW_REGULAR, {0}, &witness, 1});

    if (one_in(world, 30)) {
        engine_abandon_write(simulation->engine);
        return false;
    }
    return engine_end_write(simulation->engine, &write->ticket, &simulation->error) == STATUS_OK;
}

static void write_batch(struct world *world) {
    struct open_write write = {.number = ++world->last_write_number};
    for (unsigned count = 1 + below(world, one_in(world, 30) ? 60 : 3); count > 0; count--) {
        random_rows_write(&world->rows, world->catalog.storage_ids[any_table(world)], write.number);
    }

    if (end_write(world, &write)) {
        buffer_append(&world->open_writes, &write, sizeof(write));
    } else {
        random_rows_forget(&world->rows, write.number, write.number);
    }
}

static void commit(struct world *world) {
    ALLOCATIONS_MAY_FAIL(true);
    engine_commit(world->simulation.engine);
}

static uint64_t read_last_write_number(struct world *world) {
    struct simulation *simulation = &world->simulation;
    struct snapshot snapshot =
        engine_snapshot(simulation->engine, world->catalog.storage_ids[WITNESS_TABLE]);
    const struct row *row = NULL;
    reader_begin(simulation->reader, snapshot, &(struct read_options){0});
    if (reader_open_partition(simulation->reader, model_partition_key(0), &simulation->error) ||
        reader_open_slice(simulation->reader, SLICE_ALL, false, &simulation->error) ||
        reader_next_row(simulation->reader, &row, &simulation->error)) {
        fprintf(stderr, "%s\n", simulation->error.message);
        abort();
    }

    uint64_t number = row == NULL ? 0 : (uint64_t)row->cells[0].stamp.timestamp;
    reader_end(simulation->reader);
    snapshot_release(&snapshot);
    return number;
}

static struct held_read take_read(struct world *world, uint64_t storage_id, int partition) {
    return (struct held_read){
        engine_snapshot(world->simulation.engine, storage_id),
        {storage_id, partition, world->committed_write_number, world->simulation.wall_seconds}};
}

static void finish_read(struct world *world, struct held_read *read, bool scans) {
    assert(read->snapshot.sources != NULL || read->query.storage_id == DROPPED);
    if (read->snapshot.sources != NULL) {
        (scans ? model_check_scan : model_check_partition)(&world->simulation, read->snapshot,
                                                           &world->rows.changes, read->query);
        snapshot_release(&read->snapshot);
    }
    *read = (struct held_read){0};
}

static void check_all_tables(struct world *world) {
    for (size_t table = 1; table < TABLE_COUNT; table++) {
        struct held_read read =
            take_read(world, world->catalog.storage_ids[table], MODEL_ALL_PARTITIONS);
        finish_read(world, &read, true);

        struct kept_slot dropped = world->catalog.dropped[table];
        if (kept_model_check(&world->kept, dropped)) {
            read = take_read(world, dropped.storage_id, MODEL_ALL_PARTITIONS);
            finish_read(world, &read, true);
        }
    }
}

/* What was not acknowledged may be there or not, but only in order and only whole. */
static void check_recovery(struct world *world) {
    struct catalog stored = {0};
    bytes_copy_to((uint8_t *)&stored, engine_catalog(world->simulation.engine));
    assert(is_possible_catalog(world, &stored));
    settle_catalog(world, stored);

    uint64_t last_number = read_last_write_number(world);
    assert(last_number >= world->acknowledged_write_number);
    assert(last_number <= world->last_write_number);
    random_rows_forget(&world->rows, last_number + 1, UINT64_MAX);
    world->committed_write_number = world->acknowledged_write_number = last_number;

    kept_model_recover(&world->kept, stored.highest_id);

    /* A lost TRUNCATE's id may be given out again, so no write to it may have committed. */
    const struct buffer *changes = &world->rows.changes;
    for (size_t index = 0; index < BUFFER_COUNT(changes, struct change); index++) {
        assert(BUFFER_ITEMS(changes, struct change)[index].storage_id <= stored.highest_id);
    }
    check_all_tables(world);
}

/* As if the folder were copied to another disk. Nothing in it may be unsynced. */
static void change_sector_size(struct world *world) {
    size_t factor = one_in(world, 4) ? (size_t)2 << below(world, 4) : 1;
    world->simulation.disk->filesystem.sector_bytes = factor * FILE_PAGE_BYTES;
}

static void crash(struct world *world) {
    struct simulated_disk *disk = world->simulation.disk;
    if (has_power(world)) {
        disk->is_cut_a_kill = one_in(world, 3);
    }

    bool is_kill = disk->is_cut_a_kill;
    ++*(is_kill ? &world->tally->kill_count : &world->tally->power_cut_count);
    (is_kill && has_power(world) ? simulation_kill : simulation_cut_power)(&world->simulation);
    if (!is_kill && one_in(world, 4)) {
        change_sector_size(world);
    }
}

/* Only a crash or a cued fault may keep the engine from opening. */
static bool try_to_open(struct world *world) {
    uint64_t fault_count = faults.count;
    enum status status = simulation_open(&world->simulation);
    if (!has_power(world)) {
        world->tally->in_recovery_count++;
        crash(world);
        return false;
    }
    if (status != STATUS_OK && faults.count == fault_count) {
        fprintf(stderr, "%s\n", world->simulation.error.message);
        abort();
    }
    return status == STATUS_OK;
}

static void open_engine(struct world *world) {
    do {
        world->simulation.disk->capacity_bytes = 0;
        world->simulation.disk->changes_until_cut = 0;
        if (one_in(world, 3)) {
            simulation_cue_crash(&world->simulation, 8);
        }
    } while (!try_to_open(world));

    /* No fault may excuse the engine from this check. */
    struct faults cued = faults;
    faults = (struct faults){0};
    check_recovery(world);
    faults = cued;
}

/* Nothing that a crash leaves may look like damage. */
static void check_folder(struct world *world) {
    struct faults cued = faults;
    faults = (struct faults){0};
    struct findings findings = findings_collect(&world->simulation, false);
    assert(findings.status == STATUS_OK && findings.result.damage_count == 0);
    faults = cued;
}

static void restart(struct world *world) {
    finish_read(world, &world->held, false);
    if (has_power(world) && one_in(world, 4)) {
        simulation_stop(&world->simulation);
    }
    if (world->simulation.engine != NULL || !has_power(world) || one_in(world, 2)) {
        crash(world);
    }
    world->simulation.disk->changes_until_cut = 0;
    if (one_in(world, 16)) {
        check_folder(world);
    }
    open_engine(world);
}

static void finish_writes(struct world *world) {
    commit(world);
    for (int tick_count = 0; world->open_writes.length > 0 && has_power(world); commit(world)) {
        if (!simulation_step(&world->simulation)) {
            tick_count++;
            assert(tick_count < ENDLESS_TICK_COUNT);
            simulation_pass_time(&world->simulation, 0);
        }
    }
}

/* An undrop, or in a world that keeps nothing dropped, a savepoint or a rollback. */
static void go_back(struct world *world) {
    size_t table = any_table(world);
    if (world->simulation.options.keep_dropped_seconds > 0) {
        undrop(world, table);
    } else if (world->kept.saved_id != DROPPED && !one_in(world, 4)) {
        roll_back(world);
    } else if (world->catalog.storage_ids[table] != DROPPED) {
        finish_writes(world);
        if (has_power(world) && simulation_run(&world->simulation, engine_flush) == STATUS_OK) {
            kept_model_save(&world->kept, table, world->catalog.storage_ids[table],
                            world->committed_write_number);
        }
    }
}

/* A write that arrives after something has expired is a later write, so none may be open. */
static void pass_time(struct world *world) {
    finish_writes(world);
    if (has_power(world)) {
        simulation_pass_time(&world->simulation, 1 + below(world, one_in(world, 10) ? 200 : 8));
    }
}

static void disturb(struct world *world) {
    struct simulated_disk *disk = world->simulation.disk;
    unsigned choice = below(world, 16);
    if (choice < 4) {
        restart(world);
    } else if (choice < 12 && disk->changes_until_cut == 0) {
        simulation_cue_crash(&world->simulation, 20);
    } else if (choice == 12 && world->schema_change.is_done) {
        drop_or_truncate(world);
    } else if (choice == 13 && world->kept.may_lack_room) {
        disk->capacity_bytes = simulated_disk_bytes(disk, "") + below(world, 8000);
    } else if (choice > 13 && world->plan.cues_faults) {
        simulation_cue_fault(&world->simulation);
        faults.disk_errno = world->kept.may_lack_room ? faults.disk_errno : EIO;
    }
}

static void work(struct world *world) {
    struct simulation *simulation = &world->simulation;
    bool has_tables = world->catalog.storage_ids[WITNESS_TABLE] != DROPPED;
    unsigned choice = below(world, 100);
    if (!has_tables && world->schema_change.is_done) {
        create_missing_tables(world, world->catalog);
    } else if (has_tables && world->schema_change.is_done && kept_model_is_due(&world->kept)) {
        go_back(world);
    } else if (choice < 40 && has_tables && engine_has_room(simulation->engine)) {
        write_batch(world);
    } else if (choice < 75) {
        commit(world);
        for (unsigned count = below(world, 16); count > 0 && has_power(world); count--) {
            simulation_step(simulation);
        }
    } else if (choice < 84) {
        pass_time(world);
    } else if (choice < 92 && world->maintenance.is_done) {
        (one_in(world, 4) ? engine_compact : engine_flush)(simulation->engine,
                                                           awaited_start(&world->maintenance));
    } else if (choice < 95) {
        simulation->disk->capacity_bytes = 0;
    } else {
        finish_read(world, &world->held, one_in(world, 4));
        uint64_t storage_id = world->catalog.storage_ids[any_table(world)];
        world->held = take_read(world, storage_id, (int)below(world, MODEL_PARTITION_COUNT));
    }
}

static void start_world(struct world *world) {
    struct simulation *simulation = &world->simulation;
    simulation_start(simulation, world->plan.seed);
    simulation->options.on_commit = on_commit;
    simulation->options.block_bytes = (size_t)16 << below(world, 10);
    simulation->options.file_bytes = (size_t)200 << below(world, 8);
    simulation->options.log_segment_bytes = (size_t)8192 << below(world, 3);
    simulation->options.manifest_log_bytes = (size_t)4096 << below(world, 6);
    simulation->budget.limit_bytes = (size_t)32 * 1024 << below(world, 10);
    random_rows_start(&world->rows, simulation);
    kept_model_start(&world->kept, &world->rows, world->plan.cues_faults);
    settle_catalog(world, world->catalog);
    world->disturbance_odds = 2 + below(world, 2 * world->plan.calm_step_count);
    world->maintenance.is_done = true;
    world->schema_change.is_done = true;
    open_engine(world);
}

/* Whatever went before, a sound machine must be able to compact, and keep no stray file. */
static void end_world(struct world *world) {
    struct simulation *simulation = &world->simulation;
    faults.disk = faults.allocation = (struct fault_cue){0};
    restart(world);
    simulation->disk->changes_until_cut = 0;
    enum status status = simulation_run(simulation, engine_compact);
    assert(status == STATUS_OK);
    check_all_tables(world);

    simulation_settle(simulation);
    uint64_t listed_bytes = engine_usage(simulation->engine).dropped_bytes;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        uint64_t storage_id = world->catalog.storage_ids[table];
        listed_bytes += engine_table_usage(simulation->engine, storage_id).file_bytes;
    }
    assert(listed_bytes == simulated_disk_bytes(simulation->disk, "tables/"));

    simulation_end(simulation);
    kept_model_free(&world->kept);
    random_rows_free(&world->rows);
    buffer_free(&world->open_writes);
    buffer_free(&world->possible_catalogs);
}

void world_run(struct world_plan plan, struct world_tally *tally) {
    struct world world = {.plan = plan, .tally = tally};
    start_world(&world);
    for (unsigned step = 0; step < plan.step_count; step++) {
        work(&world);
        engine_verify(world.simulation.engine);
        if (has_power(&world) && one_in(&world, world.disturbance_odds)) {
            disturb(&world);
        }
        if (!has_power(&world)) {
            restart(&world);
        }
    }
    end_world(&world);
}
