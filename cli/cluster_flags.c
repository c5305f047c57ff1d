#include "cli/cluster_flags.h"

const char *const consistency_choices[] = {"LOCAL_QUORUM", "QUORUM", "LOCAL_ONE",
                                           "ONE",          "ALL",    NULL};

const enum consistency consistency_levels[] = {
    CONSISTENCY_LOCAL_QUORUM, CONSISTENCY_QUORUM, CONSISTENCY_LOCAL_ONE,
    CONSISTENCY_ONE,          CONSISTENCY_ALL,
};

void cluster_flags_allow_hosts(struct cluster_flags *cluster, const char *name, const char *help,
                               struct flag *table, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (table[i].text == &cluster->remote.endpoint.host) {
            table[i] = (struct flag){name, "HOST[:PORT]", help, .texts = &cluster->hosts};
        }
    }
}

struct cluster_options cluster_flags_open(const struct command_line *line,
                                          struct cluster_flags *cluster,
                                          const struct request_flags *requests) {
    remote_open(line, &cluster->remote);
    struct cluster_options options = {
        .endpoint = cluster->remote.endpoint,
        .consistency = consistency_levels[requests->consistency],
        .retry_count = requests->retry_count,
        .timeout_seconds = requests->timeout_seconds,
    };

    for (size_t i = 0; i < cluster->hosts.count; i++) {
        buffer_append_format(&cluster->host_list, "%s%s", i > 0 ? "," : "",
                             cluster->hosts.items[i]);
    }
    buffer_append_u8(&cluster->host_list, 0);
    if (cluster->host_list.failed) {
        options_refuse(line, "out of memory");
    }
    if (cluster->hosts.count > 0) {
        options.endpoint.host = (const char *)cluster->host_list.data;
    }
    return options;
}

void cluster_flags_close(struct cluster_flags *cluster) {
    remote_close(&cluster->remote);
    buffer_free(&cluster->host_list);
}
