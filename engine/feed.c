#include "engine/feed.h"

#include "engine/changes.h"
#include "wal/export.h"

#include <stdlib.h>

enum {
    COMPLETE_OFFSET = 9,
};

struct feed_reading {
    struct job job;
    struct engine *engine;
    struct feed_request *request;
    struct wal_export export; /* Its target is the answer. */
    int64_t complete_microseconds;
    struct trouble outcome;
};

static int64_t wall_microseconds(const struct engine *engine) {
    return engine->options.clock->wall_microseconds(engine->options.clock);
}

static void run_reading(struct job *job) {
    struct feed_reading *reading = CONTAINER_OF(job, struct feed_reading, job);
    reading->outcome.status = wal_export(&reading->export, &reading->outcome.error);
}

static void finish_reading(struct job *job) {
    struct feed_reading *reading = CONTAINER_OF(job, struct feed_reading, job);
    struct engine *engine = reading->engine;
    struct buffer *answer = &reading->export.target;
    enum status status = reading->outcome.status;
    if (status == STATUS_NOT_FOUND) {
        answer->data[0] = FEED_GAP;
        status = STATUS_OK;
    } else if (status == STATUS_OK && reading->export.position == reading->export.end_position) {
        store_u64(answer->data + COMPLETE_OFFSET, (uint64_t)reading->complete_microseconds);
    }
    if (reading->export.free_bytes != 0) {
        engine->feed.free_bytes = reading->export.free_bytes;
    }

    engine->feed.gap_count += status == STATUS_OK && answer->data[0] == FEED_GAP;
    engine->feed.reading_count--;
    reading->request->answer = buffer_bytes(answer);
    reading->request->request.done(&reading->request->request, status,
                                   status == STATUS_OK ? NULL : &reading->outcome.error);
    buffer_free(answer);
    free(reading);
    engine_end_job(engine);
}

static bool is_due(const struct engine *engine, const struct kept_change *change,
                   uint64_t position) {
    return change != NULL && change->position <= position && change->contents.length > 0 &&
           engine_is_durable(engine, change->generation);
}

static void append_changes(const struct engine *engine, const struct kept_change *change,
                           uint64_t position, struct buffer *answer) {
    for (; is_due(engine, change, position) && answer->length < FEED_CHUNK_BYTES;
         change = changes_find(engine, change->count + 1)) {
        buffer_append_signed(answer, change->microseconds);
        buffer_append_sized(answer, buffer_bytes(&change->contents));
    }
}

/* Appends the body of the answer, or leaves it to the job by setting where the export ends. */
static enum feed_verdict plan(struct engine *engine, struct history_mark mark,
                              struct feed_reading *reading) {
    if (mark.change_count == engine->history.change_count) {
        reading->export.end_position = engine->applied_position;
        reading->complete_microseconds = wall_microseconds(engine);
        return FEED_WRITES;
    }

    const struct kept_change *change = changes_find_or_retell(engine, mark.change_count + 1);
    if (change == NULL || (change->contents.length == 0 && change->position <= mark.position)) {
        return FEED_GAP;
    }
    if (is_due(engine, change, mark.position)) {
        append_changes(engine, change, mark.position, &reading->export.target);
        return FEED_CHANGES;
    }

    reading->export.end_position = MAX(change->position, mark.position);
    return FEED_WRITES;
}

/* False when out of memory. */
static bool begin_answer(struct engine *engine, struct feed_question question,
                         struct feed_reading *reading) {
    struct buffer *answer = &reading->export.target;
    struct history history = epochs_present(engine);
    bool is_epoch_durable = engine_is_durable(engine, engine->feed.epoch_generation);
    buffer_append_u8(answer, FEED_FORK);
    buffer_append_u64(answer,
                      is_epoch_durable ? history_end(&history).epoch_id : question.mark.epoch_id);
    buffer_append_u64(answer, 0);
    if (answer->failed || !history_contains(&history, question.mark)) {
        return !answer->failed;
    }

    /* After a crash that forgot the epoch, whatever went out in it would look like a fork. */
    enum feed_verdict verdict =
        is_epoch_durable ? plan(engine, question.mark, reading) : FEED_WRITES;
    answer->data[0] = (uint8_t)verdict;
    followers_hold(engine, question.follower_id, question.mark);
    backups_note_stored(engine, question.stored_microseconds);
    return !answer->failed;
}

enum status feed_read(struct engine *engine, struct feed_question question,
                      struct feed_request *request, struct error *error) {
    ASSERT_OWNED(engine->owner);
    if (engine->feed.reading_count == HISTORY_MOST_FOLLOWERS) {
        return error_set(error, STATUS_INVALID, "%d followers are reading the log already",
                         HISTORY_MOST_FOLLOWERS);
    }

    struct feed_reading *reading = malloc(sizeof(*reading));
    if (reading == NULL) {
        return error_no_memory(error);
    }
    *reading = (struct feed_reading){.job = {run_reading, finish_reading, NULL},
                                     .engine = engine,
                                     .request = request,
                                     .export = {.filesystem = engine->options.filesystem,
                                                .position = question.mark.position,
                                                .end_position = question.mark.position,
                                                .skipped_bytes = question.skipped_bytes,
                                                .most_bytes = FEED_CHUNK_BYTES}};

    epochs_open(engine);
    if (!begin_answer(engine, question, reading)) {
        buffer_free(&reading->export.target);
        free(reading);
        return error_no_memory(error);
    }

    engine->feed.reading_count++;
    engine_start_job(engine, JOB_LANE_READ, &reading->job);
    return STATUS_OK;
}
