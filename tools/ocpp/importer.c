#include "tools/ocpp/importer.h"

#include "base/clock.h"
#include "tools/common/text.h"
#include "tools/ocpp/pairing.h"
#include "tools/ocpp/spool.h"

#include <stdlib.h>

enum {
    BATCH_FRAMES = 32768,
    BATCH_BYTES = 32 << 20,
};

struct importer {
    struct history_store *store;
    struct import_options options;
    struct import_counts counts;
    struct summaries summaries;
    bool has_failed;

    struct arena arena;
    struct buffer batch;      /* Pointers to struct pairable, in the arena. */
    struct buffer open_calls; /* Pointers to the calls of the batch that have no response. */

    struct spool late;    /* Responses whose call was not in their batch. */
    struct spool orphans; /* Those whose call was not in the tables either, so far. */
    bool is_settling;
};

int64_t import_order_of_present(void) {
    struct clock *clock = clock_system();
    return clock->wall_microseconds(clock);
}

static enum status add_command(struct importer *importer, const struct pairable *call,
                               const struct command *command, struct error *error) {
    enum status status = store_add(importer->store, command, error);
    return status == STATUS_OK
               ? summaries_add(&importer->summaries, command, call->charge_event, error)
               : status;
}

static enum status add_answered(struct importer *importer, const struct pairable *call,
                                struct error *error) {
    struct command command = command_of_call(&call->message);
    command.response = call->partner->message.payload;
    command.responded_at = call->partner->message.time;
    return add_command(importer, call, &command, error);
}

/*
 * Another import may have stored a response to these calls. It is written again with them, or it
 * would expire before a call whose TTL starts anew.
 */
static enum status add_open_calls(struct importer *importer, struct error *error) {
    struct pairable **calls = BUFFER_ITEMS(&importer->open_calls, struct pairable *);
    size_t count = BUFFER_COUNT(&importer->open_calls, struct pairable *);
    struct command *stored = arena_allocate_zeroed(&importer->arena, count + 1, sizeof(*stored));
    if (importer->open_calls.failed || stored == NULL) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        stored[i] = command_of_call(&calls[i]->message);
    }

    enum status status = store_fetch(importer->store, stored, count, &importer->arena, error);
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        struct command command = command_of_call(&calls[i]->message);
        command.response = stored[i].response;
        command.responded_at = stored[i].responded_at;
        command.result_error = stored[i].result_error;
        command.write_time = stored[i].write_time;
        status = add_command(importer, calls[i], &command, error);
    }
    return status;
}

static enum status write_batch(struct importer *importer, struct error *error) {
    struct pairable **items = BUFFER_ITEMS(&importer->batch, struct pairable *);
    size_t count = BUFFER_COUNT(&importer->batch, struct pairable *);
    pairing_in_memory(items, count);

    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        const struct pairable *item = items[i];
        bool is_call = message_is_call(&item->message);
        if (is_call && item->partner != NULL) {
            status = add_answered(importer, item, error);
        } else if (item->partner != NULL || item->is_repeat) {
            importer->counts.responses += !is_call;
        } else if (is_call) {
            buffer_append(&importer->open_calls, &item, sizeof(struct pairable *));
        } else {
            status = spool_add(&importer->late, &item->message, error);
        }
    }
    if (status == STATUS_OK) {
        status = add_open_calls(importer, error);
    }

    buffer_clear(&importer->batch);
    buffer_clear(&importer->open_calls);
    arena_reset(&importer->arena);
    return status;
}

/* It is read while the request is still parsed, since parsing is most of an import's work. */
static const struct charge_event *keep_charge_event(struct arena *arena, const struct message *call,
                                                    bool *failed) {
    struct charge_event *event = arena_allocate(arena, sizeof(*event));
    *failed |= event == NULL;
    if (event != NULL) {
        struct command command = command_of_call(call);
        *event = charge_event_read(&command, call->tree);
        event->id_tag = text_keep(arena, event->id_tag, failed);
        event->stop_reason = text_keep(arena, event->stop_reason, failed);
    }
    return event;
}

static bool add_to_batch(struct importer *importer, const struct message *message) {
    struct arena *arena = &importer->arena;
    struct pairable *item = arena_allocate(arena, sizeof(*item));
    if (item == NULL) {
        return false;
    }

    bool failed = false;
    *item = (struct pairable){.message = *message};
    item->message.order = importer->options.first_order + (int64_t)importer->counts.frames;
    item->message.station = text_keep(arena, message->station, &failed);
    item->message.id = text_keep(arena, message->id, &failed);
    item->message.payload = text_keep(arena, message->payload, &failed);
    item->message.method = text_keep(arena, message->method, &failed);
    item->message.trigger_reason = text_keep(arena, message->trigger_reason, &failed);
    item->message.tree = NULL;
    if (charge_event_has_method(message->method)) {
        item->charge_event = keep_charge_event(arena, message, &failed);
    }

    buffer_append(&importer->batch, &item, sizeof(struct pairable *));
    return !failed && !importer->batch.failed;
}

enum status importer_add(struct importer *importer, const struct message *message,
                         struct error *error) {
    enum status status = add_to_batch(importer, message) ? STATUS_OK : error_no_memory(error);
    importer->counts.frames++;
    importer->counts.calls += message_is_call(message);

    bool is_full = BUFFER_COUNT(&importer->batch, struct pairable *) >= BATCH_FRAMES ||
                   importer->arena.total_bytes >= BATCH_BYTES;
    if (status == STATUS_OK && is_full) {
        status = write_batch(importer, error);
    }
    importer->has_failed |= status != STATUS_OK;
    return status;
}

void importer_note_bad_line(struct importer *importer, const char *source, uint64_t line,
                            const char *reason) {
    importer->counts.bad_lines++;
    importer->options.on_problem(importer->options.context, source, line, reason);
}

static void note_unmatched(struct importer *importer, const struct message *response) {
    bool is_directed = response->is_direction_firm && response->direction != DIRECTION_NONE &&
                       response->type != MESSAGE_RESULT_ERROR;
    struct error note;
    error_format(&note, "left out a response: %s has no open call '%s'%s in the day before it",
                 text_excerpt(response->station).text, text_excerpt(response->id).text,
                 is_directed ? " from the other side" : "");
    importer->counts.unmatched++;
    importer->options.on_problem(importer->options.context, response->source, response->line,
                                 note.message);
}

static enum status pair_late(void *context, const struct message *responses, size_t count,
                             struct error *error) {
    struct importer *importer = context;
    bool is_paired[SPOOL_GROUP_RESPONSES];
    enum status status =
        pairing_in_store(importer->store, &importer->summaries, responses, count, is_paired, error);

    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        if (is_paired[i]) {
            importer->counts.responses++;
        } else if (importer->is_settling) {
            note_unmatched(importer, &responses[i]);
        } else {
            status = spool_add(&importer->orphans, &responses[i], error);
        }
    }
    return status;
}

enum status importer_flush(struct importer *importer, struct error *error) {
    struct cluster *cluster = importer->store->cluster;
    enum status status = write_batch(importer, error);
    if (status == STATUS_OK) {
        status = cluster_drain(cluster, error);
    }
    if (status == STATUS_OK && importer->is_settling) {
        status = spool_drain(&importer->orphans, pair_late, importer, error);
    }
    if (status == STATUS_OK) {
        status = spool_drain(&importer->late, pair_late, importer, error);
    }
    if (status == STATUS_OK) {
        status = summaries_flush(&importer->summaries, error);
    }
    if (status == STATUS_OK) {
        status = cluster_drain(cluster, error);
    }
    importer->has_failed |= status != STATUS_OK;
    return status;
}

bool importer_holds_responses(const struct importer *importer) {
    return !spool_is_empty(&importer->orphans);
}

enum status importer_settle(struct importer *importer, struct error *error) {
    importer->is_settling = true;
    enum status status = importer_flush(importer, error);
    importer->is_settling = false;
    return status;
}

bool importer_has_failed(const struct importer *importer) {
    return importer->has_failed;
}

struct importer *importer_create(struct history_store *store, struct import_options options) {
    struct importer *importer = calloc(1, sizeof(*importer));
    if (importer != NULL) {
        importer->store = importer->summaries.store = store;
        importer->options = options;
    }
    return importer;
}

void importer_free(struct importer *importer) {
    if (importer == NULL) {
        return;
    }

    summaries_free(&importer->summaries);
    arena_free(&importer->arena);
    buffer_free(&importer->batch);
    buffer_free(&importer->open_calls);
    spool_free(&importer->late);
    spool_free(&importer->orphans);
    free(importer);
}

struct import_counts importer_counts(const struct importer *importer) {
    return importer->counts;
}
