/*
 * One connection to any CQL server, in protocol v4. One thread uses it at a time.
 *
 * Either make one request at a time with the calls that wait, or pipeline: queue many requests,
 * poll the descriptor, send, receive and take the replies. After a failure other than
 * STATUS_INVALID the connection is useless.
 */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include "io/tls.h"
#include "protocol/request.h"
#include "protocol/response.h"

enum {
    CLIENT_MAX_STREAMS = 32768,
    CLIENT_DEFAULT_SILENCE_SECONDS = 30,
};

struct client;

/* Borrowed during client_connect, but `tls` must outlive the client. */
struct endpoint {
    const char *host; /* A name or an address. */
    int64_t port;

    const char *user; /* NULL for no login. A server that asks for none is sent none. */
    const char *password;

    struct tls_context *tls; /* NULL for plain TCP. */
    const char *tls_name;    /* What the server's certificate must name. NULL for `host`. */

    int patience_seconds;    /* For each step of connecting. 0 for the usual 10. */
    int64_t silence_seconds; /* A call gives up after that much of it. 0 for the default. */
};

#define ENDPOINT_DEFAULT                                                                           \
    ((struct endpoint){                                                                            \
        .host = "127.0.0.1", .port = 9042, .silence_seconds = CLIENT_DEFAULT_SILENCE_SECONDS})

/* Connects, shakes hands and logs in. The caller owns *client_out. */
enum status client_connect(struct endpoint endpoint, struct client **client_out,
                           struct error *error);

/* Accepts NULL. */
void client_close(struct client *client);

/* A QUERY or a PREPARE of the text, or an EXECUTE of the id, unpaged and at LOCAL_QUORUM. */
struct request client_request(enum opcode opcode, struct bytes text_or_id);

/*
 * One at a time. These wait as long as the server takes, but ask it for signs of life meanwhile,
 * and silence is STATUS_TIMEOUT. Its refusal is STATUS_INVALID, with its message. The response is
 * valid until the next call on the client.
 */

enum status client_call(struct client *client, const struct request *request,
                        struct response *response, struct error *error);

enum status client_query(struct client *client, const char *text, struct response *response,
                         struct error *error);

/* Pipelining. None of these waits. */

int client_descriptor(const struct client *client);

/* Copies the request. `stream` is below CLIENT_MAX_STREAMS and awaits no other reply. */
void client_queue(struct client *client, int16_t stream, const struct request *request);

/* The same for a frame that request_append made. */
void client_queue_frame(struct client *client, const struct buffer *frame);

size_t client_unsent_bytes(const struct client *client);

/* Sends as much of the queue as the socket takes. */
enum status client_send(struct client *client, struct error *error);

/* Reads what has arrived. Responses taken earlier end here. */
enum status client_receive(struct client *client, struct error *error);

/* Takes the next whole reply, which may be an ERROR. STATUS_WOULD_BLOCK if there is none. */
enum status client_take_reply(struct client *client, int16_t *stream_out, struct response *response,
                              struct error *error);

/* STATUS_INVALID, with the server's message, if the response is an ERROR. */
enum status client_check_response(const struct response *response, struct error *error);

#endif
