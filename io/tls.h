/*
 * TLS 1.2 and 1.3 on a connected socket, for either end. No call waits for the socket, so this
 * works the same on both back ends of the loop. One thread uses a `tls` at a time.
 */
#ifndef IO_TLS_H
#define IO_TLS_H

#include "base/bytes.h"
#include "base/status.h"

struct tls_context;
struct tls;

/* Paths of PEM files. Any may be NULL. */
struct tls_files {
    const char *certificate; /* This end's own, followed by any intermediates. */
    const char *key;         /* Its key, unencrypted. NULL if that is in the same file. */
    const char *authorities; /* Those that may sign for the other end. */
};

/* With `authorities`, every client must show a certificate. The caller owns *context_out. */
enum status tls_context_for_server(struct tls_files files, struct tls_context **context_out,
                                   struct error *error);

/* Without `authorities`, the system's are trusted. The server is always verified. */
enum status tls_context_for_client(struct tls_files files, struct tls_context **context_out,
                                   struct error *error);

/* Accepts NULL. Every `tls` made from it must be closed. */
void tls_context_free(struct tls_context *context);

/*
 * NULL when out of memory. The descriptor stays the caller's. `server_name` is the name or address
 * that the server's certificate must have, and NULL at the server's end.
 */
struct tls *tls_open(struct tls_context *context, int descriptor, const char *server_name);

/* Accepts NULL. Tells the peer, if the socket takes that at once. */
void tls_close(struct tls *tls);

/*
 * Like recv and send, these yield a count or a negated errno such as -EAGAIN, and they carry the
 * handshake along. -EPROTO is a failure of TLS itself. Bytes that tls_send did not take must be the
 * start of what it is next given.
 */
long tls_receive(struct tls *tls, uint8_t *target, size_t length);
long tls_send(struct tls *tls, struct bytes data);

/* Only shakes hands. Yields 1 when that is done, and otherwise as tls_receive does. */
long tls_shake_hands(struct tls *tls);

/* Whether tls_receive has more to give, or a failure to report, that polling will not show. */
bool tls_has_more(const struct tls *tls);

/* Whether tls_receive or tls_shake_hands must be called again once the socket is writable. */
bool tls_waits_to_send(const struct tls *tls);

/* What the handshake settled on, as static strings. */
const char *tls_protocol_name(const struct tls *tls);
const char *tls_cipher_name(const struct tls *tls);

/* The reason for an -EPROTO, as a static string. NULL if there was none. */
const char *tls_failure(const struct tls *tls);

#endif
