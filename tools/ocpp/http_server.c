#include "tools/ocpp/http_server.h"

#include <microhttpd.h>
#include <stdlib.h>

enum {
    CONNECTION_LIMIT = 128,
    IDLE_SECONDS = 30,
};

struct http_server {
    struct web_handlers handlers;
    struct MHD_Daemon *daemon;
};

/* The body of a request whose headers have passed. */
struct upload {
    struct buffer body;
    bool is_too_large;
};

struct parameter_visit {
    web_parameter_visitor *visit;
    void *context;
};

const char *web_request_header(const struct web_request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value) {
    (void)kind;
    const struct parameter_visit *visit = context;
    visit->visit(visit->context, name, value);
    return MHD_YES;
}

void web_request_visit_parameters(const struct web_request *request, web_parameter_visitor *visit,
                                  void *context) {
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, take_parameter,
                              &(struct parameter_visit){visit, context});
}

/* Frees the reply. */
static enum MHD_Result send_reply(struct MHD_Connection *connection, struct web_reply *reply) {
    struct MHD_Response *response =
        reply->body.failed ? NULL
                           : MHD_create_response_from_buffer(reply->body.length, reply->body.data,
                                                             MHD_RESPMEM_MUST_COPY);
    buffer_free(&reply->body);
    if (response == NULL) {
        return MHD_NO;
    }

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
    for (const char *const *header = reply->headers; *header != NULL; header += 2) {
        MHD_add_response_header(response, header[0], header[1]);
    }

    enum MHD_Result result = MHD_queue_response(connection, reply->code, response);
    MHD_destroy_response(response);
    return result;
}

/* The library calls it for the headers, for each piece of the body, and once more at the end. */
static enum MHD_Result on_event(void *context, struct MHD_Connection *connection, const char *path,
                                const char *method, const char *version, const char *piece,
                                size_t *piece_bytes, void **state) {
    (void)version;
    const struct web_handlers *handlers = context;
    struct upload *upload = *state;
    struct web_request request = {strcmp(method, "HEAD") == 0 ? "GET" : method, path,
                                  .connection = connection};
    struct web_reply reply = {0};

    if (upload == NULL) {
        const char *length = web_request_header(&request, "Content-Length");
        request.is_too_large = length != NULL && strtoull(length, NULL, 10) > WEB_MOST_BODY_BYTES;
        handlers->on_headers(handlers->context, &request, &reply);
        if (reply.code != 0) {
            return send_reply(connection, &reply);
        }
        *state = calloc(1, sizeof(*upload));
        return *state != NULL ? MHD_YES : MHD_NO;
    }

    if (*piece_bytes > 0) {
        upload->is_too_large |= upload->body.length + *piece_bytes > WEB_MOST_BODY_BYTES;
        buffer_append(&upload->body, piece, upload->is_too_large ? 0 : *piece_bytes);
        *piece_bytes = 0;
        return MHD_YES;
    }

    request.is_too_large = upload->is_too_large || upload->body.failed;
    request.body = request.is_too_large ? (struct bytes){0} : buffer_bytes(&upload->body);
    handlers->on_request(handlers->context, &request, &reply);
    return send_reply(connection, &reply);
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode reason) {
    (void)context, (void)connection, (void)reason;
    struct upload *upload = *state;
    if (upload != NULL) {
        buffer_free(&upload->body);
        free(upload);
        *state = NULL;
    }
}

enum status http_server_start(struct listening_socket socket, struct web_handlers handlers,
                              struct http_server **server_out, struct error *error) {
    struct http_server *server = calloc(1, sizeof(*server));
    if (server == NULL) {
        return error_no_memory(error);
    }

    server->handlers = handlers;
    server->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC,
                         0, NULL, NULL, on_event, &server->handlers, MHD_OPTION_LISTEN_SOCKET,
                         socket.socket, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTION_LIMIT,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (server->daemon == NULL) {
        free(server);
        return error_set(error, STATUS_IO_ERROR, "libmicrohttpd would not start");
    }

    *server_out = server;
    return STATUS_OK;
}

void http_server_stop(struct http_server *server) {
    if (server != NULL) {
        MHD_quiesce_daemon(server->daemon); /* Hands the socket back. */
        MHD_stop_daemon(server->daemon);
        free(server);
    }
}
