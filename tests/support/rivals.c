#include "tests/support/faults.h"
#include "tests/support/rivals_state.h"

#include <stdio.h>
#include <stdlib.h>

static void open_database(struct rivals *rivals) {
    if (!database_start(&rivals->database)) {
        fprintf(stderr, "%s\n", rivals->database.simulation.error.message);
        abort();
    }
    rivals->may_fail = false;
    rivals->fault_count = faults.count;
    rival_schema_ask_host(rivals);
}

/* The server runs on without power until it has let go of its requests. */
static void crash(struct rivals *rivals) {
    struct simulation *simulation = &rivals->database.simulation;
    struct simulated_disk *disk = simulation->disk;
    if (rivals_have_power(rivals)) {
        disk->is_cut_a_kill = rivals_below(rivals, 3) == 0;
        disk->after_cut =
            disk->is_cut_a_kill ? simulated_disk_copy(disk) : simulated_disk_cut_power(disk);
    }
    ++*(disk->is_cut_a_kill ? &rivals->tally->kill_count : &rivals->tally->power_cut_count);

    disk->changes_until_cut = 0;
    disk->capacity_bytes = 0;
    rivals_settle(rivals);
    cql_close(rivals->database.cql);
    rivals->database.cql = NULL;
    simulation_cut_power(simulation);
}

/* No fault may excuse the server from these checks. */
static void restart(struct rivals *rivals) {
    struct faults cued = faults;
    faults = (struct faults){.count = cued.count};
    crash(rivals);
    open_database(rivals);
    rival_schema_recount(rivals);
    rival_numbers_recount(rivals);
    faults = cued;
}

static void disturb(struct rivals *rivals) {
    struct simulation *simulation = &rivals->database.simulation;
    unsigned choice = rivals_below(rivals, 16);
    if (choice < 4) {
        restart(rivals);
    } else if (choice < 8) {
        simulation_cue_crash(simulation, 8);
    } else if (choice < 13) {
        rival_stamps_step_clock(rivals);
    } else if (choice == 13) {
        simulation->disk->capacity_bytes =
            simulated_disk_bytes(simulation->disk, "") + rivals_below(rivals, 8000);
        rivals->may_fail = true;
    } else if (rivals->plan.cues_faults) {
        simulation_cue_fault(simulation);
    }
}

static void run_jobs(struct rivals *rivals) {
    for (unsigned count = rivals_below(rivals, 12); count > 0 && rivals_have_power(rivals);
         count--) {
        rivals_step(rivals);
    }
}

static void work(struct rivals *rivals) {
    unsigned choice = rivals_below(rivals, 100);
    if (choice < 35) {
        rival_schema_send(rivals);
    } else if (choice < 55) {
        rival_numbers_send(rivals);
    } else if (choice < 70) {
        rival_stamps_send(rivals);
    } else if (choice < 92) {
        run_jobs(rivals);
    } else if (choice < 95) {
        rivals_send(rivals, (struct rival_request){0}, "STATIONDB %s",
                    rivals_below(rivals, 3) == 0 ? "COMPACT" : "FLUSH");
    } else {
        rivals->database.simulation.disk->capacity_bytes = 0;
        simulation_pass_time(&rivals->database.simulation, rivals_below(rivals, 3));
    }
}

static void start(struct rivals *rivals) {
    struct database *database = &rivals->database;
    struct faults cued = faults;
    faults = (struct faults){.count = cued.count};
    STAILQ_INIT(&rivals->committing);
    database_begin_empty(database, rivals->plan.seed);
    database->simulation.options.log_segment_bytes = (size_t)8192 << rivals_below(rivals, 3);
    database->is_damaged = true;
    database->on_commit = rivals_on_commit;
    database->on_schema_change = rival_schema_on_event;
    database->context = rivals;

    /* A new folder's host id is the first thing that a crash could undo. */
    open_database(rivals);
    run_jobs(rivals);
    crash(rivals);
    open_database(rivals);

    rival_schema_create(rivals);
    rival_numbers_create(rivals);
    rival_stamps_create(rivals);
    rivals->has_tables = true;
    faults = cued;
}

void rivals_run(struct world_plan plan, struct world_tally *tally) {
    struct rivals rivals = {.plan = plan, .tally = tally};
    start(&rivals);
    unsigned disturbance_odds = 2 + rivals_below(&rivals, 2 * plan.calm_step_count);
    for (unsigned step = 0; step < plan.step_count; step++) {
        work(&rivals);
        if (rivals_have_power(&rivals) && rivals_below(&rivals, disturbance_odds) == 0) {
            disturb(&rivals);
        }
        if (!rivals_have_power(&rivals)) {
            restart(&rivals);
        }
    }

    faults.disk = faults.allocation = (struct fault_cue){0};
    restart(&rivals);
    database_end(&rivals.database);
}
