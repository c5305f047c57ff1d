#include "cql_subset/expression/ticker.h"

#include "types/value_time.h"

#include <bsd/stdlib.h>

/* RFC 4122: the variant bits, and the multicast bit that marks a node id as made up. */
static uint64_t make_timeuuid_tail(void) {
    uint64_t tail;
    arc4random_buf(&tail, sizeof(tail));
    return tail >> 2 | UINT64_C(1) << 63 | UINT64_C(1) << 40;
}

void ticker_start(struct ticker *ticker) {
    atomic_init(&ticker->next_tick, 0);
    atomic_init(&ticker->timeuuid_tail, make_timeuuid_tail());
    atomic_init(&ticker->next_list_tick, 0);
    atomic_init(&ticker->next_timestamp, 0);
    ticker->timestamp_clock = NULL;
}

static int64_t take_run(_Atomic int64_t *counter, int64_t now, int64_t most_lead, int64_t count) {
    int64_t next = atomic_load(counter);
    int64_t first;
    do {
        first = next > now && next - now <= most_lead ? next : now;
    } while (!atomic_compare_exchange_weak(counter, &next, first + count));
    return first;
}

int64_t ticker_take(struct ticker *ticker, int64_t wall_microseconds, size_t count) {
    int64_t now = wall_microseconds * TIMEUUID_TICKS_PER_MICROSECOND;
    int64_t most_lead = TICKER_MOST_LEAD_MICROSECONDS * TIMEUUID_TICKS_PER_MICROSECOND;
    if (ticker->next_tick - now > most_lead) {
        ticker->timeuuid_tail = make_timeuuid_tail();
    }
    return take_run(&ticker->next_tick, now, most_lead, (int64_t)count);
}

static int64_t read_timestamp_clock(const struct ticker *ticker, int64_t wall_microseconds) {
    struct clock *clock = ticker->timestamp_clock;
    return clock != NULL ? clock->wall_microseconds(clock) : wall_microseconds;
}

int64_t ticker_take_for_list(struct ticker *ticker, int64_t wall_microseconds, size_t count) {
    return take_run(&ticker->next_list_tick,
                    read_timestamp_clock(ticker, wall_microseconds) *
                        TIMEUUID_TICKS_PER_MICROSECOND,
                    TICKER_MOST_LEAD_MICROSECONDS * TIMEUUID_TICKS_PER_MICROSECOND, (int64_t)count);
}

void ticker_follow_clock(struct ticker *ticker) {
    ticker->timeuuid_tail = make_timeuuid_tail();
    ticker->next_tick = 0;
}

int64_t ticker_take_timestamp(struct ticker *ticker, int64_t wall_microseconds) {
    return take_run(&ticker->next_timestamp, read_timestamp_clock(ticker, wall_microseconds),
                    TICKER_MOST_LEAD_MICROSECONDS, 1);
}

int64_t ticker_take_present(struct ticker *ticker, int64_t wall_microseconds) {
    int64_t now = read_timestamp_clock(ticker, wall_microseconds);
    take_run(&ticker->next_timestamp, now, TICKER_MOST_LEAD_MICROSECONDS, 1);
    return now;
}
