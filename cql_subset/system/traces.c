/*
 * The rows of system_traces. A trace has one step, which ends when the loop thread has answered the
 * request or handed it on. The wait for the disk or for a reader thread comes after it.
 */
#include "cql_subset/system/rows.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    KEPT_TRACE_COUNT = 128,
    KEPT_TEXT_BYTES = 512,
};

struct trace {
    uint8_t id[UUID_BYTES];
    int64_t started_milliseconds;
    int64_t duration_microseconds;
    struct cql_address client;
    struct cql_address server;
    enum opcode opcode;
    enum consistency consistency;
    char text[KEPT_TEXT_BYTES];
};

/* A ring, made at the first trace. */
struct traces {
    size_t count;
    struct trace ring[KEPT_TRACE_COUNT];
};

/* Cuts between characters, so that the copy is UTF-8 too. */
static void copy_text(struct trace *trace, struct bytes text) {
    size_t length = MIN(text.length, sizeof(trace->text) - 1);
    while (length > 0 && length < text.length && (text.data[length] & 0xC0) == 0x80) {
        length--;
    }
    bytes_copy_to((uint8_t *)trace->text, (struct bytes){text.data, length});
}

void system_tables_trace(struct system_tables *system, const struct cql_session *session,
                         const struct request *request, int64_t start_microseconds,
                         struct bytes text, uint8_t id_out[UUID_BYTES]) {
    int64_t now_microseconds = system->clock->wall_microseconds(system->clock);
    catalog_time_uuid(id_out, now_microseconds);
    if (system->traces == NULL) {
        system->traces = calloc(1, sizeof(*system->traces));
    }
    if (system->traces == NULL) {
        return; /* The client finds no trace, as it would for one that has left the ring. */
    }

    /* cqlsh takes a duration of zero for a trace that is still open. */
    int64_t duration_microseconds = MAX(now_microseconds - start_microseconds, 1);
    struct trace *trace = &system->traces->ring[system->traces->count++ % KEPT_TRACE_COUNT];
    *trace = (struct trace){.started_milliseconds = start_microseconds / 1000,
                            .duration_microseconds = MIN(duration_microseconds, INT32_MAX),
                            .client = session->client,
                            .server = session->server,
                            .opcode = request->opcode};
    memcpy(trace->id, id_out, UUID_BYTES);
    if (trace->opcode != OPCODE_PREPARE) {
        trace->consistency = request->parameters.consistency;
    }
    copy_text(trace, text);
}

static const char *request_name(enum opcode opcode) {
    switch (opcode) {
    case OPCODE_QUERY:
        return "Execute CQL3 query";
    case OPCODE_PREPARE:
        return "Preparing CQL3 query";
    case OPCODE_EXECUTE:
        return "Execute CQL3 prepared query";
    default:
        return "Execute batch of CQL3 queries";
    }
}

static void set_session(struct system_rows *rows, const struct trace *trace) {
    const char *const parameters[] = {"consistency_level", consistency_name(trace->consistency),
                                      "query", trace->text};
    size_t first = trace->opcode == OPCODE_PREPARE ? 2 : 0;
    size_t end = trace->text[0] == 0 ? 2 : 4;
    system_rows_set_texts(rows, "parameters", parameters + first, end - first);

    system_rows_set(rows, "client", system_address(&trace->client));
    system_rows_set_text(rows, "command", "QUERY");
    system_rows_set(rows, "coordinator", system_address(&trace->server));
    system_rows_set_number(rows, "coordinator_port", trace->server.port);
    system_rows_set_text(rows, "request", request_name(trace->opcode));
    system_rows_set_number(rows, "started_at", trace->started_milliseconds);
    system_rows_set_number(rows, "duration", trace->duration_microseconds);
}

static void set_event(struct system_rows *rows, const struct trace *trace) {
    system_rows_set_uuid(rows, "event_id", trace->id);
    system_rows_set_text(rows, "activity", "Answered or handed on; later waits are not timed");
    system_rows_set(rows, "source", system_address(&trace->server));
    system_rows_set_number(rows, "source_elapsed", trace->duration_microseconds);
    system_rows_set_number(rows, "source_port", trace->server.port);
    system_rows_set_text(rows, "thread", "loop");
}

void system_traces_fill(struct system_rows *rows) {
    const struct traces *traces = rows->system->traces;
    for (size_t index = 0; traces != NULL && index < MIN(traces->count, KEPT_TRACE_COUNT);
         index++) {
        system_rows_set_uuid(rows, "session_id", traces->ring[index].id);
        if (strcmp(rows->table->name, "sessions") == 0) {
            set_session(rows, &traces->ring[index]);
        } else {
            set_event(rows, &traces->ring[index]);
        }
        system_rows_end(rows);
    }
}
