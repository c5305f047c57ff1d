#include "tools/copy/copy.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "tools/common/table_definition.h"

#include <stdio.h>
#include <stdlib.h>

struct subject {
    struct table_name name;
    char state_path[2 * PLAIN_NAME_BYTES + 32];
};

static bool parse_subject(const char *text, struct subject *subject, struct copy_options *options) {
    struct table_name *name = &subject->name;
    bool is_valid = table_name_parse(text, name);
    options->keyspace = name->keyspace;
    options->table = name->table[0] != '\0' ? name->table : NULL;

    snprintf(subject->state_path, sizeof(subject->state_path), "stationdb-copy-%s%s%s.json",
             name->keyspace, options->table != NULL ? "." : "", name->table);
    options->state_path = options->state_path != NULL ? options->state_path : subject->state_path;
    return is_valid;
}

static enum status run(const struct cluster_options *from, const struct cluster_options *to,
                       const struct copy_options *options, struct error *error) {
    struct cluster *source = NULL;
    struct cluster *target = NULL;
    enum status status = cluster_open(from, &source, error);
    if (status == STATUS_OK) {
        status = cluster_open(to, &target, error);
    }

    if (status == STATUS_OK) {
        status = copy_run(source, target, options, error);
    } else {
        error_prefix(error, "%s", source == NULL ? "the source" : "the target");
    }
    cluster_close(source);
    cluster_close(target);
    return status;
}

int copy_main(int argc, char **argv) {
    const char *operand = NULL;
    bool only_verifies = false;
    struct copy_options options = {.most_page_rows = 1000};
    struct cluster_flags from = CLUSTER_FLAGS_DEFAULT;
    struct cluster_flags to = CLUSTER_FLAGS_DEFAULT;
    struct request_flags requests = REQUEST_FLAGS_DEFAULT;

    struct flag flags[] = {
        {"replication", "N|MAP", "of a new keyspace, if not the source's: a factor or a CQL map",
         .text = &options.replication},
        {"existing-tables", NULL, "create nothing, and use the target's tables as they are",
         .is_set = &options.uses_existing_tables},
        {"verify", NULL, "then compare every value, write time and TTL",
         .is_set = &options.verifies},
        {"verify-only", NULL, "compare, and copy nothing", .is_set = &only_verifies},
        {"undelete", NULL, "copy only what the target lacks, as new writes that outrank deletions",
         .is_set = &options.undeletes},
        {"state", "FILE", "where to note progress (default stationdb-copy-NAME.json)",
         .text = &options.state_path},
        {"page-rows", "N", "read at most this many rows at once", .number = &options.most_page_rows,
         .minimum = 1, .maximum = 100000},
        REQUEST_FLAGS(&requests),
        REMOTE_FLAGS(&from.remote, "from-"),
        REMOTE_FLAGS(&to.remote, "to-"),
    };
    cluster_flags_allow_hosts(&from, "from", "the source; repeat it to name more nodes", flags,
                              ARRAY_LENGTH(flags));
    cluster_flags_allow_hosts(&to, "to", "the target; repeat it to name more nodes", flags,
                              ARRAY_LENGTH(flags));
    const struct command_line line = {
        .command = "stationdb copy",
        .description =
            "Copies schema and data between two CQL servers or clusters. Each cell keeps its\n"
            "write time and remaining TTL. After an interruption the same command resumes.\n"
            "It cannot copy deletions, the TTL of a row without values, views or functions.\n",
        .examples =
            "  stationdb copy --from localhost:9042 --to db1:9042 ocpp --replication 3 --verify\n"
            "  stationdb copy --from db1 --from-tls --to localhost bowls.devicedatatable\n"
            "  stationdb copy --from localhost:9043 --to localhost:9042 ocpp.commands --undelete\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "KEYSPACE[.TABLE]",
        .operand = &operand,
    };
    options_parse(&line, argc, argv);

    struct subject subject = {0};
    if (!parse_subject(operand, &subject, &options)) {
        options_refuse(&line, "'%s' is neither KEYSPACE nor KEYSPACE.TABLE", operand);
    }
    if (from.hosts.count == 0 || to.hosts.count == 0) {
        options_refuse(&line, "--%s is missing", from.hosts.count == 0 ? "from" : "to");
    }
    if (options.replication != NULL && options.uses_existing_tables) {
        options_refuse(&line,
                       "--existing-tables creates no keyspace for --replication to apply to");
    }
    if (options.undeletes && (options.verifies || only_verifies)) {
        options_refuse(&line, "--undelete reads back what it writes, and leaves the two sides "
                              "different, so it cannot go with --verify");
    }
    options.copies = !only_verifies;
    options.verifies |= only_verifies;

    struct error error;
    struct cluster_options source = cluster_flags_open(&line, &from, &requests);
    struct cluster_options target = cluster_flags_open(&line, &to, &requests);
    setvbuf(stdout, NULL, _IOLBF, 0);
    enum status status = run(&source, &target, &options, &error);

    cluster_flags_close(&from);
    cluster_flags_close(&to);
    if (status != STATUS_OK) {
        fprintf(stderr, "%s: %s\n", line.command, error.message);
    }
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
