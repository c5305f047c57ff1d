#include "server/server.h"

#include "base/log.h"
#include "base/memory_filesystem.h"
#include "protocol/segment.h"
#include "server/delays.h"
#include "server/dispatch.h"
#include "server/http.h"
#include "server/input.h"
#include "server/listener.h"
#include "server/login.h"
#include "server/memory.h"
#include "server/output.h"
#include "server/statement.h"

#include <assert.h>
#include <stdlib.h>

enum {
    KEPT_SCRATCH_BYTES = 256 << 10,
    EPHEMERAL_LOG_SEGMENT_BYTES = 256 << 10, /* Small, since they and the reserve take memory. */
};

/* Serving */

static void on_tick(void *context) {
    struct server *server = context;
    if (!server->is_engine_stopping) {
        engine_tick(server->engine);
    }
    listener_tick(server);
    login_tick(server);
    memory_tick(server);
    monitor_tick(&server->monitor);
    http_tick(server->http);
    statement_free_scratch(server, KEPT_SCRATCH_BYTES);
}

static void on_stop_signal(void *context) {
    struct server *server = context;
    server->must_stop = true;
}

/* Takes each waiting connection once, so that a busy one cannot keep finished jobs waiting. */
static void serve_connections(struct server *server) {
    output_flush(server);
    server->monitor.batch_microseconds = monitor_now(&server->monitor);
    input_admit_writes(server);

    size_t waiting_count = server->queue_lengths[QUEUE_INPUT];
    size_t served_count = 0;
    do {
        served_count += input_serve_batch(server);
        engine_commit(server->engine);
        output_flush(server);
        memory_wake(server);
        server->monitor.batch_microseconds = monitor_now(&server->monitor);
    } while (served_count < waiting_count && server->queue_lengths[QUEUE_INPUT] > 0);
}

static bool has_work(const struct server *server) {
    return server->queue_lengths[QUEUE_INPUT] > 0 || server->queue_lengths[QUEUE_OUTPUT] > 0 ||
           (server->queue_lengths[QUEUE_ROOM] > 0 && engine_has_room(server->engine));
}

/* Stopping */

struct engine_stop {
    struct engine_request request;
    bool is_done;
    enum status status;
    struct error *error;
};

static void on_engine_stopped(struct engine_request *request, enum status status,
                              const struct error *error) {
    struct engine_stop *stop = CONTAINER_OF(request, struct engine_stop, request);
    stop->is_done = true;
    stop->status = status;
    if (status != STATUS_OK) {
        *stop->error = *error;
    }
}

/* Their reads would wait for as long as they leave earlier answers unread. */
static void drop_waiting_readers(struct server *server) {
    FOR_EACH_CONNECTION(connection, server) {
        if (connection->outlet.waiting.first != NULL) {
            connection_end(connection, PHASE_BROKEN);
        }
    }
}

/* Requests that have not begun are dropped: their clients see the connection close. */
static void finish_requests(struct server *server) {
    http_close(server->http);
    server->http = NULL;
    listener_close(server);
    delays_end(server);
    FOR_EACH_CONNECTION(connection, server) {
        connection->parked.length = 0;
        connection_end(connection, PHASE_DRAINING);
    }

    for (;;) {
        drop_waiting_readers(server);
        engine_commit(server->engine);
        output_flush(server);
        if (server->held_writes.length == 0 && (server->cql == NULL || !cql_is_busy(server->cql))) {
            return;
        }
        loop_turn(server->loop, true);
    }
}

static enum status stop_serving(struct server *server, struct error *error) {
    finish_requests(server);

    struct engine_stop stop = {.request.done = on_engine_stopped, .error = error};
    server->is_engine_stopping = true;
    engine_stop(server->engine, &stop.request);
    while (!stop.is_done) {
        loop_turn(server->loop, true);
        output_flush(server);
    }
    return stop.status;
}

enum status server_run(struct server *server, struct error *error) {
    server->is_ready = true;
    while (!server->must_stop) {
        serve_connections(server);
        loop_turn(server->loop, !has_work(server));
    }

    log_info("stopping");
    return stop_serving(server, error);
}

/* Opening and closing */

static enum status open_database(struct server *server, const struct server_options *options,
                                 struct error *error) {
    struct engine_options engine_options = {
        .filesystem = server->filesystem,
        .clock = server->clock,
        .believes_leaps = server->has_test_controls,
        .jobs = loop_jobs(server->loop),
        .budget = &server->budget,
        .disk_limit_bytes = options->disk_limit_bytes,
        .keep_dropped_seconds = options->keep_dropped_seconds,
        .on_commit = statement_on_commit,
        .context = server,
        .log_segment_bytes = server->is_ephemeral ? EPHEMERAL_LOG_SEGMENT_BYTES : 0,
    };
    enum status status = engine_open(&engine_options, &server->engine, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct cql_options cql_options = {
        .engine = server->engine,
        .jobs = loop_jobs(server->loop),
        .clock = server->clock,
        .budget = &server->budget,
        .io_backend = loop_backend_name(server->loop),
        .node = options->node,
        .is_strict = options->is_strict,
        .listener = {connection_visit_clients, server, server->listener.connection_limit,
                     server->logins != NULL, server->listener.tls != NULL},
        .read_timeout_microseconds = options->read_timeout_microseconds,
        .on_schema_change = dispatch_schema_change,
        .context = server,
        .test_clock = server->has_test_controls ? &server->test_clock : NULL,
    };
    return cql_open(&cql_options, &server->cql, error);
}

static enum status open_parts(struct server *server, const struct server_options *options,
                              struct error *error) {
    /* Pages of these that are never used are never resident. */
    server->receive_area = malloc(RECEIVE_AREA_BYTES);
    server->segment_area = malloc(SEGMENT_MAX_PAYLOAD_BYTES);
    if (server->receive_area == NULL || server->segment_area == NULL) {
        return error_no_memory(error);
    }

    struct loop_options loop_options = {options->backend, on_tick, on_stop_signal, server};
    descriptors_raise_limit();
    enum status status = loop_create(&loop_options, &server->loop, error);
    if (status == STATUS_OK) {
        status =
            descriptors_share_out(options, loop_jobs(server->loop), &server->descriptors, error);
    }
    if (status == STATUS_OK && options->access.users_path != NULL) {
        status = login_open(server, options->access.users_path, error);
    }
    if (status == STATUS_OK) {
        status = server->is_ephemeral
                     ? memory_filesystem_create(&server->filesystem, error)
                     : filesystem_open_folder(options->data_path, &server->filesystem, error);
    }
    if (status == STATUS_OK) {
        status = listener_open(server, options, error);
    }
    if (status == STATUS_OK) {
        status = open_database(server, options, error);
    }
    if (status == STATUS_OK && options->http_host != NULL) {
        status = http_open(server, options->http_host, options->http_port, &server->http, error);
    }
    return status;
}

enum status server_open(const struct server_options *options, struct server **server_out,
                        struct error *error) {
    struct server *server = calloc(1, sizeof(*server));
    if (server == NULL) {
        return error_no_memory(error);
    }

    server->is_ephemeral = options->data_path == NULL;
    server->has_test_controls = options->has_test_controls;
    movable_clock_start(&server->test_clock, clock_system());
    server->clock = server->has_test_controls ? &server->test_clock.face : clock_system();
    server->monitor = (struct monitor){.clock = clock_system(),
                                       .slow_microseconds = options->slow_query_microseconds,
                                       .keeps_durations = options->http_host != NULL};
    server->budget.limit_bytes = options->memory_bytes;
    server->memory.share_bytes = budget_share_bytes(&server->budget, BUDGET_CONNECTIONS);
    server->listener.watch.descriptor = -1;
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        TAILQ_INIT(&server->queues[queue]);
    }

    enum status status = open_parts(server, options, error);
    if (status != STATUS_OK) {
        server_close(server);
        return status;
    }

    log_info("serving %s with %s and a memory budget of %zu MiB",
             server->is_ephemeral ? "ephemeral data" : options->data_path,
             loop_backend_name(server->loop), options->memory_bytes >> 20);
    if (server->has_test_controls && !server->is_ephemeral) {
        log_warning("the test controls are on, so one statement can erase all of %s",
                    options->data_path);
    }
    *server_out = server;
    return STATUS_OK;
}

const union socket_address *server_address(const struct server *server) {
    return &server->listener.address;
}

void server_close(struct server *server) {
    if (server == NULL) {
        return;
    }

    struct error error;
    if (server->engine != NULL && !server->is_engine_stopping &&
        stop_serving(server, &error) != STATUS_OK) {
        log_error("%s", error.message);
    }

    listener_close(server);
    while (server->queue_lengths[QUEUE_ALL] > 0) {
        connection_destroy(connection_take_next(server, QUEUE_ALL));
    }

    cql_close(server->cql);
    assert(budget_used_bytes(&server->budget, BUDGET_CONNECTIONS) == 0);
    assert(server->memory.buffer_bytes == 0 && server->memory.unsent_bytes == 0 &&
           server->memory.reserved_bytes == 0);

    engine_close(server->engine);
    loop_destroy(server->loop);
    login_close(server);
    tls_context_free(server->listener.tls);
    if (server->is_ephemeral) {
        memory_filesystem_destroy(server->filesystem);
    } else {
        filesystem_close_folder(server->filesystem);
    }

    statement_free_scratch(server, 0);
    free(server->receive_area);
    free(server->segment_area);
    free(server);
}
