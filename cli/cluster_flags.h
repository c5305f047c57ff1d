/* The flags of the subcommands that work on one server or on a cluster alike. */
#ifndef CLI_CLUSTER_FLAGS_H
#define CLI_CLUSTER_FLAGS_H

#include "cli/remote.h"
#include "client/cluster.h"

/* One cluster, as its flags give it. It must not move after cluster_flags_open. */
struct cluster_flags {
    struct remote remote;
    struct flag_texts hosts;
    struct buffer host_list;
};

/* How requests are made, which is the same for all clusters of a command. */
struct request_flags {
    int consistency;
    int64_t retry_count;
    int64_t timeout_seconds;
};

extern const char *const consistency_choices[];
extern const enum consistency consistency_levels[]; /* One for each choice. */

enum {
    MAX_TTL_SECONDS = 630720000
};

#define CLUSTER_FLAGS_DEFAULT ((struct cluster_flags){.remote = REMOTE_DEFAULT})
#define REQUEST_FLAGS_DEFAULT                                                                      \
    ((struct request_flags){0, CLUSTER_OPTIONS_DEFAULT.retry_count,                                \
                            CLUSTER_OPTIONS_DEFAULT.timeout_seconds})

/* Entries for a table of flags, beside those of REMOTE_FLAGS. */
/* clang-format off */
#define REQUEST_FLAGS(flags)                                                                       \
    {"consistency", NULL, "how many replicas must answer",                                         \
     .choice = &(flags)->consistency, .choices = consistency_choices},                             \
    {"retries", "N", "repeat a failed request this often, with growing pauses",                    \
     .number = &(flags)->retry_count, .maximum = 1000000},                                         \
    {"timeout", "SECONDS", "leave a node that is silent for this long",                            \
     .number = &(flags)->timeout_seconds, .minimum = 1, .maximum = 3600}
/* clang-format on */

/* Replaces the host's entry of REMOTE_FLAGS in the table with one, `name`, that can be repeated. */
void cluster_flags_allow_hosts(struct cluster_flags *cluster, const char *name, const char *help,
                               struct flag *table, size_t count);

/* Call after options_parse. Exits after saying why, if a file that a flag names is unusable. */
struct cluster_options cluster_flags_open(const struct command_line *line,
                                          struct cluster_flags *cluster,
                                          const struct request_flags *requests);

/* The cluster must be closed. */
void cluster_flags_close(struct cluster_flags *cluster);

#endif
