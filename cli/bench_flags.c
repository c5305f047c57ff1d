#include "cli/bench_flags.h"

enum {
    DEFAULT_SECONDS = 10
};

void bench_flags_open(const struct command_line *line, struct bench_flags *flags) {
    if (flags->verifies && flags->ttl_seconds > 0 &&
        flags->ttl_seconds < MIN_VERIFIED_TTL_SECONDS) {
        options_refuse(line,
                       "--verify needs a --ttl of %d or more, or rows expire before the check",
                       MIN_VERIFIED_TTL_SECONDS);
    }

    flags->seconds = flags->seconds == 0 && flags->count == 0 ? DEFAULT_SECONDS : flags->seconds;
    flags->seed = flags->seed == 0 ? moment_now().wall_microseconds : flags->seed;
    remote_open(line, &flags->server);
    flags->remote.pipeline.endpoint = flags->server.endpoint;
    flags->remote.consistency = consistency_levels[flags->consistency];
}
