/* Runs many worlds (tests/support/world.h and rivals.h), and names the one that fails. */
#include "base/bytes.h"
#include "base/clock.h"
#include "cli/options.h"
#include "tests/support/faults.h"
#include "tests/support/rivals.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONG_WORLD_INTERVAL = 64,
    RIVALS_INTERVAL = 4,
    REPORT_INTERVAL = 10000,
};

struct settings {
    int64_t first_seed;
    int64_t seed_count;
    int64_t crash_count;
    int64_t seconds;
    bool fails_in_turn;
};

/* Shared with the parent process, which reports it however the run ends. */
struct progress {
    uint64_t seed;
    uint64_t world_count;
    uint64_t fault_count;
    struct world_tally tally;
};

/* Most worlds are short and rough, since that buys the most crashes. Long ones grow deep trees. */
static void run_random_faults(struct progress *progress) {
    bool is_long = progress->seed % LONG_WORLD_INTERVAL == 0;
    if (progress->seed % RIVALS_INTERVAL == 1) {
        rivals_run((struct world_plan){progress->seed, 200, 5, true}, &progress->tally);
    } else {
        world_run((struct world_plan){progress->seed, is_long ? 1000 : 80, is_long ? 30 : 3, true},
                  &progress->tally);
    }
    progress->world_count++;
}

/* Fails the first attempt of a world, then in a new run the second, until none is left to fail. */
static void fail_each(struct progress *progress,
                      void (*run_world)(struct world_plan, struct world_tally *),
                      struct fault_cue *cue, int disk_errno) {
    for (unsigned passing_count = 0;; passing_count++) {
        uint64_t fault_count = faults.count;
        *cue = (struct fault_cue){passing_count, 1};
        faults.disk_errno = disk_errno;
        run_world((struct world_plan){progress->seed, 70, 10, false}, &progress->tally);
        progress->world_count++;
        if (faults.count == fault_count) {
            return;
        }
    }
}

static void run_faults_in_turn(struct progress *progress) {
    for (int is_cql = 0; is_cql <= 1; is_cql++) {
        void (*run_world)(struct world_plan, struct world_tally *) =
            is_cql ? rivals_run : world_run;
        fail_each(progress, run_world, &faults.disk, EIO);
        fail_each(progress, run_world, &faults.disk, ENOSPC);
        fail_each(progress, run_world, &faults.allocation, 0);
    }
}

static uint64_t count_crashes(const struct world_tally *tally) {
    return tally->power_cut_count + tally->kill_count;
}

static void report(const struct progress *progress) {
    const struct world_tally *tally = &progress->tally;
    printf("up to seed %" PRIu64 ": %" PRIu64 " worlds, %" PRIu64 " crashes (%" PRIu64
           " power cuts, %" PRIu64 " kills; %" PRIu64 " during recovery), %" PRIu64
           " failed calls and allocations, %" PRIu64 " undrops and rollbacks\n",
           progress->seed, progress->world_count, count_crashes(tally), tally->power_cut_count,
           tally->kill_count, tally->in_recovery_count, progress->fault_count, tally->return_count);
    fflush(stdout);
}

static void run(const struct settings *settings, struct progress *progress) {
    struct clock *clock = clock_system();
    int64_t end_microseconds =
        clock->steady_microseconds(clock) + settings->seconds * MICROSECONDS_PER_SECOND;

    for (int64_t done = 1;; done++) {
        progress->seed = (uint64_t)(settings->first_seed + done - 1);
        (settings->fails_in_turn ? run_faults_in_turn : run_random_faults)(progress);
        progress->fault_count = faults.count;

        if (done == settings->seed_count ||
            (settings->crash_count > 0 &&
             count_crashes(&progress->tally) >= (uint64_t)settings->crash_count) ||
            (settings->seconds > 0 && clock->steady_microseconds(clock) >= end_microseconds)) {
            return;
        }
        if (done % REPORT_INTERVAL == 0) {
            report(progress);
        }
    }
}

static struct settings parse_settings(int argc, char **argv) {
    struct settings settings = {.first_seed = 1};
    const struct flag flags[] = {
        {"seed", "N", "the first seed", .number = &settings.first_seed, .maximum = INT64_MAX / 2},
        {"seeds", "N", "stop after that many", .number = &settings.seed_count,
         .maximum = INT32_MAX},
        {"crashes", "N", "the same", .number = &settings.crash_count, .maximum = INT64_MAX},
        {"seconds", "N", "the same", .number = &settings.seconds, .maximum = INT32_MAX},
        {"in-turn", NULL, "fail each disk call and each allocation of a short world in turn",
         .is_set = &settings.fails_in_turn},
    };
    const struct command_line line = {
        .command = "simulator",
        .description = "Crashes the engine on a simulated disk. With no limit it runs one seed.\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags)};
    options_parse(&line, argc, argv);

    if (settings.seed_count == 0 && settings.crash_count == 0 && settings.seconds == 0) {
        settings.seed_count = 1;
    }
    return settings;
}

static bool run_in_child(const struct settings *settings, struct progress *progress) {
    pid_t child = fork();
    if (child == 0) {
        run(settings, progress);
        exit(EXIT_SUCCESS);
    }

    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv) {
    struct settings settings = parse_settings(argc, argv);
    struct progress *progress =
        mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) {
        perror("mmap");
        return EXIT_FAILURE;
    }

    /* One seed runs in this process, where a debugger finds it. */
    if (settings.seed_count == 1) {
        run(&settings, progress);
    } else if (!run_in_child(&settings, progress)) {
        printf("Failed after %" PRIu64 " crashes. To replay: %s --seed %" PRIu64 "%s\n",
               count_crashes(&progress->tally), argv[0], progress->seed,
               settings.fails_in_turn ? " --in-turn" : "");
        return EXIT_FAILURE;
    }
    report(progress);
    return EXIT_SUCCESS;
}
