#include "tools/ocpp/importer.h"

#include "tools/common/text.h"
#include "tools/ocpp/log_reader.h"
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
    struct log_reader *reader;

    struct arena arena;
    struct buffer batch;      /* Pointers to struct pairable, in the arena. */
    struct buffer open_calls; /* A struct command for each call of the batch without a response. */

    struct spool late;    /* Responses whose call was not in their batch. */
    struct spool orphans; /* Those whose call was not in the tables either, so far. */
    bool is_ending;
};

static enum status add_answered(struct importer *importer, const struct pairable *call,
                                struct error *error) {
    struct command command = command_of_call(&call->message);
    command.response = call->partner->message.payload;
    command.responded_at = call->partner->message.time;
    return store_add(importer->store, &command, error);
}

/*
 * Another import may have stored a response to these calls. It is written again with them, or it
 * would expire before a call whose TTL starts anew.
 */
static enum status add_open_calls(struct importer *importer, struct error *error) {
    struct command *calls = BUFFER_ITEMS(&importer->open_calls, struct command);
    size_t count = BUFFER_COUNT(&importer->open_calls, struct command);
    if (importer->open_calls.failed) {
        return error_no_memory(error);
    }

    enum status status = store_fetch(importer->store, calls, count, &importer->arena, error);
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        status = store_add(importer->store, &calls[i], error);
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
        if (item->message.is_call && item->partner != NULL) {
            status = add_answered(importer, item, error);
        } else if (item->partner != NULL || item->is_repeat) {
            importer->counts.responses += !item->message.is_call;
        } else if (item->message.is_call) {
            struct command call = command_of_call(&item->message);
            buffer_append(&importer->open_calls, &call, sizeof(call));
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

static enum status add_message(void *context, const struct message *message, struct error *error) {
    struct importer *importer = context;
    struct arena *arena = &importer->arena;
    struct pairable *item = arena_allocate(arena, sizeof(*item));
    if (item == NULL) {
        return error_no_memory(error);
    }

    bool failed = false;
    *item = (struct pairable){.message = *message};
    item->message.station = text_keep(arena, message->station, &failed);
    item->message.id = text_keep(arena, message->id, &failed);
    item->message.payload = text_keep(arena, message->payload, &failed);
    item->message.method = text_keep(arena, message->method, &failed);
    item->message.trigger_reason = text_keep(arena, message->trigger_reason, &failed);
    buffer_append(&importer->batch, &item, sizeof(struct pairable *));
    if (failed || importer->batch.failed) {
        return error_no_memory(error);
    }

    importer->counts.frames++;
    importer->counts.calls += message->is_call;
    bool is_full = BUFFER_COUNT(&importer->batch, struct pairable *) >= BATCH_FRAMES ||
                   arena->total_bytes >= BATCH_BYTES;
    return is_full ? write_batch(importer, error) : STATUS_OK;
}

static void note_bad_line(void *context, uint64_t line, const char *reason) {
    struct importer *importer = context;
    importer->counts.bad_lines++;
    importer->options.on_problem(importer->options.context, line, reason);
}

static void note_unmatched(struct importer *importer, const struct message *response) {
    struct error note;
    error_format(&note, "left out a response: %s has no open call '%s' in the day before it",
                 text_excerpt(response->station).text, text_excerpt(response->id).text);
    importer->counts.unmatched++;
    importer->options.on_problem(importer->options.context, response->line, note.message);
}

static enum status pair_late(void *context, const struct message *responses, size_t count,
                             struct error *error) {
    struct importer *importer = context;
    bool is_paired[SPOOL_GROUP_RESPONSES];
    enum status status = pairing_in_store(importer->store, responses, count, is_paired, error);

    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        if (is_paired[i]) {
            importer->counts.responses++;
        } else if (importer->is_ending) {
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
    if (status == STATUS_OK && importer->is_ending) {
        status = spool_drain(&importer->orphans, pair_late, importer, error);
    }
    if (status == STATUS_OK) {
        status = spool_drain(&importer->late, pair_late, importer, error);
    }
    return status == STATUS_OK ? cluster_drain(cluster, error) : status;
}

enum status importer_feed(struct importer *importer, struct bytes text, struct error *error) {
    return log_reader_feed(importer->reader, text, false, error);
}

enum status importer_finish(struct importer *importer, struct error *error) {
    importer->is_ending = true;
    enum status status = log_reader_feed(importer->reader, (struct bytes){0}, true, error);
    return status == STATUS_OK ? importer_flush(importer, error) : status;
}

struct importer *importer_create(struct history_store *store, struct import_options options) {
    struct importer *importer = calloc(1, sizeof(*importer));
    if (importer == NULL) {
        return NULL;
    }

    struct log_listener listener = {add_message, note_bad_line, importer};
    importer->store = store;
    importer->options = options;
    importer->reader = log_reader_create(options.layout, listener);
    if (importer->reader == NULL) {
        free(importer);
        return NULL;
    }
    return importer;
}

void importer_free(struct importer *importer) {
    if (importer == NULL) {
        return;
    }

    log_reader_free(importer->reader);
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
