#include "base/bytes.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/options.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"serve", serve_main, "run the database"},
    {"load", load_main, "load CSV or JSON Lines into a table, or make the table too"},
    {"query", query_main, "run CQL, and print, export or chart the rows"},
    {"exec", exec_main, "run a command with an ephemeral server of its own"},
    {"clock", clock_main, "move or freeze a test server's clock"},
    {"status", status_main, "show a running server's tables, windows and expiry"},
    {"backup", backup_main, "copy a running server's data into a folder, once or continuously"},
    {"restore", restore_main, "make a data folder of one moment in a backup"},
    {"flush", flush_main, "make a running server write its memtables to files"},
    {"compact", compact_main, "make a running server merge and compress its files"},
    {"undrop", undrop_main, "bring back what DROP or TRUNCATE has removed"},
    {"user", user_main, "add, remove and list those who may log in"},
    {"check", check_main, "verify a backup or a stopped server's data folder, or salvage it"},
    {"bench", bench_main, "measure this or any other CQL server"},
    {"ocpp", ocpp_main, "import, search and serve a history of OCPP commands"},
    {"copy", copy_main, "move schema and data between any two CQL servers"},
};

static void print_usage(FILE *stream) {
    fputs("Usage: stationdb COMMAND [FLAGS]\n\n"
          "A single-node, Cassandra-compatible store for station time series.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        fprintf(stream, "  %-10s%s\n", commands[i].name, commands[i].summary);
    }
    fputs("\nExamples:\n"
          "  stationdb serve --data /var/lib/stationdb\n"
          "  stationdb status\n"
          "  stationdb backup /backups/stationdb\n\n"
          "'stationdb COMMAND --help' lists a command's flags, and 'stationdb --version' the "
          "release.\n",
          stream);
}

/* A closed one would pass its number on to a file or a socket, and messages would go there. */
static void open_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) != descriptor) {
            err(EXIT_FAILURE, "opening /dev/null");
        }
    }
}

/* argv[0] is the command's name. */
static int run_command(int argc, char **argv) {
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0) {
            return commands[i].run(argc, argv);
        }
    }

    fprintf(stderr, "stationdb: unknown command '%s'\n\n", argv[0]);
    print_usage(stderr);
    return EXIT_USAGE;
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }

    const char *name = argv[1];
    if (strcmp(name, "help") == 0 && argc > 2) {
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0 || strcmp(name, "version") == 0) {
        puts("stationdb " STATIONDB_VERSION);
        return EXIT_SUCCESS;
    }
    return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv) {
    open_standard_descriptors();
    int status = run(argc, argv);

    /* A script must not take half a report for the whole. */
    if (status == EXIT_SUCCESS && (fflush(stdout) != 0 || ferror(stdout))) {
        warn("writing the output");
        return EXIT_FAILURE;
    }
    return status;
}
