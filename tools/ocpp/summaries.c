#include "tools/common/moment.h"
#include "tools/ocpp/payload.h"
#include "tools/ocpp/summary_parts.h"
#include "tools/ocpp/verdict.h"

#include <sys/param.h>

enum {
    MOST_HELD_BYTES = 8 << 20,
    LONGEST_PROBLEM_SECONDS = 2 * 86400,
};

static void forget(struct summaries *summaries) {
    keyed_list_free(&summaries->station_marks);
    keyed_list_free(&summaries->connector_states);
    keyed_list_free(&summaries->charge_updates);
    arena_free(&summaries->arena);
}

void summaries_free(struct summaries *summaries) {
    forget(summaries);
    buffer_free(&summaries->key);
}

struct summary_source summary_source_of(const struct command *command) {
    return (struct summary_source){command->station, command->position.created_at,
                                   command->log_order,
                                   command->is_stored ? command->ttl_seconds : NO_NUMBER};
}

bool summary_source_advance(struct summary_source *source, const struct command *command) {
    struct summary_source next = summary_source_of(command);
    bool is_later = next.time > source->time ||
                    (next.time == source->time && next.log_order > source->log_order);
    if (is_later) {
        next.station = source->station;
        *source = next;
    }
    return is_later;
}

int64_t summary_write_time(int64_t time) {
    int64_t now = moment_present();
    return (time > now + DAY_MILLISECONDS ? now : time) * 1000;
}

void *summary_item(struct summaries *summaries, struct keyed_list *list, struct bytes station,
                   struct bytes detail, const void *blank, size_t item_bytes) {
    struct buffer *key = &summaries->key;
    buffer_clear(key);
    buffer_append_sized(key, station);
    buffer_append_bytes(key, detail);

    struct summary_source *item = key->failed ? NULL : keyed_list_find(list, buffer_bytes(key));
    if (item != NULL) {
        return item;
    }

    item = key->failed ? NULL : keyed_list_add(list, buffer_bytes(key), blank, item_bytes);
    summaries->failed |= item == NULL;
    if (item != NULL) {
        item->station = text_keep(&summaries->arena, station, &summaries->failed);
        item->time = -1;
    }
    return item;
}

/* A problem counts for a day from its own time, so an old log has none to write. */
static enum status write_problem(struct history_store *store, const struct command *command,
                                 struct error *error) {
    int64_t left = command->position.created_at + DAY_MILLISECONDS - moment_present();
    struct judgement judgement;
    if (left <= 0) {
        return STATUS_OK;
    }
    verdict_judge(command, &judgement);
    if (judgement.verdict < VERDICT_REJECTED) {
        return STATUS_OK;
    }

    const struct wire_value values[] = {
        wire_value_of(command->station),
        VALUE_BIGINT(command->position.created_at),
        VALUE_COMMAND_ID(&command->position),
        wire_value_of(command->method),
        value_of_text(verdict_names[judgement.verdict]),
        value_of_text(judgement.reason),
        VALUE_INT(MIN(left / 1000 + 1, LONGEST_PROBLEM_SECONDS)),
    };
    return cluster_submit(store->cluster, &STORE_REQUEST(store, INSERT_PROBLEM, values), error);
}

static size_t held_bytes(const struct summaries *summaries) {
    return summaries->station_marks.items.length + summaries->connector_states.items.length +
           summaries->charge_updates.items.length + summaries->arena.total_bytes;
}

enum status summaries_add(struct summaries *summaries, const struct command *command,
                          const struct charge_event *event, struct error *error) {
    if (!summaries->store->is_current) {
        return STATUS_OK;
    }

    summary_hold_station(summaries, command);
    enum status status = write_problem(summaries->store, command, error);
    if (status == STATUS_OK && event != NULL) {
        status = summary_add_charge(summaries, command, *event, error);
    }
    if (status == STATUS_OK && (summaries->failed || held_bytes(summaries) > MOST_HELD_BYTES)) {
        status = summaries_flush(summaries, error);
    }
    return status;
}

enum status summaries_add_stored(struct summaries *summaries, const struct command *command,
                                 struct error *error) {
    if (!charge_event_has_method(command->method)) {
        return summaries_add(summaries, command, NULL, error);
    }

    json_t *request = payload_parse(command->request);
    struct charge_event event = charge_event_read(command, request);
    enum status status = summaries_add(summaries, command, &event, error);
    json_decref(request);
    return status;
}

enum status summaries_flush(struct summaries *summaries, struct error *error) {
    enum status status =
        summaries->failed ? error_no_memory(error) : summary_write_stations(summaries, error);
    if (status == STATUS_OK) {
        status = summary_write_charges(summaries, error);
    }

    forget(summaries);
    return status;
}
