/* Who may connect, and how many. Its strings are borrowed only during server_open. */
#ifndef SERVER_ACCESS_H
#define SERVER_ACCESS_H

#include "io/tls.h"

struct access_options {
    const char *users_path; /* NULL if nobody logs in. */
    bool allows_anonymous;  /* Without users, it listens beyond loopback only with this. */
    struct tls_files tls;   /* Without a certificate there is no TLS. */

    /* 0 for the defaults. */
    int64_t connection_limit;
    int64_t handshake_seconds; /* For TLS, STARTUP and the login together. */
};

enum {
    DEFAULT_CONNECTION_LIMIT = 20000,
    DEFAULT_HANDSHAKE_SECONDS = 30,
};

#endif
