/* The real engine on one thread, with a simulated disk, a settable clock and a seeded job order. */
#ifndef TESTS_SUPPORT_SIMULATION_H
#define TESTS_SUPPORT_SIMULATION_H

#include "engine/reader.h"
#include "tests/support/simulated_disk.h"

struct job_queue {
    struct job *first;
    struct job *last;
};

struct simulation {
    struct seeded random;
    struct simulated_disk *disk;
    struct budget budget;
    struct engine_options options;
    struct engine *engine;
    struct reader *reader;

    struct clock clock;
    int64_t wall_seconds;
    int64_t steady_seconds;

    struct jobs jobs;
    struct job_queue waiting[JOB_LANE_COUNT];
    struct job_queue finished[JOB_LANE_COUNT];

    /* Of the last commit. `options.on_commit` may be replaced before the engine opens. */
    uint64_t committed_ticket;
    enum status commit_status;
    struct error error;
};

/* An engine request that remembers how it ended. */
struct awaited {
    struct engine_request request;
    bool is_done;
    enum status status;
    struct error error;
};

/* With an empty disk and no engine yet. The simulation must not move. */
void simulation_start(struct simulation *simulation, uint64_t seed);
void simulation_end(struct simulation *simulation);

/* A failure leaves its message in `error`. */
enum status simulation_open(struct simulation *simulation);
enum status simulation_stop(struct simulation *simulation);

/* Ends the engine, and goes on with the disk as a power cut leaves it: now, or where one was set.
 */
void simulation_cut_power(struct simulation *simulation);

/* The same, but the disk keeps all that was written, as after kill -9. */
void simulation_kill(struct simulation *simulation);

/* Sets a power cut or a kill, at one of the disk's next changes. */
void simulation_cue_crash(struct simulation *simulation, unsigned most_changes);

/* Makes one of the next disk calls or allocations fail, or a few in a row. */
void simulation_cue_fault(struct simulation *simulation);

/* Runs or finishes one job. False if there is none. */
bool simulation_step(struct simulation *simulation);
void simulation_settle(struct simulation *simulation);

/* Lets that many seconds pass, with one tick at their end. */
void simulation_pass_time(struct simulation *simulation, int64_t seconds);

struct engine_request *awaited_start(struct awaited *awaited);
enum status simulation_await(struct simulation *simulation, struct awaited *awaited);

/* Ends the write that is under way, and waits for its answer. */
enum status simulation_commit(struct simulation *simulation);

/* Runs engine_flush or engine_compact to its end. */
enum status simulation_run(struct simulation *simulation,
                           void (*operation)(struct engine *, struct engine_request *));

#endif
