#include "base/movable_clock.h"

#include "base/bytes.h"

static int64_t moved_wall_microseconds(struct movable_clock *clock) {
    return clock->real->wall_microseconds(clock->real) + clock->lead_microseconds;
}

static int64_t request_wall_microseconds(struct clock *face) {
    return moved_wall_microseconds(CONTAINER_OF(face, struct movable_clock, for_requests));
}

static int64_t request_steady_microseconds(struct clock *face) {
    struct movable_clock *clock = CONTAINER_OF(face, struct movable_clock, for_requests);
    return clock->real->steady_microseconds(clock->real);
}

static int64_t storage_wall_microseconds(struct clock *face) {
    return moved_wall_microseconds(CONTAINER_OF(face, struct movable_clock, for_storage));
}

static int64_t storage_steady_microseconds(struct clock *face) {
    struct movable_clock *clock = CONTAINER_OF(face, struct movable_clock, for_storage);
    return clock->real->steady_microseconds(clock->real) + clock->skipped_microseconds;
}

void movable_clock_start(struct movable_clock *clock, struct clock *real) {
    *clock = (struct movable_clock){
        .for_requests = {request_wall_microseconds, request_steady_microseconds},
        .for_storage = {storage_wall_microseconds, storage_steady_microseconds},
        .real = real,
    };
}

void movable_clock_advance(struct movable_clock *clock, int64_t microseconds) {
    clock->skipped_microseconds += microseconds;
    clock->lead_microseconds += microseconds;
}

void movable_clock_reset(struct movable_clock *clock) {
    clock->lead_microseconds = 0;
}
