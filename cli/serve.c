#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "server/server.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_PORT = 9042,
    DEFAULT_MEMORY_BYTES = 256 << 20,
    LEAST_MEMORY_BYTES = 16 << 20,
};

#define MOST_MEMORY_BYTES (INT64_C(1) << 40)

static struct server_options parse_options(int argc, char **argv) {
    static const char *const backends[] = {
        [LOOP_AUTO] = "auto", [LOOP_URING] = "uring", [LOOP_EPOLL] = "epoll", NULL};

    struct server_options options = {.data_path = "data", .listen_host = "127.0.0.1"};
    int64_t port = DEFAULT_PORT;
    int64_t advertised_port = 0;
    int64_t memory_bytes = DEFAULT_MEMORY_BYTES;
    int backend = LOOP_AUTO;
    const struct flag flags[] = {
        {"data", "DIR", "the data folder, made if missing", .text = &options.data_path},
        {"port", "N", "the CQL port, or 0 for any free one", .number = &port,
         .maximum = UINT16_MAX},
        {"listen", "ADDRESS", "where to listen", .text = &options.listen_host},
        {"memory", "SIZE", "the memory budget", .size = &memory_bytes,
         .minimum = LEAST_MEMORY_BYTES, .maximum = MOST_MEMORY_BYTES},
        {"io", NULL, "how to wait for sockets and the log", .choice = &backend,
         .choices = backends},
        {"advertise-address", "ADDRESS", "what drivers are told to dial, if not what they did",
         .text = &options.advertised_host},
        {"advertise-port", "N", "the same for the port", .number = &advertised_port, .minimum = 1,
         .maximum = UINT16_MAX},
    };
    const struct command_line line = {
        .command = "stationdb serve",
        .description = "Runs the database until SIGTERM or Ctrl-C. A write is acknowledged only "
                       "once it is on disk.\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
    };
    options_parse(&line, argc, argv);

    options.port = (uint16_t)port;
    options.advertised_port = (uint16_t)advertised_port;
    options.memory_bytes = (size_t)memory_bytes;
    options.backend = (enum loop_backend)backend;
    return options;
}

static void announce(const struct server *server) {
    char address[SOCKET_ADDRESS_TEXT_BYTES];
    socket_address_format(server_address(server), address);
    printf("Listening for CQL clients on %s. Startup complete\n", address);
    fflush(stdout);
}

int serve_main(int argc, char **argv) {
    struct server_options options = parse_options(argc, argv);

    /* A closed log pipe or a file size limit must be an error in one call, not the end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct server *server = NULL;
    struct error error;
    enum status status = server_open(&options, &server, &error);
    if (status == STATUS_OK) {
        announce(server);
        status = server_run(server, &error);
    }
    if (status != STATUS_OK) {
        log_error("%s", error.message);
    }

    server_close(server);
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
