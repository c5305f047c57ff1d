/* One server of a cluster: its address, and a connection that is made again after a failure. */
#ifndef CLIENT_NODE_H
#define CLIENT_NODE_H

#include "client/client.h"

enum {
    NODE_HOST_BYTES = 256
};

struct node {
    char host[NODE_HOST_BYTES];
    int64_t port;
    struct client *client; /* NULL until it is needed, and while the node is down. */

    int failure_count; /* In a row. */
    int64_t next_attempt_milliseconds;
    struct error failure; /* The last one, if `failure_count` is not 0. */

    size_t open_requests;
    int64_t silent_milliseconds; /* Spent waiting for it since its last reply. */
};

/* On the steady clock. */
int64_t node_now_milliseconds(void);

/* Takes HOST, HOST:PORT, an IPv6 address or [ADDRESS]:PORT. */
enum status node_parse(struct bytes text, int64_t default_port, struct node *node_out,
                       struct error *error);

/* Connects unless it is connected. `settings` gives all but the host and the port. */
enum status node_connect(struct node *node, struct endpoint settings, struct error *error);

/* Closes the connection, and leaves the node alone for longer with each failure in a row. */
void node_mark_down(struct node *node, const struct error *reason);

/*
 * Runs a query that this very node must answer, while no other request is open on it. A refusal is
 * STATUS_INVALID, and any other failure marks the node down. The response lasts until its next use.
 */
enum status node_query(struct node *node, const char *text, struct response *response,
                       struct error *error);

#endif
