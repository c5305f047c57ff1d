/*
 * The optional HTTP port, with /metrics and /health. The loop thread answers it, so it takes no
 * lock, and an answer proves that the loop turns.
 */
#ifndef SERVER_HTTP_H
#define SERVER_HTTP_H

#include "server/server.h"

struct http;

/* The caller owns *http_out. A port of 0 takes a free one. */
enum status http_open(struct server *server, const char *host, uint16_t port,
                      struct http **http_out, struct error *error);

/* These accept NULL. */
void http_tick(struct http *http);
void http_close(struct http *http);

#endif
