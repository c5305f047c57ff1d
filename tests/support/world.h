/*
 * A random life of the engine, checked against the model: writes, deletes, TTLs, clock steps,
 * flushes, compactions, TRUNCATE, DROP, undrops, rollbacks, restarts, crashes and faults. The seed
 * decides all of it.
 */
#ifndef TESTS_SUPPORT_WORLD_H
#define TESTS_SUPPORT_WORLD_H

#include <stdbool.h>
#include <stdint.h>

struct world_plan {
    uint64_t seed;
    unsigned step_count;
    unsigned calm_step_count; /* At most that many steps pass between disturbances, on average. */
    bool cues_faults;         /* Otherwise the caller may cue its own. */
};

/* The crashes that were recovered from, and the tables that were brought back. */
struct world_tally {
    uint64_t power_cut_count;
    uint64_t kill_count;
    uint64_t in_recovery_count; /* Among those. */
    uint64_t return_count;      /* Undrops and rollbacks. */
};

/* Adds to the tally. Aborts if the engine breaks a promise. */
void world_run(struct world_plan plan, struct world_tally *tally);

#endif
