/*
 * Linked only into the static binary, whose libraries were built for Debian but run on any Linux.
 * The linker's --wrap sends the calls of NAME to __wrap_NAME, and of __real_NAME to NAME.
 */
#include "base/bytes.h"

#include <netdb.h>
#include <nss.h>
#include <strings.h>
#include <unistd.h>

/* Any other service of nsswitch.conf is a shared library, made for the system's own glibc. */
__attribute__((constructor)) static void use_built_in_resolvers(void) {
    __nss_configure_lookup("hosts", "files dns");
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */

/* So are the modules that the system's openssl.cnf may name. */
void *__wrap_dlopen(const char *path, int flags) {
    (void)path, (void)flags;
    return NULL;
}

int __real_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found_out);

/* Some systems leave "localhost" to one of those services, and an empty root has no hosts file. */
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found_out) {
    int code = __real_getaddrinfo(host, service, hints, found_out);
    if (code != 0 && host != NULL && strcasecmp(host, "localhost") == 0) {
        return __real_getaddrinfo("127.0.0.1", service, hints, found_out);
    }
    return code;
}

/* OpenSSL asks for it unless SSL_CERT_FILE is set. */
const char *__wrap_X509_get_default_cert_file(void) {
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Alpine, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora, Red Hat */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
    };
    for (size_t index = 0; index < ARRAY_LENGTH(bundles); index++) {
        if (access(bundles[index], R_OK) == 0) {
            return bundles[index];
        }
    }
    return bundles[0];
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
