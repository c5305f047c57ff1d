/* HTTP, with a thread for each connection. Only http_server.c knows the library that speaks it. */
#ifndef TOOLS_OCPP_HTTP_SERVER_H
#define TOOLS_OCPP_HTTP_SERVER_H

#include "base/buffer.h"
#include "io/socket.h"

enum web_code {
    WEB_OK = 200,
    WEB_BAD_REQUEST = 400,
    WEB_UNAUTHORIZED = 401,
    WEB_FORBIDDEN = 403,
    WEB_NOT_FOUND = 404,
    WEB_METHOD_NOT_ALLOWED = 405,
    WEB_TOO_LARGE = 413,
    WEB_UNPROCESSABLE = 422,
    WEB_UNAVAILABLE = 503,
};

enum {
    WEB_MOST_BODY_BYTES = 8 << 20
};

/* It lasts for one call of a handler. */
struct web_request {
    const char *method; /* HEAD comes as GET. */
    const char *path;
    struct bytes body;
    bool is_too_large; /* The body, which is then left out. */
    void *connection;
};

/* NULL if the request lacks it. */
const char *web_request_header(const struct web_request *request, const char *name);

/* Visits the decoded parameters of the address. `value` may be NULL. */
typedef void web_parameter_visitor(void *context, const char *name, const char *value);
void web_request_visit_parameters(const struct web_request *request, web_parameter_visitor *visit,
                                  void *context);

/* A handler gets zeros. A body that has failed closes the connection. */
struct web_reply {
    enum web_code code;
    const char *content_type;
    const char *const *headers; /* Names and values in turn, and then NULL. */
    struct buffer body;
};

struct web_handlers {
    /* Runs before the body is read. If it sets a code, that reply ends the request. */
    void (*on_headers)(void *context, const struct web_request *request, struct web_reply *reply);
    void (*on_request)(void *context, const struct web_request *request, struct web_reply *reply);
    void *context;
};

struct http_server;

/* The caller owns *server_out. The socket outlives it. */
enum status http_server_start(struct listening_socket socket, struct web_handlers handlers,
                              struct http_server **server_out, struct error *error);

/* Accepts NULL. Waits for the requests that are running. */
void http_server_stop(struct http_server *server);

#endif
