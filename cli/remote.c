#include "cli/remote.h"

#include <stdio.h>
#include <stdlib.h>

int remote_command_run(struct remote_command command, int argc, char **argv) {
    struct endpoint endpoint = ENDPOINT_DEFAULT;
    const struct flag flags[] = {host_flag(&endpoint), port_flag(&endpoint)};
    const struct command_line line = {
        .command = command.command,
        .description = command.description,
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
    };
    options_parse(&line, argc, argv);

    struct error error;
    struct client *client = NULL;
    enum status status = client_connect(endpoint, &client, &error);
    if (status == STATUS_OK) {
        status = command.act(client, &error);
    }

    client_close(client);
    if (status != STATUS_OK) {
        fprintf(stderr, "%s: %s\n", command.command, error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
