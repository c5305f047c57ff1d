#include "client/node.h"

#include "base/clock.h"

#include <bsd/stdlib.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

enum {
    FIRST_REST_MILLISECONDS = 1000,
    MOST_REST_DOUBLINGS = 6,
    QUERY_MILLISECONDS = 15000,
};

int64_t node_now_milliseconds(void) {
    struct clock *clock = clock_system();
    return clock->steady_microseconds(clock) / 1000;
}

enum status node_parse(struct bytes text, int64_t default_port, struct node *node_out,
                       struct error *error) {
    *node_out = (struct node){.port = default_port};
    char *host = node_out->host;
    snprintf(host, NODE_HOST_BYTES, "%.*s", (int)text.length, (const char *)text.data);

    char *colon = strrchr(host, ':');
    if (colon != NULL && (colon == strchr(host, ':') || colon[-1] == ']')) {
        node_out->port = strtonum(colon + 1, 1, UINT16_MAX, NULL);
        *colon = '\0';
    }

    size_t length = strlen(host);
    if (length >= 2 && host[0] == '[' && host[length - 1] == ']') {
        memmove(host, host + 1, length - 2);
        host[length - 2] = '\0';
    }
    if (host[0] == '\0' || node_out->port == 0 || text.length >= NODE_HOST_BYTES) {
        return error_set(error, STATUS_INVALID, "'%.*s' is neither HOST nor HOST:PORT",
                         (int)text.length, (const char *)text.data);
    }
    return STATUS_OK;
}

enum status node_connect(struct node *node, struct endpoint settings, struct error *error) {
    if (node->client != NULL) {
        return STATUS_OK;
    }

    settings.host = node->host;
    settings.port = node->port;
    enum status status = client_connect(settings, &node->client, error);
    if (status != STATUS_OK) {
        node_mark_down(node, error);
    }
    return status;
}

void node_mark_down(struct node *node, const struct error *reason) {
    client_close(node->client);
    node->client = NULL;
    node->failure = *reason;
    node->open_requests = 0;
    node->silent_milliseconds = 0;

    int doublings = node->failure_count++;
    doublings = doublings < MOST_REST_DOUBLINGS ? doublings : MOST_REST_DOUBLINGS;
    node->next_attempt_milliseconds =
        node_now_milliseconds() + ((int64_t)FIRST_REST_MILLISECONDS << doublings);
}

static enum status await_reply(struct node *node, struct response *response, struct error *error) {
    enum status status = client_send(node->client, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct pollfd wanted = {.fd = client_descriptor(node->client), .events = POLLIN};
    if (poll(&wanted, 1, QUERY_MILLISECONDS) == 0) {
        return error_set(error, STATUS_TIMEOUT, "%s:%" PRId64 " does not answer", node->host,
                         node->port);
    }

    int16_t stream = 0;
    status = client_receive(node->client, error);
    return status == STATUS_OK ? client_take_reply(node->client, &stream, response, error) : status;
}

enum status node_query(struct node *node, const char *text, struct response *response,
                       struct error *error) {
    struct request request = client_request(OPCODE_QUERY, bytes_of_text(text));
    request.parameters.consistency = CONSISTENCY_ONE;
    client_queue(node->client, 0, &request);

    enum status status = STATUS_WOULD_BLOCK;
    while (status == STATUS_WOULD_BLOCK) {
        status = await_reply(node, response, error);
    }
    if (status != STATUS_OK) {
        node_mark_down(node, error);
        return status;
    }
    return client_check_response(response, error);
}
