/* The database behind a CQL port. Every call belongs to the thread that opened the server. */
#ifndef SERVER_SERVER_H
#define SERVER_SERVER_H

#include "io/loop.h"
#include "io/socket.h"
#include "server/access.h"
#include "types/schema.h"

struct server;

/* Borrowed only during server_open. */
struct server_options {
    const char *data_path; /* NULL keeps the data in memory, until the process ends. */
    size_t memory_bytes;
    enum loop_backend backend;
    struct node_names node; /* For a new data folder. A name that is empty has its default. */

    const char *listen_host;
    uint16_t port; /* 0 for any that is free. */

    /* What clients are told to dial. NULL and 0 stand for what each of them did dial. */
    const char *advertised_host;
    uint16_t advertised_port;

    int64_t keep_dropped_seconds;      /* Must be 0 with test controls. */
    uint64_t disk_limit_bytes;         /* 0 for none. */
    int64_t slow_query_microseconds;   /* 0 logs none. */
    int64_t read_timeout_microseconds; /* For one page. 0 for the default. */
    const char *http_host;             /* NULL for no HTTP port. */
    uint16_t http_port;
    struct access_options access;

    bool is_strict; /* Refuse what Cassandra refuses, where stationdb would otherwise only warn. */
    bool has_test_controls; /* Clients may move the clock, ask for faults and empty all tables. */
};

/*
 * Locks the data folder, takes the port and replays the log. From here on the thread blocks SIGTERM
 * and SIGINT. The caller owns *server_out.
 */
enum status server_open(const struct server_options *options, struct server **server_out,
                        struct error *error);

/* Where it listens. Lives as long as the server. */
const union socket_address *server_address(const struct server *server);

/*
 * Before server_run: runs files of CQL, or folders of them, in one admin's session, up to the first
 * statement that fails. The message then starts with "PATH:LINE:". Clients that connect meanwhile
 * get no answer yet.
 */
enum status server_run_files(struct server *server, const char *const *paths, size_t path_count,
                             struct error *error);

/* Serves until SIGTERM or SIGINT, answers what it had begun, and stops the engine. Call it once. */
enum status server_run(struct server *server, struct error *error);

/* Accepts NULL. */
void server_close(struct server *server);

#endif
