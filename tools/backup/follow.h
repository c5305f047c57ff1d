/* Keeps a backup folder close behind a running stationdb, by pulling its commit log. */
#ifndef TOOLS_BACKUP_FOLLOW_H
#define TOOLS_BACKUP_FOLLOW_H

#include "client/client.h"
#include "tools/backup/shelf.h"

#include <signal.h>

/* Runs until the flag is set. It logs whatever fails, and tries again. */
void backup_follow(struct endpoint endpoint, struct shelf *shelf,
                   const volatile sig_atomic_t *must_stop);

#endif
