#include "server/listener.h"

#include "base/log.h"
#include "server/connection.h"

#include <errno.h>
#include <sys/resource.h>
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

static void complain(struct listener *listener, const char *reason) {
    if (!listener->has_complained) {
        listener->has_complained = true;
        log_warning("cannot take new connections: %s; close some or raise `ulimit -n`", reason);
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
            complain(listener, strerror(-result));
            loop_watch(server->loop, watch, 0);
        }
        if (result < 0) {
            return;
        }

        if (server->queue_lengths[QUEUE_ALL] >= listener->connection_limit) {
            complain(listener, "the other descriptors are kept for data files");
            close(result);
            continue;
        }

        struct cql_session session = {.server = address_to_advertise(listener, &local),
                                      .client = cql_address_of(&peer)};
        connection_open(server, result, &session);
    }
}

/* Connections get three quarters of the descriptors, so that they cannot starve the engine. */
static size_t raise_connection_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0) {
        limit.rlim_cur = limit.rlim_max;
    }
    return limit.rlim_cur / 4 * 3;
}

enum status listener_open(struct server *server, const struct server_options *options,
                          struct error *error) {
    struct listener *listener = &server->listener;
    listener->connection_limit = raise_connection_limit();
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
        status = socket_listen(&listener->address, &listener->socket, error);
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

void listener_tick(struct server *server) {
    server->listener.has_complained = false;
    if (server->listener.watch.descriptor >= 0) {
        loop_watch(server->loop, &server->listener.watch, WATCH_READ);
    }
}
