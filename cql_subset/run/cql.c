/* Opens and closes a cql, and takes each request as far as a bound statement. */
#include "base/log.h"
#include "cql_subset/run/state.h"
#include "cql_subset/run/unstored_schema.h"
#include "cql_subset/run/write_memory.h"
#include "cql_subset/system/definitions.h"

#include <bsd/string.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* A decimal of this size becomes a key in a few milliseconds. */
    LONG_NUMBERS_BYTES = 32 * 1024
};

static void finish_first_catalog(struct engine_request *request, enum status status,
                                 const struct error *error) {
    CONTAINER_OF(request, struct cql, first_catalog)->busy_count--;
    if (status != STATUS_OK) {
        log_error("storing the host id: %s", error->message);
    }
}

enum status cql_open(const struct cql_options *options, struct cql **cql_out, struct error *error) {
    struct cql *cql = calloc(1, sizeof(*cql));
    if (cql == NULL) {
        return error_no_memory(error);
    }

    cql->owner = owner_this_thread();
    cql->options = *options;
    cql->idle_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    cql->reads.memory.budget = options->budget;
    cql->write_limits = engine_write_limits(options->budget);
    ticker_start(&cql->ticker);
    TAILQ_INIT(&cql->watched_commits);
    prepared_cache_start(&cql->prepared, &cql->catalog, options->budget);
    cql->system = (struct system_tables){.catalog = &cql->catalog,
                                         .clock = options->clock,
                                         .budget = options->budget,
                                         .io_backend = options->io_backend,
                                         .listener = options->listener,
                                         .is_strict = options->is_strict,
                                         .read_timeout_milliseconds =
                                             options->read_timeout_microseconds > 0
                                                 ? options->read_timeout_microseconds / 1000
                                                 : CQL_DEFAULT_READ_TIMEOUT_MILLISECONDS};
    system_tables_start(&cql->system);

    cql->workspace = workspace_create();
    struct catalog_options catalog_options = {options->engine, options->clock, options->node,
                                              system_definitions_add};
    enum status status = cql->workspace == NULL
                             ? error_no_memory(error)
                             : catalog_open(&cql->catalog, &catalog_options, error);
    if (status == STATUS_OK && options->test_clock != NULL) {
        status = controls_open(options->test_clock, &cql->ticker, &cql->catalog, &cql->system,
                               &cql->controls, error);
    }
    if (status == STATUS_OK && !cql->catalog.is_stored) {
        cql->first_catalog.done = finish_first_catalog;
        status = catalog_change(&cql->catalog, cql->catalog.schema, &cql->first_catalog, error);
        cql->busy_count += status == STATUS_OK;
    }
    if (status != STATUS_OK) {
        cql_close(cql);
        return status;
    }

    *cql_out = cql;
    return STATUS_OK;
}

void cql_close(struct cql *cql) {
    if (cql == NULL) {
        return;
    }

    assert(cql->busy_count == 0 && cql->reads.memory.held_bytes == 0);
    while (cql->idle_workspaces != NULL) {
        struct workspace *workspace = cql->idle_workspaces;
        cql->idle_workspaces = workspace->next;
        workspace_destroy(workspace);
    }

    controls_close(cql->controls);
    workspace_destroy(cql->workspace);
    prepared_cache_stop(&cql->prepared);
    system_tables_stop(&cql->system);
    catalog_close(&cql->catalog);
    pthread_mutex_destroy(&cql->idle_lock);
    free(cql);
}

bool cql_is_busy(const struct cql *cql) {
    return cql->busy_count > cql->compaction_count;
}

const struct schema *cql_schema(const struct cql *cql) {
    return cql->catalog.stored;
}

void cql_trace(struct cql *cql, const struct cql_call *call,
               uint8_t id_out[FRAME_TRACING_ID_BYTES]) {
    const struct request *request = call->request;
    struct bytes text = {0};
    if (request->opcode == OPCODE_EXECUTE) {
        struct cql_error ignored;
        const struct prepared *prepared =
            prepared_cache_find(&cql->prepared, request->id, &ignored);
        text = prepared != NULL ? prepared->text : text;
    } else if (request->opcode != OPCODE_BATCH) {
        text = request->text;
    }
    system_tables_trace(&cql->system, call->session, request, call->wall_microseconds, text,
                        id_out);
}

/* The request's own, which is put in `storage`, or else the connection's. */
static const char *choose_keyspace(const struct cql_call *call,
                                   char storage[CQL_KEYSPACE_NAME_BYTES]) {
    struct bytes own = call->request->parameters.keyspace;
    if (own.length == 0) {
        return call->session->keyspace;
    }

    (void)snprintf(storage, CQL_KEYSPACE_NAME_BYTES, "%.*s", (int)own.length,
                   (const char *)own.data);
    return storage;
}

static struct statement *compile(struct cql *cql, const struct cql_call *call, struct bytes text) {
    char storage[CQL_KEYSPACE_NAME_BYTES];
    return statement_compile(&cql->catalog, choose_keyspace(call, storage), text, call->error);
}

/* A kind that is not named here is for admins. */
static bool check_role(const struct cql_call *call, enum statement_kind kind) {
    enum cql_role role = call->session->role;
    if (role == CQL_ROLE_ADMIN || kind == STATEMENT_SELECT || kind == STATEMENT_USE ||
        kind == STATEMENT_DESCRIBE) {
        return true;
    }
    if (kind == STATEMENT_WRITE || kind == STATEMENT_BATCH) {
        return role == CQL_ROLE_READ_WRITE ||
               cql_fail(call->error, CQL_UNAUTHORIZED,
                        "This user has no MODIFY permission: it is read-only");
    }
    return cql_fail(call->error, CQL_UNAUTHORIZED,
                    "This user has no permission for that: only an admin may change the schema, "
                    "truncate or run maintenance");
}

enum cql_outcome run_bound(struct cql *cql, struct cql_call *call, struct execution *execution,
                           struct bound_request request) {
    struct statement *statement = request.statement;
    if (statement == NULL) {
        return run_batch(cql, call, execution, request.batch);
    }
    if (statement_writes(statement)) {
        return run_writes(cql, call, execution, statement);
    }
    return statement->kind == STATEMENT_SELECT
               ? run_select(cql, call, execution, statement, request.prepared)
               : run_command(cql, call, statement);
}

/* Making keys of long decimals, or computing with them, takes too long for the loop thread. */
static bool has_long_numbers(struct bound_request request, const struct wire_value *values) {
    if (request.statement != NULL) {
        return statement_count_number_bytes(request.statement, values) > LONG_NUMBERS_BYTES;
    }

    size_t size_bytes = 0;
    for (size_t index = 0; index < request.batch->count; index++) {
        const struct batch_entry *entry = &request.batch->entries[index];
        size_bytes += statement_count_number_bytes(entry->statement, entry->values);
    }
    return size_bytes > LONG_NUMBERS_BYTES;
}

static enum cql_outcome run_or_watch(struct cql *cql, struct cql_call *call,
                                     struct execution *execution, struct bound_request request) {
    const struct batch *writes = request.batch != NULL ? request.batch : &request.statement->batch;
    if (writes->has_lists_of_keys) {
        enum cql_outcome outcome = write_memory_claim_for_rows(cql, writes, execution->values);
        if (outcome != CQL_OUTCOME_ANSWERED) {
            return outcome;
        }
    }

    cql->has_long_numbers = call->request->body_bytes > LONG_NUMBERS_BYTES &&
                            has_long_numbers(request, execution->values);
    return cql->controls == NULL ? run_bound(cql, call, execution, request)
                                 : run_watched(cql, call, execution, request);
}

/* `objection` is a static string, or NULL if Cassandra has none to the request. */
static bool tolerate(struct cql *cql, struct execution *execution, enum cql_code code,
                     const char *objection) {
    if (objection == NULL) {
        return true;
    }
    cql->objection = objection;
    return execution_tolerate(execution, code, "%s", objection);
}

static bool bind_values(struct cql *cql, struct execution *execution,
                        const struct statement *statement, const struct bound_values *values,
                        enum opcode opcode) {
    return tolerate(cql, execution, CQL_SYNTAX_ERROR, statement->objection) &&
           statement_bind(execution, statement, values, opcode) &&
           (!statement->has_composite_markers ||
            tolerate(cql, execution, CQL_INVALID,
                     statement_object_to_values(statement, execution->values)));
}

static enum cql_outcome run_statement(struct cql *cql, struct cql_call *call,
                                      struct execution *execution, struct statement *statement,
                                      const struct prepared *prepared) {
    /* The engine would discard the rows of a plan that predates a TRUNCATE. */
    assert(statement->schema == cql->catalog.schema);
    cql->is_spared = cql->is_spared || unstored_schema_spares(&cql->catalog, statement);
    if (!check_role(call, statement->kind)) {
        return CQL_OUTCOME_FAILED;
    }

    if (statement_writes(statement) && !call->may_write) {
        return CQL_OUTCOME_NO_ROOM;
    }
    if (!bind_values(cql, execution, statement, &call->request->parameters.values,
                     call->request->opcode)) {
        return CQL_OUTCOME_FAILED;
    }
    return run_or_watch(cql, call, execution, (struct bound_request){statement, prepared, NULL});
}

/* Gives an answer that comes later the text of its statement. Returns `outcome`. */
static enum cql_outcome label(struct cql_call *call, struct bytes text, enum cql_outcome outcome) {
    if (outcome != CQL_OUTCOME_LATER) {
        return outcome;
    }

    size_t length = MIN(text.length, CQL_LATER_TEXT_BYTES - sizeof("..."));
    while (length < text.length && (text.data[length] & 0xC0) == 0x80) {
        length--; /* To the start of a UTF-8 character. */
    }
    memcpy(call->later->text, text.data, length);
    strlcpy(call->later->text + length, length < text.length ? "..." : "", sizeof("..."));
    return outcome;
}

static enum cql_outcome answer_execute(struct cql *cql, struct cql_call *call,
                                       struct execution *execution) {
    const struct prepared *prepared =
        prepared_cache_find(&cql->prepared, call->request->id, call->error);
    return prepared == NULL
               ? CQL_OUTCOME_FAILED
               : label(call, prepared->text,
                       run_statement(cql, call, execution, prepared->statement, prepared));
}

static enum cql_outcome answer_query(struct cql *cql, struct cql_call *call,
                                     struct execution *execution) {
    struct statement *statement = compile(cql, call, call->request->text);
    enum cql_outcome outcome = statement == NULL
                                   ? CQL_OUTCOME_FAILED
                                   : run_statement(cql, call, execution, statement, NULL);
    statement_release(statement);
    return label(call, call->request->text, outcome);
}

static enum cql_outcome answer_prepare(struct cql *cql, struct cql_call *call) {
    char storage[CQL_KEYSPACE_NAME_BYTES];
    const struct prepared *prepared = prepared_cache_add(
        &cql->prepared, choose_keyspace(call, storage), call->request->text, call->error);
    if (prepared == NULL) {
        return CQL_OUTCOME_FAILED;
    }

    cql->is_spared = cql->is_spared || unstored_schema_spares(&cql->catalog, prepared->statement);
    if (cql->options.is_strict && prepared->statement->objection != NULL) {
        cql_error_format(call->error, CQL_SYNTAX_ERROR, "%s", prepared->statement->objection);
        return CQL_OUTCOME_FAILED;
    }

    statement_append_prepared(prepared->statement, (struct bytes){prepared->id, STATEMENT_ID_BYTES},
                              call->request->version, call->out);
    return CQL_OUTCOME_ANSWERED;
}

/* The caller owns one reference to the result. NULL on failure. */
static struct statement *find_batched(struct cql *cql, const struct cql_call *call, size_t index,
                                      const struct batch *batch, size_t *compiled_bytes) {
    const struct batch_statement *sent = &call->request->statements[index];
    if (index > 0 && sent->is_prepared == sent[-1].is_prepared &&
        bytes_equal(sent->text_or_id, sent[-1].text_or_id)) {
        return statement_retain(batch->entries[index - 1].statement);
    }
    if (sent->is_prepared) {
        const struct prepared *prepared =
            prepared_cache_find(&cql->prepared, sent->text_or_id, call->error);
        return prepared == NULL ? NULL : statement_retain(prepared->statement);
    }
    if (*compiled_bytes > EXECUTION_MAX_BYTES) {
        cql_error_format(call->error, CQL_INVALID,
                         "Batch too large: prepare its statements, or send fewer at a time");
        return NULL;
    }

    struct statement *statement = compile(cql, call, sent->text_or_id);
    *compiled_bytes += statement == NULL ? 0 : statement->arena.total_bytes;
    return statement;
}

/* The batch's count is that of the statements it holds, also after a failure. */
static bool gather_batch(struct cql *cql, const struct cql_call *call, struct execution *execution,
                         struct batch *batch) {
    size_t compiled_bytes = 0;
    for (size_t index = 0; index < call->request->statement_count; index++) {
        struct statement *statement = find_batched(cql, call, index, batch, &compiled_bytes);
        if (statement == NULL) {
            return false;
        }

        assert(statement->schema == cql->catalog.schema);
        struct batch_entry *entry = &batch->entries[batch->count++];
        entry->statement = statement;
        if (!bind_values(cql, execution, statement, &call->request->statements[index].values,
                         OPCODE_BATCH)) {
            return false;
        }
        if (statement->kind != STATEMENT_WRITE) {
            return cql_invalid(call->error,
                               "Invalid statement in batch: only UPDATE, INSERT and DELETE "
                               "statements are allowed.");
        }

        entry->plan = statement->batch.entries->plan;
        entry->values = execution->values;
    }
    return batch_check(batch, call->error);
}

static enum cql_outcome answer_batch(struct cql *cql, struct cql_call *call,
                                     struct execution *execution) {
    if (!check_role(call, STATEMENT_BATCH)) {
        return CQL_OUTCOME_FAILED;
    }
    if (!call->may_write) {
        return CQL_OUTCOME_NO_ROOM;
    }

    struct batch batch = {.entries = execution_allocate(execution, call->request->statement_count,
                                                        sizeof(*batch.entries)),
                          .type = call->request->batch_type};
    enum cql_outcome outcome =
        batch.entries != NULL && gather_batch(cql, call, execution, &batch)
            ? run_or_watch(cql, call, execution, (struct bound_request){.batch = &batch})
            : CQL_OUTCOME_FAILED;
    for (size_t index = 0; index < batch.count; index++) {
        statement_release(batch.entries[index].statement);
    }
    return label(call, bytes_of_text("a batch"), outcome);
}

static enum cql_outcome answer(struct cql *cql, struct cql_call *call) {
    enum opcode opcode = call->request->opcode;
    if (opcode == OPCODE_PREPARE) {
        return answer_prepare(cql, call);
    }

    struct execution execution = execution_of(cql->workspace, &cql->ticker,
                                              &call->request->parameters, call->wall_microseconds);
    execution.error = call->error;
    execution.warnings = call->warnings;
    execution.is_strict = cql->options.is_strict;
    const struct query_parameters *parameters = execution.parameters;
    if (parameters->has_page_size && parameters->page_size == 0 && opcode != OPCODE_BATCH &&
        !tolerate(cql, &execution, CQL_PROTOCOL_ERROR, "The page size cannot be 0: leave it out")) {
        return CQL_OUTCOME_FAILED;
    }

    enum cql_outcome outcome = opcode == OPCODE_EXECUTE ? answer_execute(cql, call, &execution)
                               : opcode == OPCODE_QUERY ? answer_query(cql, call, &execution)
                                                        : answer_batch(cql, call, &execution);
    workspace_reset(cql->workspace);
    return outcome;
}

static bool is_select(struct cql *cql, const struct request *request) {
    if (request->opcode == OPCODE_EXECUTE) {
        struct cql_error ignored;
        const struct prepared *prepared =
            prepared_cache_find(&cql->prepared, request->id, &ignored);
        return prepared != NULL && prepared->statement->kind == STATEMENT_SELECT;
    }

    struct bytes text = request->opcode == OPCODE_QUERY ? request->text : (struct bytes){0};
    return text.length > 0 && token_is(lexer_next(&text), "select");
}

enum cql_outcome cql_run(struct cql *cql, struct cql_call *call) {
    ASSERT_OWNED(cql->owner);
    if (call->request->body_bytes > LONG_READ_SMALL_REQUEST_BYTES && cql_is_crowded(cql) &&
        is_select(cql, call->request)) {
        return CQL_OUTCOME_CROWDED;
    }

    call->session->request_count++;
    cql->objection = NULL;
    catalog_note_progress(&cql->catalog);
    cql->is_spared = !catalog_has_unstored_change(&cql->catalog);

    size_t answer_offset = call->out->length;
    enum cql_outcome outcome = call->request->body_bytes > WRITE_MEMORY_SMALL_REQUEST_BYTES
                                   ? write_memory_claim_for_request(cql, call)
                                   : CQL_OUTCOME_ANSWERED;
    if (outcome == CQL_OUTCOME_ANSWERED) {
        outcome = answer(cql, call);
    }

    write_memory_return(cql, &cql->claimed_bytes);
    return cql->is_spared ? outcome : unstored_schema_hold(cql, call, outcome, answer_offset);
}
