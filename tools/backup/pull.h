/* Copies a running stationdb's files into a new generation, over its CQL port. */
#ifndef TOOLS_BACKUP_PULL_H
#define TOOLS_BACKUP_PULL_H

#include "client/client.h"
#include "tools/backup/shelf.h"

struct pull_totals {
    uint64_t generation_number;
    int64_t microseconds;
    bool has_forked; /* It begins a new history beside the folder's. */

    uint64_t file_count; /* Table files, like all of these. */
    uint64_t file_bytes;
    uint64_t copied_count;
    uint64_t copied_bytes;
    uint64_t removed_count;
};

/* A follower's part in a pull. Each call may use the client, and its failure ends the pull. */
struct pull_listener {
    uint64_t follower_id; /* 0 to have the server flush, so that the base needs no log. */

    /* Sets the generation's log. */
    enum status (*on_begun)(struct pull_listener *listener, struct generation *generation,
                            struct error *error);
    enum status (*on_pause)(struct pull_listener *listener, struct error *error);
    enum status (*on_copied)(struct pull_listener *listener, const struct generation *generation,
                             struct error *error);
};

/*
 * Tests the checksums of each file that it copies. Whenever it is cut short, the earlier
 * generations stay whole, and so do the files that it has copied. `listener` may be NULL.
 */
enum status backup_pull(struct client *client, struct shelf *shelf, struct pull_listener *listener,
                        struct pull_totals *totals_out, struct error *error);

/* The first value of the answer, which is valid until the next call on the client. */
enum status backup_ask(struct client *client, struct bytes *value_out, struct error *error,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));

#endif
