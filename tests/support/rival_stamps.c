/*
 * Conditional writes and counters over rows with timestamps from any date. Each must be what the
 * next read sees, with a timestamp no higher than the clock and its own row's past call for.
 */
#include "tests/support/rivals_state.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    STATICS = RIVAL_STAMPED_ROWS,
    YEAR_SECONDS = 365 * 86400,
    TEXT_BYTES = 128,
};

/* The rows from `first` up to `end`, where the last place is the static cells. */
struct span {
    unsigned partition;
    unsigned first;
    unsigned end;
};

static int64_t now_microseconds(const struct rivals *rivals) {
    return rivals->database.simulation.wall_seconds * MICROSECONDS_PER_SECOND;
}

static int64_t any_step_seconds(struct rivals *rivals) {
    static const int64_t lengths[] = {1, 60, 7200, YEAR_SECONDS};
    return lengths[rivals_below(rivals, ARRAY_LENGTH(lengths))] *
           (rivals_below(rivals, 2) == 0 ? 1 : -1);
}

void rival_stamps_step_clock(struct rivals *rivals) {
    int64_t *seconds = &rivals->database.simulation.wall_seconds;
    int64_t step_seconds = any_step_seconds(rivals);
    rivals->latest_microseconds = MAX(rivals->latest_microseconds, now_microseconds(rivals));
    *seconds += *seconds + step_seconds > YEAR_SECONDS ? step_seconds : 0;
}

static int64_t highest_ceiling(const struct rivals *rivals, struct span span) {
    int64_t ceiling = 0;
    for (unsigned row = span.first; row < span.end; row++) {
        ceiling = MAX(ceiling, rivals->ceilings[span.partition][row]);
    }
    return ceiling;
}

static void raise_ceilings(struct rivals *rivals, struct span span, int64_t timestamp) {
    for (unsigned row = span.first; row < span.end; row++) {
        int64_t *ceiling = &rivals->ceilings[span.partition][row];
        *ceiling = MAX(*ceiling, timestamp);
    }
}

/* Call it before a conditional write, whose reply may never come. */
static int64_t allow_outranking(struct rivals *rivals, struct span span) {
    int64_t timestamp = MAX(now_microseconds(rivals), highest_ceiling(rivals, span) + 1);
    raise_ceilings(rivals, span, timestamp);
    return timestamp;
}

/* The clock here stands still for a second, while the server's timestamps go on rising. */
static int64_t highest_plain_timestamp(const struct rivals *rivals) {
    int64_t now = now_microseconds(rivals);
    return MIN(MAX(rivals->latest_microseconds, now) + MICROSECONDS_PER_SECOND,
               now + TICKER_MOST_LEAD_MICROSECONDS);
}

static void write_plainly(struct rivals *rivals, struct span row) {
    char using[TEXT_BYTES] = "";
    int64_t timestamp = highest_plain_timestamp(rivals);
    if (rivals_below(rivals, 3) > 0) {
        timestamp = now_microseconds(rivals) + any_step_seconds(rivals) * MICROSECONDS_PER_SECOND;
        (void)snprintf(using, sizeof(using), "USING TIMESTAMP %" PRId64, timestamp);
    }

    struct span span = row;
    const char *format = NULL;
    switch (rivals_below(rivals, 7)) {
    case 0:
        format = "DELETE v, l FROM stamps %s WHERE p = %u AND c = %u";
        break;
    case 1:
        format = "DELETE FROM stamps %s WHERE p = %u AND c = %u";
        break;
    case 2:
        format = "DELETE FROM stamps %s WHERE p = %u AND c >= %u";
        span.end = RIVAL_STAMPED_ROWS;
        break;
    case 3:
        format = "DELETE FROM stamps %s WHERE p = %u";
        span = (struct span){row.partition, 0, STATICS + 1};
        break;
    case 4:
        format = "UPDATE stamps %s SET s = 0 WHERE p = %u";
        span = (struct span){row.partition, STATICS, STATICS + 1};
        break;
    default:
        format = "UPDATE stamps %s SET v = 0, l = l + [0] WHERE p = %u AND c = %u";
    }
    raise_ceilings(rivals, span, timestamp);
    rivals_ask(rivals, format, using, row.partition, row.first);
}

/* No write here sets -1, so these conditions always hold. */
static bool is_applied(struct rival_reply reply) {
    assert(!reply.is_known || reply.values[0] == 1);
    return reply.is_known;
}

static void expect_row(struct rivals *rivals, struct span row, int64_t value) {
    struct rival_reply reply = rivals_ask(
        rivals, "SELECT v, writetime(v), collection_count(l) FROM stamps WHERE p = %u AND c = %u",
        row.partition, row.first);
    assert(!reply.is_known || (reply.values[0] == value && reply.values[2] == 1 &&
                               reply.values[1] <= highest_ceiling(rivals, row)));
}

static void expect_count(struct rivals *rivals, struct span rows, int64_t count) {
    struct rival_reply reply =
        rivals_ask(rivals, "SELECT count(*) FROM stamps WHERE p = %u AND c >= %u AND c < %u",
                   rows.partition, rows.first, rows.end);
    assert(!reply.is_known || reply.values[0] == count);
}

static void update_row(struct rivals *rivals, struct span row) {
    int64_t value = ++rivals->last_value;
    allow_outranking(rivals, row);
    if (is_applied(rivals_ask(
            rivals, "UPDATE stamps SET v = %" PRId64 ", l = [1] WHERE p = %u AND c = %u IF v != -1",
            value, row.partition, row.first))) {
        expect_row(rivals, row, value);
    }
}

static void delete_row(struct rivals *rivals, struct span row) {
    allow_outranking(rivals, row);
    if (is_applied(rivals_ask(rivals, "DELETE FROM stamps WHERE p = %u AND c = %u IF v != -1",
                              row.partition, row.first))) {
        expect_count(rivals, row, 0);
    }
}

/* The row is written without being read, beside a condition on the static cell. */
static void update_beside_static(struct rivals *rivals, struct span row) {
    int64_t value = ++rivals->last_value;
    allow_outranking(rivals, row);
    int64_t ceiling = allow_outranking(rivals, (struct span){row.partition, STATICS, STATICS + 1});
    if (!is_applied(rivals_ask(rivals,
                               "BEGIN BATCH UPDATE stamps SET s = %" PRId64
                               " WHERE p = %u IF s != -1 UPDATE stamps SET v = %" PRId64
                               ", l = [1] WHERE p = %u AND c = %u APPLY BATCH",
                               value, row.partition, value, row.partition, row.first))) {
        return;
    }

    expect_row(rivals, row, value);
    struct rival_reply reply =
        rivals_ask(rivals, "SELECT s, writetime(s) FROM stamps WHERE p = %u", row.partition);
    assert(!reply.is_known || (reply.values[0] == value && reply.values[1] <= ceiling));
}

/* A deletion of the partition, or of the rows from this one on, spares what its batch writes. */
static void replace_rows(struct rivals *rivals, struct span row) {
    char range[TEXT_BYTES] = "";
    struct span deleted = {row.partition, 0, STATICS + 1};
    if (rivals_below(rivals, 2) == 0) {
        deleted = (struct span){row.partition, row.first, RIVAL_STAMPED_ROWS};
        (void)snprintf(range, sizeof(range), "AND c >= %u", row.first);
    }

    int64_t value = ++rivals->last_value;
    allow_outranking(rivals, deleted);
    if (is_applied(rivals_ask(rivals,
                              "BEGIN BATCH UPDATE stamps SET v = %" PRId64
                              ", l = [1] WHERE p = %u AND c = %u IF v != -1"
                              " DELETE FROM stamps WHERE p = %u %s APPLY BATCH",
                              value, row.partition, row.first, row.partition, range))) {
        expect_row(rivals, row, value);
        expect_count(rivals, deleted, 1);
    }
}

static void count_anew(struct rivals *rivals, struct span row) {
    bool is_written =
        rivals_ask(rivals, "DELETE FROM restarts WHERE p = %u", row.partition).is_known;
    rival_stamps_step_clock(rivals);
    if (is_written &&
        rivals_ask(rivals, "UPDATE restarts SET v = v + 1 WHERE p = %u", row.partition).is_known) {
        struct rival_reply reply =
            rivals_ask(rivals, "SELECT v FROM restarts WHERE p = %u", row.partition);
        assert(!reply.is_known || reply.values[0] == 1);
    }
}

void rival_stamps_send(struct rivals *rivals) {
    static void (*const actions[])(struct rivals *, struct span) = {
        write_plainly, write_plainly,        write_plainly, update_row, update_row,
        delete_row,    update_beside_static, replace_rows,  count_anew};
    unsigned row = rivals_below(rivals, RIVAL_STAMPED_ROWS);
    struct span span = {rivals_below(rivals, RIVAL_STAMPED_PARTITIONS), row, row + 1};
    actions[rivals_below(rivals, ARRAY_LENGTH(actions))](rivals, span);
}

void rival_stamps_create(struct rivals *rivals) {
    rivals_ask(rivals, "CREATE TABLE stamps (p int, c int, s int STATIC, v int, l list<int>,"
                       " PRIMARY KEY (p, c))");
    rivals_ask(rivals, "CREATE TABLE restarts (p int PRIMARY KEY, v counter)");
}
