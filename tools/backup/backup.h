/* Copies a running stationdb's data into a folder, over its CQL port. */
#ifndef TOOLS_BACKUP_BACKUP_H
#define TOOLS_BACKUP_BACKUP_H

#include "client/client.h"

struct backup_totals {
    uint64_t file_count; /* Table files, like all of these. */
    uint64_t file_bytes;
    uint64_t copied_count;
    uint64_t copied_bytes;
    uint64_t removed_count;
};

/*
 * The folder must be new, empty, or an earlier backup of the same database. That one stays whole
 * until the new one is, whenever this is cut short.
 */
enum status backup_pull(struct client *client, const char *path, struct backup_totals *totals_out,
                        struct error *error);

#endif
