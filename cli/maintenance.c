/* stationdb flush and stationdb compact. */
#include "cli/commands.h"
#include "cli/remote.h"

static enum status run_statement(struct client *client, void *statement, struct error *error) {
    struct response response;
    return client_query(client, statement, &response, error);
}

static int maintain(struct command_line line, char *statement, int argc, char **argv) {
    struct remote remote = REMOTE_DEFAULT;
    const struct flag flags[] = {REMOTE_ACTION_FLAGS(&remote)};
    line.flags = flags;
    line.flag_count = ARRAY_LENGTH(flags);
    options_parse(&line, argc, argv);
    return remote_act(&line, &remote, run_statement, statement);
}

int flush_main(int argc, char **argv) {
    const struct command_line line = {
        .command = "stationdb flush",
        .description =
            "Makes a running server write its memtables to table files, and returns when it has.\n"
            "Acknowledged writes are durable without this.\n",
        .examples = "  stationdb flush && stationdb status\n",
    };
    return maintain(line, "STATIONDB FLUSH", argc, argv);
}

int compact_main(int argc, char **argv) {
    const struct command_line line = {
        .command = "stationdb compact",
        .description =
            "Makes a running server flush, then merge every time window, the open one too, at its\n"
            "final compression. Returns when it has.\n",
        .examples = "  stationdb compact --user ann --password-file secret\n",
    };
    return maintain(line, "STATIONDB COMPACT", argc, argv);
}
