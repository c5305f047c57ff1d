/* The failures and delays that a test has asked for. They belong to the loop thread. */
#ifndef CQL_SUBSET_TEST_CONTROLS_FAULTS_H
#define CQL_SUBSET_TEST_CONTROLS_FAULTS_H

#include "cql_subset/syntax/control.h"
#include "cql_subset/test_controls/sighting.h"

/* All zeros is none. */
struct faults {
    struct buffer items;             /* Oldest first. */
    int64_t down_until_microseconds; /* By the steady clock. */
};

/* For STATIONDB FAIL or DELAY, which it copies. */
bool faults_add(struct faults *faults, const struct control *control, const char *session_keyspace,
                const struct catalog *catalog, struct cql_error *error);

/* Into a target that has none, with the turns that are left. False, with none, without memory. */
bool faults_copy(struct faults *target, const struct faults *source);

/* Also frees their memory. */
void faults_clear(struct faults *faults);

static inline bool faults_is_down(const struct faults *faults, struct clock *clock) {
    return faults->down_until_microseconds != 0 &&
           clock->steady_microseconds(clock) < faults->down_until_microseconds;
}

struct verdict {
    bool fails;
    struct failure failure;
    int64_t delay_microseconds;
};

/* Uses up one turn of the oldest failure that matches, and one of the oldest delay. */
struct verdict faults_judge(struct faults *faults, struct clock *clock,
                            const struct sighting *sighting);

/* The error that a cluster would send for this request. */
void failure_describe(const struct failure *failure, const struct sighting *sighting,
                      struct cql_error *error);

#endif
