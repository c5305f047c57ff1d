#include "tools/ocpp/charges.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/charge_event.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define ORDER_OF(left, right) (((left) > (right)) - ((left) < (right)))

struct event_list {
    struct buffer events; /* struct charge_event. */
    struct arena *arena;
    bool failed;
};

void charges_free(struct charge_list *list) {
    buffer_free(&list->charges);
    arena_free(&list->arena);
}

static double take_double(struct response *rows) {
    struct bytes value = response_take_bytes(rows);
    return value.length == sizeof(double) ? value_to_real(value) : NAN;
}

static enum status take_events(void *context, struct response *rows, struct error *error) {
    struct event_list *list = context;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        struct charge_event event = {
            .transaction_id = text_keep(list->arena, response_take_bytes(rows), &list->failed)};
        struct bytes step = response_take_bytes(rows);
        while (event.step < STEP_COUNT && !text_is(step, charge_step_names[event.step])) {
            event.step++;
        }

        event.logged_at = response_take_integer(rows, NO_NUMBER);
        event.happened_at = response_take_integer(rows, event.logged_at);
        event.evse_id = (int32_t)response_take_integer(rows, NO_NUMBER);
        event.connector_id = (int32_t)response_take_integer(rows, NO_NUMBER);
        event.first_wh = take_double(rows);
        event.last_wh = take_double(rows);
        event.id_tag = text_keep(list->arena, response_take_bytes(rows), &list->failed);
        event.stop_reason = text_keep(list->arena, response_take_bytes(rows), &list->failed);

        /* A row's cells can come from several imports, and expire one by one. */
        if (event.step < STEP_COUNT && event.logged_at >= 0) {
            buffer_append(&list->events, &event, sizeof(event));
        }
    }
    return list->failed || list->events.failed ? error_no_memory(error) : STATUS_OK;
}

static int compare_events(const void *left, const void *right) {
    const struct charge_event *first = left;
    const struct charge_event *second = right;
    int order = bytes_compare(first->transaction_id, second->transaction_id);
    order = order != 0 ? order : ORDER_OF(first->logged_at, second->logged_at);
    return order != 0 ? order : ORDER_OF(first->step, second->step);
}

static bool is_same_reading(double left, double right) {
    return left == right || (isnan(left) && isnan(right));
}

/* Backends reuse ids, and a station repeats a start or a stop whose answer it missed. */
static bool belongs_to(const struct charge_event *event, const struct charge *charge) {
    bool has_ended = charge->ended_at != NO_NUMBER;
    if (!bytes_equal(event->transaction_id, charge->id)) {
        return false;
    }
    if (event->step == STEP_STOP) {
        return !has_ended || isnan(event->last_wh) || event->last_wh == charge->last_wh;
    }
    if (event->step != STEP_START) {
        return true;
    }

    bool is_repeat =
        (isnan(event->first_wh) || is_same_reading(event->first_wh, charge->first_wh)) &&
        (event->connector_id == charge->connector_id || event->connector_id == NO_NUMBER) &&
        event->logged_at - charge->first_logged_at < HOUR_MILLISECONDS;
    return !has_ended && (charge->started_at == NO_NUMBER || is_repeat);
}

/* `previous` is the charge before it in the list, or NULL. */
static struct charge begin_charge(const struct charge_event *event, const struct charge *previous) {
    int64_t from = event->step == STEP_START ? event->logged_at
                                             : moment_day(event->logged_at) * DAY_MILLISECONDS;
    if (previous != NULL && bytes_equal(previous->id, event->transaction_id)) {
        from = MIN(MAX(from, previous->last_logged_at + 1), event->logged_at);
    }

    return (struct charge){
        .id = event->transaction_id,
        .evse_id = NO_NUMBER,
        .connector_id = NO_NUMBER,
        .started_at = NO_NUMBER,
        .ended_at = NO_NUMBER,
        .first_seen_at = event->happened_at,
        .last_seen_at = event->happened_at,
        .searched_from = from,
        .first_logged_at = event->logged_at,
        .first_wh = NAN,
        .last_wh = NAN,
    };
}

static void add_readings(struct charge *charge, const struct charge_event *event) {
    /* A stop that lists readings may have the one at the start, which an update cannot have. */
    bool is_lower = event->step == STEP_STOP && event->first_wh < charge->first_wh;
    if (!isnan(event->first_wh) && (isnan(charge->first_wh) || is_lower)) {
        charge->first_wh = event->first_wh;
        charge->first_wh_logged_at = event->logged_at;
    }
    if (!isnan(event->last_wh)) {
        charge->last_wh = event->last_wh;
        charge->last_wh_logged_at = event->logged_at;
    }
}

static void add_event(struct charge *charge, const struct charge_event *event) {
    charge->last_logged_at = event->logged_at;
    charge->evse_id = charge->evse_id != NO_NUMBER ? charge->evse_id : event->evse_id;
    charge->connector_id =
        charge->connector_id != NO_NUMBER ? charge->connector_id : event->connector_id;
    charge->id_tag = charge->id_tag.length > 0 ? charge->id_tag : event->id_tag;
    if (charge->ended_at != NO_NUMBER) {
        return;
    }

    add_readings(charge, event);
    charge->last_seen_at = MAX(charge->last_seen_at, event->happened_at);
    if (event->step == STEP_START && charge->started_at == NO_NUMBER) {
        charge->started_at = charge->first_seen_at = event->happened_at;
    } else if (event->step == STEP_STOP) {
        charge->ended_at = charge->last_seen_at = MAX(event->happened_at, charge->started_at);
        charge->first_seen_at = MIN(charge->first_seen_at, charge->ended_at);
        charge->stop_reason = event->stop_reason;
    }
}

static void fold_events(struct buffer *events, struct buffer *charges) {
    size_t count = BUFFER_COUNT(events, struct charge_event);
    if (count > 0) {
        qsort(events->data, count, sizeof(struct charge_event), compare_events);
    }

    struct charge *charge = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct charge_event *event = &BUFFER_ITEMS(events, struct charge_event)[i];
        if (charge == NULL || !belongs_to(event, charge)) {
            struct charge next = begin_charge(event, charge);
            charge = buffer_extend(charges, sizeof(next));
            if (charge == NULL) {
                return;
            }
            *charge = next;
        }
        add_event(charge, event);
    }
}

/* An EVSE charges one vehicle at a time, and so does a connector of OCPP 1.6. */
static int64_t place_of(const struct charge *charge) {
    return charge->evse_id != NO_NUMBER ? (int64_t)INT32_MAX + 1 + charge->evse_id
                                        : charge->connector_id;
}

static int compare_places(const void *left, const void *right) {
    int order = ORDER_OF(place_of(left), place_of(right));
    return order != 0 ? order
                      : ORDER_OF(((const struct charge *)left)->first_logged_at,
                                 ((const struct charge *)right)->first_logged_at);
}

static int compare_with_command(const struct charge *charge, struct bytes id, int64_t logged_at) {
    int order = bytes_compare(charge->id, id);
    return order != 0 ? order : ORDER_OF(charge->searched_from, logged_at);
}

static int compare_ids(const void *left, const void *right) {
    const struct charge *second = right;
    return compare_with_command(left, second->id, second->searched_from);
}

static void mark_abandoned(struct charge *charges, size_t count) {
    qsort(charges, count, sizeof(*charges), compare_places);
    for (size_t i = 0; i + 1 < count; i++) {
        charges[i].is_abandoned = charges[i].ended_at == NO_NUMBER &&
                                  place_of(&charges[i]) != NO_NUMBER &&
                                  place_of(&charges[i]) == place_of(&charges[i + 1]);
    }
    qsort(charges, count, sizeof(*charges), compare_ids);
}

enum status charges_read(struct history_store *store, struct bytes station,
                         struct charge_list *list, struct error *error) {
    struct event_list events = {.arena = &list->arena};
    enum status status = store->is_current ? store_read(store, SELECT_CHARGE_EVENTS, station,
                                                        take_events, &events, error)
                                           : STATUS_OK;
    if (status == STATUS_OK) {
        fold_events(&events.events, &list->charges);
        status = list->charges.failed ? error_no_memory(error) : STATUS_OK;
    }
    if (status == STATUS_OK && list->charges.length > 0) {
        mark_abandoned(BUFFER_ITEMS(&list->charges, struct charge),
                       BUFFER_COUNT(&list->charges, struct charge));
    }
    buffer_free(&events.events);
    return status;
}

/* The latest that began by then, or else the first with that id. */
const struct charge *charges_find(const struct charge_list *list, struct bytes id,
                                  int64_t logged_at) {
    const struct charge *charges = BUFFER_ITEMS(&list->charges, struct charge);
    size_t count = BUFFER_COUNT(&list->charges, struct charge);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_with_command(&charges[middle], id, logged_at) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }

    if (low > 0 && bytes_equal(charges[low - 1].id, id)) {
        return &charges[low - 1];
    }
    return low < count && bytes_equal(charges[low].id, id) ? &charges[low] : NULL;
}

double charge_energy_wh(const struct charge *charge) {
    double energy_wh = charge->last_wh - charge->first_wh;
    bool has_two = energy_wh > 0 || charge->last_wh_logged_at > charge->first_wh_logged_at;
    return charge->started_at != NO_NUMBER && has_two && energy_wh >= 0 ? energy_wh : NAN;
}

bool charge_overlaps(const struct charge *charge, int64_t from, int64_t to) {
    bool is_open = charge->ended_at == NO_NUMBER && !charge->is_abandoned;
    return charge->first_seen_at <= to && (is_open || charge->last_seen_at >= from);
}
