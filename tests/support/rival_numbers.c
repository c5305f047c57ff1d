/*
 * Hot rows whose numbers only grow: counters, and values that a condition steps from one to the
 * next. Numbers two apart share a partition.
 */
#include "tests/support/rivals_state.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    COUNTER_COUNT = RIVAL_NUMBER_COUNT / 2,
};

#define KEY "p = %zu AND c = %zu"
#define KEY_OF(subject) (subject) % 2, (subject)

static void observe(struct rival_range *range, int64_t least, int64_t value) {
    value = value == RIVAL_NULL ? 0 : value;
    assert(value >= least && value <= range->most);
    range->least = MAX(range->least, value);
}

static void check_read(struct rivals *rivals, const struct rival_request *request,
                       const struct rival_reply *reply) {
    assert(!reply->failed);
    observe(&rivals->numbers[request->subject].range, request->least, reply->values[0]);
}

static void send_read(struct rivals *rivals, size_t subject) {
    rivals_send(rivals,
                (struct rival_request){check_read, .subject = subject,
                                       .least = rivals->numbers[subject].range.least},
                "SELECT v FROM %s WHERE " KEY, subject < COUNTER_COUNT ? "counts" : "steps",
                KEY_OF(subject));
}

/* `subject` and `argument` name the two counters, which may be one. */
static void check_increments(struct rivals *rivals, const struct rival_request *request,
                             const struct rival_reply *reply) {
    assert(!reply->failed);
    const int64_t subjects[] = {(int64_t)request->subject, request->argument};
    for (size_t index = 0; index < ARRAY_LENGTH(subjects) && subjects[index] >= 0; index++) {
        struct rival_number *number = &rivals->numbers[subjects[index]];
        number->acknowledged++;
        number->range.least = MAX(number->range.least, number->acknowledged);
    }
}

static void send_increments(struct rivals *rivals, size_t subject) {
    struct rival_request request = {check_increments, .subject = subject, .argument = -1};
    rivals->numbers[subject].range.most++;
    if (rivals_below(rivals, 4) > 0) {
        rivals_send(rivals, request, "UPDATE counts SET v = v + 1 WHERE " KEY, KEY_OF(subject));
        return;
    }

    size_t other = rivals_below(rivals, COUNTER_COUNT);
    request.argument = (int64_t)other;
    rivals->numbers[other].range.most++;
    rivals_send(rivals, request,
                "BEGIN COUNTER BATCH UPDATE counts SET v = v + 1 WHERE " KEY
                " UPDATE counts SET v = v + 1 WHERE " KEY " APPLY BATCH",
                KEY_OF(subject), KEY_OF(other));
}

/* `argument` is the value that the condition expected. */
static void check_step(struct rivals *rivals, const struct rival_request *request,
                       const struct rival_reply *reply) {
    struct rival_number *number = &rivals->numbers[request->subject];
    assert(!reply->failed);
    if (reply->values[0] == 0) {
        assert(reply->values[1] != request->argument);
        observe(&number->range, request->least, reply->values[1]);
        return;
    }

    /* Of all the rivals for one step, only one may win. */
    assert(request->argument >= request->least && request->argument >= number->acknowledged);
    number->acknowledged = request->argument + 1;
    observe(&number->range, request->least, number->acknowledged);
}

static void send_step(struct rivals *rivals, size_t subject) {
    struct rival_range *range = &rivals->numbers[subject].range;
    int64_t expected = rivals_below(rivals, 2) == 0 ? range->most : range->least;
    range->most = MAX(range->most, expected + 1);
    rivals_send(rivals,
                (struct rival_request){check_step, .subject = subject, .argument = expected,
                                       .least = range->least},
                "UPDATE steps SET v = %" PRId64 " WHERE " KEY " IF v = %" PRId64, expected + 1,
                KEY_OF(subject), expected);
}

void rival_numbers_send(struct rivals *rivals) {
    size_t subject = rivals_below(rivals, RIVAL_NUMBER_COUNT);
    for (unsigned count = 1 + rivals_below(rivals, 5); count > 0; count--) {
        if (rivals_below(rivals, 5) == 0) {
            send_read(rivals, subject);
        } else {
            (subject < COUNTER_COUNT ? send_increments : send_step)(rivals, subject);
        }
    }
}

void rival_numbers_create(struct rivals *rivals) {
    rivals_ask(rivals, "CREATE TABLE counts (p int, c int, v counter, PRIMARY KEY (p, c))");
    rivals_ask(rivals, "CREATE TABLE steps (p int, c int, v int, PRIMARY KEY (p, c))");
    for (size_t subject = COUNTER_COUNT; subject < RIVAL_NUMBER_COUNT; subject++) {
        rivals_ask(rivals, "UPDATE steps SET v = 0 WHERE " KEY, KEY_OF(subject));
    }
}

void rival_numbers_recount(struct rivals *rivals) {
    for (size_t subject = 0; subject < RIVAL_NUMBER_COUNT; subject++) {
        struct rival_number *number = &rivals->numbers[subject];
        send_read(rivals, subject);
        rivals_settle(rivals);
        number->acknowledged = number->range.most = number->range.least;
    }
}
