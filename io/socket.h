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

/* An address of `host`, a name or a literal, with IPv4 preferred. May block. */
enum status socket_resolve(const char *host, uint16_t port, union socket_address *address_out,
                           struct error *error);

/* 4 or 16 bytes, borrowed from the address. IPv4 inside IPv6 counts as IPv4. */
struct bytes socket_address_host(const union socket_address *address);
uint16_t socket_address_port(const union socket_address *address);

bool socket_address_is_loopback(const union socket_address *address);

/* As in 127.0.0.1:9042 or [::1]:9042. */
void socket_address_format(const union socket_address *address,
                           char text_out[SOCKET_ADDRESS_TEXT_BYTES]);

/*
 * Watch `doorbell`, never `socket`. io_uring keeps what it polls open for a moment after its
 * process is killed, and a restart would find the port taken.
 */
struct listening_socket {
    int socket;
    int doorbell; /* Readable when a connection waits. */
};

/* A port of 0 in *address is replaced by the one chosen. The caller owns *listening_out. */
enum status socket_listen(union socket_address *address, struct listening_socket *listening_out,
                          struct error *error);

void socket_stop_listening(struct listening_socket listening);

/* The next connection, which the caller owns, or a negated errno such as -EAGAIN. */
int socket_accept(struct listening_socket listening, union socket_address *local_out,
                  union socket_address *peer_out);

#endif
