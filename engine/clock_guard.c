/* One wrong clock must not erase every file, so a leap forward is believed only after an hour. */
#include "base/log.h"
#include "engine/state.h"

enum {
    LEAP_SECONDS = 24 * 3600,
    DOUBT_SECONDS = 3600
};

static int64_t steady_seconds(const struct engine *engine) {
    struct clock *clock = engine->options.clock;
    return clock->steady_microseconds(clock) / MICROSECONDS_PER_SECOND;
}

void clock_guard_start(struct engine *engine, int64_t stored_wall_seconds) {
    engine->clock_guard = (struct clock_guard){stored_wall_seconds, steady_seconds(engine), 0};
}

void clock_guard_trust(struct engine *engine) {
    clock_guard_start(engine, clock_wall_seconds(engine->options.clock));
}

int64_t clock_guard_seconds(struct engine *engine) {
    struct clock_guard *guard = &engine->clock_guard;
    int64_t wall_seconds = clock_wall_seconds(engine->options.clock);
    int64_t now_seconds = steady_seconds(engine);
    int64_t expected_seconds =
        liveness_clamp((__int128)guard->wall_seconds + now_seconds - guard->steady_seconds);

    bool has_leapt =
        !engine->options.believes_leaps && wall_seconds - LEAP_SECONDS > expected_seconds;
    if (has_leapt && guard->doubted_until_seconds == 0) {
        guard->doubted_until_seconds = now_seconds + DOUBT_SECONDS;
        log_warning("the clock is more than a day ahead of when it was last seen, so what expired "
                    "since then stays on disk for an hour; run `stationdb compact` to free it now");
    }

    if (has_leapt && now_seconds < guard->doubted_until_seconds) {
        guard->wall_seconds = expected_seconds;
        guard->steady_seconds = now_seconds;
    } else {
        *guard = (struct clock_guard){wall_seconds, now_seconds, 0};
    }
    return guard->wall_seconds;
}
