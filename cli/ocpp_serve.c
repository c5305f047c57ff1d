#include "cli/ocpp.h"
#include "tools/ocpp/web.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>

enum {
    SHORTEST_TOKEN_BYTES = 16
};

struct web_flags {
    const char *listen;
    int64_t port;
    const char *token_file;
    struct password token;
};

/* Nothing slows a guesser down, so the token has to be long. It must also fit in a header. */
static bool is_good_token(const char *token) {
    size_t length = 0;
    while (isgraph((unsigned char)token[length])) {
        length++;
    }
    return token[length] == '\0' && length >= SHORTEST_TOKEN_BYTES;
}

static void apply_flags(const struct command_line *line, struct web_flags *flags,
                        struct web_options *options) {
    struct error error;
    if (flags->token_file != NULL) {
        if (password_read_file(flags->token_file, &flags->token, &error) != STATUS_OK) {
            options_refuse(line, "--token-file: %s", error.message);
        }
        options->token = flags->token.text;
    }
    if (options->token != NULL && !is_good_token(options->token)) {
        options_refuse(line,
                       "the token must be %d or more ASCII characters without spaces, such as "
                       "'openssl rand -hex 16' prints",
                       SHORTEST_TOKEN_BYTES);
    }

    if (socket_resolve(flags->listen, (uint16_t)flags->port, &options->address, &error) !=
        STATUS_OK) {
        options_refuse(line, "--listen: %s", error.message);
    }
    if (options->token == NULL && !socket_address_is_loopback(&options->address)) {
        options_refuse(line, "listening on %s needs a token, from --token-file or STATIONDB_TOKEN",
                       flags->listen);
    }
}

static enum status serve(struct web_options *options, struct error *error) {
    /* The server's threads inherit the mask, which leaves both signals to sigwait. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    struct web *web = NULL;
    enum status status = web_start(options, &web, error);
    if (status != STATUS_OK) {
        return status;
    }

    char address[SOCKET_ADDRESS_TEXT_BYTES];
    socket_address_format(&options->address, address);
    printf("The OCPP history is at http://%s/\n", address);
    fflush(stdout);

    int received = 0;
    sigwait(&signals, &received);
    web_stop(web);
    return STATUS_OK;
}

int ocpp_serve_main(int argc, char **argv) {
    struct web_flags given = {.listen = "127.0.0.1", .port = 8080};
    struct web_options options = {0};
    const struct flag flags[] = {
        {"listen", "ADDRESS", "where to listen; beyond loopback it needs a token",
         .text = &given.listen},
        {"web-port", "N", "the HTTP port; 0 takes a free one", .number = &given.port,
         .maximum = UINT16_MAX},
        {"token-file", "FILE", "holds the token that the API asks for", .text = &given.token_file},
        {"token", "TOKEN", "or the token itself, only in the environment", .text = &options.token,
         .is_secret = true},
    };
    const struct command_line line = {
        .command = "stationdb ocpp serve",
        .description =
            "Offers the OCPP history as a web page and an HTTP API that also takes live\n"
            "frames, with /health and /metrics. --host and --port name the database.\n",
        .examples =
            "  stationdb ocpp serve\n"
            "  stationdb ocpp serve --host db1 --host db2 --listen 0.0.0.0 --token-file token\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
    };
    struct ocpp_flags shared;
    ocpp_parse(line, &shared, argc, argv);
    apply_flags(&line, &given, &options);
    options.store = shared.store;
    options.store.tables = TABLES_CREATE;

    struct error error;
    enum status status = serve(&options, &error);
    password_wipe(&given.token);
    return ocpp_finish(&line, &shared, status, &error);
}
