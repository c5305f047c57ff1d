/* Runs the statements that have no plan: USE, DESCRIBE, DDL and those that start with STATIONDB. */
#include "cql_subset/run/deferred.h"
#include "cql_subset/run/state.h"
#include "cql_subset/schema/ddl.h"
#include "cql_subset/schema/differences.h"
#include "cql_subset/schema/undrop.h"
#include "cql_subset/system/describe.h"

#include <arpa/inet.h>
#include <bsd/string.h>
#include <stdio.h>

struct deferred_command {
    struct deferred deferred;
    struct engine_request request;
    struct statement *statement; /* The change may borrow its names. */
    bool has_change;
    struct schema_change change;

    /* If it may make many changes, drivers are told how these differ. */
    const struct schema *before;
    const struct schema *after;
};

struct rows_result run_begin_rows(struct buffer *out, const char *table_name,
                                  const char *const *names, uint32_t count, enum wire_type type) {
    struct buffer specs = {0};
    wire_append_text(&specs, "system_views");
    wire_append_text(&specs, table_name);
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

static enum cql_outcome use_keyspace(struct cql *cql, struct cql_call *call, const char *keyspace) {
    if (schema_find_keyspace(cql->catalog.schema, keyspace) == NULL) {
        cql_error_format(call->error, CQL_INVALID,
                         "Keyspace '%s' does not exist: DESCRIBE KEYSPACES lists those that do",
                         keyspace);
        return CQL_OUTCOME_FAILED;
    }

    strlcpy(call->session->keyspace, keyspace, sizeof(call->session->keyspace));
    result_append_set_keyspace(call->out, keyspace);
    return CQL_OUTCOME_ANSWERED;
}

static void finish_command(struct engine_request *request, enum status status,
                           const struct error *error) {
    struct deferred_command *command = CONTAINER_OF(request, struct deferred_command, request);
    struct cql *cql = command->deferred.cql;
    struct cql_later *later = &command->deferred.later;
    catalog_note_progress(&cql->catalog);
    later->failed = status != STATUS_OK;
    if (later->failed) {
        later->error.error = *error;
        cql_error_from_status(&later->error, status);
    } else if (command->has_change) {
        cql->options.on_schema_change(cql->options.context, &command->change);
        result_append_schema_change(&later->body, &command->change);
    } else if (command->statement->kind != STATEMENT_UNDROP) {
        result_append_void(&later->body);
    }

    if (!later->failed && command->after != NULL) {
        differences_report(
            command->before, command->after,
            (struct change_listener){cql->options.on_schema_change, cql->options.context});
    }
    schema_release(command->before);
    schema_release(command->after);
    cql->compaction_count -= command->statement->kind == STATEMENT_COMPACT;
    statement_release(command->statement);
    deferred_finish(&command->deferred);
}

static struct short_text describe_sender(const struct cql_session *session) {
    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(session->client.length == 4 ? AF_INET : AF_INET6, session->client.bytes, address,
              sizeof(address));

    struct short_text sender;
    (void)snprintf(sender.text, sizeof(sender.text), "%s%s%s", session->user,
                   session->user[0] != 0 ? " at " : "", address);
    return sender;
}

static struct ddl_call ddl_call_for(struct cql_call *call, const struct statement *statement,
                                    struct deferred_command *command, const char *sender) {
    struct cql *cql = command->deferred.cql;
    return (struct ddl_call){.catalog = &cql->catalog,
                             .session_keyspace = statement->keyspace,
                             .sender = sender,
                             .wall_microseconds = call->wall_microseconds,
                             .timestamp =
                                 ticker_take_timestamp(&cql->ticker, call->wall_microseconds),
                             .arena = &command->deferred.arena,
                             .warnings = call->warnings,
                             .error = call->error,
                             .request = &command->request};
}

static void append_undropped(struct buffer *out, const struct undropped *tables, size_t count) {
    static const char *const names[] = {"keyspace_name", "table_name", "new_keyspace_name",
                                        "new_table_name"};
    struct rows_result rows =
        run_begin_rows(out, "stationdb_undrop", names, ARRAY_LENGTH(names), WIRE_TYPE_TEXT);
    for (const struct undropped *table = tables; table < tables + count; table++) {
        const char *values[] = {table->old_keyspace, table->old_name, table->keyspace, table->name};
        for (size_t column = 0; column < ARRAY_LENGTH(values); column++) {
            wire_append_bytes(out, bytes_of_text(values[column]));
        }
    }
    result_end_rows(out, rows, (uint32_t)count, (struct bytes){0});
}

static enum cql_outcome undrop(struct cql *cql, struct cql_call *call,
                               const struct statement *statement,
                               struct deferred_command *command) {
    struct short_text sender = describe_sender(call->session);
    struct ddl_call ddl = ddl_call_for(call, statement, command, sender.text);
    const struct undropped *tables = NULL;
    size_t count = 0;
    if (!undrop_execute(statement->syntax->undrop, &ddl, &tables, &count)) {
        return CQL_OUTCOME_FAILED;
    }

    append_undropped(&command->deferred.later.body, tables, count);
    command->before = schema_retain(statement->schema);
    command->after = schema_retain(cql->catalog.schema);
    return CQL_OUTCOME_LATER;
}

/* Anything but CQL_OUTCOME_LATER leaves the engine's request unused. */
static enum cql_outcome change_schema(struct cql_call *call, const struct statement *statement,
                                      struct deferred_command *command) {
    struct short_text sender = describe_sender(call->session);
    struct ddl_call ddl = ddl_call_for(call, statement, command, sender.text);
    enum ddl_outcome outcome = ddl_execute(statement->syntax->ddl, &ddl);
    if (outcome == DDL_FAILED) {
        return CQL_OUTCOME_FAILED;
    }
    if (outcome == DDL_UNCHANGED) {
        result_append_void(call->out);
        return CQL_OUTCOME_ANSWERED;
    }

    command->has_change = outcome == DDL_CHANGED;
    command->change = ddl.change;
    command->deferred.later.warnings = *call->warnings;
    *call->warnings = (struct warnings){0};
    return CQL_OUTCOME_LATER;
}

static void save_after_flush(struct engine_request *request, enum status status,
                             const struct error *error) {
    struct cql *cql = CONTAINER_OF(request, struct deferred_command, request)->deferred.cql;
    struct error own_error;
    if (status == STATUS_OK) {
        status = controls_save(cql->controls, &own_error);
        error = &own_error;
    }
    finish_command(request, status, error);
}

static enum cql_outcome save_or_go_back(struct cql *cql, struct cql_call *call,
                                        enum control_kind kind, struct deferred_command *command) {
    if (kind == CONTROL_SAVEPOINT) {
        command->request.done = save_after_flush;
        engine_flush(cql->options.engine, &command->request);
        return CQL_OUTCOME_LATER;
    }

    const struct schema *before = schema_retain(cql->catalog.schema);
    enum status status = (kind == CONTROL_RESET ? controls_reset : controls_roll_back)(
        cql->controls, &command->request, &call->error->error);
    if (status != STATUS_OK) {
        schema_release(before);
        cql_error_from_status(call->error, status);
        return CQL_OUTCOME_FAILED;
    }

    command->before = before;
    command->after = schema_retain(cql->catalog.schema);
    return CQL_OUTCOME_LATER;
}

/* For a statement whose answer waits for the engine. */
static enum cql_outcome defer(struct cql *cql, struct cql_call *call, struct statement *statement) {
    struct deferred_command *command = deferred_create(cql, call, sizeof(*command));
    if (command == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    command->request.done = finish_command;
    enum cql_outcome outcome = CQL_OUTCOME_LATER;
    if (statement->kind == STATEMENT_FLUSH) {
        engine_flush(cql->options.engine, &command->request);
    } else if (statement->kind == STATEMENT_COMPACT) {
        engine_compact(cql->options.engine, &command->request);
        cql->compaction_count++;
    } else if (statement->kind == STATEMENT_CONTROL) {
        outcome = save_or_go_back(cql, call, statement->syntax->control->kind, command);
    } else if (statement->kind == STATEMENT_UNDROP) {
        outcome = undrop(cql, call, statement, command);
    } else {
        outcome = change_schema(call, statement, command);
    }
    if (outcome != CQL_OUTCOME_LATER) {
        deferred_discard(&command->deferred);
        return outcome;
    }

    command->statement = statement_retain(statement);
    return deferred_start(&command->deferred, call);
}

static enum cql_outcome run_control(struct cql *cql, struct cql_call *call,
                                    struct statement *statement) {
    if (cql->controls == NULL) {
        cql_error_format(call->error, CQL_INVALID,
                         "This server's test controls are off: " CONTROLS_HINT);
        return CQL_OUTCOME_FAILED;
    }

    const struct control *control = statement->syntax->control;
    if (control->kind == CONTROL_RESET || control->kind == CONTROL_SAVEPOINT ||
        control->kind == CONTROL_ROLLBACK) {
        return defer(cql, call, statement);
    }

    if (control->kind == CONTROL_FORGET_PREPARED) {
        prepared_cache_forget(&cql->prepared);
    } else if (!controls_apply(cql->controls, control, statement->keyspace, call->error)) {
        return CQL_OUTCOME_FAILED;
    }

    result_append_void(call->out);
    return CQL_OUTCOME_ANSWERED;
}

static enum cql_outcome run_describe(struct cql *cql, struct cql_call *call,
                                     const struct statement *statement) {
    struct describe_call describe = {.schema = cql->catalog.stored,
                                     .session_keyspace = statement->keyspace,
                                     .server = &call->session->server,
                                     .request = call->request,
                                     .out = call->out,
                                     .error = call->error};
    return describe_execute(statement->syntax->describe, &describe) ? CQL_OUTCOME_ANSWERED
                                                                    : CQL_OUTCOME_FAILED;
}

enum cql_outcome run_command(struct cql *cql, struct cql_call *call, struct statement *statement) {
    switch (statement->kind) {
    case STATEMENT_USE:
        return use_keyspace(cql, call, statement->syntax->keyspace);
    case STATEMENT_BACKUP:
        return run_backup(cql, call, statement->syntax->backup);
    case STATEMENT_CONTROL:
        return run_control(cql, call, statement);
    case STATEMENT_DESCRIBE:
        return run_describe(cql, call, statement);
    default:
        return defer(cql, call, statement);
    }
}
