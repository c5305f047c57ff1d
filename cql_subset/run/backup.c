/* Runs the STATIONDB BACKUP statements. */
#include "engine/backup.h"
#include "cql_subset/run/deferred.h"
#include "cql_subset/run/state.h"
#include "cql_subset/syntax/backup.h"

struct deferred_backup {
    struct deferred deferred;
    struct backup_request backup;
    struct feed_request feed;
    enum backup_step step;
};

static struct rows_result begin_rows(struct buffer *out, const char *const *names, uint32_t count,
                                     enum wire_type type) {
    return run_begin_rows(out, "stationdb_backup", names, count, type);
}

static void append_files(struct buffer *out, const struct backup_request *backup) {
    static const char *const names[] = {"id", "number", "size_bytes", "fingerprint"};
    struct rows_result rows = begin_rows(out, names, ARRAY_LENGTH(names), WIRE_TYPE_BIGINT);
    for (size_t index = 0; index < backup->file_count; index++) {
        const struct backup_file *file = &backup->files[index];
        const uint64_t values[] = {backup->id, file->number, file->size_bytes, file->fingerprint};
        for (size_t column = 0; column < ARRAY_LENGTH(values); column++) {
            buffer_append_u32(out, sizeof(*values));
            buffer_append_u64(out, values[column]);
        }
    }
    result_end_rows(out, rows, (uint32_t)backup->file_count, (struct bytes){0});
}

static void append_chunk(struct buffer *out, struct bytes chunk) {
    struct rows_result rows = begin_rows(out, (const char *const[]){"chunk"}, 1, WIRE_TYPE_BLOB);
    wire_append_bytes(out, chunk);
    result_end_rows(out, rows, 1, (struct bytes){0});
}

static void answer(struct deferred_backup *step, enum status status, const struct error *error) {
    struct cql_later *later = &step->deferred.later;
    later->failed = status != STATUS_OK;
    if (later->failed) {
        later->error.error = *error;
        cql_error_from_status(&later->error, status);
    } else if (step->step == BACKUP_STEP_BEGIN) {
        append_files(&later->body, &step->backup);
    } else {
        append_chunk(&later->body,
                     step->step == BACKUP_STEP_LOG ? step->feed.answer : step->backup.chunk);
    }
    deferred_finish(&step->deferred);
}

static void finish_step(struct engine_request *request, enum status status,
                        const struct error *error) {
    answer(CONTAINER_OF(request, struct deferred_backup, backup.request), status, error);
}

static void finish_log_step(struct engine_request *request, enum status status,
                            const struct error *error) {
    answer(CONTAINER_OF(request, struct deferred_backup, feed.request), status, error);
}

static enum status start_step(struct engine *engine, const struct backup_syntax *syntax,
                              struct deferred_backup *step, struct error *error) {
    step->step = syntax->step;
    step->backup.request.done = finish_step;
    step->backup.follower_id = syntax->question.follower_id;
    step->feed.request.done = finish_log_step;
    switch (syntax->step) {
    case BACKUP_STEP_BEGIN:
        return backup_begin(engine, &step->backup, error);
    case BACKUP_STEP_READ:
        return backup_read(engine, syntax->place, &step->backup, error);
    default:
        return feed_read(engine, syntax->question, &step->feed, error);
    }
}

enum cql_outcome run_backup(struct cql *cql, struct cql_call *call,
                            const struct backup_syntax *syntax) {
    struct engine *engine = cql->options.engine;
    if (syntax->step == BACKUP_STEP_END || syntax->step == BACKUP_STEP_ABANDON) {
        backup_end(engine, syntax->place.id, syntax->step == BACKUP_STEP_ABANDON);
        result_append_void(call->out);
        return CQL_OUTCOME_ANSWERED;
    }

    struct deferred_backup *step = deferred_create(cql, call, sizeof(*step));
    if (step == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    enum status status = start_step(engine, syntax, step, &call->error->error);
    if (status != STATUS_OK) {
        deferred_discard(&step->deferred);
        cql_error_from_status(call->error, status);
        return CQL_OUTCOME_FAILED;
    }
    return deferred_start(&step->deferred, call);
}
