/* What one run sends: a dataset's writes and reads, mixed, counted and remembered for a check. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "base/status.h"
#include "bench/dataset.h"
#include "bench/random.h"

#include <signal.h>

enum {
    MIN_VERIFIED_TTL_SECONDS = 3600
};

struct workload_kind {
    const char *name;
    const struct dataset *dataset;
    int64_t read_percent;
};

/* NULL for an unknown name. */
const struct workload_kind *workload_find(const char *name);

struct workload_options {
    const struct workload_kind *kind;
    struct generator_options generator;
    int64_t read_percent;
    uint32_t whole_percent; /* What stands for all requests, if not 100. */
    int64_t table_copies;   /* The partitions are dealt out over this many copies of each table. */
    int64_t ttl_seconds;    /* 0 for each table's own. */

    /* The run ends at whichever comes first. 0 is no limit. */
    int64_t count;
    int64_t seconds;
    const volatile sig_atomic_t *is_interrupted; /* Or NULL. */

    bool verifies;
};

struct workload {
    struct workload_options options;
    struct generator *generator;
    struct random mix;
    int64_t last_timestamp;
    uint64_t operation_count;
    uint64_t write_count;

    /* With `verifies`: all that is needed to make the acknowledged writes again. */
    struct buffer clock_steps;
    struct buffer acknowledged; /* A bit for each write. */
    uint64_t replay_position;
    size_t replay_step;
};

/* Free the workload even after a failure. */
enum status workload_start(struct workload *workload, const struct workload_options *options,
                           struct error *error);
void workload_free(struct workload *workload);

static inline bool workload_is_interrupted(const struct workload *workload) {
    return workload->options.is_interrupted != NULL && *workload->options.is_interrupted;
}

bool workload_is_over(const struct workload *workload, int64_t elapsed_microseconds);

/* For a write, returns its number. */
uint64_t workload_next(struct workload *workload, int64_t wall_microseconds,
                       struct operation *operation);

/* A further row for the batch of the last write. */
uint64_t workload_next_write(struct workload *workload, int64_t wall_microseconds,
                             struct operation *write);

/* A write time as drivers make them: the clock's, but never the same twice. */
int64_t workload_next_timestamp(struct workload *workload, int64_t wall_microseconds);

void workload_acknowledge(struct workload *workload, uint64_t write_number);

/* After the run: workload_replay then gives each acknowledged write again, and false at the end. */
enum status workload_rewind(struct workload *workload, struct error *error);
bool workload_replay(struct workload *workload, struct operation *write);

static inline size_t workload_table_copy(const struct workload *workload,
                                         const struct operation *operation) {
    uint32_t copies = (uint32_t)workload->options.table_copies;
    return copies == 1 ? 0 : operation->partition % copies;
}

#endif
