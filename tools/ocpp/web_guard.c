#include "tools/ocpp/web_guard.h"

#include "client/node.h"
#include "io/socket.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <strings.h>

static bool shows_token(const char *token, const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (authorization == NULL || strncasecmp(authorization, scheme, strlen(scheme)) != 0) {
        return false;
    }

    const char *shown = authorization + strlen(scheme);
    return strlen(shown) == strlen(token) && sodium_memcmp(shown, token, strlen(token)) == 0;
}

static bool names_loopback(const char *host_header) {
    struct node named;
    struct error ignored;
    if (node_parse(bytes_of_text(host_header), 80, &named, &ignored) != STATUS_OK) {
        return false;
    }

    union socket_address address = {.v4.sin_family = AF_INET};
    return strcasecmp(named.host, "localhost") == 0 || strcmp(named.host, "::1") == 0 ||
           (inet_pton(AF_INET, named.host, &address.v4.sin_addr) == 1 &&
            socket_address_is_loopback(&address));
}

static bool is_same_origin(struct guarded_headers headers) {
    const char *authority = strstr(headers.origin, "://");
    return authority != NULL && headers.host != NULL && strcmp(authority + 3, headers.host) == 0;
}

enum web_code web_guard_check(const char *token, struct guarded_headers headers,
                              const char **reason_out) {
    if (token != NULL) {
        *reason_out = "this server wants its token, as 'Authorization: Bearer TOKEN'";
        return shows_token(token, headers.authorization) ? WEB_OK : WEB_UNAUTHORIZED;
    }
    if (headers.host != NULL && !names_loopback(headers.host)) {
        *reason_out = "without a token this server answers only to localhost";
        return WEB_FORBIDDEN;
    }

    *reason_out = "without a token this server answers no other site's pages";
    return headers.origin == NULL || is_same_origin(headers) ? WEB_OK : WEB_FORBIDDEN;
}
