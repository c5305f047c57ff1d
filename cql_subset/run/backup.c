#include "cql_subset/run/backup.h"

#include "cql_subset/run/deferred.h"
#include "cql_subset/run/state.h"
#include "engine/backup.h"

#include <bsd/stdlib.h>

enum backup_step {
    STEP_BEGIN,
    STEP_READ,
    STEP_END
};

struct backup_syntax {
    enum backup_step step;
    struct backup_place place;
};

struct deferred_backup {
    struct deferred deferred;
    struct backup_request backup;
    enum backup_step step;
};

static uint64_t take_number(struct parser *parser, const char *what) {
    struct constant constant;
    const char *problem = "missing";
    long long number = 0;
    if (parser->token.kind == TOKEN_INTEGER && parser_accept_constant(parser, &constant)) {
        number = strtonum((const char *)constant.text.data, 0, INT64_MAX, &problem);
    }
    if (problem != NULL) {
        parser_fail_expected(parser, what);
    }
    return (uint64_t)number;
}

const struct backup_syntax *backup_statement_parse(struct parser *parser) {
    struct backup_syntax *syntax = parser_allocate(parser, sizeof(*syntax));
    if (syntax == NULL || parser_accept(parser, "begin")) {
        return syntax;
    }

    syntax->step = parser_accept(parser, "read") ? STEP_READ : STEP_END;
    if (syntax->step == STEP_END && !parser_accept(parser, "end")) {
        parser_fail_expected(parser, "BEGIN, READ or END; `stationdb backup DIR` sends them");
    }

    syntax->place.id = take_number(parser, "a backup's id");
    if (syntax->step == STEP_READ) {
        syntax->place.file_number = take_number(parser, "a file's number");
        syntax->place.offset = take_number(parser, "an offset");
    }
    return syntax;
}

static struct rows_result begin_rows(struct buffer *out, const char *const *names, uint32_t count,
                                     enum wire_type type) {
    struct buffer specs = {0};
    wire_append_text(&specs, "system_views");
    wire_append_text(&specs, "stationdb_backup");
    for (size_t index = 0; index < count; index++) {
        wire_append_text(&specs, names[index]);
        buffer_append_u16(&specs, type);
    }

    struct column_specs columns = {buffer_bytes(&specs), count, true};
    struct rows_result rows = result_begin_rows(out, &columns, false, (struct bytes){0});
    out->failed |= specs.failed;
    buffer_free(&specs);
    return rows;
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

static void finish_step(struct engine_request *request, enum status status,
                        const struct error *error) {
    struct deferred_backup *step = CONTAINER_OF(request, struct deferred_backup, backup.request);
    struct cql_later *later = &step->deferred.later;
    later->failed = status != STATUS_OK;
    if (later->failed) {
        later->error.error = *error;
        cql_error_from_status(&later->error, status);
    } else if (step->step == STEP_BEGIN) {
        append_files(&later->body, &step->backup);
    } else {
        append_chunk(&later->body, step->backup.chunk);
    }
    deferred_finish(&step->deferred);
}

enum cql_outcome backup_statement_run(struct cql *cql, struct cql_call *call,
                                      const struct backup_syntax *syntax) {
    struct engine *engine = cql->options.engine;
    if (syntax->step == STEP_END) {
        backup_end(engine, syntax->place.id);
        result_append_void(call->out);
        return CQL_OUTCOME_ANSWERED;
    }

    struct deferred_backup *step = deferred_create(cql, call, sizeof(*step));
    if (step == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    step->step = syntax->step;
    step->backup.request.done = finish_step;
    enum status status =
        syntax->step == STEP_BEGIN
            ? backup_begin(engine, &step->backup, &call->error->error)
            : backup_read(engine, syntax->place, &step->backup, &call->error->error);
    if (status != STATUS_OK) {
        deferred_discard(&step->deferred);
        cql_error_from_status(call->error, status);
        return CQL_OUTCOME_FAILED;
    }
    return deferred_start(&step->deferred, call);
}
