/*
 * Who may use the API. With a token, whoever shows it. Without one the server is on loopback, where
 * the danger is another site's page in the user's browser: it could post a form here, or point its
 * own name at 127.0.0.1 and read the answers.
 */
#ifndef TOOLS_OCPP_WEB_GUARD_H
#define TOOLS_OCPP_WEB_GUARD_H

#include "tools/ocpp/http_server.h"

/* Each is NULL if the request lacks it. */
struct guarded_headers {
    const char *authorization;
    const char *host;
    const char *origin;
};

/* WEB_OK, or a refusal with its reason. `token` may be NULL. */
enum web_code web_guard_check(const char *token, struct guarded_headers headers,
                              const char **reason_out);

#endif
