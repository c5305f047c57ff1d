/*
 * A client of one CQL server or of a cluster. One thread uses it at a time.
 *
 * It sends each request to the node that owns its token. When a node fails or times out, it sends
 * the request to the next one, after a pause that doubles each time. Every request carries a write
 * time from its first attempt, so a repeat changes nothing.
 *
 * Requests are pipelined. When one has failed for good, the next call ends all others that are
 * open and returns that failure; after it, no callback runs and the cluster is usable again.
 */
#ifndef CLIENT_CLUSTER_H
#define CLIENT_CLUSTER_H

#include "client/client.h"

enum {
    CLUSTER_MOST_BATCH_ROWS = 256
};

struct cluster;
struct client_statement;
struct ring;

struct cluster_options {
    struct endpoint endpoint; /* Its host may be a list: "a,b:9043". */
    enum consistency consistency;
    int64_t retry_count;
    int64_t timeout_seconds; /* A node that owes replies and is silent for this long is down. */
};

#define CLUSTER_OPTIONS_DEFAULT                                                                    \
    ((struct cluster_options){ENDPOINT_DEFAULT, CONSISTENCY_LOCAL_QUORUM, 10, 15})

struct cluster_request {
    struct client_statement *statement; /* Or NULL, to send `text` unprepared. */
    const char *text;
    const struct wire_value *values;
    size_t value_count;
    size_t batch_rows; /* Above 1, the values are those of so many rows of an unlogged batch. */

    int32_t page_size;         /* 0 turns paging off. */
    struct bytes paging_state; /* Empty on the first page. */
    int64_t token;             /* Routes a request whose values hold no partition key. */
    int64_t least_timestamp;   /* Raises the write time, if the clock is behind it. */
    bool is_unrepeatable; /* A counter's or a list's: repeated only if it surely did not run. */

    /* Optional. Gets the result, which ends with the call. It must not use the cluster. */
    void (*on_result)(void *context, struct response *response);
    void *context;
};

/* Connects and finds the nodes. The caller owns *cluster_out; the options' texts outlive it. */
enum status cluster_open(const struct cluster_options *options, struct cluster **cluster_out,
                         struct error *error);

/* Accepts NULL. Open requests are dropped. */
void cluster_close(struct cluster *cluster);

/*
 * Is asked several times a second while the cluster waits, and true fails all open requests.
 * `trouble` tells why one of them is being repeated, or is NULL. It must not use the cluster.
 */
typedef bool cluster_watcher(void *context, const struct error *trouble);

/* From now on only a refusal or a watcher ends a request that fails. */
void cluster_retry_forever(struct cluster *cluster);

/* NULL ends the watch. */
void cluster_watch(struct cluster *cluster, cluster_watcher *gives_up, void *context);

/* The data center of the first node that answered, and its number of nodes. */
const char *cluster_data_center(const struct cluster *cluster);
size_t cluster_node_count(const struct cluster *cluster);

bool cluster_has_murmur3_tokens(const struct cluster *cluster);

/* For questions to single nodes, while no request is open. */
struct ring *cluster_ring(struct cluster *cluster);

/* Copies the request and queues it. Waits only while too much is open. */
enum status cluster_submit(struct cluster *cluster, const struct cluster_request *request,
                           struct error *error);

/* Sends what is queued and takes what has arrived, for a caller that will be busy for a while. */
void cluster_advance(struct cluster *cluster);

/* Waits for all open requests. A server's refusal is STATUS_INVALID. */
enum status cluster_drain(struct cluster *cluster, struct error *error);

/* Submits, and drains. The response is valid until the next cluster_call. */
enum status cluster_call(struct cluster *cluster, struct cluster_request request,
                         struct response *response, struct error *error);

/* Gets a page of rows. It may submit and drain, but not call. STATUS_CANCELLED means "enough". */
typedef enum status cluster_page_visitor(void *context, struct response *rows, struct error *error);

/* Calls, and again for each further page of the request's `page_size`. */
enum status cluster_read_pages(struct cluster *cluster, struct cluster_request request,
                               cluster_page_visitor *visit, void *context, struct error *error);

/* Drains too. *statement_out lives as long as the cluster. */
enum status cluster_prepare(struct cluster *cluster, const char *text,
                            struct client_statement **statement_out, struct error *error);

/* The same for a text without a NUL, which it frees. */
enum status cluster_prepare_taking(struct cluster *cluster, struct buffer *text,
                                   struct client_statement **statement_out, struct error *error);

/* Waits until every node that answers has the same schema. No request may be open. */
enum status cluster_await_schema(struct cluster *cluster, struct error *error);

/* Appends a CREATE KEYSPACE with a replica on each node of the data center, up to three. */
void cluster_append_keyspace(const struct cluster *cluster, const char *plain_name,
                             struct buffer *text);

/* Runs a repeatable schema change, and waits until every node has it. */
enum status cluster_define(struct cluster *cluster, const char *text, struct error *error);
enum status cluster_define_taking(struct cluster *cluster, struct buffer *text,
                                  struct error *error);

#endif
