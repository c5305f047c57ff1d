#include "tools/ocpp/web.h"

#include "tools/common/text.h"
#include "tools/ocpp/api.h"
#include "tools/ocpp/assets.h"
#include "tools/ocpp/store_pool.h"
#include "tools/ocpp/web_guard.h"

#include <microhttpd.h>
#include <stdlib.h>

enum {
    CONNECTION_LIMIT = 128,
    IDLE_SECONDS = 30,
    MOST_BODY_BYTES = 8 << 20,
};

struct web {
    const char *token;
    struct store_pool *stores;
    struct listening_socket socket;
    struct MHD_Daemon *daemon;
};

struct route {
    const char *method;
    const char *path;
    api_call *call;
};

static const struct route routes[] = {
    {"GET", "/api/history", api_history},
    {"GET", "/api/lookup", api_lookup},
    {"GET", "/api/stations", api_stations},
    {"POST", "/api/frames", api_frames},
};

/* A request that has passed the checks of its headers. */
struct exchange {
    const struct route *route;
    struct buffer body;
    bool is_too_large;
};

static const char too_large[] = "the body is larger than 8 MiB; send it in parts";

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned code,
                               const char *content_type, const char *text) {
    static const char *const headers[][2] = {
        {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; "
                                    "connect-src 'self'; img-src data:; frame-ancestors 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-store"},
    };
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (response == NULL) {
        return MHD_NO;
    }

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    for (size_t i = 0; i < ARRAY_LENGTH(headers); i++) {
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    }
    if (code == MHD_HTTP_UNAUTHORIZED) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    }

    enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

/* Frees the answer. */
static enum MHD_Result respond_json(struct MHD_Connection *connection, unsigned code,
                                    json_t *answer) {
    char *text = json_dumps(answer, JSON_COMPACT | JSON_ENSURE_ASCII);
    enum MHD_Result result =
        text == NULL ? MHD_NO : respond(connection, code, "application/json", text);
    free(text);
    json_decref(answer);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned code,
                              const char *reason) {
    return respond_json(connection, code, api_error(reason));
}

static const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Runs before any of the body is read. The page's own files hold no data and need no token. */
static enum MHD_Result begin(struct web *web, struct MHD_Connection *connection, const char *method,
                             const char *path, void **exchange_out) {
    method = strcmp(method, "HEAD") == 0 ? "GET" : method;
    const struct asset *asset = asset_find(path);
    if (asset != NULL && strcmp(method, "GET") == 0) {
        return respond(connection, MHD_HTTP_OK, asset->content_type, asset->text);
    }

    const char *reason = NULL;
    struct guarded_headers headers = {header(connection, "Authorization"),
                                      header(connection, "Host"), header(connection, "Origin")};
    unsigned refusal = web_guard_check(web->token, headers, &reason);
    if (refusal != 0) {
        return refuse(connection, refusal, reason);
    }

    const struct route *route = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(routes); i++) {
        route = strcmp(path, routes[i].path) == 0 ? &routes[i] : route;
    }
    if (route == NULL || strcmp(method, route->method) != 0) {
        return refuse(connection, route == NULL ? MHD_HTTP_NOT_FOUND : MHD_HTTP_METHOD_NOT_ALLOWED,
                      "the API is GET /api/history, /api/lookup and /api/stations, and POST "
                      "/api/frames");
    }

    const char *length = header(connection, "Content-Length");
    if (length != NULL && strtoull(length, NULL, 10) > MOST_BODY_BYTES) {
        return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, too_large);
    }

    struct exchange *exchange = calloc(1, sizeof(*exchange));
    if (exchange == NULL) {
        return MHD_NO;
    }
    exchange->route = route;
    *exchange_out = exchange;
    return MHD_YES;
}

struct parameters {
    struct api_request request;
    bool is_refused;
    struct error problem;
};

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value) {
    (void)kind;
    struct parameters *parameters = context;
    if (name[0] != '\0' && !api_set_parameter(&parameters->request, name, value)) {
        parameters->is_refused = true;
        error_format(&parameters->problem, "there is no parameter '%s'",
                     text_excerpt(bytes_of_text(name)).text);
    }
    return MHD_YES;
}

static enum MHD_Result complete(struct web *web, struct MHD_Connection *connection,
                                const struct exchange *exchange) {
    if (exchange->is_too_large || exchange->body.failed) {
        return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, too_large);
    }

    struct parameters parameters = {.request.body = buffer_bytes(&exchange->body)};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter, &parameters);
    if (parameters.is_refused) {
        return refuse(connection, MHD_HTTP_BAD_REQUEST, parameters.problem.message);
    }

    json_t *answer = NULL;
    struct history_store *store = store_pool_take(web->stores);
    unsigned code = exchange->route->call(store, &parameters.request, &answer);
    store_pool_give_back(web->stores, store);
    return respond_json(connection, code, answer);
}

/* The library calls it for the headers, for each piece of the body, and once more at the end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *piece_bytes, void **state) {
    (void)version;
    struct exchange *exchange = *state;
    if (exchange == NULL) {
        return begin(context, connection, method, path, state);
    }
    if (*piece_bytes == 0) {
        return complete(context, connection, exchange);
    }

    exchange->is_too_large |= exchange->body.length + *piece_bytes > MOST_BODY_BYTES;
    if (!exchange->is_too_large) {
        buffer_append(&exchange->body, piece, *piece_bytes);
    }
    *piece_bytes = 0;
    return MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode reason) {
    (void)context, (void)connection, (void)reason;
    struct exchange *exchange = *state;
    if (exchange != NULL) {
        buffer_free(&exchange->body);
        free(exchange);
        *state = NULL;
    }
}

static enum status start_daemon(struct web *web, struct error *error) {
    json_object_seed(0); /* Jansson wants that done before threads use it. */
    web->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        on_request, web, MHD_OPTION_LISTEN_SOCKET, web->socket.socket, MHD_OPTION_NOTIFY_COMPLETED,
        on_request_end, NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTION_LIMIT,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return web->daemon != NULL ? STATUS_OK
                               : error_set(error, STATUS_IO_ERROR, "libmicrohttpd would not start");
}

enum status web_start(struct web_options *options, struct web **web_out, struct error *error) {
    struct web *web = calloc(1, sizeof(*web));
    if (web == NULL) {
        return error_no_memory(error);
    }

    enum status status = socket_listen(&options->address, &web->socket, error);
    if (status != STATUS_OK) {
        free(web);
        return error_wrap(error, status, "opening the web port");
    }

    web->token = options->token;
    status = store_pool_open(&options->store, &web->stores, error);
    if (status == STATUS_OK) {
        status = start_daemon(web, error);
    }
    if (status != STATUS_OK) {
        web_stop(web);
        return status;
    }

    *web_out = web;
    return STATUS_OK;
}

void web_stop(struct web *web) {
    if (web == NULL) {
        return;
    }

    if (web->daemon != NULL) {
        MHD_quiesce_daemon(web->daemon); /* Hands the socket back. */
        MHD_stop_daemon(web->daemon);
    }
    socket_stop_listening(web->socket);
    store_pool_close(web->stores);
    free(web);
}
