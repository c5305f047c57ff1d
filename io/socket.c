#include "io/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A silent peer is probed after a minute, and given up a minute later. */
enum {
    KEEP_ALIVE_IDLE_SECONDS = 60,
    KEEP_ALIVE_INTERVAL_SECONDS = 10,
    KEEP_ALIVE_PROBE_COUNT = 6,
};

enum status socket_resolve(const char *host, uint16_t port, union socket_address *address_out,
                           struct error *error) {
    struct addrinfo *found = NULL;
    int code = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0) {
        return error_set(error, STATUS_INVALID, "finding the address of '%s': %s", host,
                         gai_strerror(code));
    }

    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next != NULL) {
        chosen = chosen->ai_next;
    }

    *address_out = (union socket_address){.v6 = {0}};
    memcpy(address_out, chosen->ai_addr, chosen->ai_addrlen);
    address_out->v4.sin_port = htons(port); /* Both families keep it in the same place. */
    freeaddrinfo(found);
    return STATUS_OK;
}

struct bytes socket_address_host(const union socket_address *address) {
    if (address->any.sa_family == AF_INET) {
        return (struct bytes){(const uint8_t *)&address->v4.sin_addr, sizeof(struct in_addr)};
    }

    const struct in6_addr *host = &address->v6.sin6_addr;
    size_t length = IN6_IS_ADDR_V4MAPPED(host) ? sizeof(struct in_addr) : sizeof(*host);
    return (struct bytes){host->s6_addr + sizeof(*host) - length, length};
}

uint16_t socket_address_port(const union socket_address *address) {
    return ntohs(address->v4.sin_port);
}

bool socket_address_is_loopback(const union socket_address *address) {
    struct bytes host = socket_address_host(address);
    return host.length == sizeof(struct in_addr) ? host.data[0] == IN_LOOPBACKNET
                                                 : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

void socket_address_format(const union socket_address *address,
                           char text_out[SOCKET_ADDRESS_TEXT_BYTES]) {
    struct bytes host = socket_address_host(address);
    bool is_v4 = host.length == sizeof(struct in_addr);
    char host_text[INET6_ADDRSTRLEN];
    inet_ntop(is_v4 ? AF_INET : AF_INET6, host.data, host_text, sizeof(host_text));
    (void)snprintf(text_out, SOCKET_ADDRESS_TEXT_BYTES, is_v4 ? "%s:%u" : "[%s]:%u", host_text,
                   socket_address_port(address));
}

static bool set_option(int descriptor, int level, int option, int value) {
    return setsockopt(descriptor, level, option, &value, sizeof(value)) == 0;
}

/* Accepted sockets inherit the options. Keep-alive finds the peers that vanish. */
static bool start_listening(int descriptor, union socket_address *address) {
    socklen_t length = sizeof(*address);
    return descriptor >= 0 && set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1) &&
           set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1) &&
           set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, KEEP_ALIVE_IDLE_SECONDS) &&
           set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, KEEP_ALIVE_INTERVAL_SECONDS) &&
           set_option(descriptor, IPPROTO_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBE_COUNT) &&
           set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1) &&
           bind(descriptor, &address->any, length) == 0 && listen(descriptor, SOMAXCONN) == 0 &&
           getsockname(descriptor, &address->any, &length) == 0;
}

/* An epoll set does not keep its members open. */
static bool add_doorbell(struct listening_socket *listening) {
    listening->doorbell = epoll_create1(EPOLL_CLOEXEC);
    return listening->doorbell >= 0 &&
           epoll_ctl(listening->doorbell, EPOLL_CTL_ADD, listening->socket,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

void socket_stop_listening(struct listening_socket listening) {
    if (listening.doorbell >= 0) {
        close(listening.doorbell);
    }
    if (listening.socket >= 0) {
        close(listening.socket);
    }
}

enum status socket_listen(union socket_address *address, struct listening_socket *listening_out,
                          struct error *error) {
    struct listening_socket listening = {
        socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), -1};
    if (start_listening(listening.socket, address) && add_doorbell(&listening)) {
        *listening_out = listening;
        return STATUS_OK;
    }

    int code = errno;
    socket_stop_listening(listening);

    char text[SOCKET_ADDRESS_TEXT_BYTES];
    socket_address_format(address, text);
    if (code == EADDRINUSE) {
        return error_set(error, STATUS_BUSY, "%s is already in use", text);
    }
    return error_from_errno(error, code, "listening on", text);
}

int socket_accept(struct listening_socket listening, union socket_address *local_out,
                  union socket_address *peer_out) {
    socklen_t length = sizeof(*peer_out);
    int descriptor =
        accept4(listening.socket, &peer_out->any, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (descriptor < 0) {
        return -errno;
    }

    length = sizeof(*local_out);
    if (getsockname(descriptor, &local_out->any, &length) != 0) {
        int code = errno;
        close(descriptor);
        return -code;
    }
    return descriptor;
}
