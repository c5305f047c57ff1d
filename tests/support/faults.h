/* Failures on cue, of the simulated disk's calls and of allocations. For one thread. */
#ifndef TESTS_SUPPORT_FAULTS_H
#define TESTS_SUPPORT_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

/* After `passing_count` more attempts, the next `failing_count` fail. */
struct fault_cue {
    unsigned passing_count;
    unsigned failing_count;
};

struct faults {
    struct fault_cue disk;
    int disk_errno;
    struct fault_cue allocation; /* Heeded only where tests/simulation/allocation.c is linked. */
    bool may_allocations_fail;
    bool is_file_damaged; /* Reads may end in STATUS_CORRUPT. */
    uint64_t count;       /* Of failures so far. */
};

extern struct faults faults;

/* Counts one attempt. */
bool fault_strikes(struct fault_cue *cue);

bool faults_allow_allocations(bool may_fail);
void faults_restore_allocations(const bool *could_fail);

/* Holds to the end of the block. Only the engine's allocations may fail, never the test's own. */
#define ALLOCATIONS_MAY_FAIL(may_fail)                                                             \
    __attribute__((cleanup(faults_restore_allocations), unused)) const bool could_fail =           \
        faults_allow_allocations(may_fail)

#endif
