/* The messages that set a connection up: OPTIONS and SUPPORTED, STARTUP, login, REGISTER. */
#ifndef PROTOCOL_HANDSHAKE_H
#define PROTOCOL_HANDSHAKE_H

#include "protocol/compression.h"
#include "protocol/cql_error.h"
#include "protocol/frame.h"

#define PROTOCOL_CQL_VERSION "3.4.7"

/* Appends the body of SUPPORTED. */
void handshake_append_supported(struct buffer *out);

/* Appends a client's whole STARTUP frame, which asks for no compression. */
void handshake_append_startup(struct buffer *out, uint8_t version, int16_t stream);

/* The driver's name borrows the body, and is empty if there is none. */
bool handshake_decode_startup(uint8_t version, struct bytes body, enum compression *compression_out,
                              struct bytes *driver_name_out, struct cql_error *error);

/* Appends the body of AUTHENTICATE, which asks for a name and a password. */
void handshake_append_authenticate(struct buffer *out);

/* Appends a client's whole AUTH_RESPONSE frame. */
void handshake_append_credentials(struct buffer *out, uint8_t version, int16_t stream,
                                  const char *user, const char *password);

/* These borrow the body, hold no NUL and are not empty. */
struct credentials {
    struct bytes user;
    struct bytes password;
};

bool handshake_decode_credentials(struct bytes body, struct credentials *credentials,
                                  struct cql_error *error);

/* One node has no topology or status events, so only schema changes matter. */
bool handshake_decode_register(struct bytes body, bool *wants_schema_changes_out,
                               struct cql_error *error);

/* The header of a frame that starts with `version_byte`: one byte shorter before v3. */
size_t handshake_header_bytes(uint8_t version_byte);

/* Appends the whole frame that makes a driver which asked for `version` try one that we have. */
void handshake_append_version_refusal(struct buffer *out, uint8_t version);

#endif
