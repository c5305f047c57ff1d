/* What the subcommands that talk to a running server share. */
#ifndef CLI_REMOTE_H
#define CLI_REMOTE_H

#include "cli/options.h"
#include "client/client.h"

static inline struct flag host_flag(struct endpoint *endpoint) {
    return (struct flag){"host", "HOST", "the server's name or address", .text = &endpoint->host};
}

static inline struct flag port_flag(struct endpoint *endpoint) {
    return (struct flag){"port",         "N",
                         "its CQL port", .number = &endpoint->port,
                         .minimum = 1,   .maximum = UINT16_MAX};
}

/* A subcommand whose only flags are --host and --port. */
struct remote_command {
    const char *command;
    const char *description;
    enum status (*act)(struct client *client, struct error *error);
};

/* Parses the flags, connects, acts and reports any failure. Returns the exit status. */
int remote_command_run(struct remote_command command, int argc, char **argv);

#endif
