#include "io/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

enum status socket_resolve(const char *host, uint16_t port, union socket_address *address_out,
                           struct error *error) {
    struct addrinfo *found = NULL;
    int code = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0) {
        return error_set(error, STATUS_INVALID, "finding the address of '%s': %s", host,
                         gai_strerror(code));
    }

    const struct addrinfo *chosen = found;
    for (const struct addrinfo *each = found; each != NULL; each = each->ai_next) {
        if (each->ai_family == AF_INET) {
            chosen = each;
            break;
        }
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

void socket_address_format(const union socket_address *address,
                           char text_out[SOCKET_ADDRESS_TEXT_BYTES]) {
    struct bytes host = socket_address_host(address);
    bool is_v4 = host.length == sizeof(struct in_addr);
    char host_text[INET6_ADDRSTRLEN];
    inet_ntop(is_v4 ? AF_INET : AF_INET6, host.data, host_text, sizeof(host_text));
    (void)snprintf(text_out, SOCKET_ADDRESS_TEXT_BYTES, is_v4 ? "%s:%u" : "[%s]:%u", host_text,
                   socket_address_port(address));
}

static int switch_on(int descriptor, int level, int option) {
    int on = 1;
    return setsockopt(descriptor, level, option, &on, sizeof(on));
}

enum status socket_listen(union socket_address *address, int *descriptor_out, struct error *error) {
    /* Accepted sockets inherit the options. Keep-alive finds the peers that vanish. */
    socklen_t length = sizeof(*address);
    int descriptor = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor >= 0 && switch_on(descriptor, SOL_SOCKET, SO_REUSEADDR) == 0 &&
        switch_on(descriptor, SOL_SOCKET, SO_KEEPALIVE) == 0 &&
        switch_on(descriptor, IPPROTO_TCP, TCP_NODELAY) == 0 &&
        bind(descriptor, &address->any, length) == 0 && listen(descriptor, SOMAXCONN) == 0 &&
        getsockname(descriptor, &address->any, &length) == 0) {
        *descriptor_out = descriptor;
        return STATUS_OK;
    }

    int code = errno;
    if (descriptor >= 0) {
        close(descriptor);
    }

    char text[SOCKET_ADDRESS_TEXT_BYTES];
    socket_address_format(address, text);
    if (code == EADDRINUSE) {
        return error_set(error, STATUS_BUSY, "%s is already in use", text);
    }
    return error_from_errno(error, code, "listening on", text);
}

int socket_accept(int listener, union socket_address *local_out, union socket_address *peer_out) {
    socklen_t length = sizeof(*peer_out);
    int descriptor = accept4(listener, &peer_out->any, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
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
