/* stationdb flush and stationdb compact. */
#include "cli/commands.h"
#include "cli/remote.h"

static enum status flush(struct client *client, struct error *error) {
    struct response response;
    return client_query(client, "STATIONDB FLUSH", &response, error);
}

static enum status compact(struct client *client, struct error *error) {
    struct response response;
    return client_query(client, "STATIONDB COMPACT", &response, error);
}

int flush_main(int argc, char **argv) {
    const char *description =
        "Makes a running server write its memtables to table files, and returns when it has.\n"
        "Acknowledged writes are durable without this.\n";
    return remote_command_run((struct remote_command){"stationdb flush", description, flush}, argc,
                              argv);
}

int compact_main(int argc, char **argv) {
    const char *description =
        "Makes a running server flush, then merge every time window, the open one too, at its\n"
        "final compression. Returns when it has.\n";
    return remote_command_run((struct remote_command){"stationdb compact", description, compact},
                              argc, argv);
}
