#include "server/init_file.h"

#include "base/log.h"
#include "cql_subset/cql.h"
#include "server/migrations.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FILE_MAX_BYTES = 64 << 20,
    READ_BYTES = 64 << 10,
};

struct init_run {
    struct server *server;
    const char *path;
    struct cql_session *session;
    struct buffer answer;

    /* Of the statement that is running. */
    size_t line;
    uint64_t ticket; /* 0 unless it waits for a commit. */
    bool is_done;
    bool failed;
    struct cql_error error;
};

/* It may be a pipe, whose size is unknown. */
static enum status read_file(const char *path, struct buffer *contents, struct error *error) {
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return error_from_errno(error, errno, "opening", path);
    }

    enum status status = STATUS_OK;
    while (status == STATUS_OK && !feof(file)) {
        uint8_t *target = buffer_reserve(contents, READ_BYTES);
        contents->length += target == NULL ? 0 : fread(target, 1, READ_BYTES, file);
        if (target == NULL || ferror(file)) {
            status = error_from_errno(error, errno, "reading", path);
        } else if (contents->length > FILE_MAX_BYTES) {
            status = error_set(error, STATUS_INVALID,
                               "%s is larger than %d MiB: load that much through a driver", path,
                               FILE_MAX_BYTES >> 20);
        }
    }
    (void)fclose(file);
    return status;
}

/* One statement */

static void log_warnings(const struct init_run *run, const struct warnings *warnings) {
    struct byte_reader reader = byte_reader_of(buffer_bytes(&warnings->strings));
    for (size_t index = 0; index < warnings->count && !warnings->strings.failed; index++) {
        struct bytes text = wire_take_string(&reader);
        log_warning("%s:%zu: %.*s", run->path, run->line, (int)text.length,
                    (const char *)text.data);
    }
}

static void take_answer(struct cql_later *later) {
    struct init_run *run = later->context;
    run->is_done = true;
    run->failed = later->failed;
    if (later->failed) {
        run->error = later->error;
    }
    log_warnings(run, &later->warnings);
}

void init_file_on_commit(struct init_run *run, uint64_t ticket, enum status status,
                         const struct error *error) {
    if (run->ticket != 0 && run->ticket <= ticket) {
        run->ticket = 0;
        run->is_done = true;
        run->failed = status != STATUS_OK;
        if (run->failed) {
            cql_describe_write_failure(&run->error, status, error);
        }
    }
}

static enum cql_outcome start_statement(struct init_run *run, struct bytes text) {
    struct server *server = run->server;
    struct request request = {
        .opcode = OPCODE_QUERY,
        .version = PROTOCOL_V4,
        .body_bytes = text.length,
        .parameters = {.consistency = CONSISTENCY_ONE, .serial_consistency = CONSISTENCY_SERIAL},
        .text = text,
    };
    struct cql_call call = {
        .session = run->session,
        .request = &request,
        .wall_microseconds = server->clock->wall_microseconds(server->clock),
        .may_write = engine_has_room(server->engine),
        .out = &run->answer,
        .warnings = &server->warnings,
        .error = &run->error,
    };
    buffer_clear(&run->answer);
    warnings_clear(&server->warnings);

    enum cql_outcome outcome = cql_run(server->cql, &call);
    run->failed = outcome == CQL_OUTCOME_FAILED;
    run->is_done = run->failed || outcome == CQL_OUTCOME_ANSWERED;
    if (outcome == CQL_OUTCOME_LATER) {
        call.later->done = take_answer;
        call.later->context = run;
    } else {
        run->ticket = outcome == CQL_OUTCOME_COMMITTING ? call.ticket : 0;
        log_warnings(run, &server->warnings);
    }
    return outcome;
}

static void take_turn(struct server *server) {
    engine_commit(server->engine);
    loop_turn(server->loop, true);
}

/* A syntax error starts with "line L:C ", which counts from the statement's first word. */
static enum status report_failure(struct init_run *run, struct error *error) {
    static const char prefix[] = "line ";
    char *message = run->error.error.message;
    if (run->error.code == CQL_SYNTAX_ERROR && strncmp(message, prefix, strlen(prefix)) == 0) {
        run->line += strtoul(message + strlen(prefix), &message, 10) - 1;
        message += strspn(message, ":0123456789 ");
    }
    return error_set(error, STATUS_INVALID, "%s", message);
}

static enum status run_statement(struct init_run *run, struct bytes text, struct error *error) {
    if (script_is_shell_command(text)) {
        return error_set(error, STATUS_INVALID,
                         "this is a command of cqlsh, not CQL: remove it, or run it in cqlsh");
    }

    while (!run->server->must_stop && start_statement(run, text) == CQL_OUTCOME_NO_ROOM) {
        take_turn(run->server);
    }
    if (run->server->must_stop) {
        return error_set(error, STATUS_CANCELLED, "the server was stopped before this statement");
    }

    while (!run->is_done) {
        take_turn(run->server);
    }
    return run->failed ? report_failure(run, error) : STATUS_OK;
}

/* Files */

static enum status run_script(struct server *server, struct cql_session *session, const char *path,
                              struct buffer *contents, struct error *error) {
    struct init_run run = {.server = server, .path = path, .session = session};
    enum status status = script_clean(contents, &run.line, error);

    server->init_run = &run;
    struct script script = {buffer_bytes(contents), 1};
    struct script_statement statement;
    while (status == STATUS_OK && script_next(&script, &statement)) {
        run.line = statement.line;
        status = run_statement(&run, statement.text, error);
    }
    server->init_run = NULL;

    /* As a failed export leaves it. */
    if (status == STATUS_OK && run.line == 0) {
        log_warning("%s has no statements", path);
    }

    buffer_free(&run.answer);
    return status == STATUS_OK ? status : error_wrap(error, status, "%s:%zu", path, run.line);
}

static enum status run_file(struct server *server, struct cql_session *session, const char *path,
                            struct error *error) {
    struct buffer contents = {0};
    enum status status = read_file(path, &contents, error);
    if (status == STATUS_OK) {
        status = run_script(server, session, path, &contents, error);
    }

    buffer_free(&contents);
    return status;
}

static enum status run_file_or_folder(struct server *server, struct cql_session *session,
                                      const char *path, struct error *error) {
    struct dirent **entries = NULL;
    int count = migrations_scan(path, &entries);
    if (count < 0) {
        return errno == ENOTDIR ? run_file(server, session, path, error)
                                : error_from_errno(error, errno, "opening", path);
    }
    if (count == 0) {
        log_warning("the folder %s has no migrations, which are named *.cql or *.sql", path);
    }

    enum status status = STATUS_OK;
    const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int index = 0; index < count; index++) {
        char file_path[PATH_MAX + NAME_MAX + 1];
        (void)snprintf(file_path, sizeof(file_path), "%s%s%s", path, separator,
                       entries[index]->d_name);
        free(entries[index]);
        status = status == STATUS_OK ? run_file(server, session, file_path, error) : status;
    }
    free(entries);
    return status;
}

enum status server_run_files(struct server *server, const char *const *paths, size_t path_count,
                             struct error *error) {
    struct cql_address loopback = {{127, 0, 0, 1}, 4, 0};
    struct cql_session session = {
        .server = loopback, .client = loopback, .role = CQL_ROLE_ADMIN, .user = "--init"};
    enum status status = STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index < path_count; index++) {
        status = run_file_or_folder(server, &session, paths[index], error);
    }

    cql_clear_statement_log(server->cql);
    return status;
}
