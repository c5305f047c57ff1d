#include "cli/ocpp.h"

#include "cli/commands.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_FLAGS = 32
};

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} actions[] = {
    {"import", ocpp_import_main, "read a log of OCPP frames, as JSON Lines or CSV"},
    {"history", ocpp_history_main, "show a station's commands, newest first"},
    {"lookup", ocpp_lookup_main, "show the commands with one message id"},
    {"serve", ocpp_serve_main, "offer all of that as a web page and an HTTP API"},
};

void ocpp_parse(struct command_line line, struct ocpp_flags *shared, int argc, char **argv) {
    *shared =
        (struct ocpp_flags){CLUSTER_FLAGS_DEFAULT, REQUEST_FLAGS_DEFAULT, STORE_OPTIONS_DEFAULT};
    const struct flag common[] = {
        {"keyspace", "NAME", "holds the history's tables", .text = &shared->store.keyspace},
        REMOTE_FLAGS(&shared->cluster.remote, ""),
        REQUEST_FLAGS(&shared->requests),
    };

    struct flag flags[MOST_FLAGS];
    assert(line.flag_count + ARRAY_LENGTH(common) <= MOST_FLAGS);
    memcpy(flags, line.flags, line.flag_count * sizeof(struct flag));
    memcpy(flags + line.flag_count, common, sizeof(common));
    line.flags = flags;
    line.flag_count += ARRAY_LENGTH(common);
    cluster_flags_allow_hosts(&shared->cluster, "host",
                              "a CQL server; repeat it to name more nodes (default 127.0.0.1)",
                              flags, line.flag_count);

    options_parse(&line, argc, argv);
    shared->store.cluster = cluster_flags_open(&line, &shared->cluster, &shared->requests);
}

int ocpp_finish(const struct command_line *line, struct ocpp_flags *shared, enum status status,
                const struct error *error) {
    cluster_flags_close(&shared->cluster);
    if (status != STATUS_OK) {
        fprintf(stderr, "%s: %s\n", line->command, error->message);
    }
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void print_usage(FILE *stream) {
    fputs("Usage: stationdb ocpp COMMAND [FLAGS]\n\n"
          "Keeps and searches a charging network's OCPP commands, on stationdb or on Cassandra.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < ARRAY_LENGTH(actions); i++) {
        fprintf(stream, "  %-10s%s\n", actions[i].name, actions[i].summary);
    }
    fputs("\n'stationdb ocpp COMMAND --help' lists a command's flags.\n", stream);
}

int ocpp_main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < ARRAY_LENGTH(actions); i++) {
        if (strcmp(name, actions[i].name) == 0) {
            return actions[i].run(argc - 1, argv + 1);
        }
    }

    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 1) {
        fprintf(stderr, "stationdb ocpp: unknown command '%s'\n\n", name);
    }
    print_usage(stderr);
    return EXIT_USAGE;
}
