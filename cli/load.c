/* stationdb load. */
#include "tools/load/load.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/input_flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *input, const char *output) {
    struct stat first;
    struct stat second;
    return (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &first) : stat(input, &first)) == 0 &&
           stat(output, &second) == 0 && S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static struct text_list take_paths(const struct command_line *line, char **paths,
                                   const char *rejects_path) {
    static const char *const standard_input[] = {"-"};
    struct text_list list = {(const char *const *)paths, 0};
    while (paths[list.count] != NULL) {
        list.count++;
    }
    if (list.count == 0 && isatty(STDIN_FILENO)) {
        options_refuse(line, "FILE is missing");
    }

    list = list.count > 0 ? list : (struct text_list){standard_input, 1};
    for (size_t i = 0; i < list.count && rejects_path != NULL; i++) {
        if (is_same_file(list.items[i], rejects_path)) {
            options_refuse(line, "--rejects would overwrite %s, which is being loaded",
                           rejects_path);
        }
    }
    return list;
}

static int run(const struct command_line *line, const struct cluster_options *server,
               const struct load_options *options) {
    struct error error;
    struct cluster *cluster = NULL;
    uint64_t bad_count = 0;
    enum status status = cluster_open(server, &cluster, &error);
    if (status == STATUS_OK) {
        status = load_run(cluster, options, &bad_count, &error);
    }

    cluster_close(cluster);
    if (status != STATUS_OK) {
        fflush(stdout);
        fprintf(stderr, "%s: %s\n", line->command, error.message);
    }
    return status == STATUS_OK && bad_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int load_main(int argc, char **argv) {
    const char *table = NULL;
    char **paths = NULL;
    bool creates = false;
    struct flag_texts types = {0};
    struct load_options options = {.ttl_seconds = -1};
    struct input_flags input = INPUT_FLAGS_DEFAULT;
    struct cluster_flags cluster = CLUSTER_FLAGS_DEFAULT;
    struct request_flags requests = REQUEST_FLAGS_DEFAULT;

    struct flag flags[] = {
        {"create", NULL, "make the table from the files, if it is missing", .is_set = &creates},
        {"key", "COLUMNS", "with --create: the primary key, such as 'station, time'",
         .text = &options.key},
        {"type", "COLUMN=TYPE", "with --create: a type, in place of a guess; may be repeated",
         .texts = &types},
        INPUT_FLAGS(&input),
        {"ttl", "SECONDS", "write with this TTL, not the table's; 0 for none",
         .number = &options.ttl_seconds, .maximum = MAX_TTL_SECONDS},
        {"rejects", "FILE", "where bad lines go (default: a new TABLE.rejects.csv or .jsonl)",
         .text = &options.rejects_path},
        REQUEST_FLAGS(&requests),
        REMOTE_FLAGS(&cluster.remote, ""),
    };
    cluster_flags_allow_hosts(&cluster, "host", "the server; repeat it to name more nodes", flags,
                              ARRAY_LENGTH(flags));
    const struct command_line line = {
        .command = "stationdb load",
        .description =
            "Loads CSV or JSON Lines, gzipped or not, into a table on any CQL server. Without a\n"
            "FILE, or for -, it reads standard input. Headers match columns in any case and\n"
            "spacing. A bad line is named and set aside, and makes the exit status 1.\n",
        .examples = "  stationdb load home.readings readings.csv --create --key 'station, time'\n"
                    "  stationdb load home.readings attic.csv.gz --set station=attic --map 'Temp "
                    "(C)=celsius'\n"
                    "  stationdb load home.readings log.csv --zone Europe/Berlin --time-format "
                    "'%d.%m.%Y %T'\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "KEYSPACE.TABLE FILE...",
        .operand = &table,
        .more_operands = &paths,
    };
    options_parse(&line, argc, argv);

    if (!table_name_parse(table, &options.table) || options.table.table[0] == '\0') {
        options_refuse(&line, "'%s' is not KEYSPACE.TABLE", table);
    }
    if (creates != (options.key != NULL) || (types.count > 0 && !creates)) {
        options_refuse(&line, creates ? "--create needs --key, as in --key 'station, time'"
                                      : "--key and --type need --create");
    }
    options.paths = take_paths(&line, paths, options.rejects_path);
    const char *password_file = cluster.remote.password_file;
    for (size_t i = 0; i < options.paths.count && password_file != NULL; i++) {
        if (strcmp(password_file, "-") == 0 && strcmp(options.paths.items[i], "-") == 0) {
            options_refuse(&line, "standard input cannot hold both the password and the rows");
        }
    }
    options.types = input_flags_pairs(&line, &types);
    input_flags_open(&line, &input);
    options.input = input.options;

    struct cluster_options server = cluster_flags_open(&line, &cluster, &requests);
    int exit_status = run(&line, &server, &options);
    cluster_flags_close(&cluster);
    return exit_status;
}
