#include "server/monitor.h"

#include "base/log.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>

enum {
    /* An overloaded server makes every query slow, and must not drown its own log. */
    SLOW_LINES_PER_TICK = 10
};

const int64_t duration_bounds_microseconds[DURATION_BOUND_COUNT] = {
    100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000, 1000000, 5000000};

void durations_add(struct durations *durations, int64_t microseconds) {
    size_t bucket = 0;
    while (bucket < DURATION_BOUND_COUNT && microseconds > duration_bounds_microseconds[bucket]) {
        bucket++;
    }
    durations->counts[bucket]++;
    durations->total_microseconds += (uint64_t)microseconds;
}

void monitor_note_error(struct monitor *monitor, const struct cql_error *error) {
    bool is_refusal = error->code >= CQL_SYNTAX_ERROR || error->code == CQL_PROTOCOL_ERROR ||
                      error->code == CQL_FUNCTION_FAILURE;
    ++*(is_refusal ? &monitor->refused_count : &monitor->failed_count);
}

/* Counts it if it is slow, and returns whether to log it. */
static bool count_if_slow(struct monitor *monitor, int64_t microseconds) {
    return monitor->slow_microseconds > 0 && microseconds >= monitor->slow_microseconds &&
           ++monitor->slow_count - monitor->slow_count_at_tick <= SLOW_LINES_PER_TICK;
}

void monitor_note_later(struct monitor *monitor, const struct cql_later *later,
                        const struct cql_address *client) {
    int64_t microseconds = monitor_now(monitor) - later->start_microseconds;
    durations_add(&monitor->queries, microseconds);
    if (!count_if_slow(monitor, microseconds)) {
        return;
    }

    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(client->length == 4 ? AF_INET : AF_INET6, client->bytes, address, sizeof(address));
    char text[CQL_LATER_TEXT_BYTES];
    for (size_t index = 0; index < sizeof(text); index++) {
        text[index] = later->text[index];
        if (isspace((unsigned char)text[index])) {
            text[index] = ' ';
        }
    }

    log_warning("slow query: %" PRId64 " ms, from %s%s: %s", microseconds / 1000, address,
                later->failed ? ", failed" : "", text);
}

void monitor_note_commit(struct monitor *monitor, size_t write_count,
                         int64_t longest_microseconds) {
    if (count_if_slow(monitor, longest_microseconds)) {
        log_warning("slow commit: %" PRId64 " ms, for a group of %zu write%s",
                    longest_microseconds / 1000, write_count, write_count == 1 ? "" : "s");
    }
}

void monitor_tick(struct monitor *monitor) {
    uint64_t count = monitor->slow_count - monitor->slow_count_at_tick;
    if (count > SLOW_LINES_PER_TICK) {
        log_warning("%" PRIu64 " more slow queries in the last second are not shown",
                    count - SLOW_LINES_PER_TICK);
    }
    monitor->slow_count_at_tick = monitor->slow_count;
}
