#include "server/http.h"

#include "base/log.h"
#include "server/metrics.h"

#include <microhttpd.h>
#include <stdlib.h>

enum {
    IDLE_SECONDS = 10,
    MOST_RUNS_PER_TURN = 16,
};

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"

struct http {
    struct server *server;
    struct listening_socket socket;
    struct MHD_Daemon *daemon;
    struct watch watch; /* Of the daemon's own epoll descriptor. */
};

/* Returns the HTTP status. */
static unsigned write_page(const struct server *server, const char *method, const char *path,
                           struct buffer *body) {
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        buffer_append_format(body, "Only GET and HEAD are served.\n");
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    if (strcmp(path, "/metrics") == 0) {
        metrics_append(server, body);
        return MHD_HTTP_OK;
    }
    if (strcmp(path, "/health") == 0) {
        const char *trouble = server->is_ready ? engine_usage(server->engine).trouble : "starting";
        buffer_append_format(body, "%s\n", trouble == NULL ? "ok" : trouble);
        return trouble == NULL ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
    }

    buffer_append_format(body, "stationdb serves /metrics and /health here.\n");
    return MHD_HTTP_NOT_FOUND;
}

/* NOLINTBEGIN(readability-non-const-parameter): the library fixes the signature. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_bytes, void **request_context) {
    /* NOLINTEND(readability-non-const-parameter) */
    (void)version, (void)upload, (void)upload_bytes, (void)request_context;
    struct buffer body = {0};
    unsigned code = write_page(context, method, path, &body);
    struct MHD_Response *response =
        body.failed
            ? NULL
            : MHD_create_response_from_buffer(body.length, body.data, MHD_RESPMEM_MUST_COPY);
    buffer_free(&body);
    if (response == NULL) {
        return MHD_NO;
    }

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            strcmp(path, "/metrics") == 0 ? PROMETHEUS_TEXT : PLAIN_TEXT);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

/* A run may leave work that no event will announce. What a flood leaves over waits for the tick. */
static void run_daemon(struct http *http) {
    MHD_UNSIGNED_LONG_LONG wait_milliseconds = 0;
    for (int run = 0; run < MOST_RUNS_PER_TURN && wait_milliseconds == 0; run++) {
        MHD_run(http->daemon);
        if (MHD_get_timeout(http->daemon, &wait_milliseconds) == MHD_NO) {
            return;
        }
    }
}

static void on_ready(struct watch *watch, unsigned events) {
    (void)events;
    run_daemon(CONTAINER_OF(watch, struct http, watch));
}

static enum status start_daemon(struct http *http, struct error *error) {
    http->daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, http->server,
                         MHD_OPTION_LISTEN_SOCKET, http->socket.socket, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)http->server->descriptors.http_connection_count,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (http->daemon == NULL) {
        return error_set(error, STATUS_IO_ERROR, "libmicrohttpd would not start");
    }

    int descriptor = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    http->watch = (struct watch){descriptor, on_ready, 0};
    return loop_watch(http->server->loop, &http->watch, WATCH_READ) ? STATUS_OK
                                                                    : error_no_memory(error);
}

enum status http_open(struct server *server, const char *host, uint16_t port,
                      struct http **http_out, struct error *error) {
    struct http *http = calloc(1, sizeof(*http));
    if (http == NULL) {
        return error_no_memory(error);
    }

    union socket_address address;
    enum status status = socket_resolve(host, port, &address, error);
    if (status == STATUS_OK) {
        status = socket_listen(&address, &http->socket, error);
    }
    if (status != STATUS_OK) {
        free(http);
        return error_wrap(error, status, "opening the HTTP port");
    }

    http->server = server;
    status = start_daemon(http, error);
    if (status != STATUS_OK) {
        http_close(http);
        return status;
    }

    char text[SOCKET_ADDRESS_TEXT_BYTES];
    socket_address_format(&address, text);
    log_info("metrics and health are at http://%s/metrics and /health", text);
    *http_out = http;
    return STATUS_OK;
}

void http_tick(struct http *http) {
    if (http != NULL) {
        run_daemon(http);
    }
}

void http_close(struct http *http) {
    if (http == NULL) {
        return;
    }

    if (http->daemon != NULL) {
        loop_watch(http->server->loop, &http->watch, 0);
        MHD_quiesce_daemon(http->daemon); /* Hands the socket back. */
        MHD_stop_daemon(http->daemon);
    }
    socket_stop_listening(http->socket);
    free(http);
}
