/* What is known of one connection. The system tables show it, and answer by it. */
#ifndef CQL_SUBSET_SYSTEM_SESSION_H
#define CQL_SUBSET_SYSTEM_SESSION_H

#include <stdint.h>

enum {
    CQL_KEYSPACE_NAME_BYTES = 256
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

/* Set the addresses and the role, and leave the rest zero. It owns no memory. */
struct cql_session {
    struct cql_address server; /* What system.local tells this client to dial. */
    struct cql_address client;
    enum cql_role role;
    char keyspace[CQL_KEYSPACE_NAME_BYTES];
};

#endif
