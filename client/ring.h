/*
 * The nodes of a cluster and the tokens that they own.
 *
 * It holds the nodes that the user named, and those of the first answering node's data center.
 * Within one data center, the owner of a token has a replica under NetworkTopologyStrategy and the
 * nodes after it usually do, so routing needs no keyspace's settings. Any node can serve any
 * request: a wrong guess costs one hop.
 */
#ifndef CLIENT_RING_H
#define CLIENT_RING_H

#include "client/node.h"

enum {
    RING_MAX_NODES = 1024
};

/* All zeros but `settings` is an empty ring. */
struct ring {
    struct endpoint settings; /* The default port, the login and TLS. */
    struct node *nodes[RING_MAX_NODES];
    size_t node_count;

    struct buffer tokens; /* Ascending. Empty under a partitioner other than Murmur3. */
    size_t member_count;  /* Of the data center. */
    char data_center[NODE_HOST_BYTES];
    bool is_murmur3;
};

void ring_free(struct ring *ring);

/* Adds the nodes of a list such as "a,b:9043". */
enum status ring_add_hosts(struct ring *ring, const char *list, struct error *error);

/* Asks the first node that answers about the others. No request may be open. */
enum status ring_discover(struct ring *ring, struct error *error);

/*
 * The first node from the token's owner on that is or can be connected, or NULL with the reason.
 * It takes `avoided`, which may be NULL, only when no other will do.
 */
struct node *ring_pick(struct ring *ring, int64_t token, struct node *avoided, struct error *error);

/* Waits until all nodes that answer have the same schema. No request may be open. */
enum status ring_await_schema(struct ring *ring, struct error *error);

#endif
