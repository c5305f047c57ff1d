/* A clock that a test can put ahead. Any thread may read it, and one thread moves it. */
#ifndef BASE_MOVABLE_CLOCK_H
#define BASE_MOVABLE_CLOCK_H

#include "base/clock.h"

#include <stdatomic.h>

struct movable_clock {
    /* Both faces have the same wall time, and differ in what a move does to their steady time. */
    struct clock for_requests; /* Nothing, so no running request meets its deadline. */
    struct clock for_storage;  /* Adds to it, so the move is time that passed, not a wrong clock. */

    struct clock *real;
    _Atomic int64_t lead_microseconds;    /* Over the real wall time. */
    _Atomic int64_t skipped_microseconds; /* All moves ahead, those that were undone included. */
};

/* `real` must outlive it. */
void movable_clock_start(struct movable_clock *clock, struct clock *real);

void movable_clock_advance(struct movable_clock *clock, int64_t microseconds);

/* Returns to the real wall time. */
void movable_clock_reset(struct movable_clock *clock);

#endif
