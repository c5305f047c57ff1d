#include "tests/support/simulation.h"

#include "base/log.h"
#include "tests/support/faults.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

static int64_t wall_microseconds(struct clock *clock) {
    return CONTAINER_OF(clock, struct simulation, clock)->wall_seconds * MICROSECONDS_PER_SECOND;
}

static int64_t steady_microseconds(struct clock *clock) {
    return CONTAINER_OF(clock, struct simulation, clock)->steady_seconds * MICROSECONDS_PER_SECOND;
}

static void push(struct job_queue *queue, struct job *job) {
    job->next = NULL;
    *(queue->first == NULL ? &queue->first : &queue->last->next) = job;
    queue->last = job;
}

static struct job *pop(struct job_queue *queue) {
    struct job *job = queue->first;
    queue->first = job->next;
    return job;
}

static void submit(struct jobs *jobs, enum job_lane lane, struct job *job) {
    push(&CONTAINER_OF(jobs, struct simulation, jobs)->waiting[lane], job);
}

static void note_commit(void *context, uint64_t ticket, enum status status,
                        const struct error *error) {
    struct simulation *simulation = context;
    simulation->committed_ticket = ticket;
    simulation->commit_status = status;
    if (error != NULL) {
        simulation->error = *error;
    }
}

void simulation_start(struct simulation *simulation, uint64_t seed) {
    *simulation = (struct simulation){.random = {seed, 0},
                                      .budget.limit_bytes = (size_t)64 << 20,
                                      .reader = reader_create(),
                                      .clock = {wall_microseconds, steady_microseconds},
                                      .wall_seconds = 1800000000,
                                      .steady_seconds = 1000,
                                      .jobs = {submit, jobs_submit_synced_write_as_job, 1}};
    simulation->disk = simulated_disk_create(&simulation->random);
    simulation->options = (struct engine_options){.clock = &simulation->clock,
                                                  .jobs = &simulation->jobs,
                                                  .budget = &simulation->budget,
                                                  .on_commit = note_commit,
                                                  .context = simulation,
                                                  .log_segment_bytes = (size_t)32 * 1024};
    log_set_level(getenv("SIMULATION_LOG") != NULL ? LOG_LEVEL_INFO : LOG_LEVEL_NONE);
}

void simulation_end(struct simulation *simulation) {
    simulation_stop(simulation);
    reader_destroy(simulation->reader);
    if (simulation->disk->after_cut != NULL) {
        simulated_disk_destroy(simulation->disk->after_cut);
    }
    simulated_disk_destroy(simulation->disk);
    assert(budget_unused_bytes(&simulation->budget) == simulation->budget.limit_bytes);
}

enum status simulation_open(struct simulation *simulation) {
    ALLOCATIONS_MAY_FAIL(true);
    simulation->options.filesystem = &simulation->disk->filesystem;
    return engine_open(&simulation->options, &simulation->engine, &simulation->error);
}

enum status simulation_stop(struct simulation *simulation) {
    if (simulation->engine == NULL) {
        return STATUS_OK;
    }

    enum status status = simulation_run(simulation, engine_stop);
    bool has_jobs_left = simulation_step(simulation);
    assert(!has_jobs_left);
    engine_close(simulation->engine);
    simulation->engine = NULL;
    return status;
}

/* The engine is stopped only to free its memory: nothing that it does from here on survives. */
static void switch_disk(struct simulation *simulation, struct simulated_disk *survivor) {
    simulation->disk->changes_until_cut = 0;
    simulation->disk->after_cut = survivor;
    survivor->capacity_bytes = simulation->disk->capacity_bytes;

    struct faults cued = faults;
    faults = (struct faults){0};
    simulation_stop(simulation);
    faults = cued;

    simulated_disk_destroy(simulation->disk);
    simulation->disk = survivor;
}

void simulation_cut_power(struct simulation *simulation) {
    struct simulated_disk *disk = simulation->disk;
    switch_disk(simulation,
                disk->after_cut != NULL ? disk->after_cut : simulated_disk_cut_power(disk));
}

void simulation_kill(struct simulation *simulation) {
    switch_disk(simulation, simulated_disk_copy(simulation->disk));
}

void simulation_cue_crash(struct simulation *simulation, unsigned most_changes) {
    simulation->disk->changes_until_cut = 1 + seeded_below(&simulation->random, most_changes);
    simulation->disk->is_cut_a_kill = seeded_one_in(&simulation->random, 3);
}

void simulation_cue_fault(struct simulation *simulation) {
    struct seeded *random = &simulation->random;
    unsigned failing_count = seeded_one_in(random, 4) ? 1 + seeded_below(random, 10) : 1;
    if (seeded_one_in(random, 3)) {
        faults.allocation = (struct fault_cue){seeded_below(random, 200), failing_count};
    } else {
        faults.disk = (struct fault_cue){seeded_below(random, 30), failing_count};
        faults.disk_errno = seeded_one_in(random, 2) ? EIO : ENOSPC;
    }
}

bool simulation_step(struct simulation *simulation) {
    ALLOCATIONS_MAY_FAIL(true);
    enum {
        CHOICE_COUNT = 2 * JOB_LANE_COUNT
    };
    unsigned choices[CHOICE_COUNT];
    unsigned count = 0;
    for (unsigned choice = 0; choice < CHOICE_COUNT; choice++) {
        if ((choice % 2 == 0 ? simulation->waiting : simulation->finished)[choice / 2].first) {
            choices[count++] = choice;
        }
    }
    if (count == 0) {
        return false;
    }

    unsigned choice = choices[seeded_below(&simulation->random, count)];
    if (choice % 2 == 0) {
        struct job *job = pop(&simulation->waiting[choice / 2]);
        job->run(job);
        push(&simulation->finished[choice / 2], job);
    } else {
        struct job *job = pop(&simulation->finished[choice / 2]);
        job->finish(job);
    }
    if (simulation->engine != NULL) {
        engine_verify(simulation->engine);
    }
    return true;
}

void simulation_settle(struct simulation *simulation) {
    enum {
        ENDLESS_STEP_COUNT = 1000000
    };
    engine_commit(simulation->engine);
    for (int count = 0; simulation_step(simulation); count++) {
        assert(count < ENDLESS_STEP_COUNT);
    }
}

void simulation_pass_time(struct simulation *simulation, int64_t seconds) {
    ALLOCATIONS_MAY_FAIL(true);
    simulation->wall_seconds += seconds;
    simulation->steady_seconds += seconds;
    engine_tick(simulation->engine);
}

static void note_done(struct engine_request *request, enum status status,
                      const struct error *error) {
    struct awaited *awaited = CONTAINER_OF(request, struct awaited, request);
    awaited->is_done = true;
    awaited->status = status;
    if (error != NULL) {
        awaited->error = *error;
    }
}

struct engine_request *awaited_start(struct awaited *awaited) {
    *awaited = (struct awaited){.request.done = note_done};
    return &awaited->request;
}

/* What failed is tried again at a tick, so one passes whenever there is nothing else to do. */
static void step_or_tick(struct simulation *simulation, int *tick_count) {
    enum {
        ENDLESS_TICK_COUNT = 5
    };
    if (!simulation_step(simulation)) {
        ++*tick_count;
        assert(*tick_count < ENDLESS_TICK_COUNT);
        engine_tick(simulation->engine);
    }
}

enum status simulation_await(struct simulation *simulation, struct awaited *awaited) {
    for (int tick_count = 0; !awaited->is_done;) {
        step_or_tick(simulation, &tick_count);
    }
    if (awaited->status != STATUS_OK) {
        simulation->error = awaited->error;
    }
    return awaited->status;
}

enum status simulation_commit(struct simulation *simulation) {
    uint64_t ticket;
    enum status status = engine_end_write(simulation->engine, &ticket, &simulation->error);
    if (status != STATUS_OK) {
        return status;
    }

    simulation->committed_ticket = 0;
    engine_commit(simulation->engine);
    for (int tick_count = 0; simulation->committed_ticket != ticket;) {
        step_or_tick(simulation, &tick_count);
    }
    return simulation->commit_status;
}

enum status simulation_run(struct simulation *simulation,
                           void (*operation)(struct engine *, struct engine_request *)) {
    struct awaited awaited;
    operation(simulation->engine, awaited_start(&awaited));
    return simulation_await(simulation, &awaited);
}
