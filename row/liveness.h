/*
 * A summary of the stamps in a memtable or file, which bounds the timestamps of whatever is still
 * live there at any later time. A dead cell elsewhere with a lower timestamp hides none of it.
 */
#ifndef ROW_LIVENESS_H
#define ROW_LIVENESS_H

#include "base/clock.h"
#include "row/row.h"

#include <sys/param.h>

struct liveness {
    int64_t highest_timestamp;
    int64_t lowest_lasting_timestamp; /* Among stamps that never expire. */

    /* Among the other stamps. A tombstone counts as having expired when it was made. */
    int64_t lowest_expiring_timestamp;
    int64_t first_expiry_seconds;
    int64_t last_expiry_seconds;
    int64_t longest_life_seconds; /* Expiry less the timestamp, read as microseconds since 1970. */
};

#define LIVENESS_EMPTY                                                                             \
    ((struct liveness){INT64_MIN, INT64_MAX, INT64_MAX, INT64_MAX, INT64_MIN, INT64_MIN})

/* Exact arithmetic on any stamp, cut back to 64 bits. */
static inline int64_t liveness_clamp(__int128 value) {
    return (int64_t)MAX(MIN(value, INT64_MAX), INT64_MIN);
}

static inline void liveness_add(struct liveness *liveness, const struct stamp *stamp) {
    liveness->highest_timestamp = MAX(liveness->highest_timestamp, stamp->timestamp);
    if (stamp->expiry_seconds == EXPIRY_NEVER) {
        liveness->lowest_lasting_timestamp =
            MIN(liveness->lowest_lasting_timestamp, stamp->timestamp);
        return;
    }

    int64_t life_seconds = liveness_clamp((__int128)stamp->expiry_seconds -
                                          stamp->timestamp / MICROSECONDS_PER_SECOND);
    liveness->lowest_expiring_timestamp =
        MIN(liveness->lowest_expiring_timestamp, stamp->timestamp);
    liveness->first_expiry_seconds = MIN(liveness->first_expiry_seconds, stamp->expiry_seconds);
    liveness->last_expiry_seconds = MAX(liveness->last_expiry_seconds, stamp->expiry_seconds);
    liveness->longest_life_seconds = MAX(liveness->longest_life_seconds, life_seconds);
}

/* Nothing that is live at `now_seconds`, or later, has a lower timestamp than this. */
static inline int64_t liveness_lowest_timestamp(const struct liveness *liveness,
                                                int64_t now_seconds) {
    if (now_seconds >= liveness->last_expiry_seconds) {
        return liveness->lowest_lasting_timestamp;
    }

    /*
     * Neighbouring windows overlap by a moment when clients race. What is still live cannot be
     * older than the longest life, so that overlap ends as soon as its cells have expired.
     */
    __int128 second = (__int128)now_seconds + 1 - liveness->longest_life_seconds;
    int64_t by_age = liveness_clamp((second > 0 ? second : second - 1) * MICROSECONDS_PER_SECOND);
    return MIN(liveness->lowest_lasting_timestamp,
               MAX(liveness->lowest_expiring_timestamp, by_age));
}

#endif
