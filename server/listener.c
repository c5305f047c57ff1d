#include "server/listener.h"

#include "base/log.h"
#include "server/connection.h"

#include <errno.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 64
};

static struct cql_address cql_address_of(const union socket_address *address) {
    struct bytes host = socket_address_host(address);
    struct cql_address result = {.length = (uint8_t)host.length,
                                 .port = socket_address_port(address)};
    bytes_copy_to(result.bytes, host);
    return result;
}

static struct cql_address address_to_advertise(const struct listener *listener,
                                               const union socket_address *dialled) {
    struct cql_address address =
        listener->advertised.length > 0 ? listener->advertised : cql_address_of(dialled);
    address.port =
        listener->advertised.port > 0 ? listener->advertised.port : socket_address_port(dialled);
    return address;
}

void listener_complain(struct server *server, const char *what, const char *reason) {
    if (!server->listener.has_complained) {
        server->listener.has_complained = true;
        log_warning("%s: %s", what, reason);
    }
}

static void on_ready(struct watch *watch, unsigned events) {
    (void)events;
    struct server *server = CONTAINER_OF(watch, struct server, listener.watch);
    struct listener *listener = &server->listener;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        union socket_address local;
        union socket_address peer;
        int result = socket_accept(listener->socket, &local, &peer);
        if (result == -EMFILE || result == -ENFILE || result == -ENOBUFS || result == -ENOMEM) {
            /* The connection stays queued, so watching on would spin. */
            listener_complain(server, "cannot take new connections", strerror(-result));
            loop_watch(server->loop, watch, 0);
        }
        if (result < 0) {
            return;
        }

        if (server->queue_lengths[QUEUE_ALL] >= listener->connection_limit) {
            listener_complain(server, "cannot take new connections", listener->limit_reason);
            close(result);
            continue;
        }

        struct cql_session session = {.server = address_to_advertise(listener, &local),
                                      .client = cql_address_of(&peer)};
        connection_open(server, result, &session);
    }
}

static void set_limits(struct listener *listener, const struct access_options *access,
                       size_t possible) {
    size_t wanted =
        access->connection_limit > 0 ? (size_t)access->connection_limit : DEFAULT_CONNECTION_LIMIT;
    listener->connection_limit = wanted < possible ? wanted : possible;
    listener->limit_reason =
        wanted < possible
            ? "there are as many as --max-connections allows"
            : "the other descriptors are kept for data files; close some or raise `ulimit -n`";
    listener->handshake_tick_limit = access->handshake_seconds > 0
                                         ? (unsigned)access->handshake_seconds
                                         : DEFAULT_HANDSHAKE_SECONDS;
}

/* Judges the address before anything listens on it. */
static enum status check_exposure(const union socket_address *address,
                                  const struct access_options *access, struct error *error) {
    if (socket_address_is_loopback(address)) {
        return STATUS_OK;
    }

    char text[SOCKET_ADDRESS_TEXT_BYTES];
    socket_address_format(address, text);
    if (access->users_path == NULL && !access->allows_anonymous) {
        return error_set(error, STATUS_INVALID,
                         "%s is beyond loopback, and nobody would have to log in: give --users "
                         "FILE, or --allow-anonymous if the network is trusted",
                         text);
    }

    if (access->users_path == NULL && access->tls.authorities == NULL) {
        log_warning("whoever can reach %s may read, change and drop everything", text);
    } else if (access->tls.certificate == NULL) {
        log_warning("passwords and data reach %s unencrypted; --tls-cert turns TLS on", text);
    }
    return STATUS_OK;
}

static enum status take_port(struct listener *listener, struct error *error) {
    struct error cause;
    enum status status = socket_listen(&listener->address, &listener->socket, &cause);
    if (status == STATUS_OK) {
        return STATUS_OK;
    }
    return error_set(error, status, "%s%s", cause.message,
                     status == STATUS_BUSY ? "; choose another port with --port" : "");
}

enum status listener_open(struct server *server, const struct server_options *options,
                          struct error *error) {
    struct listener *listener = &server->listener;
    set_limits(listener, &options->access, server->descriptors.connection_count);
    if (options->advertised_host != NULL) {
        union socket_address advertised;
        enum status status = socket_resolve(options->advertised_host, 0, &advertised, error);
        if (status != STATUS_OK) {
            return status;
        }
        listener->advertised = cql_address_of(&advertised);
    }
    listener->advertised.port = options->advertised_port;

    enum status status =
        socket_resolve(options->listen_host, options->port, &listener->address, error);
    if (status == STATUS_OK) {
        status = check_exposure(&listener->address, &options->access, error);
    }
    if (status == STATUS_OK && options->access.tls.certificate != NULL) {
        status = tls_context_for_server(options->access.tls, &listener->tls, error);
    }
    if (status == STATUS_OK) {
        status = take_port(listener, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    listener->watch = (struct watch){listener->socket.doorbell, on_ready, 0};
    return loop_watch(server->loop, &listener->watch, WATCH_READ) ? STATUS_OK
                                                                  : error_no_memory(error);
}

void listener_close(struct server *server) {
    struct watch *watch = &server->listener.watch;
    if (watch->descriptor >= 0) {
        loop_watch(server->loop, watch, 0);
        socket_stop_listening(server->listener.socket);
        watch->descriptor = -1;
    }
}

static void end_slow_handshakes(struct server *server) {
    FOR_EACH_CONNECTION(connection, server) {
        if (connection->statement_version == 0 &&
            ++connection->handshake_tick_count > server->listener.handshake_tick_limit) {
            listener_complain(server, "closing a connection",
                              "it did not start up and log in within --handshake-timeout");
            connection_end(connection, PHASE_BROKEN);
        }
    }
}

void listener_tick(struct server *server) {
    server->listener.has_complained = false;
    end_slow_handshakes(server);
    if (server->listener.watch.descriptor >= 0) {
        loop_watch(server->loop, &server->listener.watch, WATCH_READ);
    }
}
