#include "bench/remote.h"

#include "base/clock.h"

#include <err.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    PAGE_ROWS = 5000, /* As drivers ask. */
    RETURN_SECONDS = 60,
    RETRY_MICROSECONDS = 100000,
};

struct run {
    struct traffic traffic;
    const struct remote_options *options;
    struct report *report;
    struct workload workload;
    struct pipeline *pipeline;
    struct statements *statements;
    struct operation operation;
    struct request request;
    struct request batch;
    struct batch_statement *batch_rows;
    struct arena batch_arena;
    bool has_write_to_check;
    struct wire_value key[OPERATION_MAX_VALUES];
};

static struct run *run_of(struct traffic *traffic) {
    return CONTAINER_OF(traffic, struct run, traffic);
}

static size_t statement_index(const struct run *run) {
    return workload_table_copy(&run->workload, &run->operation) * run->statements->count_per_copy +
           run->operation.shape;
}

static const struct request *bind(struct run *run, const struct wire_value *values, size_t count,
                                  struct moment now) {
    run->request.id = run->statements->items[statement_index(run)].id;
    run->request.parameters.values = (struct bound_values){.items = values, .count = count};
    run->request.parameters.timestamp =
        workload_next_timestamp(&run->workload, now.wall_microseconds);
    return &run->request;
}

/* The generator keeps its values only until its next call. Without memory there are none. */
static struct bound_values copy_values(struct run *run) {
    const struct operation *write = &run->operation;
    struct wire_value *values =
        arena_allocate(&run->batch_arena, write->value_count * sizeof(*values) + 1);
    bool is_whole = values != NULL;
    for (size_t i = 0; i < write->value_count && is_whole; i++) {
        values[i] =
            (struct wire_value){arena_copy(&run->batch_arena, wire_value_bytes(write->values[i])),
                                write->values[i].length};
        is_whole = values[i].data != NULL;
    }
    return (struct bound_values){.items = values, .count = is_whole ? write->value_count : 0};
}

static const struct request *bind_batch(struct run *run, struct moment now) {
    arena_reset(&run->batch_arena);
    for (size_t i = 0; i < run->batch.statement_count; i++) {
        if (i > 0) {
            workload_next_write(&run->workload, now.wall_microseconds, &run->operation);
        }
        run->batch_rows[i] = (struct batch_statement){
            true, run->statements->items[statement_index(run)].id, copy_values(run)};
    }
    run->batch.parameters.timestamp =
        workload_next_timestamp(&run->workload, now.wall_microseconds);
    return &run->batch;
}

/* The load */

static int64_t intended_time(const struct run *run, struct moment now) {
    if (run->options->rate == 0) {
        return now.steady_microseconds;
    }
    return run->report->start_microseconds +
           (int64_t)run->workload.operation_count * MICROSECONDS_PER_SECOND / run->options->rate;
}

static int64_t load_next_due(struct traffic *traffic, struct moment now) {
    struct run *run = run_of(traffic);
    report_advance(run->report, now.steady_microseconds);
    int64_t elapsed = now.steady_microseconds - run->report->start_microseconds;
    return workload_is_over(&run->workload, elapsed) ? TRAFFIC_OVER : intended_time(run, now);
}

static const struct request *load_take(struct traffic *traffic, struct moment now,
                                       struct note *note) {
    struct run *run = run_of(traffic);
    note->start_microseconds = intended_time(run, now);
    note->number = workload_next(&run->workload, now.wall_microseconds, &run->operation);
    note->is_read = run->operation.is_read;
    note->statement = statement_index(run);
    return !note->is_read && run->batch.statement_count > 1
               ? bind_batch(run, now)
               : bind(run, run->operation.values, run->operation.value_count, now);
}

/* A write with a condition is answered with rows. */
static bool is_result(struct run *run, const struct response *response, bool needs_rows) {
    if (response->opcode == OPCODE_RESULT &&
        (response->kind == RESULT_ROWS || (response->kind == RESULT_VOID && !needs_rows))) {
        return true;
    }

    struct error error;
    if (client_check_response(response, &error) == STATUS_OK) {
        error_format(&error, "the server sent the wrong kind of reply");
    }
    report_add_errors(run->report, 1, &error);
    return false;
}

static void load_on_reply(struct traffic *traffic, struct moment now, const struct note *note,
                          struct response *response) {
    struct run *run = run_of(traffic);
    report_advance(run->report, now.steady_microseconds);
    if (!is_result(run, response, note->is_read)) {
        return;
    }

    uint64_t latency = (uint64_t)(now.steady_microseconds - note->start_microseconds);
    if (run->report->statement_latencies != NULL) {
        histogram_add(&run->report->statement_latencies[note->statement], latency);
    }
    if (note->is_read) {
        histogram_add(&run->report->reads.latency_microseconds, latency);
        run->report->rows_read += response->row_count;
        run->report->paged_read_count += response->has_more_pages;
        return;
    }

    histogram_add(&run->report->writes.latency_microseconds, latency);
    for (size_t i = 0; i < run->batch.statement_count; i++) {
        workload_acknowledge(&run->workload, note->number + i);
    }
}

static struct bytes load_on_unprepared(struct traffic *traffic, const struct note *note) {
    struct run *run = run_of(traffic);
    run->report->prepared_again_count++;
    return run->statements->items[note->statement].text;
}

static uint64_t count_unsent(const struct run *run) {
    const struct workload_options *options = &run->workload.options;
    uint64_t due_count = (uint64_t)(options->seconds * run->options->rate);
    if (options->count > 0) {
        due_count = MIN(due_count, (uint64_t)options->count);
    }
    return due_count - MIN(due_count, run->workload.operation_count);
}

/* The check */

/* Unset and null hash alike, since one reads back as the other. */
static uint64_t hash_value(uint64_t hash, struct wire_value value) {
    struct bytes bytes = wire_value_bytes(value);
    return XXH3_64bits_withSeed(bytes.data, bytes.length, hash + (value.length < 0 ? 1 : 2));
}

static int64_t check_next_due(struct traffic *traffic, struct moment now) {
    struct run *run = run_of(traffic);
    if (!run->has_write_to_check) {
        run->has_write_to_check = workload_replay(&run->workload, &run->operation);
    }
    return run->has_write_to_check && !workload_is_interrupted(&run->workload)
               ? now.steady_microseconds
               : TRAFFIC_OVER;
}

static const struct request *check_take(struct traffic *traffic, struct moment now,
                                        struct note *note) {
    struct run *run = run_of(traffic);
    const struct wire_value *values = run->operation.values;
    run->has_write_to_check = false;
    note->statement = statement_index(run);
    const struct bench_statement *statement = &run->statements->items[note->statement];

    note->number = 0;
    for (size_t i = 0; i < statement->key_count; i++) {
        run->key[i] = values[statement->check_markers[i]];
    }
    for (size_t i = 0; i < statement->cell_count; i++) {
        note->number =
            hash_value(note->number, values[statement->check_markers[statement->key_count + i]]);
    }
    return bind(run, run->key, statement->key_count, now);
}

static struct bytes check_on_unprepared(struct traffic *traffic, const struct note *note) {
    return run_of(traffic)->statements->items[note->statement].check_text;
}

static void check_on_reply(struct traffic *traffic, struct moment now, const struct note *note,
                           struct response *response) {
    (void)now;
    struct run *run = run_of(traffic);
    if (!is_result(run, response, true)) {
        return;
    }

    uint64_t hash = 0;
    for (size_t i = 0; i < response->columns.count && !response->rest.failed; i++) {
        hash = hash_value(hash, wire_take_bytes(&response->rest));
    }
    if (response->row_count == 1 && hash == note->number) {
        run->report->verified_count++;
    } else {
        run->report->missing_count++;
    }
}

static enum status await_return(struct run *run, struct error *error) {
    warnx("%s; waiting up to %d seconds for the server, to check its writes", error->message,
          RETURN_SECONDS);
    pipeline_close(run->pipeline);
    run->pipeline = NULL;

    int64_t deadline = moment_now().steady_microseconds + RETURN_SECONDS * MICROSECONDS_PER_SECOND;
    enum status status = STATUS_IO_ERROR;
    while (status != STATUS_OK && !workload_is_interrupted(&run->workload) &&
           moment_now().steady_microseconds < deadline) {
        usleep(RETRY_MICROSECONDS);
        status = pipeline_connect(&run->options->pipeline, &run->pipeline, error);
    }
    return status;
}

static enum status check(struct run *run, struct error *error) {
    enum status status =
        statements_prepare(run->statements, pipeline_client(run->pipeline), true, error);
    if (status == STATUS_OK) {
        status = workload_rewind(&run->workload, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    run->traffic =
        (struct traffic){check_next_due, check_take, check_on_reply, check_on_unprepared};
    status = pipeline_run(run->pipeline, &run->traffic, error);
    run->report->has_verified = status == STATUS_OK && !workload_is_interrupted(&run->workload);
    return status;
}

static enum status load_and_check(struct run *run, struct error *error) {
    run->traffic = (struct traffic){load_next_due, load_take, load_on_reply, load_on_unprepared};
    report_start(run->report, moment_now().steady_microseconds);
    enum status status = pipeline_run(run->pipeline, &run->traffic, error);
    report_stop(run->report, moment_now().steady_microseconds);
    run->report->issued_write_count = run->workload.write_count;

    if (status == STATUS_OK) {
        run->report->unsent_count = count_unsent(run);
    } else {
        size_t count = pipeline_unanswered_count(run->pipeline);
        report_add_errors(run->report, count > 0 ? count : 1, error);
        if (!run->workload.options.verifies) {
            return error_set(error, status, "the run ended early");
        }
        status = await_return(run, error);
    }
    return status == STATUS_OK && run->workload.options.verifies ? check(run, error) : status;
}

static enum status start_requests(struct run *run, struct error *error) {
    const struct remote_options *options = run->options;
    run->request = client_request(OPCODE_EXECUTE, (struct bytes){0});
    run->request.parameters.consistency = options->consistency;
    run->request.parameters.has_timestamp = true;

    run->batch = run->request;
    run->batch.opcode = OPCODE_BATCH;
    run->batch.batch_type = options->batch_type;
    run->batch.statement_count = (size_t)MAX(options->batch_rows, 1);
    run->batch.statements = run->batch_rows =
        calloc(run->batch.statement_count, sizeof(*run->batch_rows));

    run->request.parameters.page_size = PAGE_ROWS;
    run->request.parameters.skip_metadata = true;
    return run->batch_rows == NULL ? error_no_memory(error) : STATUS_OK;
}

enum status remote_measure(const struct remote_options *options,
                           const struct workload_options *workload, struct statements *statements,
                           struct report *report, struct error *error) {
    struct run run = {.options = options, .report = report, .statements = statements};
    enum status status = start_requests(&run, error);
    if (status == STATUS_OK) {
        status = pipeline_connect(&options->pipeline, &run.pipeline, error);
    }
    if (status == STATUS_OK) {
        status = statements_prepare(statements, pipeline_client(run.pipeline), false, error);
    }
    if (status == STATUS_OK) {
        status = workload_start(&run.workload, workload, error);
    }
    if (status == STATUS_OK) {
        status = load_and_check(&run, error);
    }

    workload_free(&run.workload);
    pipeline_close(run.pipeline);
    arena_free(&run.batch_arena);
    free(run.batch_rows);
    return status;
}
