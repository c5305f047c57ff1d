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
    {"import", ocpp_import_main, "read logs of OCPP frames, once or as they grow"},
    {"stations", ocpp_stations_main, "list the stations, those in trouble first"},
    {"transactions", ocpp_transactions_main, "list a station's charges"},
    {"history", ocpp_history_main, "show a station's commands, newest first"},
    {"lookup", ocpp_lookup_main, "show the commands with one message id"},
    {"serve", ocpp_serve_main, "offer all of that as a web page and an HTTP API"},
    {"backfill", ocpp_backfill_main, "fill the lists of stations and charges from older commands"},
    {"demo", ocpp_demo_main, "store a made-up fleet to try it on"},
};

void ocpp_parse(struct command_line line, struct ocpp_flags *shared, int argc, char **argv) {
    ocpp_parse_within(line, STORE_OPTIONS_DEFAULT.keyspace, shared, argc, argv);
}

void ocpp_parse_within(struct command_line line, const char *keyspace, struct ocpp_flags *shared,
                       int argc, char **argv) {
    *shared =
        (struct ocpp_flags){CLUSTER_FLAGS_DEFAULT, REQUEST_FLAGS_DEFAULT, STORE_OPTIONS_DEFAULT};
    shared->store.keyspace = keyspace;
    const struct flag common[] = {
        {"keyspace", "NAME", "holds the history's tables", .text = &shared->store.keyspace},
        REMOTE_FLAGS(&shared->cluster.remote, ""),
        REQUEST_FLAGS(&shared->requests),
    };

    struct flag flags[MOST_FLAGS];
    assert(line.flag_count + ARRAY_LENGTH(common) <= MOST_FLAGS);
    for (size_t i = 0; i < line.flag_count; i++) {
        flags[i] = line.flags[i];
    }
    memcpy(flags + line.flag_count, common, sizeof(common));
    line.flags = flags;
    line.flag_count += ARRAY_LENGTH(common);
    cluster_flags_allow_hosts(&shared->cluster, "host",
                              "a CQL server; repeat it to name more nodes (default 127.0.0.1)",
                              flags, line.flag_count);

    options_parse(&line, argc, argv);
    shared->store.cluster = cluster_flags_open(&line, &shared->cluster, &shared->requests);
}

struct zone ocpp_open_zone(const struct command_line *line, const char *name) {
    struct zone zone = {0};
    struct error error;
    if (name != NULL && zone_open(name, &zone, &error) != STATUS_OK) {
        options_refuse(line, "--zone: %s", error.message);
    }
    return zone;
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
        fprintf(stream, "  %-14s%s\n", actions[i].name, actions[i].summary);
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
