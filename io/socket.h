/* TCP addresses and the server's end of a connection. Every socket made here is non-blocking. */
#ifndef IO_SOCKET_H
#define IO_SOCKET_H

#include "base/bytes.h"
#include "base/status.h"

#include <netinet/in.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum {
    SOCKET_ADDRESS_TEXT_BYTES = INET6_ADDRSTRLEN + sizeof("[]:65535")
};

/* The first address of `host`, a name or a literal, with IPv4 preferred. May block. */
enum status socket_resolve(const char *host, uint16_t port, union socket_address *address_out,
                           struct error *error);

/* 4 or 16 bytes, borrowed from the address. IPv4 inside IPv6 counts as IPv4. */
struct bytes socket_address_host(const union socket_address *address);
uint16_t socket_address_port(const union socket_address *address);

/* As in 127.0.0.1:9042 or [::1]:9042. */
void socket_address_format(const union socket_address *address,
                           char text_out[SOCKET_ADDRESS_TEXT_BYTES]);

/* A port of 0 in *address is replaced by the one chosen. The caller owns *descriptor_out. */
enum status socket_listen(union socket_address *address, int *descriptor_out, struct error *error);

/* The next connection, which the caller owns, or a negated errno such as -EAGAIN. */
int socket_accept(int listener, union socket_address *local_out, union socket_address *peer_out);

#endif
