#include "history/pairing.h"

#include "history/key_list.h"
#include "history/moment.h"

#include <stdlib.h>

enum {
    OVERLAP_MILLISECONDS = 60000,
    MOST_CANDIDATES = 16,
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
    return order != 0 ? order : (first->line > second->line) - (first->line < second->line);
}

static bool is_open_call(const struct pairable *item, const struct message *response) {
    return item->message.is_call && item->partner == NULL && !item->is_repeat &&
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
        if (bytes_equal(other->method, message->method) &&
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
        struct pairable *call = item->message.is_call ? NULL : find_call(messages, count, i);

        /* Where times are coarse, two calls of one instant can get responses that look alike. */
        if (call != NULL && (!item->is_repeat || call->message.time == item->message.time)) {
            item->partner = call;
            call->partner = item;
        }
    }
}

/* Leaves the latest call that the response can answer, and those that may have overlapped it. */
static void narrow(struct buffer *keys, int64_t response_time) {
    struct command *calls = BUFFER_ITEMS(keys, struct command);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(keys, struct command) && kept < MOST_CANDIDATES; i++) {
        int64_t created_at = calls[i].position.created_at;
        bool is_latest = kept == 0 || created_at == calls[0].position.created_at;
        int64_t oldest = response_time - (is_latest ? DAY_MILLISECONDS : OVERLAP_MILLISECONDS);
        if (created_at <= response_time && created_at >= oldest) {
            calls[kept++] = calls[i];
        }
    }
    keys->length = kept * sizeof(struct command);
}

static enum status find_candidates(struct history_store *store, const struct message *response,
                                   struct buffer *keys, struct arena *arena, struct error *error) {
    const struct wire_value by_id[] = {wire_value_of(response->id),
                                       wire_value_of(response->station),
                                       VALUE_BIGINT(response->time), VALUE_INT(MOST_CANDIDATES)};
    enum status status =
        key_list_read(store, STORE_REQUEST(store, SELECT_STATION_IDS, by_id), keys, arena, error);
    narrow(keys, response->time);

    /* The lookup row is gone a day after its import, but the call is not. */
    for (int64_t back = 0; back <= 1 && keys->length == 0 && status == STATUS_OK; back++) {
        const struct wire_value by_day[] = {wire_value_of(response->station),
                                            VALUE_DAY(moment_day(response->time) - back),
                                            wire_value_of(response->id)};
        status = key_list_read(store, STORE_REQUEST(store, SELECT_DAY_CALLS, by_day), keys, arena,
                               error);
        narrow(keys, response->time);
    }
    return status;
}

/* The call that has this very response, or else the latest without one, or NULL. */
static struct command *choose(struct command *calls, size_t count, const struct message *response) {
    struct command *open = NULL;
    for (struct command *call = calls; count > 0; call++, count--) {
        if (call->responded_at == response->time &&
            bytes_equal(call->response, response->payload)) {
            return call;
        }
        if (open == NULL && call->is_stored && call->response.length == 0) {
            open = call;
        }
    }
    return open;
}

enum status pairing_in_store(struct history_store *store, const struct message *response,
                             bool *is_paired_out, struct error *error) {
    struct arena arena = {0};
    struct buffer keys = {0};
    enum status status = find_candidates(store, response, &keys, &arena, error);

    struct command *calls = BUFFER_ITEMS(&keys, struct command);
    size_t count = BUFFER_COUNT(&keys, struct command);
    if (status == STATUS_OK) {
        status = store_fetch(store, calls, count, &arena, error);
    }

    struct command *call = status == STATUS_OK ? choose(calls, count, response) : NULL;
    *is_paired_out = call != NULL;
    if (call != NULL && call->response.length == 0) {
        call->response = response->payload;
        call->responded_at = response->time;
        status = store_rewrite(store, call, error);
    }

    buffer_free(&keys);
    arena_free(&arena);
    return status;
}
