/*
 * Hands out the server's times, to any thread. They keep rising while the clock is set back by up
 * to an hour. After a longer step they follow the clock, so that a moment at a wrong date does not
 * mark everything that is written later.
 */
#ifndef CQL_SUBSET_EXPRESSION_TICKER_H
#define CQL_SUBSET_EXPRESSION_TICKER_H

#include "base/clock.h"

#include <stdatomic.h>
#include <stddef.h>

#define TICKER_MOST_LEAD_MICROSECONDS (INT64_C(3600) * MICROSECONDS_PER_SECOND)

struct ticker {
    _Atomic int64_t next_tick;
    _Atomic uint64_t timeuuid_tail; /* It changes whenever ticks may repeat. */

    _Atomic int64_t next_list_tick;
    _Atomic int64_t next_timestamp;
    /*
     * Set it if the wall clock can be moved. Write timestamps must keep step with clients' own, and
     * what is appended to a list must come last.
     */
    struct clock *timestamp_clock;
};

void ticker_start(struct ticker *ticker);

/* The first of `count` ticks in a row, of 100 ns since 1970, at or after the given time. */
int64_t ticker_take(struct ticker *ticker, int64_t wall_microseconds, size_t count);

/* The same for the places of a list's elements. */
int64_t ticker_take_for_list(struct ticker *ticker, int64_t wall_microseconds, size_t count);

/* Call when the clock is set back on purpose, so that ticks follow it at once. */
void ticker_follow_clock(struct ticker *ticker);

/* A timestamp for a write that does not know what it replaces, in microseconds. */
int64_t ticker_take_timestamp(struct ticker *ticker, int64_t wall_microseconds);

/*
 * For a write that does know: the clock's own time, without any lead. The write may go above that,
 * and the ticker's next timestamp is still higher unless the row already had one that was.
 */
int64_t ticker_take_present(struct ticker *ticker, int64_t wall_microseconds);

#endif
