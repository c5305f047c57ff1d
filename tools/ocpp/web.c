#include "tools/ocpp/web.h"

#include "base/log.h"
#include "client/node.h"
#include "tools/common/text.h"
#include "tools/ocpp/api.h"
#include "tools/ocpp/assets.h"
#include "tools/ocpp/store_pool.h"
#include "tools/ocpp/watchdog.h"
#include "tools/ocpp/web_guard.h"
#include "tools/ocpp/web_metrics.h"

#include <stdlib.h>

struct web {
    const char *token;
    struct listening_socket socket;
    struct store_pool *stores;
    struct watchdog *watchdog;
    struct http_server *server;
    struct web_metrics metrics;
};

struct route {
    const char *method;
    const char *path;
    api_call *call; /* NULL for the metrics. */
};

static const struct route routes[] = {
    {"GET", "/api/fleet", api_fleet},
    {"GET", "/api/transactions", api_transactions},
    {"GET", "/api/transaction", api_transaction},
    {"GET", "/api/history", api_history},
    {"GET", "/api/lookup", api_lookup},
    {"GET", "/api/stations", api_stations},
    {"POST", "/api/frames", api_frames},
    {"GET", "/metrics", NULL},
};

static const char no_route[] = "the API is GET /api/fleet, /api/transactions, /api/transaction, "
                               "/api/history, /api/lookup and /api/stations, and POST /api/frames";
static const char too_large[] = "the body is larger than 8 MiB; send it in parts";
static const char database_down[] = "the database does not answer";

static const struct route *find_route(const char *path) {
    for (size_t i = 0; i < ARRAY_LENGTH(routes); i++) {
        if (strcmp(path, routes[i].path) == 0) {
            return &routes[i];
        }
    }
    return NULL;
}

static void start_reply(struct web_reply *reply, enum web_code code, const char *content_type) {
    static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; "
                                 "connect-src 'self'; img-src data:; frame-ancestors 'none'";
    /* clang-format off */
    static const char *const headers[] = {
        "WWW-Authenticate", "Bearer",
        "Content-Security-Policy", policy,
        "X-Content-Type-Options", "nosniff",
        "Cache-Control", "no-store",
        NULL};
    /* clang-format on */
    reply->code = code;
    reply->content_type = content_type;
    reply->headers = code == WEB_UNAUTHORIZED ? headers : headers + 2;
}

/* Frees the answer. */
static void reply_with_json(struct web_reply *reply, enum web_code code,
                            struct history_answer *answer) {
    history_answer_dump(answer);
    start_reply(reply, code, "application/json");
    reply->body = answer->text;
    answer->text = (struct buffer){0};
    history_answer_free(answer);
}

static void refuse(struct web *web, struct web_reply *reply, enum web_code code,
                   const char *reason) {
    struct history_answer answer = {0};
    reply_with_json(reply, api_fail(code, reason, &answer), &answer);
    web_metrics_count_request(&web->metrics, code, 0);
}

/* The page's own files and the health check tell nothing of the history, and need no token. */
static bool reply_in_public(struct web *web, const char *path, struct web_reply *reply) {
    const struct asset *asset = asset_find(path);
    struct error ignored;
    if (asset != NULL) {
        start_reply(reply, WEB_OK, asset->content_type);
        buffer_append_bytes(&reply->body, bytes_of_text(asset->text));
    } else if (strcmp(path, "/health") == 0) {
        bool is_down = watchdog_is_down(web->watchdog, &ignored);
        start_reply(reply, is_down ? WEB_UNAVAILABLE : WEB_OK, "text/plain; charset=utf-8");
        buffer_append_format(&reply->body, "%s\n", is_down ? database_down : "ok");
    }
    return reply->code != 0;
}

static void on_headers(void *context, const struct web_request *request, struct web_reply *reply) {
    struct web *web = context;
    if (strcmp(request->method, "GET") == 0 && reply_in_public(web, request->path, reply)) {
        return;
    }

    const char *reason = NULL;
    struct guarded_headers headers = {web_request_header(request, "Authorization"),
                                      web_request_header(request, "Host"),
                                      web_request_header(request, "Origin")};
    enum web_code code = web_guard_check(web->token, headers, &reason);
    const struct route *route = find_route(request->path);
    if (code != WEB_OK) {
        refuse(web, reply, code, reason);
    } else if (route == NULL || strcmp(request->method, route->method) != 0) {
        refuse(web, reply, route == NULL ? WEB_NOT_FOUND : WEB_METHOD_NOT_ALLOWED, no_route);
    } else if (request->is_too_large) {
        refuse(web, reply, WEB_TOO_LARGE, too_large);
    }
}

static bool is_database_down(void *context, const struct error *trouble) {
    (void)trouble;
    struct error ignored;
    return watchdog_is_down(context, &ignored);
}

/* A reader would rather know at once, and gets NULL. A writer waits as long as the flags say. */
static struct history_store *take_store(struct web *web, bool is_reader) {
    if (is_reader && is_database_down(web->watchdog, NULL)) {
        return NULL;
    }

    struct history_store *store = store_pool_take(web->stores);
    cluster_watch(store->cluster, is_reader ? is_database_down : NULL, web->watchdog);
    return store;
}

static void reply_with_metrics(struct web *web, struct web_reply *reply) {
    struct fleet fleet = {0};
    struct error ignored;
    struct history_store *store = take_store(web, true);
    bool is_up =
        store != NULL && fleet_read(store, (struct bytes){0}, &fleet, &ignored) == STATUS_OK;
    if (store != NULL) {
        store_pool_give_back(web->stores, store);
    }

    start_reply(reply, WEB_OK, "text/plain; version=0.0.4; charset=utf-8");
    web_metrics_append(&web->metrics, is_up ? &fleet : NULL, &reply->body);
    fleet_free(&fleet);
}

static void reply_from_api(struct web *web, const struct route *route,
                           const struct api_request *request, struct web_reply *reply) {
    int64_t started = node_now_milliseconds();
    struct api_result result = {.answer.wants_json = true};
    struct history_store *store = take_store(web, strcmp(route->method, "GET") == 0);
    enum web_code code = store != NULL ? route->call(store, request, &result)
                                       : api_fail(WEB_UNAVAILABLE, database_down, &result.answer);
    if (store != NULL) {
        store_pool_give_back(web->stores, store);
    }

    struct error cause;
    if (code == WEB_UNAVAILABLE && watchdog_is_down(web->watchdog, &cause)) {
        error_prefix(&cause, "%s", database_down);
        api_fail(code, cause.message, &result.answer);
    }
    reply_with_json(reply, code, &result.answer);
    web_metrics_count_request(&web->metrics, code, node_now_milliseconds() - started);
    web_metrics_count_import(&web->metrics, result.imported);
}

struct parameters {
    struct api_request request;
    bool is_refused;
    struct error problem;
};

static void take_parameter(void *context, const char *name, const char *value) {
    struct parameters *parameters = context;
    if (name[0] != '\0' && !api_set_parameter(&parameters->request, name, value)) {
        parameters->is_refused = true;
        error_format(&parameters->problem, "there is no parameter '%s'",
                     text_excerpt(bytes_of_text(name)).text);
    }
}

static void on_request(void *context, const struct web_request *request, struct web_reply *reply) {
    struct web *web = context;
    const struct route *route = find_route(request->path);
    struct parameters parameters = {.request.body = request->body};
    web_request_visit_parameters(request, take_parameter, &parameters);

    assert(route != NULL);
    if (route->call == NULL) {
        reply_with_metrics(web, reply);
    } else if (request->is_too_large) {
        refuse(web, reply, WEB_TOO_LARGE, too_large);
    } else if (parameters.is_refused) {
        refuse(web, reply, WEB_BAD_REQUEST, parameters.problem.message);
    } else {
        reply_from_api(web, route, &parameters.request, reply);
    }
}

static void warn_of_old_tables(struct store_pool *stores) {
    struct history_store *store = store_pool_take(stores);
    if (!store->is_current) {
        log_warning("%s", store->upgrade_refusal.message);
    }
    store_pool_give_back(stores, store);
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

    json_object_seed(0); /* Jansson wants that done before threads use it. */
    web->token = options->token;
    status = store_pool_open(&options->store, &web->stores, error);
    if (status == STATUS_OK) {
        warn_of_old_tables(web->stores);
        status = watchdog_start(&options->store, &web->watchdog, error);
    }
    if (status == STATUS_OK) {
        struct web_handlers handlers = {on_headers, on_request, web};
        status = http_server_start(web->socket, handlers, &web->server, error);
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

    http_server_stop(web->server);
    socket_stop_listening(web->socket);
    watchdog_stop(web->watchdog);
    store_pool_close(web->stores);
    free(web);
}
