/* What is known of one connection. The system tables show it, and answer by it. */
#ifndef CQL_SUBSET_SYSTEM_SESSION_H
#define CQL_SUBSET_SYSTEM_SESSION_H

#include "base/bytes.h"

enum {
    CQL_KEYSPACE_NAME_BYTES = 256,
    CQL_USER_NAME_BYTES = 129,
};

struct cql_address {
    uint8_t bytes[16];
    uint8_t length; /* 4 or 16. */
    uint16_t port;
};

/* Each may do less than the one before. Where nobody logs in, everyone is an admin. */
enum cql_role {
    CQL_ROLE_ADMIN,
    CQL_ROLE_READ_WRITE,
    CQL_ROLE_READ_ONLY,
};

/* Set the addresses, the role and the user, and leave the rest zero. It owns no memory. */
struct cql_session {
    struct cql_address server; /* What system.local tells this client to dial. */
    struct cql_address client;
    enum cql_role role;
    int64_t request_count;
    char user[CQL_USER_NAME_BYTES]; /* Empty where nobody logs in. */
    char keyspace[CQL_KEYSPACE_NAME_BYTES];
};

/* One open connection. It borrows all, and what it lacks is NULL or empty. */
struct cql_client {
    const struct cql_session *session;
    const char *stage;
    uint8_t protocol_version;
    struct bytes options; /* The [string map] of its STARTUP. */
    const char *user;
    const char *tls_protocol;
    const char *tls_cipher;
};

typedef void cql_client_visitor(void *context, const struct cql_client *client);

/* What takes the connections. All zeros if nothing does. */
struct cql_listener {
    void (*visit_clients)(void *server, cql_client_visitor *visit, void *context);
    void *server;
    size_t connection_limit;
    bool has_logins;
    bool has_tls;
};

#endif
