#include "server/descriptors.h"

#include "sstable/sstable.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* A port's socket and doorbell, and a connection past the limit, until it is closed. */
    PORT_COUNT = 3,
    /* The users file, the timer of delayed answers, and what a library opens for a moment. */
    SUNDRY_COUNT = 4,
    LOG_SEGMENT_COUNT = 2,
    /*
     * The metadata, flush and merge threads each write a file, and read one or sync a folder. A
     * merge that moves late rows writes two.
     */
    WRITER_COUNT = 3 * 2 + 1,

    FEWEST_CONNECTIONS = 8, /* Drivers open two or more each. */
    MOST_HTTP_CONNECTIONS = 32,
    HTTP_DIVISOR = 32, /* Of the limit. */
    COUNTED_DESCRIPTORS = 1024,
};

void descriptors_raise_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Those that the process inherited too. Their numbers are low, since the lowest is given first. */
static size_t count_open(size_t limit) {
    struct pollfd probes[COUNTED_DESCRIPTORS];
    size_t probe_count = MIN(limit, COUNTED_DESCRIPTORS);
    for (size_t index = 0; index < probe_count; index++) {
        probes[index] = (struct pollfd){.fd = (int)index, .revents = POLLNVAL};
    }
    poll(probes, probe_count, 0);

    size_t open_count = 0;
    for (size_t index = 0; index < probe_count; index++) {
        open_count += (probes[index].revents & POLLNVAL) == 0;
    }
    return open_count;
}

static size_t count_http_connections(size_t limit) {
    return MIN(limit / HTTP_DIVISOR + 1, MOST_HTTP_CONNECTIONS);
}

/* The most that all but CQL connections can come to need at once. */
static size_t count_kept(const struct server_options *options, const struct jobs *jobs,
                         size_t limit) {
    size_t count = PORT_COUNT + SUNDRY_COUNT;
    if (options->data_path != NULL) {
        /* Each thread of the read, scan and large read lanes opens one table file at a time. */
        size_t reader_count = 2 * jobs->scan_thread_count + 1;
        count += FILESYSTEM_DESCRIPTOR_COUNT + LOG_SEGMENT_COUNT + WRITER_COUNT + reader_count +
                 sstable_most_kept_open(limit);
    }
    if (options->http_host != NULL) {
        count += PORT_COUNT + 1 + count_http_connections(limit); /* The library has an epoll set. */
    }
    return count;
}

enum status descriptors_share_out(const struct server_options *options, const struct jobs *jobs,
                                  struct descriptor_shares *shares_out, struct error *error) {
    size_t limit = (size_t)sysconf(_SC_OPEN_MAX);
    size_t open_count = count_open(limit);
    size_t least_limit = limit;
    while (least_limit < open_count + count_kept(options, jobs, least_limit) + FEWEST_CONNECTIONS) {
        least_limit++;
    }
    if (least_limit > limit) {
        return error_set(error, STATUS_INVALID,
                         "the limit on open files is %zu, and this server needs at least %zu; "
                         "raise it with `ulimit -n`, or with LimitNOFILE= in a systemd unit",
                         limit, least_limit);
    }

    shares_out->connection_count = limit - open_count - count_kept(options, jobs, limit);
    shares_out->http_connection_count = count_http_connections(limit);
    return STATUS_OK;
}
