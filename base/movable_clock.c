#include "base/movable_clock.h"

#include "base/bytes.h"

enum {
    RUNNING = -1
};

static int64_t wall_microseconds(struct clock *face) {
    struct movable_clock *clock = CONTAINER_OF(face, struct movable_clock, face);
    int64_t frozen_microseconds = clock->frozen_microseconds;
    return frozen_microseconds != RUNNING
               ? frozen_microseconds
               : clock->real->wall_microseconds(clock->real) + clock->lead_microseconds;
}

static int64_t steady_microseconds(struct clock *face) {
    struct movable_clock *clock = CONTAINER_OF(face, struct movable_clock, face);
    return clock->real->steady_microseconds(clock->real);
}

void movable_clock_start(struct movable_clock *clock, struct clock *real) {
    *clock = (struct movable_clock){{wall_microseconds, steady_microseconds}, real, 0, RUNNING};
}

struct clock_setting movable_clock_setting(const struct movable_clock *clock) {
    bool is_frozen = clock->frozen_microseconds != RUNNING;
    return (struct clock_setting){is_frozen, is_frozen ? clock->frozen_microseconds
                                                       : clock->lead_microseconds};
}

/* The lead comes first, so that a reader sees the old time or the new one. */
void movable_clock_set(struct movable_clock *clock, struct clock_setting setting) {
    if (!setting.is_frozen) {
        clock->lead_microseconds = setting.microseconds;
    }
    clock->frozen_microseconds = setting.is_frozen ? setting.microseconds : RUNNING;
}
