/* Sends requests without waiting, as connections do, and hands each reply to its check. */
#include "tests/support/faults.h"
#include "tests/support/rivals_state.h"
#include "types/value.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TEXT_BYTES = 512,
    ENDLESS_STEP_COUNT = 20000,
};

static void decode(struct bytes body, struct rival_reply *reply) {
    struct frame_header header = {PROTOCOL_V4 | FRAME_RESPONSE_BIT, 0, 0, OPCODE_RESULT, 0};
    struct response response;
    bool is_well_formed = response_decode(header, body, &response);
    assert(is_well_formed);

    reply->kind = response.kind;
    reply->row_count = response.row_count;
    for (size_t index = 0; index < RIVAL_VALUE_COUNT; index++) {
        bool is_there = response.row_count > 0 && index < response.columns.count;
        struct wire_value value = is_there ? wire_take_bytes(&response.rest) : VALUE_NULL;
        reply->values[index] = value.length < 0 ? RIVAL_NULL
                               : value.length <= (int32_t)sizeof(int64_t)
                                   ? value_to_integer(wire_value_bytes(value))
                                   : (int64_t)XXH3_64bits(value.data, (size_t)value.length);
    }
}

/* `error` is NULL on success, and an empty body is Void. */
static void finish(struct rival_request *request, const struct cql_error *error,
                   struct bytes body) {
    ALLOCATIONS_MAY_FAIL(false);
    struct rivals *rivals = request->rivals;
    bool is_refusal =
        error != NULL && (error->code == CQL_INVALID || error->code == CQL_ALREADY_EXISTS);
    struct rival_reply reply = {.is_known =
                                    rivals_have_power(rivals) && (error == NULL || is_refusal),
                                .failed = error != NULL,
                                .kind = RESULT_VOID};
    if (rivals_have_power(rivals) && !reply.is_known && !rivals->may_fail &&
        faults.count == rivals->fault_count) {
        fprintf(stderr, "a sound server answered: %s\n", error->error.message);
        abort();
    }

    if (error != NULL && getenv("SIMULATION_LOG") != NULL) {
        fprintf(stderr, "  an error: %s\n", error->error.message);
    }
    if (error == NULL && body.length > 0) {
        decode(body, &reply);
    }
    if (reply.is_known && request->check != NULL) {
        request->check(rivals, request, &reply);
    }
    rivals->open_count--;
    rivals->asked = request == rivals->asked ? NULL : rivals->asked;
    free(request);
}

static void take_later(struct cql_later *later) {
    struct cql_error no_memory;
    (void)cql_no_memory(&no_memory);
    finish(later->context,
           later->failed        ? &later->error
           : later->body.failed ? &no_memory
                                : NULL,
           buffer_bytes(&later->body));
}

void rivals_on_commit(void *context, uint64_t ticket, enum status status,
                      const struct error *error) {
    struct rivals *rivals = context;
    struct cql_error failure;
    if (status != STATUS_OK) {
        cql_describe_write_failure(&failure, status, error);
    }

    struct rival_request *request;
    while ((request = STAILQ_FIRST(&rivals->committing)) != NULL && request->ticket <= ticket) {
        STAILQ_REMOVE_HEAD(&rivals->committing, link);
        finish(request, status == STATUS_OK ? NULL : &failure, (struct bytes){0});
    }
    cql_on_commit(rivals->database.cql, ticket, status, error);
}

static enum cql_outcome run(struct cql *cql, struct cql_call *call) {
    ALLOCATIONS_MAY_FAIL(true);
    enum cql_outcome outcome = cql_run(cql, call);
    if (outcome == CQL_OUTCOME_ANSWERED && call->out->failed) {
        (void)cql_no_memory(call->error);
        return CQL_OUTCOME_FAILED;
    }
    return outcome;
}

static void send_text(struct rival_request *request, const char *format, va_list arguments) {
    char text[TEXT_BYTES];
    (void)vsnprintf(text, sizeof(text), format, arguments);
    if (getenv("SIMULATION_LOG") != NULL) {
        fprintf(stderr, "%s\n", text);
    }

    struct database *database = &request->rivals->database;
    struct request query = database_query(bytes_of_text(text));
    query.opcode = request->only_prepares ? OPCODE_PREPARE : OPCODE_QUERY;
    struct cql_session session = database->session;
    struct warnings warnings = {0};
    struct cql_call call = database_call(database, &query, &warnings);
    call.session = &session;

    request->rivals->open_count++;
    enum cql_outcome outcome = run(database->cql, &call);
    buffer_free(&warnings.strings);
    if (outcome == CQL_OUTCOME_LATER) {
        call.later->done = take_later;
        call.later->context = request;
    } else if (outcome == CQL_OUTCOME_COMMITTING) {
        request->ticket = call.ticket;
        STAILQ_INSERT_TAIL(&request->rivals->committing, request, link);
    } else {
        finish(request, outcome == CQL_OUTCOME_FAILED ? call.error : NULL, buffer_bytes(call.out));
    }
}

static struct rival_request *copy_request(struct rivals *rivals, struct rival_request request) {
    struct rival_request *copy = malloc(sizeof(*copy));
    assert(copy != NULL);
    *copy = request;
    copy->rivals = rivals;
    return copy;
}

void rivals_send(struct rivals *rivals, struct rival_request request, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    send_text(copy_request(rivals, request), format, arguments);
    va_end(arguments);
}

bool rivals_step(struct rivals *rivals) {
    ALLOCATIONS_MAY_FAIL(true);
    engine_commit(rivals->database.simulation.engine);
    return simulation_step(&rivals->database.simulation);
}

/* What failed is tried again at a tick, so one passes whenever there is nothing else to do. */
static void step_or_tick(struct rivals *rivals, int step_count) {
    assert(step_count < ENDLESS_STEP_COUNT);
    if (!rivals_step(rivals)) {
        simulation_pass_time(&rivals->database.simulation, 0);
    }
}

static void keep_reply(struct rivals *rivals, const struct rival_request *request,
                       const struct rival_reply *reply) {
    (void)request;
    rivals->last_reply = *reply;
}

struct rival_reply rivals_ask(struct rivals *rivals, const char *format, ...) {
    rivals->last_reply = (struct rival_reply){0};
    rivals->asked = copy_request(rivals, (struct rival_request){.check = keep_reply});

    va_list arguments;
    va_start(arguments, format);
    send_text(rivals->asked, format, arguments);
    va_end(arguments);

    for (int count = 0; rivals->asked != NULL; count++) {
        step_or_tick(rivals, count);
    }
    return rivals->last_reply;
}

void rivals_settle(struct rivals *rivals) {
    for (int count = 0; rivals->open_count > 0 || cql_is_busy(rivals->database.cql); count++) {
        step_or_tick(rivals, count);
    }
}
