#include "bench/remote.h"

#include "base/clock.h"
#include "bench/statements.h"

#include <err.h>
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
    struct statements statements;
    struct operation operation;
    struct request request;
    bool has_write_to_check;
};

static struct run *run_of(struct traffic *traffic) {
    return CONTAINER_OF(traffic, struct run, traffic);
}

static const struct request *bind(struct run *run, const struct wire_value *values, size_t count,
                                  struct moment now) {
    size_t copy = workload_table_copy(&run->workload, &run->operation);
    run->request.id = statements_id(&run->statements, copy, &run->operation);
    run->request.parameters.values = (struct bound_values){.items = values, .count = count};
    run->request.parameters.timestamp =
        workload_next_timestamp(&run->workload, now.wall_microseconds);
    return &run->request;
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
    note->kind = run->operation.is_read ? RESULT_ROWS : RESULT_VOID;
    return bind(run, run->operation.values, run->operation.value_count, now);
}

static bool is_result(struct run *run, const struct response *response, enum result_kind kind) {
    if (response->opcode == OPCODE_RESULT && response->kind == kind) {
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
    if (!is_result(run, response, note->kind)) {
        return;
    }

    uint64_t latency = (uint64_t)(now.steady_microseconds - note->start_microseconds);
    if (note->kind == RESULT_ROWS) {
        histogram_add(&run->report->reads.latency_microseconds, latency);
        run->report->rows_read += response->row_count;
        run->report->paged_read_count += response->has_more_pages;
    } else {
        histogram_add(&run->report->writes.latency_microseconds, latency);
        workload_acknowledge(&run->workload, note->number);
    }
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
    return run->has_write_to_check ? now.steady_microseconds : TRAFFIC_OVER;
}

static const struct request *check_take(struct traffic *traffic, struct moment now,
                                        struct note *note) {
    struct run *run = run_of(traffic);
    const struct operation *write = &run->operation;
    const struct write_shape *shape = &run->workload.options.kind->dataset->writes[write->shape];
    run->has_write_to_check = false;

    note->number = 0;
    for (size_t i = 0; i < shape->cell_count; i++) {
        note->number = hash_value(note->number, write_cells(shape, write)[i]);
    }
    return bind(run, write_key(shape, write), write->value_count - shape->cell_count, now);
}

static void check_on_reply(struct traffic *traffic, struct moment now, const struct note *note,
                           struct response *response) {
    (void)now;
    struct run *run = run_of(traffic);
    if (!is_result(run, response, RESULT_ROWS)) {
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
    while (status != STATUS_OK && moment_now().steady_microseconds < deadline) {
        usleep(RETRY_MICROSECONDS);
        status = pipeline_connect(&run->options->pipeline, &run->pipeline, error);
    }
    return status;
}

static enum status check(struct run *run, struct error *error) {
    enum status status = statements_prepare(&run->statements, pipeline_client(run->pipeline),
                                            &run->workload.options, STATEMENTS_TO_CHECK, error);
    if (status == STATUS_OK) {
        status = workload_rewind(&run->workload, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    run->traffic = (struct traffic){check_next_due, check_take, check_on_reply};
    status = pipeline_run(run->pipeline, &run->traffic, error);
    run->report->has_verified = status == STATUS_OK;
    return status;
}

static enum status load_and_check(struct run *run, struct error *error) {
    run->traffic = (struct traffic){load_next_due, load_take, load_on_reply};
    report_start(run->report, moment_now().steady_microseconds);
    enum status status = pipeline_run(run->pipeline, &run->traffic, error);
    report_stop(run->report, moment_now().steady_microseconds);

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

enum status remote_run(const struct remote_options *options, struct workload_options workload,
                       struct report *report, struct error *error) {
    struct run run = {.options = options, .report = report};
    run.request = client_request(OPCODE_EXECUTE, (struct bytes){0});
    run.request.parameters.page_size = PAGE_ROWS;
    run.request.parameters.skip_metadata = true;
    run.request.parameters.has_timestamp = true;

    enum status status = pipeline_connect(&options->pipeline, &run.pipeline, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct client *client = pipeline_client(run.pipeline);
    status = statements_set_up_tables(client, &workload, error);
    if (status == STATUS_OK) {
        status = statements_prepare(&run.statements, client, &workload, STATEMENTS_TO_LOAD, error);
    }
    if (status == STATUS_OK) {
        status = workload_start(&run.workload, &workload, error);
    }
    if (status == STATUS_OK) {
        status = load_and_check(&run, error);
    }

    workload_free(&run.workload);
    statements_free(&run.statements);
    pipeline_close(run.pipeline);
    return status;
}
