/* A clock that a test can move and stop. Any thread may read it, and one thread moves it. */
#ifndef BASE_MOVABLE_CLOCK_H
#define BASE_MOVABLE_CLOCK_H

#include "base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

struct movable_clock {
    struct clock face; /* Its steady time is the real one, so a move ends no deadline. */
    struct clock *real;
    _Atomic int64_t lead_microseconds;   /* Over the real wall time, while it runs. */
    _Atomic int64_t frozen_microseconds; /* The time that it shows, or negative while it runs. */
};

/* All zeros is the real time. */
struct clock_setting {
    bool is_frozen;
    int64_t microseconds; /* The time that it shows if so, and else its lead. */
};

/* `real` must outlive it. */
void movable_clock_start(struct movable_clock *clock, struct clock *real);

struct clock_setting movable_clock_setting(const struct movable_clock *clock);
void movable_clock_set(struct movable_clock *clock, struct clock_setting setting);

#endif
