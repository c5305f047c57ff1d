#include "tools/ocpp/pairing.h"

#include "tools/common/moment.h"
#include "tools/ocpp/key_list.h"
#include "tools/ocpp/spool.h"

#include <assert.h>
#include <stdlib.h>

enum {
    OVERLAP_MILLISECONDS = 60000,
    MOST_CANDIDATES = 16,
};

/* Where a call is looked for, in turn. Its lookup row is gone a day after its import. */
enum place {
    PLACE_LOOKUP_ROWS,
    PLACE_SAME_DAY,
    PLACE_DAY_BEFORE,
    PLACE_COUNT,
};

/* Responses that share their round trips. No two have the same station and id. */
struct wave {
    const struct message *responses;
    size_t count;
    struct key_list candidates[SPOOL_GROUP_RESPONSES];
    struct arena arena;
};

static int compare_ids(const struct message *left, const struct message *right) {
    int order = bytes_compare(left->id, right->id);
    return order != 0 ? order : bytes_compare(left->station, right->station);
}

static int compare_messages(const void *left, const void *right) {
    const struct message *first = &(*(struct pairable *const *)left)->message;
    const struct message *second = &(*(struct pairable *const *)right)->message;
    int order = compare_ids(first, second);
    if (order == 0) {
        order = (first->time > second->time) - (first->time < second->time);
    }
    return order != 0 ? order : (first->order > second->order) - (first->order < second->order);
}

static bool is_open_call(const struct pairable *item, const struct message *response) {
    return item->message.type == MESSAGE_CALL && item->partner == NULL && !item->is_repeat &&
           !direction_is_same(item->message.direction, response->direction) &&
           compare_ids(&item->message, response) == 0;
}

/* An older call is left to the tables, which may hold a later one from another part of the log. */
static struct pairable *find_earlier_call(struct pairable **messages, size_t position) {
    const struct message *response = &messages[position]->message;
    for (size_t back = 1; back <= position && back <= MOST_CANDIDATES; back++) {
        struct pairable *item = messages[position - back];
        if (compare_ids(&item->message, response) != 0 ||
            response->time - item->message.time > OVERLAP_MILLISECONDS) {
            break;
        }
        if (is_open_call(item, response)) {
            return item;
        }
    }
    return NULL;
}

static struct pairable *find_call(struct pairable **messages, size_t count, size_t position) {
    const struct message *response = &messages[position]->message;
    struct pairable *earlier = find_earlier_call(messages, position);
    if (earlier != NULL && earlier->message.time == response->time) {
        return earlier;
    }

    /* In a log that runs newest first, a call with the same time comes after its response. */
    struct pairable *next = position + 1 < count ? messages[position + 1] : NULL;
    bool is_tied = next != NULL && next->message.time == response->time;
    return is_tied && is_open_call(next, response) ? next : earlier;
}

static bool has_earlier_twin(struct pairable **messages, size_t position) {
    const struct message *message = &messages[position]->message;
    for (size_t back = 1; back <= position && back <= MOST_CANDIDATES; back++) {
        const struct message *other = &messages[position - back]->message;
        if (other->time != message->time || compare_ids(other, message) != 0) {
            break;
        }
        bool is_crossing = !message_is_call(message) && other->direction != message->direction;
        if (!is_crossing && bytes_equal(other->method, message->method) &&
            bytes_equal(other->payload, message->payload)) {
            return true;
        }
    }
    return false;
}

void pairing_in_memory(struct pairable **messages, size_t count) {
    if (count > 0) {
        qsort(messages, count, sizeof(struct pairable *), compare_messages);
    }
    for (size_t i = 0; i < count; i++) {
        messages[i]->is_repeat = has_earlier_twin(messages, i);
    }

    for (size_t i = 0; i < count; i++) {
        struct pairable *item = messages[i];
        bool is_answer =
            item->message.type == MESSAGE_RESULT || item->message.type == MESSAGE_ERROR;
        struct pairable *call = is_answer ? find_call(messages, count, i) : NULL;

        /* Where times are coarse, two calls of one instant can get responses that look alike. */
        if (call != NULL && (!item->is_repeat || call->message.time == item->message.time)) {
            item->partner = call;
            call->partner = item;
        }
    }
}

/* Leaves the latest calls of the day before the response. */
static void narrow(struct buffer *keys, int64_t response_time) {
    struct command *calls = BUFFER_ITEMS(keys, struct command);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(keys, struct command) && kept < MOST_CANDIDATES; i++) {
        int64_t age = response_time - calls[i].position.created_at;
        if (age >= 0 && age <= DAY_MILLISECONDS) {
            calls[kept++] = calls[i];
        }
    }
    keys->length = kept * sizeof(struct command);
}

static enum status ask_place(struct history_store *store, const struct message *response,
                             enum place place, struct key_list *list, struct error *error) {
    const struct wire_value id = wire_value_of(response->id);
    const struct wire_value station = wire_value_of(response->station);
    int64_t day = moment_day(response->time) - (place == PLACE_DAY_BEFORE);

    const struct wire_value by_id[] = {id, station, VALUE_BIGINT(response->time),
                                       VALUE_INT(MOST_CANDIDATES)};
    const struct wire_value by_day[] = {station, VALUE_DAY(day), id};
    struct cluster_request request = place == PLACE_LOOKUP_ROWS
                                         ? STORE_REQUEST(store, SELECT_STATION_IDS, by_id)
                                         : STORE_REQUEST(store, SELECT_DAY_CALLS, by_day);
    return key_list_ask(store, request, list, error);
}

/* For the responses that have no candidate yet. */
static enum status search_place(struct history_store *store, struct wave *wave, enum place place,
                                struct error *error) {
    enum status status = STATUS_OK;
    for (size_t i = 0; i < wave->count && status == STATUS_OK; i++) {
        if (wave->candidates[i].keys.length == 0) {
            wave->candidates[i].arena = &wave->arena;
            status = ask_place(store, &wave->responses[i], place, &wave->candidates[i], error);
        }
    }
    status = status == STATUS_OK ? cluster_drain(store->cluster, error) : status;

    for (size_t i = 0; i < wave->count && status == STATUS_OK; i++) {
        narrow(&wave->candidates[i].keys, wave->responses[i].time);
        status = wave->candidates[i].failed ? error_no_memory(error) : STATUS_OK;
    }
    return status;
}

/* Gives the rows of all candidates, one response's after the other's. */
static enum status read_candidates(struct history_store *store, struct wave *wave,
                                   struct buffer *calls, struct error *error) {
    enum status status = STATUS_OK;
    for (enum place place = 0; place < PLACE_COUNT && status == STATUS_OK; place++) {
        status = search_place(store, wave, place, error);
    }
    for (size_t i = 0; i < wave->count; i++) {
        buffer_append_bytes(calls, buffer_bytes(&wave->candidates[i].keys));
    }

    if (status != STATUS_OK || calls->failed) {
        return status != STATUS_OK ? status : error_no_memory(error);
    }
    return store_fetch(store, BUFFER_ITEMS(calls, struct command),
                       BUFFER_COUNT(calls, struct command), &wave->arena, error);
}

/* The refusal of a result goes the way of its call, and all other responses go the other way. */
static bool is_on_other_side(const struct command *call, const struct message *response) {
    if (response->type != MESSAGE_RESULT_ERROR) {
        return !direction_is_same(call->direction, response->direction);
    }
    return call->direction == response->direction || call->direction == DIRECTION_NONE ||
           response->direction == DIRECTION_NONE;
}

static bool has_very_response(const struct command *call, const struct message *response) {
    return response->type == MESSAGE_RESULT_ERROR
               ? bytes_equal(call->result_error, response->payload)
               : call->responded_at == response->time &&
                     bytes_equal(call->response, response->payload);
}

static bool is_open(const struct command *call, const struct message *response) {
    return response->type == MESSAGE_RESULT_ERROR
               ? call->result_error.length == 0 && !message_is_error(call->response)
               : call->response.length == 0;
}

/*
 * Of the latest call and those that may have overlapped it: the one that has this very response, or
 * else the latest without one, or NULL.
 */
static struct command *choose_among(struct command *calls, size_t count,
                                    const struct message *response, bool heeds_direction) {
    const struct command *latest = NULL;
    struct command *open = NULL;
    for (struct command *call = calls; count > 0; call++, count--) {
        if (!call->is_stored || call->is_unconfirmed ||
            (heeds_direction && !is_on_other_side(call, response))) {
            continue;
        }

        latest = latest != NULL ? latest : call;
        if (call->position.created_at < latest->position.created_at &&
            call->position.created_at < response->time - OVERLAP_MILLISECONDS) {
            break;
        }
        if (has_very_response(call, response)) {
            return call;
        }
        open = open == NULL && is_open(call, response) ? call : open;
    }
    return open;
}

/* Some exports give a response the direction of its call. */
static struct command *choose(struct command *calls, size_t count, const struct message *response) {
    assert(calls != NULL);
    struct command *call = choose_among(calls, count, response, true);
    return call != NULL || response->is_direction_firm
               ? call
               : choose_among(calls, count, response, false);
}

/* A refusal is written even if it is there: its call may have been imported anew since. */
static enum status attach(struct history_store *store, struct command *call,
                          const struct message *response, struct error *error) {
    if (response->type == MESSAGE_RESULT_ERROR) {
        call->result_error = response->payload;
    } else if (call->response.length == 0) {
        call->response = response->payload;
        call->responded_at = response->time;
    } else {
        return STATUS_OK;
    }
    return store_rewrite(store, call, error);
}

static enum status pair_wave(struct history_store *store, struct summaries *summaries,
                             struct wave *wave, bool *is_paired_out, struct error *error) {
    struct buffer calls = {0};
    enum status status = read_candidates(store, wave, &calls, error);

    size_t first = 0;
    for (size_t i = 0; i < wave->count && status == STATUS_OK; i++) {
        const struct message *response = &wave->responses[i];
        size_t count = BUFFER_COUNT(&wave->candidates[i].keys, struct command);
        struct command *call =
            count > 0 ? choose(BUFFER_ITEMS(&calls, struct command) + first, count, response)
                      : NULL;
        first += count;

        is_paired_out[i] = call != NULL;
        if (call != NULL) {
            status = attach(store, call, response, error);
            status = status == STATUS_OK ? summaries_add_stored(summaries, call, error) : status;
        }
    }

    for (size_t i = 0; i < wave->count; i++) {
        buffer_free(&wave->candidates[i].keys);
    }
    buffer_free(&calls);
    arena_free(&wave->arena);
    return status;
}

/* Two responses with one id may compete for a call, so the second must see the first's write. */
static size_t count_unrelated(const struct message *responses, size_t count) {
    for (size_t next = 1; next < count; next++) {
        for (size_t earlier = 0; earlier < next; earlier++) {
            if (compare_ids(&responses[earlier], &responses[next]) == 0) {
                return next;
            }
        }
    }
    return count;
}

enum status pairing_in_store(struct history_store *store, struct summaries *summaries,
                             const struct message *responses, size_t count, bool *is_paired_out,
                             struct error *error) {
    assert(count <= SPOOL_GROUP_RESPONSES);
    enum status status = STATUS_OK;
    for (size_t done = 0; done < count && status == STATUS_OK;) {
        struct wave wave = {.responses = responses + done};
        wave.count = count_unrelated(wave.responses, count - done);
        status = pair_wave(store, summaries, &wave, is_paired_out + done, error);
        done += wave.count;
    }
    return status;
}
