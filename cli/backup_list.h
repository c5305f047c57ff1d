/* stationdb backup --list. */
#ifndef CLI_BACKUP_LIST_H
#define CLI_BACKUP_LIST_H

/* Prints the moments that the backup folder holds. Returns the exit status. */
int backup_list(const char *path);

#endif
