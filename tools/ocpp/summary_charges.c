/* The rows of `transactions`. */
#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/summary_parts.h"

#include <math.h>

/* The first or the last update of one charge in one day. */
struct charge_update {
    struct summary_source source;
    struct charge_event event;
    int64_t energy_logged_at; /* Not every update has a reading. */
};

static struct wire_value optional_double(double value, uint8_t *storage) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    store_u64(storage, bits);
    return isfinite(value) ? (struct wire_value){storage, sizeof(bits)} : VALUE_UNSET;
}

static enum status write_event(struct history_store *store, const struct summary_source *source,
                               const struct charge_event *event, struct error *error) {
    bool is_update = event->step == STEP_FIRST || event->step == STEP_LAST;
    int64_t time = event->logged_at;
    uint8_t energies[2][sizeof(double)];

    const struct wire_value values[] = {
        wire_value_of(source->station),
        wire_value_of(event->transaction_id),
        VALUE_BIGINT(is_update ? moment_day(time) * DAY_MILLISECONDS : time),
        value_of_text(charge_step_names[event->step]),
        VALUE_BIGINT(time),
        VALUE_BIGINT(event->happened_at),
        VALUE_OPTIONAL_ID(event->evse_id),
        VALUE_OPTIONAL_ID(event->connector_id),
        optional_double(event->first_wh, energies[0]),
        optional_double(event->last_wh, energies[1]),
        value_of_optional_text(event->id_tag),
        value_of_optional_text(event->stop_reason),
        VALUE_TTL(source),
        /* Write times that fall as the time rises let the earliest win. */
        VALUE_BIGINT(event->step == STEP_FIRST ? MOMENT_END - time : summary_write_time(time)),
    };
    return cluster_submit(store->cluster, &STORE_REQUEST(store, INSERT_CHARGE_EVENT, values),
                          error);
}

static bool comes_out_ahead(enum charge_step step, int64_t time, int64_t held_time) {
    return held_time < 0 || (step == STEP_FIRST ? time < held_time : time >= held_time);
}

static void merge_update(struct charge_update *held, const struct command *command,
                         const struct charge_event *event) {
    struct charge_event *merged = &held->event;
    if (comes_out_ahead(event->step, event->logged_at, held->source.time)) {
        held->source.time = merged->logged_at = event->logged_at;
        held->source.ttl_seconds = summary_source_of(command).ttl_seconds;
        merged->happened_at = event->happened_at;
    }
    if (!isnan(event->last_wh) &&
        comes_out_ahead(event->step, event->logged_at, held->energy_logged_at)) {
        held->energy_logged_at = event->logged_at;
        merged->first_wh = event->first_wh;
        merged->last_wh = event->last_wh;
    }
    merged->evse_id = merged->evse_id != NO_NUMBER ? merged->evse_id : event->evse_id;
    merged->connector_id =
        merged->connector_id != NO_NUMBER ? merged->connector_id : event->connector_id;
}

static void hold_update(struct summaries *summaries, const struct command *command,
                        const struct charge_event *event) {
    uint8_t detail[sizeof(uint32_t) + 1 + MESSAGE_NAME_BYTES];
    store_u32(detail, (uint32_t)moment_day(event->logged_at));
    detail[sizeof(uint32_t)] = event->step;
    uint8_t *end = bytes_copy_to(detail + sizeof(uint32_t) + 1, event->transaction_id);

    const struct charge_update blank = {
        .event = {event->step, .evse_id = NO_NUMBER, .connector_id = NO_NUMBER, NAN, NAN},
        .energy_logged_at = -1,
    };
    struct charge_update *held =
        summary_item(summaries, &summaries->charge_updates, command->station,
                     (struct bytes){detail, (size_t)(end - detail)}, &blank, sizeof(blank));
    if (held == NULL) {
        return;
    }

    merge_update(held, command, event);
    if (held->event.transaction_id.length == 0) {
        held->event.transaction_id =
            text_keep(&summaries->arena, event->transaction_id, &summaries->failed);
    }
    if (held->event.id_tag.length == 0) {
        held->event.id_tag = text_keep(&summaries->arena, event->id_tag, &summaries->failed);
    }
}

enum status summary_add_charge(struct summaries *summaries, const struct command *command,
                               struct charge_event event, struct error *error) {
    event.transaction_id = charge_event_transaction_id(command);
    if (event.transaction_id.length == 0) {
        return STATUS_OK;
    }
    if (event.step != STEP_LAST) {
        struct summary_source source = summary_source_of(command);
        return write_event(summaries->store, &source, &event, error);
    }

    /* Some stations put 0 into the clock-aligned values that they send while nothing charges. */
    bool is_event = text_is(command->method, "TransactionEvent");
    if (is_event || !text_is(event.transaction_id, "0")) {
        hold_update(summaries, command, &event);
    }
    if (is_event) {
        event.step = STEP_FIRST;
        hold_update(summaries, command, &event);
    }
    return STATUS_OK;
}

enum status summary_write_charges(struct summaries *summaries, struct error *error) {
    const struct buffer *items = &summaries->charge_updates.items;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < BUFFER_COUNT(items, struct charge_update) && status == STATUS_OK; i++) {
        const struct charge_update *update = &BUFFER_ITEMS(items, struct charge_update)[i];
        status = write_event(summaries->store, &update->source, &update->event, error);
    }
    return status;
}
