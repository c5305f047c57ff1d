/*
 * A random life of the CQL layer, with many requests open at once: rival changes of the schema,
 * counters and conditional writes, among crashes, faults and steps of the clock both ways. Every
 * answer is held against the answers before it, and against what survives the next crash.
 */
#ifndef TESTS_SUPPORT_RIVALS_H
#define TESTS_SUPPORT_RIVALS_H

#include "tests/support/world.h"

/* Adds to the tally. Aborts on an answer that breaks a promise. */
void rivals_run(struct world_plan plan, struct world_tally *tally);

#endif
