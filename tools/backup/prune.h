/* Removes what has aged out of a backup folder. */
#ifndef TOOLS_BACKUP_PRUNE_H
#define TOOLS_BACKUP_PRUNE_H

#include "tools/backup/shelf.h"

/*
 * A generation goes once the next one is as old as the folder keeps them, so the newest never does,
 * and however long the pause between two backups, the second does not remove the first. Then go the
 * logs and files that nothing needs, unless `coming` does, which may be NULL. Adds to the count of
 * the table files that were removed.
 */
enum status shelf_prune(struct shelf *shelf, const struct generation *coming,
                        uint64_t *removed_count, struct error *error);

#endif
