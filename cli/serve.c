#include "base/container.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cql_subset/cql.h"
#include "server/server.h"
#include "tools/backup/restore.h"
#include "tools/common/moment.h"

#include <bsd/string.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    DEFAULT_PORT = 9042,
    DEFAULT_MEMORY_BYTES = 256 << 20,
    LEAST_MEMORY_BYTES = 16 << 20,
    LEAST_DISK_LIMIT_BYTES = 1 << 20,
    DEFAULT_SLOW_QUERY_MILLISECONDS = 500,
};

#define MOST_MEMORY_BYTES (INT64_C(1) << 40)
#define MOST_DISK_LIMIT_BYTES (INT64_C(1) << 50)

/* The other half of a container's memory is for code, stacks, malloc's slack and the page cache. */
static size_t default_memory_bytes(void) {
    uint64_t half_bytes = container_memory_limit_bytes("") / 2;
    return MAX(MIN(half_bytes, DEFAULT_MEMORY_BYTES), LEAST_MEMORY_BYTES);
}

static const char default_data_path[] = "data";

struct settings {
    struct server_options server;
    struct flag_texts init_paths;

    /* As flags give them, where the server wants another type or unit. */
    const char *datacenter;
    const char *rack;
    const char *cluster_name;
    int64_t port;
    int64_t advertised_port;
    int64_t http_port;    /* -1 if not given. */
    int64_t memory_bytes; /* 0 if not given. */
    int64_t disk_limit_bytes;
    int64_t slow_query_milliseconds;
    int64_t read_timeout_milliseconds;
    const char *keep_dropped;
    int backend;
    bool is_ephemeral;
    bool stops_with_stdin;
};

static void refuse_conflicts(const struct command_line *line, const struct settings *settings) {
    const struct server_options *options = &settings->server;
    if (options->http_host != NULL && settings->http_port < 0) {
        options_refuse(line, "--http-listen needs --http-port");
    }

    struct tls_files tls = options->access.tls;
    if (tls.certificate == NULL && (tls.key != NULL || tls.authorities != NULL)) {
        options_refuse(line, "--tls-key and --tls-client-ca need --tls-cert");
    }

    /* A folder that only the environment names, as a container image's does, gives way. */
    if (settings->is_ephemeral && options->data_path != default_data_path &&
        options->data_path != getenv(options_variable("data").text)) {
        options_refuse(line, "--ephemeral keeps nothing, so it takes no --data; to steer a server "
                             "that has a data folder, use --test-controls");
    }
}

static void take_name(const struct command_line *line, const char *flag, const char *given,
                      char name_out[NODE_NAME_BYTES]) {
    if (given != NULL && (strlcpy(name_out, given, NODE_NAME_BYTES) >= NODE_NAME_BYTES ||
                          !wire_is_utf8(bytes_of_text(given)))) {
        options_refuse(line, "--%s takes UTF-8 text of at most %d bytes", flag,
                       NODE_NAME_BYTES - 1);
    }
}

static void take_node_names(const struct command_line *line, struct settings *settings) {
    struct node_names *node = &settings->server.node;
    take_name(line, "datacenter", settings->datacenter, node->datacenter);
    take_name(line, "rack", settings->rack, node->rack);
    take_name(line, "cluster-name", settings->cluster_name, node->cluster);
    if (strcmp(node->datacenter, "class") == 0 ||
        strcmp(node->datacenter, "replication_factor") == 0) {
        options_refuse(
            line, "a keyspace could not tell the data centre '%s' from its option of that name",
            node->datacenter);
    }
}

static void complete_server_options(struct settings *settings) {
    struct server_options *options = &settings->server;
    options->port = (uint16_t)settings->port;
    options->advertised_port = (uint16_t)settings->advertised_port;
    options->http_port = (uint16_t)settings->http_port;
    options->memory_bytes =
        settings->memory_bytes > 0 ? (size_t)settings->memory_bytes : default_memory_bytes();
    options->disk_limit_bytes = (uint64_t)settings->disk_limit_bytes;
    options->slow_query_microseconds = settings->slow_query_milliseconds * 1000;
    options->read_timeout_microseconds = settings->read_timeout_milliseconds * 1000;
    options->backend = (enum loop_backend)settings->backend;

    if (settings->http_port >= 0 && options->http_host == NULL) {
        options->http_host = options->listen_host;
    }
    if (settings->is_ephemeral) {
        options->data_path = NULL;
        options->has_test_controls = true;
    }
}

/* A savepoint shares its files with tables that are dropped later, so those cannot be kept too. */
static int64_t parse_keep_dropped(const struct command_line *line,
                                  const struct settings *settings) {
    const char *text = settings->keep_dropped;
    int64_t milliseconds = 0;
    if (strcmp(text, "0") != 0 && !moment_parse_span(bytes_of_text(text), &milliseconds)) {
        options_refuse(line, "--keep-dropped takes a length of time such as 12h or 7d, not '%s'",
                       text);
    }
    return settings->server.has_test_controls ? 0 : milliseconds / 1000;
}

static void parse(struct settings *settings, int argc, char **argv) {
    static const char *const backends[] = {
        [LOOP_AUTO] = "auto", [LOOP_URING] = "uring", [LOOP_EPOLL] = "epoll", NULL};

    struct server_options *options = &settings->server;
    struct access_options *access = &options->access;
    const struct flag flags[] = {
        {"data", "DIR", "the data folder, made if missing", .text = &options->data_path},
        {"port", "N", "the CQL port, or 0 for any free one", .number = &settings->port,
         .maximum = UINT16_MAX},
        {"listen", "ADDRESS", "where to listen", .text = &options->listen_host},
        {"memory", "SIZE", "the memory budget (default 256M, or half a container's limit)",
         .size = &settings->memory_bytes, .minimum = LEAST_MEMORY_BYTES,
         .maximum = MOST_MEMORY_BYTES},
        {"disk-limit", "SIZE", "refuse writes while the table files take this much",
         .size = &settings->disk_limit_bytes, .minimum = LEAST_DISK_LIMIT_BYTES,
         .maximum = MOST_DISK_LIMIT_BYTES},
        {"keep-dropped", "DURATION", "keep what DROP and TRUNCATE remove this long, or 0",
         .text = &settings->keep_dropped},
        {"http-port", "N", "serve /metrics and /health there; 0 is any free port",
         .number = &settings->http_port, .maximum = UINT16_MAX},
        {"http-listen", "ADDRESS", "where that listens, if not where CQL does",
         .text = &options->http_host},
        {"slow-query-ms", "N", "log what takes this long; 0 logs nothing",
         .number = &settings->slow_query_milliseconds, .maximum = INT32_MAX},
        {"read-timeout-ms", "N", "end a read whose page takes this long",
         .number = &settings->read_timeout_milliseconds, .minimum = 1, .maximum = INT32_MAX},
        {"io", NULL, "how to wait for sockets and the log", .choice = &settings->backend,
         .choices = backends},
        {"advertise-address", "ADDRESS", "what drivers are told to dial, if not what they did",
         .text = &options->advertised_host},
        {"advertise-port", "N", "the same for the port", .number = &settings->advertised_port,
         .minimum = 1, .maximum = UINT16_MAX},
        {"datacenter", "NAME", "for a new data folder (default CASSANDRA_DC, or datacenter1)",
         .text = &settings->datacenter, .other_variable = "CASSANDRA_DC"},
        {"rack", "NAME", "the same (default CASSANDRA_RACK, or rack1)", .text = &settings->rack,
         .other_variable = "CASSANDRA_RACK"},
        {"cluster-name", "NAME", "the same (default CASSANDRA_CLUSTER_NAME, or stationdb)",
         .text = &settings->cluster_name, .other_variable = "CASSANDRA_CLUSTER_NAME"},
        {"init", "PATH", "a file or folder of CQL to run first; may be repeated",
         .texts = &settings->init_paths},
        {"ephemeral", NULL, "keep the data only in memory; implies the next",
         .is_set = &settings->is_ephemeral},
        {"test-controls", NULL, "let clients move the clock, ask for faults and empty all tables",
         .is_set = &options->has_test_controls},
        {"strict", NULL, "refuse what Cassandra refuses, where the default is to warn",
         .is_set = &options->is_strict},
        {"stop-with-stdin", NULL, "stop when standard input ends, as when a test run is killed",
         .is_set = &settings->stops_with_stdin},
        {"users", "FILE", "ask for a login, from this file of 'stationdb user'",
         .text = &access->users_path},
        {"allow-anonymous", NULL, "listen beyond loopback without --users",
         .is_set = &access->allows_anonymous},
        {"tls-cert", "FILE", "speak only TLS, with this certificate chain",
         .text = &access->tls.certificate},
        {"tls-key", "FILE", "its key, if not in the same file", .text = &access->tls.key},
        {"tls-client-ca", "FILE", "demand client certificates signed by these authorities",
         .text = &access->tls.authorities},
        {"max-connections", "N", "close any further ones at once",
         .number = &access->connection_limit, .minimum = 1, .maximum = 10000000},
        {"handshake-timeout", "SECONDS", "the time a client has for TLS, STARTUP and login",
         .number = &access->handshake_seconds, .minimum = 1, .maximum = 86400},
    };
    const struct command_line line = {
        .command = "stationdb serve",
        .description = "Runs the database until SIGTERM or Ctrl-C. A write is acknowledged only "
                       "once it is on disk.\n",
        .examples =
            "  stationdb serve --data /var/lib/stationdb --disk-limit 100G --http-port 9180\n"
            "  stationdb serve --ephemeral --port 0 --init schema.cql\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
    };
    options_parse(&line, argc, argv);
    refuse_conflicts(&line, settings);
    take_node_names(&line, settings);
    complete_server_options(settings);
    options->keep_dropped_seconds = parse_keep_dropped(&line, settings);
}

static void announce(const struct server *server) {
    char address[SOCKET_ADDRESS_TEXT_BYTES];
    socket_address_format(server_address(server), address);
    /* Test libraries wait for one or the other of these phrases in Cassandra's log. */
    dprintf(STDOUT_FILENO, "Starting listening for CQL clients on %s. Startup complete\n", address);
}

/*
 * What the budget counts as free must not stay resident. Left alone, each thread would keep an
 * arena as large as the cache once was, and a few large buffers would make malloc keep all such
 * buffers.
 */
static void tune_malloc(size_t memory_bytes) {
    enum {
        MOST_MMAP_THRESHOLD_BYTES = 32 << 20
    };
    int large_bytes = (int)MIN(memory_bytes / 64, (size_t)MOST_MMAP_THRESHOLD_BYTES);
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, MAX(large_bytes, 1 << 20));
    mallopt(M_TRIM_THRESHOLD, 4 * MAX(large_bytes, 1 << 20));
}

static void *stop_at_end_of_input(void *unused) {
    (void)unused;
    char ignored[256];
    while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, ignored, sizeof(ignored))) > 0) {
    }
    kill(getpid(), SIGTERM);
    return NULL;
}

/* Call it once the server is open, so that the thread inherits its mask of signals. */
static enum status watch_input(struct error *error) {
    pthread_t thread;
    int code = pthread_create(&thread, NULL, stop_at_end_of_input, NULL);
    if (code != 0) {
        return error_from_errno(error, code, "watching", "standard input");
    }
    pthread_detach(thread);
    return STATUS_OK;
}

int serve_main(int argc, char **argv) {
    struct settings settings = {
        .server.data_path = default_data_path,
        .server.listen_host = "127.0.0.1",
        .server.access.connection_limit = DEFAULT_CONNECTION_LIMIT,
        .server.access.handshake_seconds = DEFAULT_HANDSHAKE_SECONDS,
        .port = DEFAULT_PORT,
        .http_port = -1,
        .slow_query_milliseconds = DEFAULT_SLOW_QUERY_MILLISECONDS,
        .read_timeout_milliseconds = CQL_DEFAULT_READ_TIMEOUT_MILLISECONDS,
        .keep_dropped = "1d",
        .backend = LOOP_AUTO,
    };
    parse(&settings, argc, argv);

    /* A closed log pipe or a file size limit must be an error in one call, not the end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    tune_malloc(settings.server.memory_bytes);

    struct server *server = NULL;
    struct error error;
    const char *data_path = settings.server.data_path;
    enum status status =
        data_path == NULL
            ? STATUS_OK
            : backup_prepare_to_serve(data_path, settings.server.memory_bytes, &error);
    if (status == STATUS_OK) {
        status = server_open(&settings.server, &server, &error);
    }
    if (status == STATUS_OK) {
        status =
            server_run_files(server, settings.init_paths.items, settings.init_paths.count, &error);
    }
    if (status == STATUS_OK && settings.stops_with_stdin) {
        status = watch_input(&error);
    }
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
