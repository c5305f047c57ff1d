/* A backup folder that is open for writing: generations are added to it, and age out of it. */
#ifndef TOOLS_BACKUP_SHELF_H
#define TOOLS_BACKUP_SHELF_H

#include "tools/backup/folder.h"

enum {
    SHELF_DEFAULT_KEEP_SECONDS = 7 * 24 * 3600
};

/* Start from all zeros. It must not move. */
struct shelf {
    struct backup_folder folder;
    json_t *settings;
    int64_t keep_seconds;
};

/*
 * Makes and locks the folder, which must be empty or a backup that was never served. With a
 * negative `keep_seconds` the folder keeps its generations as long as it was last told.
 */
enum status shelf_open(struct shelf *shelf, const char *path, int64_t keep_seconds,
                       struct error *error);

/* Safe after a failed open. */
void shelf_close(struct shelf *shelf);

/*
 * Gives a described generation its number and its history, and makes the folder ready for its
 * files. Refuses one of another database.
 */
enum status shelf_admit(struct shelf *shelf, struct generation *generation, const char *host_id,
                        struct error *error);

/* Takes the partial file, which is synced, for that file of the generation. */
enum status shelf_add_file(struct shelf *shelf, const struct generation *generation,
                           const struct listed_file *file, struct error *error);

/* Records the generation, whose files and log must be there, and puts it at the top. */
enum status shelf_add(struct shelf *shelf, struct generation *generation, struct error *error);

#endif
