#include "client/client.h"

#include "protocol/handshake.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    RECEIVE_BYTES = 16 << 10,
    MAX_REPLY_BYTES = 256 << 20, /* The protocol's own limit. */
    HANDSHAKE_SECONDS = 10,
    LOGIN_SECONDS = 30, /* A server makes logins wait their turn. */
    HEARTBEAT_STREAM = CLIENT_MAX_STREAMS - 1,
};

struct client {
    int descriptor;
    int handshake_seconds;
    struct tls *tls; /* Or NULL. */
    char name[NI_MAXHOST + NI_MAXSERV];
    struct buffer output;
    size_t sent_bytes;
    struct buffer input;
    size_t taken_bytes;

    int silence_seconds;
    size_t open_heartbeat_count;
    bool is_heard; /* Since the last heartbeat was queued. */
};

/* Returns the descriptor, or a negated errno. */
static int connect_to(const struct addrinfo *address, int timeout_seconds) {
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return -errno;
    }

    /* The send timeout bounds connect, which is the only call here that blocks. */
    struct timeval timeout = {.tv_sec = timeout_seconds};
    int enable = 1;
    if (setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) != 0 ||
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &enable, sizeof(enable)) != 0 ||
        connect(descriptor, address->ai_addr, address->ai_addrlen) != 0) {
        int code = errno == EINPROGRESS ? ETIMEDOUT : errno;
        close(descriptor);
        return -code;
    }
    return descriptor;
}

static enum status open_socket(struct client *client, struct endpoint endpoint,
                               struct error *error) {
    char port[NI_MAXSERV];
    snprintf(port, sizeof(port), "%" PRId64, endpoint.port);
    snprintf(client->name, sizeof(client->name), "%s:%s", endpoint.host, port);

    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses = NULL;
    int code = getaddrinfo(endpoint.host, port, &hints, &addresses);
    if (code != 0) {
        return error_set(error, STATUS_NOT_FOUND, "looking up %s: %s", endpoint.host,
                         gai_strerror(code));
    }

    for (struct addrinfo *address = addresses; address != NULL && client->descriptor < 0;
         address = address->ai_next) {
        client->descriptor = connect_to(address, client->handshake_seconds);
    }
    freeaddrinfo(addresses);

    if (client->descriptor < 0) {
        return error_set(error, STATUS_IO_ERROR, "connecting to %s: %s; is a server running there?",
                         client->name, strerror(-client->descriptor));
    }
    return STATUS_OK;
}

/* `result` is a negated errno, or 0 for the end of the stream. */
static enum status check_result(const struct client *client, long result, const char *action,
                                struct error *error) {
    if (result == -EAGAIN || result == -EINTR) {
        return STATUS_OK;
    }
    if (result == 0) {
        return error_set(error, STATUS_IO_ERROR, "%s closed the connection", client->name);
    }

    const char *failure = client->tls != NULL ? tls_failure(client->tls) : NULL;
    return error_set(error, STATUS_IO_ERROR, "%s %s: %s", action, client->name,
                     failure != NULL ? failure : strerror((int)-result));
}

static enum status await_socket(const struct client *client, bool has_unsent,
                                int timeout_milliseconds, struct error *error) {
    struct pollfd wanted = {client->descriptor, has_unsent ? POLLIN | POLLOUT : POLLIN, 0};
    if (poll(&wanted, 1, timeout_milliseconds) == 0) {
        return error_set(error, STATUS_TIMEOUT, "%s does not answer; is that its CQL port?",
                         client->name);
    }
    return STATUS_OK;
}

static enum status start_tls(struct client *client, struct endpoint endpoint, struct error *error) {
    const char *name = endpoint.tls_name != NULL ? endpoint.tls_name : endpoint.host;
    client->tls = tls_open(endpoint.tls, client->descriptor, name);
    if (client->tls == NULL) {
        return error_set(error, STATUS_INVALID, "cannot start TLS for the name '%s'", name);
    }

    enum status status = STATUS_OK;
    for (long result = 0; status == STATUS_OK && (result = tls_shake_hands(client->tls)) != 1;) {
        status = result == -EAGAIN ? await_socket(client, tls_waits_to_send(client->tls),
                                                  client->handshake_seconds * 1000, error)
                                   : check_result(client, result, "shaking hands with", error);
    }
    return status == STATUS_OK ? status : error_wrap(error, status, "starting TLS");
}

static enum status transfer(struct client *client, int timeout_milliseconds, struct error *error) {
    enum status status = client_send(client, error);
    if (status != STATUS_OK) {
        return status;
    }

    status = await_socket(client, client_unsent_bytes(client) > 0, timeout_milliseconds, error);
    return status == STATUS_OK ? client_receive(client, error) : status;
}

static enum status await_reply(struct client *client, int timeout_milliseconds,
                               struct response *response, struct error *error) {
    enum status status = STATUS_WOULD_BLOCK;
    while (status == STATUS_WOULD_BLOCK) {
        int16_t stream = 0;
        status = transfer(client, timeout_milliseconds, error);
        if (status == STATUS_OK) {
            status = client_take_reply(client, &stream, response, error);
        }
    }
    return status == STATUS_OK ? client_check_response(response, error) : status;
}

static enum status log_in(struct client *client, struct endpoint endpoint, struct error *error) {
    if (endpoint.user == NULL) {
        return error_set(error, STATUS_INVALID, "%s wants a login: give a user and a password",
                         client->name);
    }

    struct response response;
    handshake_append_credentials(&client->output, PROTOCOL_V4, 0, endpoint.user, endpoint.password);
    enum status status = await_reply(client, LOGIN_SECONDS * 1000, &response, error);
    explicit_bzero(client->output.data, client->output.capacity);
    if (status == STATUS_OK && response.opcode != OPCODE_AUTH_SUCCESS) {
        status = error_set(error, STATUS_INVALID, "it wants more than a password");
    }
    return status == STATUS_OK ? status
                               : error_wrap(error, status, "logging in to %s", client->name);
}

static enum status shake_hands(struct client *client, struct endpoint endpoint,
                               struct error *error) {
    struct response response;
    handshake_append_startup(&client->output, PROTOCOL_V4, 0);
    enum status status = await_reply(client, client->handshake_seconds * 1000, &response, error);
    if (status == STATUS_IO_ERROR) {
        return error_wrap(error, status, "greeting a server that may want %s",
                          client->tls == NULL ? "TLS" : "a client certificate");
    }
    return status == STATUS_OK && response.opcode != OPCODE_READY ? log_in(client, endpoint, error)
                                                                  : status;
}

enum status client_connect(struct endpoint endpoint, struct client **client_out,
                           struct error *error) {
    struct client *client = calloc(1, sizeof(*client));
    if (client == NULL) {
        return error_no_memory(error);
    }
    client->descriptor = -1;
    client->handshake_seconds =
        endpoint.patience_seconds > 0 ? endpoint.patience_seconds : HANDSHAKE_SECONDS;
    client->silence_seconds = endpoint.silence_seconds > 0 ? (int)endpoint.silence_seconds
                                                           : CLIENT_DEFAULT_SILENCE_SECONDS;

    enum status status = open_socket(client, endpoint, error);
    if (status == STATUS_OK && endpoint.tls != NULL) {
        status = start_tls(client, endpoint, error);
    }
    if (status == STATUS_OK) {
        status = shake_hands(client, endpoint, error);
    }
    if (status != STATUS_OK) {
        client_close(client);
        return status;
    }

    *client_out = client;
    return STATUS_OK;
}

void client_close(struct client *client) {
    if (client == NULL) {
        return;
    }

    tls_close(client->tls);
    if (client->descriptor >= 0) {
        close(client->descriptor);
    }
    buffer_free(&client->output);
    buffer_free(&client->input);
    free(client);
}

struct request client_request(enum opcode opcode, struct bytes text_or_id) {
    return (struct request){
        .opcode = opcode,
        .version = PROTOCOL_V4,
        .parameters.consistency = CONSISTENCY_LOCAL_QUORUM,
        .text = text_or_id,
        .id = text_or_id,
    };
}

/* A server answers OPTIONS at once, however long the request before it takes. */
static void queue_heartbeat(struct client *client) {
    struct buffer *output = &client->output;
    frame_end(output, frame_begin(output, PROTOCOL_V4, HEARTBEAT_STREAM, OPCODE_OPTIONS));
    client->open_heartbeat_count++;
    client->is_heard = false;
}

enum status client_call(struct client *client, const struct request *request,
                        struct response *response, struct error *error) {
    client_queue(client, 0, request);
    client->is_heard = true;

    int half_milliseconds = client->silence_seconds * 1000 / 2;
    enum status status = await_reply(client, half_milliseconds, response, error);
    while (status == STATUS_TIMEOUT && client->is_heard) {
        queue_heartbeat(client);
        status = await_reply(client, half_milliseconds, response, error);
    }
    return status != STATUS_TIMEOUT
               ? status
               : error_set(error, status, "%s was silent for %d s; it or the network has stalled",
                           client->name, client->silence_seconds);
}

enum status client_query(struct client *client, const char *text, struct response *response,
                         struct error *error) {
    struct request request = client_request(OPCODE_QUERY, bytes_of_text(text));
    return client_call(client, &request, response, error);
}

int client_descriptor(const struct client *client) {
    return client->descriptor;
}

void client_queue(struct client *client, int16_t stream, const struct request *request) {
    request_append(&client->output, stream, request);
}

void client_queue_frame(struct client *client, const struct buffer *frame) {
    buffer_append_bytes(&client->output, buffer_bytes(frame));
    client->output.failed |= frame->failed;
}

size_t client_unsent_bytes(const struct client *client) {
    return client->output.length - client->sent_bytes;
}

/* Drops the used front once that is at least half, so each byte moves about once. */
static void drop_front(struct buffer *buffer, size_t *used_bytes) {
    size_t remaining_bytes = buffer->length - *used_bytes;
    if (*used_bytes > 0 && *used_bytes >= remaining_bytes) {
        memmove(buffer->data, buffer->data + *used_bytes, remaining_bytes);
        buffer->length = remaining_bytes;
        *used_bytes = 0;
    }
}

/* These yield a count or a negated errno. */

static long send_bytes(struct client *client, struct bytes data) {
    if (client->tls != NULL) {
        return tls_send(client->tls, data);
    }

    ssize_t sent = send(client->descriptor, data.data, data.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent < 0 ? -errno : sent;
}

static long receive_bytes(struct client *client, uint8_t *target, size_t length) {
    if (client->tls != NULL) {
        return tls_receive(client->tls, target, length);
    }

    ssize_t received = recv(client->descriptor, target, length, MSG_DONTWAIT);
    return received < 0 ? -errno : received;
}

enum status client_send(struct client *client, struct error *error) {
    if (client->output.failed) {
        return error_no_memory(error);
    }
    if (client_unsent_bytes(client) == 0) {
        return STATUS_OK;
    }

    long sent = send_bytes(client, (struct bytes){client->output.data + client->sent_bytes,
                                                  client_unsent_bytes(client)});
    if (sent < 0) {
        return check_result(client, sent, "sending to", error);
    }

    client->sent_bytes += (size_t)sent;
    drop_front(&client->output, &client->sent_bytes);
    return STATUS_OK;
}

enum status client_receive(struct client *client, struct error *error) {
    struct buffer *input = &client->input;
    drop_front(input, &client->taken_bytes);

    /* A read that fills the room suggests that more is waiting. */
    for (bool is_first = true;; is_first = false) {
        uint8_t *room = buffer_reserve(input, RECEIVE_BYTES);
        if (room == NULL) {
            return error_no_memory(error);
        }

        size_t room_bytes = input->capacity - input->length;
        long received = receive_bytes(client, room, room_bytes);
        if (received <= 0) {
            /* The replies so far come before any failure. */
            return is_first ? check_result(client, received, "receiving from", error) : STATUS_OK;
        }

        /* What TLS has taken from the socket must not be left there, where polling misses it. */
        input->length += (size_t)received;
        client->is_heard = true;
        if ((size_t)received < room_bytes ||
            (input->length > MAX_REPLY_BYTES && client->tls == NULL)) {
            return STATUS_OK;
        }
    }
}

static enum status take_frame(struct client *client, int16_t *stream_out, struct response *response,
                              struct error *error) {
    struct byte_reader reader = byte_reader_of(buffer_bytes(&client->input));
    byte_reader_take(&reader, client->taken_bytes);
    struct bytes head = byte_reader_take(&reader, FRAME_HEADER_BYTES);
    if (reader.failed) {
        return STATUS_WOULD_BLOCK;
    }

    struct frame_header header = frame_header_load(head.data);
    if ((header.version & FRAME_RESPONSE_BIT) == 0 || header.body_bytes > MAX_REPLY_BYTES) {
        return error_set(error, STATUS_CORRUPT, "%s does not speak CQL's native protocol",
                         client->name);
    }

    struct bytes body = byte_reader_take(&reader, header.body_bytes);
    if (reader.failed) {
        return STATUS_WOULD_BLOCK;
    }
    if (!response_decode(header, body, response)) {
        return error_set(error, STATUS_CORRUPT, "%s sent a malformed reply", client->name);
    }

    client->taken_bytes += FRAME_HEADER_BYTES + body.length;
    *stream_out = header.stream;
    return STATUS_OK;
}

enum status client_take_reply(struct client *client, int16_t *stream_out, struct response *response,
                              struct error *error) {
    enum status status = take_frame(client, stream_out, response, error);
    while (status == STATUS_OK && *stream_out == HEARTBEAT_STREAM &&
           client->open_heartbeat_count > 0) {
        client->open_heartbeat_count--;
        status = take_frame(client, stream_out, response, error);
    }
    return status;
}

enum status client_check_response(const struct response *response, struct error *error) {
    if (response->opcode != OPCODE_ERROR) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_INVALID, "the server answered with error 0x%04x: %.*s",
                     (unsigned)response->code, (int)response->message.length,
                     (const char *)response->message.data);
}
