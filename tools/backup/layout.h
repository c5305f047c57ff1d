/* Lays a generation out as a data folder, of hard links to the backup's files. */
#ifndef TOOLS_BACKUP_LAYOUT_H
#define TOOLS_BACKUP_LAYOUT_H

#include "tools/backup/folder.h"

/* In its own folder. On a file system without hard links that holds no table files. */
enum status layout_generation(const struct backup_folder *folder,
                              const struct generation *generation, struct error *error);

/*
 * At the top of the backup folder, with copies if need be. Whenever this is cut short, the top is
 * the earlier generation, or this one, or has no manifest.
 */
enum status layout_top(struct backup_folder *folder, const struct generation *generation,
                       struct error *error);

#endif
