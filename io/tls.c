#include "io/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    /* Records that hold no data cannot keep a call going for good. Polling shows what is left. */
    SOCKET_READS_PER_CALL = 16
};

struct tls_context {
    SSL_CTX *settings;
    BIO_METHOD *socket_method;
};

struct tls {
    SSL *session;
    int descriptor;
    int socket_errno;
    int reads_left;
    bool has_more;
    bool waits_to_send;

    /* OpenSSL allows no call after a failure, so the end is kept and repeated. */
    bool has_ended;
    long end_result;
    const char *failure;
};

/* The first of the thread's errors is the cause, and the others are its echoes. */
static const char *take_reason(void) {
    unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason != NULL ? reason : "unknown failure";
}

/* The socket. OpenSSL's own wrapper would raise SIGPIPE, and would wait on a blocking socket. */

static int end_socket_call(BIO *bio, ssize_t result, int retry_flag) {
    struct tls *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
        BIO_set_flags(bio, retry_flag | BIO_FLAGS_SHOULD_RETRY);
    } else if (result < 0) {
        tls->socket_errno = errno;
    }
    return (int)result;
}

static int read_socket(BIO *bio, char *target, int length) {
    struct tls *tls = BIO_get_data(bio);
    if (tls->reads_left-- <= 0) {
        errno = EAGAIN;
        return end_socket_call(bio, -1, BIO_FLAGS_READ);
    }
    return end_socket_call(bio, recv(tls->descriptor, target, (size_t)length, MSG_DONTWAIT),
                           BIO_FLAGS_READ);
}

static int write_socket(BIO *bio, const char *data, int length) {
    const struct tls *tls = BIO_get_data(bio);
    return end_socket_call(bio,
                           send(tls->descriptor, data, (size_t)length, MSG_DONTWAIT | MSG_NOSIGNAL),
                           BIO_FLAGS_WRITE);
}

static long control_socket(BIO *bio, int command, long number, void *pointer) {
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* Contexts */

static enum status refuse_file(const char *what, const char *path, struct error *error) {
    bool is_content = !ERR_SYSTEM_ERROR(ERR_peek_error());
    return error_set(error, STATUS_INVALID, "loading the TLS %s from %s: %s%s", what, path,
                     take_reason(), is_content ? "; the file must be PEM, and not encrypted" : "");
}

static enum status load_identity(SSL_CTX *settings, struct tls_files files, struct error *error) {
    if (files.certificate == NULL) {
        return STATUS_OK;
    }

    /* An empty passphrase makes an encrypted key an error, where it would be a prompt. */
    SSL_CTX_set_default_passwd_cb_userdata(settings, "");
    const char *key = files.key != NULL ? files.key : files.certificate;
    if (SSL_CTX_use_PrivateKey_file(settings, key, SSL_FILETYPE_PEM) != 1) {
        return refuse_file("key", key, error);
    }
    if (SSL_CTX_use_certificate_chain_file(settings, files.certificate) != 1) {
        return refuse_file("certificate", files.certificate, error);
    }
    if (SSL_CTX_check_private_key(settings) != 1) {
        return error_set(error, STATUS_INVALID,
                         "the TLS key in %s does not belong to the first certificate in %s", key,
                         files.certificate);
    }
    return STATUS_OK;
}

static enum status load_authorities(SSL_CTX *settings, const char *path, bool is_server,
                                    struct error *error) {
    if (path == NULL && is_server) {
        return STATUS_OK;
    }

    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    if (path == NULL) {
        return SSL_CTX_set_default_verify_paths(settings) == 1 ? STATUS_OK : error_no_memory(error);
    }
    if (SSL_CTX_load_verify_file(settings, path) != 1) {
        return refuse_file("authorities", path, error);
    }
    if (is_server) {
        /* Java picks among its certificates by these names. */
        SSL_CTX_set_client_CA_list(settings, SSL_load_client_CA_file(path));
    }
    return STATUS_OK;
}

static void configure(struct tls_context *context) {
    BIO_meth_set_read(context->socket_method, read_socket);
    BIO_meth_set_write(context->socket_method, write_socket);
    BIO_meth_set_ctrl(context->socket_method, control_socket);

    /* Connections last long, so resuming them would save little and need keys of its own. */
    SSL_CTX *settings = context->settings;
    SSL_CTX_set_session_cache_mode(settings, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(settings, 0);
    SSL_CTX_set_options(settings, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);

    SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(settings, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_read_ahead(settings, 1);
    SSL_CTX_set_mode(settings, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                   SSL_MODE_RELEASE_BUFFERS);
}

static enum status create_context(struct tls_files files, bool is_server,
                                  struct tls_context **context_out, struct error *error) {
    struct tls_context *context = malloc(sizeof(*context));
    if (context == NULL) {
        return error_no_memory(error);
    }

    context->settings = SSL_CTX_new(TLS_method());
    context->socket_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "socket");
    if (context->settings == NULL || context->socket_method == NULL) {
        tls_context_free(context);
        return error_set(error, STATUS_IO_ERROR, "setting up TLS: %s", take_reason());
    }

    configure(context);
    enum status status = load_identity(context->settings, files, error);
    if (status == STATUS_OK) {
        status = load_authorities(context->settings, files.authorities, is_server, error);
    }
    if (status != STATUS_OK) {
        tls_context_free(context);
        return status;
    }

    *context_out = context;
    return STATUS_OK;
}

enum status tls_context_for_server(struct tls_files files, struct tls_context **context_out,
                                   struct error *error) {
    return create_context(files, true, context_out, error);
}

enum status tls_context_for_client(struct tls_files files, struct tls_context **context_out,
                                   struct error *error) {
    return create_context(files, false, context_out, error);
}

void tls_context_free(struct tls_context *context) {
    if (context != NULL) {
        SSL_CTX_free(context->settings);
        BIO_meth_free(context->socket_method);
        free(context);
    }
}

/* Connections */

/* An address must match an address of the certificate, and is not sent as a server name. */
static bool expect_server(SSL *session, const char *name) {
    SSL_set_connect_state(session);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name) == 1 ||
           (SSL_set1_host(session, name) == 1 && SSL_set_tlsext_host_name(session, name) == 1);
}

struct tls *tls_open(struct tls_context *context, int descriptor, const char *server_name) {
    struct tls *tls = malloc(sizeof(*tls));
    if (tls == NULL) {
        return NULL;
    }

    *tls = (struct tls){.session = SSL_new(context->settings), .descriptor = descriptor};
    BIO *bio = tls->session == NULL ? NULL : BIO_new(context->socket_method);
    if (bio == NULL) {
        tls_close(tls);
        return NULL;
    }

    BIO_set_data(bio, tls);
    SSL_set_bio(tls->session, bio, bio);
    if (server_name == NULL) {
        SSL_set_accept_state(tls->session);
    } else if (!expect_server(tls->session, server_name)) {
        tls_close(tls);
        return NULL;
    }
    return tls;
}

void tls_close(struct tls *tls) {
    if (tls == NULL) {
        return;
    }

    if (tls->session != NULL && tls->end_result == 0 && SSL_is_init_finished(tls->session)) {
        SSL_shutdown(tls->session);
    }
    SSL_free(tls->session);
    ERR_clear_error();
    free(tls);
}

static const char *name_failure(const struct tls *tls) {
    long verdict = SSL_get_verify_result(tls->session);
    if (verdict != X509_V_OK) {
        return X509_verify_cert_error_string(verdict);
    }
    return ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER
               ? "the other end does not speak TLS"
               : take_reason();
}

/* Frames carry their lengths, so a peer that just closes its socket has ended like any other. */
static long explain(struct tls *tls, int result) {
    int kind = SSL_get_error(tls->session, result);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        return -EAGAIN;
    }

    tls->has_ended = true;
    tls->end_result = kind == SSL_ERROR_SSL ? -EPROTO : -tls->socket_errno;
    if (kind == SSL_ERROR_SSL) {
        tls->failure = name_failure(tls);
    }
    ERR_clear_error();
    return tls->end_result;
}

static long explain_receive(struct tls *tls, int result) {
    long explained = explain(tls, result);
    tls->waits_to_send = explained == -EAGAIN && SSL_want_write(tls->session);
    return explained;
}

long tls_shake_hands(struct tls *tls) {
    ERR_clear_error();
    tls->reads_left = SOCKET_READS_PER_CALL;
    int result = SSL_do_handshake(tls->session);
    tls->waits_to_send = false;
    return result == 1 ? 1 : explain_receive(tls, result);
}

long tls_receive(struct tls *tls, uint8_t *target, size_t length) {
    ERR_clear_error();
    tls->waits_to_send = false;
    tls->reads_left = SOCKET_READS_PER_CALL;
    size_t done = 0;
    long stop = tls->has_ended ? tls->end_result : 1;
    while (stop > 0 && done < length) {
        size_t count = 0;
        int result = SSL_read_ex(tls->session, target + done, length - done, &count);
        stop = result == 1 ? 1 : explain_receive(tls, result);
        done += count;
    }

    tls->has_more = done > 0 && stop != -EAGAIN;
    return done > 0 ? (long)done : stop;
}

long tls_send(struct tls *tls, struct bytes data) {
    if (tls->end_result < 0) {
        return tls->end_result;
    }

    ERR_clear_error();
    size_t done = 0;
    while (done < data.length) {
        size_t count = 0;
        int result = SSL_write_ex(tls->session, data.data + done, data.length - done, &count);
        if (result != 1) {
            long explained = explain(tls, result);
            if (explained == -EAGAIN && done > 0) {
                break;
            }
            return explained == 0 ? -EPIPE : explained;
        }
        done += count;
    }
    return (long)done;
}

bool tls_has_more(const struct tls *tls) {
    return tls->has_more;
}

bool tls_waits_to_send(const struct tls *tls) {
    return tls->waits_to_send;
}

const char *tls_failure(const struct tls *tls) {
    return tls->failure;
}

const char *tls_protocol_name(const struct tls *tls) {
    return SSL_get_version(tls->session);
}

const char *tls_cipher_name(const struct tls *tls) {
    return SSL_CIPHER_standard_name(SSL_get_current_cipher(tls->session));
}
