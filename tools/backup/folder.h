/*
 * The folder that a backup goes into: a data folder without a log, and `backup.json`, which records
 * whose backup it is and what each table file's number stands for:
 *
 *   {"host_id": "HEX", "fingerprints": {"tables/0000000007.sst": INTEGER, ...}}
 *
 * A file gets its name only once it is whole and synced. The manifest comes after its files, and
 * the files of the old one go last.
 */
#ifndef TOOLS_BACKUP_FOLDER_H
#define TOOLS_BACKUP_FOLDER_H

#include "base/files.h"
#include "engine/backup.h"

#include <jansson.h>

/* Where a file is written until it is whole. */
#define BACKUP_PARTIAL_PATH "partial"

/* Start from all zeros. */
struct backup_folder {
    struct filesystem *filesystem;
    json_t *record;
};

/* Makes and locks the folder. Refuses one that holds anything but a backup of this host. */
enum status backup_folder_open(struct backup_folder *folder, const char *path, const char *host_id,
                               struct error *error);

/* Safe after a failed open. */
void backup_folder_close(struct backup_folder *folder);

/* Records the table files that are to come. Refuses a number that stands for another file here. */
enum status backup_folder_expect(struct backup_folder *folder, const struct backup_file *files,
                                 size_t count, struct error *error);

bool backup_folder_has(const struct backup_folder *folder, const struct backup_file *file);

/* Gives the partial file, which is synced, the name of a table file or of the manifest. */
enum status backup_folder_install(struct backup_folder *folder, uint64_t number,
                                  struct error *error);

/* Removes every table file but these. */
enum status backup_folder_prune(struct backup_folder *folder, const struct backup_file *files,
                                size_t count, uint64_t *removed_count_out, struct error *error);

#endif
